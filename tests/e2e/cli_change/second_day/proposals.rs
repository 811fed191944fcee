//! A Proposal shows what the Stack would do, and can do nothing itself.

use super::{Backend, account, asking_about_updates, log_groups, own_name};
use crate::{
    cli_change::{save, terrace},
    support::{manifests::parent, modules::*, *},
};

fn propose(space: &Space, spec: Value) -> Proposal<'_> {
    space.apply(parent("Proposal", "next", with(json!({"stack": "app"}), spec)));
    Proposal(space)
}

/// The version of each object in which the Stack keeps something.
fn versions(space: &Space) -> Vec<String> {
    let objects = ["secrets", "configmaps", "leases", "stacks"].into_iter().flat_map(|resource| space.list(resource));
    let stacks = objects.filter(|object| object["metadata"]["labels"]["terrace.dev/proposal"].is_null());
    stacks.map(|it| format!("{} {}", it["metadata"]["name"], it["metadata"]["resourceVersion"])).collect()
}

fn a_branch_is_planned_with_rights_to_read_and_gets_the_stacks_id(backend: Backend) {
    let (space, aws, mut spec) = account("proposal", backend);
    if backend == Backend::S3 {
        // moto miscalculates the signature of a listing whose prefix has a slash, as the default prefix has.
        spec["backend"]["config"]["workspace_key_prefix"] = "".into();
    }
    aws.enforce_rights(&space);
    git::commit(&space.name, &[("main.tf", &log_groups(&[("main", 7)]))]);
    let reading = json!({"proposals": {"runner": {"envFrom": [{"secretRef": {"name": "aws-reader"}}]}}});
    let stack =
        space.stack("app", with(with(spec, git::tracking(&space, &space.name)), with(reading, asking_about_updates())));
    stack.is("Applied");
    stack.jobs_have_ended();
    let before = versions(&space);

    let commit = git::commit_to(&space.name, "longer", &[("main.tf", &log_groups(&[("main", 30)]))]);
    let proposed = terrace(&space, "plan app --ref longer -o json").saying("retention_in_days").json();
    assert_eq!((&proposed["verdict"], &proposed["commit"]), (&json!("Ask"), &json!(commit)));
    until_true("the Proposal's objects to go", || versions(&space) == before && space.names("jobs").len() == 1);
    assert_eq!(aws.retention("main"), json!(7));

    git::commit(&space.name, &[("README.md", "The merge is another commit.")]);
    assert_eq!(proposed["id"], stack.run_again("AwaitingApproval")["plan"]["id"]);

    // This shows that the account does refuse the reader.
    stack.edit(json!({"policy": null, "runner": {"envFrom": [{"secretRef": {"name": "aws-reader"}}]}}));
    stack.until("a refusal", |it| it.message().contains("StatusCode: 403"));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_branch_has_the_id_that_the_stack_then_has_on_s3() {
    a_branch_is_planned_with_rights_to_read_and_gets_the_stacks_id(Backend::S3);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_branch_has_the_id_that_the_stack_then_has_in_a_secret() {
    a_branch_is_planned_with_rights_to_read_and_gets_the_stacks_id(Backend::Default);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_folder_is_planned_and_its_code_has_no_token_and_no_volume_to_write() {
    let space = Space::with_world("proposal-folder");
    space.secret("db", json!({"value": "made-up-passphrase"}));
    let look = "[ -e /var/run/secrets/kubernetes.io/serviceaccount/token ] && echo has a token || echo has no token
        touch /world/written 2>/dev/null && echo can write || echo cannot write";
    let more =
        json!({"varsFrom": [{"secret": {"name": "db"}}], "proposals": {"runner": {"prepare": ["sh", "-c", look]}}});
    let stack = space.stack("app", with(inline(VALUE), more));
    stack.is("Applied");

    let next = VALUE.replace(r#"default = "a""#, r#"default = "b""#);
    save(&space, "next/main.tf", &next);
    let shown = terrace(&space, "plan app --from next").ends(0, "It would need approval");
    let shown = shown.saying("replace terraform_data.main").saying("has no token").saying("cannot write");
    assert!(!format!("{shown:?}").contains("made-up-passphrase"), "{shown:#?}");
    let held = stack.edit(inline(&next)).is("AwaitingApproval");
    shown.saying(held.plan_id());

    save(&space, "next/main.tf", "resource {");
    let failed = terrace(&space, "plan app --from next").ends(1, "main.tf");
    assert!(!failed.stderr.contains("terrace retry"), "{failed:#?}");
    stack.edit(json!({"policy": {"rules": [{"actions": ["replace"], "then": "Deny"}]}})).is("Denied");
    save(&space, "next/main.tf", &next);
    terrace(&space, "plan app --from next").ends(1, "It would be denied");
    terrace(&space, "plan app --ref main").ends(1, "Stack app has no Git source");
    assert_eq!(space.kubectl(&["get", "proposals", "-o", "name"]), "");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_proposal_runs_beside_an_apply_and_is_planned_again_after_it() {
    let space = Space::with_world("proposal-beside");
    let proposal = propose(&space, inline(&format!("{VALUE}{PAUSING}{THINGS}")));
    proposal.says("Waiting", "Stack app does not exist");
    let stack = space.stack("app", inline(VALUE));
    stack.is("Applied");
    assert_eq!(proposal.is("Planned")["plan"]["add"], 4);

    stack.edit(inline(&format!("{VALUE}{PAUSING}")));
    space.await_file("paused");
    terrace(&space, "retry proposal/next").ends(0, "");
    let first = proposal.status()["plannedAt"].clone();
    proposal.until("a plan beside the apply", |it| it.reason() == "Planned" && it["plannedAt"] != first);
    assert!(stack.is_locked());

    space.touch("go");
    stack.is("Applied");
    let proposed = proposal.until("a plan of what is left", |it| it["plan"]["add"] == 1);
    terrace(&space, "status proposal/next").ends(0, "would be allowed");
    terrace(&space, "plan proposal/next").ends(0, "local_file.thing");
    terrace(&space, "logs proposal/next").ends(0, "local_file.thing");

    // Neither a check that finds nothing nor an approval is a reason to plan again.
    stack.run_again("Applied");
    assert_eq!(proposal.status()["plannedAt"], proposed["plannedAt"]);
    let applied =
        stack.edit(inline(&format!("{VALUE}{PAUSING}{THINGS}"))).until("the thing", |it| it["resourceCount"] == 5);
    assert_eq!(applied["history"][0]["plan"], proposed["plan"]["id"]);
    proposal.says("Planned", "No changes.");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_proposal_reads_an_encrypted_state_and_is_approved_ahead() {
    let space = Space::new("proposal-encrypted");
    let block = crate::encryption::encryption("\"a made-up passphrase\"");
    let module = format!("{VALUE}\nterraform {{\nencryption {{{block}}}\n}}\n");
    let stack = space.stack("app", with(inline(&module), asking_about_updates()));
    stack.is("Applied");
    let next = inline(&module.replace(r#"default = "one""#, r#"default = "two""#));
    let proposed = propose(&space, next.clone()).says("Planned", "1 to change");
    terrace(&space, &format!("approve app --yes --plan {}", proposed.plan_id())).ends(0, "Proposal next");
    let entry = stack.edit(next).until("the apply", |it| it["history"][1].is_object())["history"][0].clone();
    assert_eq!([&entry["result"], &entry["plan"], &entry["approvedBy"]], ["Applied", proposed.plan_id(), &own_name()]);
}
