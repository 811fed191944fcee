//! Which reviews approve a plan, and which do not.

use super::{Repository, database, in_envs, runs, team};
use crate::support::{
    gitea::{Project, Pull},
    *,
};

/// A Repository whose Stacks `envs-NAME` are applied.
fn applied(name: &str, stacks: &[&str], template: Value) -> (Space, Project) {
    let (space, project, spec) = team(Space::new(name));
    let (files, module) =
        (stacks.iter().map(|name| format!("envs/{name}/main.tf")).collect::<Vec<_>>(), database("one"));
    project.push("main", &files.iter().map(|file| (file.as_str(), module.as_str())).collect::<Vec<_>>());
    Repository::create(&space, with(spec, in_envs(template)));
    for name in stacks {
        Stack::existing(&space, &format!("envs-{name}")).is("Applied");
    }
    (space, project)
}

/// A pull request that replaces the database of one Stack, once its plan is shown.
fn replacing<'a>(project: &'a Project, stack: &str) -> Pull<'a> {
    let pull = project.open(stack, &[(&format!("envs/{stack}/main.tf"), &database("two"))]);
    pull.says(&["1 to approve"]);
    pull
}

fn plan_in(comment: &str) -> &str {
    &comment[comment.find("`plan-").unwrap() + 1..][..25]
}

#[track_caller]
fn asks_after_merge(space: &Space, pull: &Pull, stack: &str, why: &str) {
    pull.merge("merge");
    pull.says(&["Merged", "1 to approve", why]);
    assert_eq!(Stack::existing(space, &format!("envs-{stack}")).status().reason(), "AwaitingApproval");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_review_is_the_approval_though_the_watcher_is_killed() {
    let (space, project) = applied("pull-review", &["db"], json!({}));
    let pull = replacing(&project, "db");
    pull.has_status("success", "1 destructive, 1 to approve");
    let (shown, statuses) = (pull.comments(), pull.statuses());
    pull.approve("reviewer");
    space.kubectl(&["delete", "pods", "-l", "terrace.dev/role=watcher"]);
    Repository(&space).watcher();
    linger();
    assert_eq!((pull.comments(), pull.statuses()), (shown.clone(), statuses));

    let forged = space
        .try_kubectl(&["patch", "configmap", "terrace-index-infra", "-p", r#"{"data": {"index.json": "{}"}}"#], "");
    assert!(forged.unwrap_err().contains("only the ServiceAccount terrace-watcher-infra"));

    pull.merge("rebase");
    pull.says(&["1 applied", &format!("Approved by `{}`", project.user("reviewer"))]);
    let stack = Stack::existing(&space, "envs-db");
    assert_eq!(stack.status()["history"][0]["plan"], plan_in(shown[0]["body"].as_str().unwrap()));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_reader_a_dismissed_review_and_an_edited_comment_approve_nothing() {
    let (space, project) = applied("pull-void", &["read", "dismissed", "edited"], json!({}));
    let pull = replacing(&project, "read");
    pull.approve("reader");
    asks_after_merge(&space, &pull, "read", "No writer other than the author has approved.");

    let pull = replacing(&project, "dismissed");
    let review = pull.approve("reviewer");
    pull.api("owner", "POST", &format!("/reviews/{review}/dismissals"), &json!({"message": "Too soon."}));
    asks_after_merge(&space, &pull, "dismissed", "No writer other than the author has approved.");

    // The author makes the plan look harmless for as long as the review takes.
    let pull = replacing(&project, "edited");
    let comment = pull.comments().remove(0);
    let edit = |body: &str| {
        project.api("author", "PATCH", &format!("/issues/comments/{}", comment["id"]), &json!({"body": body}))
    };
    let body = comment["body"].as_str().unwrap();
    Repository(&space).unwatched(|| {
        edit(&body.replace("replace", "update"));
        pull.approve("reviewer");
        edit(body);
    });
    linger();
    edit("Nothing to see.");
    assert_eq!(pull.says(&["replace"]), body);
    asks_after_merge(&space, &pull, "edited", "No approval was given while the comment showed this plan.");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_push_voids_a_review_even_if_it_is_a_rebase_or_restores_the_plan() {
    let (space, project) = applied("pull-pushes", &["rebased", "restored"], json!({}));
    let pull = replacing(&project, "rebased");
    let first = pull.says(&[]);
    pull.approve("reviewer");
    project.push("main", &[("README.md", "The base moves on.")]);
    project.git("checkout rebased");
    project.git("rebase main");
    project.git("push --force origin rebased");
    pull.says(&[&project.git("rev-parse --short=7 HEAD"), plan_in(&first)]);
    asks_after_merge(&space, &pull, "rebased", "No approval was given while the comment showed this plan.");

    let pull = replacing(&project, "restored");
    let (first, commit) = (pull.says(&[]), project.git("rev-parse HEAD"));
    pull.approve("reviewer");
    pull.says(&[&project.push("restored", &[("envs/restored/main.tf", &database("three"))])[..7]]);
    project.git(&format!("push --force origin {commit}:restored"));
    pull.says(&[&commit[..7], plan_in(&first)]);
    asks_after_merge(&space, &pull, "restored", "No approval was given while the comment showed this plan.");
}

#[test]
#[ignore = "needs the test cluster"]
fn several_merges_in_one_look_apply_what_was_reviewed_and_no_sum_of_it() {
    let (space, project) = applied("pull-merges", &["a", "b", "both"], json!({}));
    let mut pulls = vec![replacing(&project, "a"), replacing(&project, "b"), replacing(&project, "both")];
    pulls.push(project.open("more", &[("envs/both/more.tf", "resource \"terraform_data\" \"more\" {}\n")]));
    pulls[3].says(&["1 allowed"]);
    for pull in &pulls {
        pull.approve("reviewer");
    }
    Repository(&space).unwatched(|| pulls.iter().for_each(|pull| pull.merge("squash")));
    for (pull, stack) in pulls.iter().zip(["envs-a", "envs-b"]) {
        pull.says(&["1 applied", "Approved by"]);
        assert_eq!(runs(&Stack::existing(&space, stack)), 2);
    }
    pulls[2].says(&["Merged", "1 to approve", "2 to add, 1 to destroy"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_denied_plan_is_never_approved_and_its_text_stays_text() {
    let denying = json!({"policy": {"rules": [{"actions": ["replace"], "then": "Deny"}]}});
    let (space, project) = applied("pull-denied", &["db"], denying);
    let reader = project.user("reader");
    let noisy = format!(
        "resource \"terraform_data\" \"a\" {{\nfor_each = toset([\"` @{reader} #1\"])\ninput = \"\\n```\\n/close\\n</details> @{reader} <b>bold</b>\"\n}}\n"
    );
    let pull = project.open("db", &[("envs/db/main.tf", &(database("two") + &noisy))]);
    let shown = pull.says(&["1 denied", "Denied by `spec.policy.rules[0]"]);
    pull.has_status("failure", "1 denied");
    let page = gitea::call("/api/v1/markdown", &["--json", &json!({"Mode": "comment", "Text": shown}).to_string()]);
    assert!(page.contains("&lt;b&gt;bold") && !page.contains("<a "), "{page}");

    pull.approve("reviewer");
    pull.merge("merge");
    let stack = Stack::existing(&space, "envs-db");
    stack.is("Denied");
    Repository(&space).edit(in_envs(json!({})));
    stack.is("AwaitingApproval");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_fork_a_conflict_and_a_closed_pull_request_run_nothing() {
    let (space, project) = applied("pull-unplanned", &["db"], json!({}));
    let other = project.open("notes", &[("README.md", "No Stack loads this.")]);
    other.has_status("success", "No Stack or Release is affected");

    project.push("foreign", &[("envs/db/main.tf", &database("foreign"))]);
    project.api("reader", "POST", "/forks", &json!({}));
    let fork = project.open_from("reader", &format!("{}:foreign", project.user("reader")));
    fork.says(&["it comes from a fork", "Not planned"]);
    fork.has_status("failure", "fork");
    assert_eq!((space.list("proposals"), other.comments()), (vec![], vec![]));

    let pull = replacing(&project, "db");
    project.push("main", &[("envs/db/main.tf", &database("one").replace("\"one\"", "\"one\" # As it was."))]);
    pull.says(&["it conflicts with its base"]);
    until_true("the Proposal to go", || space.list("proposals").is_empty());

    pull.api("author", "PATCH", "", &json!({"state": "closed"}));
    pull.says(&["Closed without a merge"]);
    pull.api("author", "PATCH", "", &json!({"state": "open"}));
    pull.says(&["it conflicts with its base"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_token_that_has_expired_deletes_nothing_and_loses_no_approval() {
    let (space, project) = applied("pull-token", &["db"], json!({}));
    let pull = replacing(&project, "db");
    pull.approve("reviewer");
    space.secret("infra-bot", with(project.credentials("bot"), json!({"token": "expired"})));
    Repository(&space).says("Retrying", "infra-bot");
    assert_eq!(space.list("proposals").len(), 1);

    pull.merge("merge");
    Stack::existing(&space, "envs-db").is("AwaitingApproval");
    space.secret("infra-bot", project.credentials("bot"));
    pull.says(&["1 applied", "Approved by"]);
}
