//! The Proposals of pull requests, and what each pull request is told.

use serde_json::{Value, json};
use terrace::names;
use terrace_core::api::repository::{Merge, PullState, Review, Showing};

use super::{watcher::folder, watching};
use crate::world::{World, text, with};

fn with_forge(patch: &Value, folders: &[&str]) -> World {
    let own = with(json!({"forge": "Gitea", "secretName": "infra-bot", "reviewsApprove": true}), patch);
    watching(&json!({"pullRequests": own}), folders)
}

fn replacing() -> Value {
    let destructive = json!([{"address": "aws_db_instance.main", "action": "replace"}]);
    json!({"id": "plan-1", "add": 1, "destroy": 1, "verdict": "Ask", "destructive": destructive})
}

impl World {
    fn proposals(&mut self) -> Vec<Value> {
        self.settle().objects.values().filter(|object| object["kind"] == "Proposal").cloned().collect()
    }

    #[track_caller]
    fn proposes(&mut self, stacks: &[&str]) -> &mut Self {
        assert_eq!(self.proposals().iter().map(|it| text(&it["spec"]["stack"])).collect::<Vec<_>>(), stacks);
        self
    }

    fn end_proposal(&mut self, stack: &str, reason: &str, plan: &Value) -> &mut Self {
        let proposal = self.proposals().into_iter().find(|it| it["spec"]["stack"] == stack).unwrap();
        let name = text(&proposal["metadata"]["name"]);
        self.report("Proposal", name, reason, "It says why.");
        self.patch("Proposal", name, &json!({"metadata": {"finalizers": null}, "status": {"plan": plan}}))
    }

    /// Checks the first pull request's commit status, and that its report has these words.
    #[track_caller]
    fn tells(&mut self, check: &str, summary: &str, words: &str) -> &mut Self {
        let report = &self.settle().status()["pullRequests"][0];
        assert!(
            report["check"] == check && report["summary"] == summary && report.to_string().contains(words),
            "{report:#}"
        );
        self
    }

    /// Pull request 1 is merged, after Grace has approved while its comment showed `plan-1`.
    fn see_merge(&mut self) -> &mut Self {
        let (shown_at, reviewed_at, merged_at) = (self.now, self.wait(10).now, self.wait(10).now);
        let showings = vec![Showing { stack: "envs-db".into(), plan: "plan-1".into(), from: shown_at, until: None }];
        let reviews =
            vec![Review { by: "grace".into(), approves: true, at: reviewed_at, commit: None, is_writer: true }];
        let merge = Merge { number: 1, merged_at, showings: showings.clone(), reviews, ..Merge::default() };
        self.edit_index(|index| index.merges.push(merge));
        self.edit_pull(1, |pull| {
            (pull.state, pull.merged_at, pull.posted.showings) = (PullState::Merged, Some(merged_at), showings)
        })
    }
}

#[test]
fn each_affected_stack_is_planned_and_the_destructive_ones_come_first() {
    let mut world = with_forge(&json!({}), &["app", "db"]);
    world.see_pull(1, &["README.md", "envs/db2/main.tf"]).golden("pull-unrelated");
    world.tells("Success", "No Stack or Release is affected", "").proposes(&[]);
    world.see_pull(1, &["modules/shared/main.tf"]).golden("pull-opened").proposes(&["envs-app", "envs-db"]);
    world.end_proposal("envs-db", "Planned", &replacing()).tells(
        "Pending",
        "1 destructive, 1 to approve, 1 under way",
        "",
    );
    world.end_proposal("envs-app", "Planned", &json!({"id": "plan-2", "change": 1})).golden("pull-planned");
    world.tells("Success", "1 destructive, 1 to approve, 1 allowed", "1 to add, 1 to destroy");
    assert_eq!(world.status()["pullRequests"][0]["parts"][0]["name"], "envs-db");

    world.end_proposal("envs-app", "Failed", &Value::Null).golden("pull-failed");
    world.tells("Failure", "1 destructive, 1 failed, 1 to approve", "It says why.");
    world.edit_pull(1, |pull| pull.state = PullState::Closed).golden("pull-closed");
    world.tells("Success", "Closed without a merge", "\"isFinal\":true").proposes(&[]);
}

#[test]
fn it_is_planned_again_for_a_push_and_for_a_base_that_changes_the_stack() {
    let mut world = with_forge(&json!({}), &["db"]);
    world.see_pull(1, &["envs/db/main.tf"]).end_proposal("envs-db", "Planned", &replacing());
    world.see_push(&["README.md"]).tells("Success", "1 destructive, 1 to approve", "");
    world.see_push(&["modules/shared/main.tf"]).golden("pull-base-moved").tells("Pending", "1 under way", "");
    world.end_proposal("envs-db", "Planned", &replacing()).see_pull(1, &["envs/db/main.tf"]);
    world.tells("Pending", "1 under way", "").proposes(&["envs-db"]);

    world.remove("ConfigMap", &names::pulls("infra")).golden("pulls-missing").proposes(&["envs-db"]);
    world.edit(&json!({"pullRequests": null})).proposes(&[]);
}

#[test]
fn only_a_few_are_started_at_once_and_small_pull_requests_go_first() {
    let mut world = with_forge(&json!({"parallelism": 2}), &["a", "b", "c"]);
    world
        .see_pull(1, &["modules/shared"])
        .see_pull(2, &["envs/c/main.tf"])
        .golden("pulls-queued")
        .proposes(&["envs-a", "envs-c"]);
    world.end_proposal("envs-a", "Planned", &json!({})).proposes(&["envs-a", "envs-b", "envs-c"]);
    world.end_proposal("envs-b", "Waiting", &Value::Null).proposes(&["envs-a", "envs-b", "envs-c", "envs-c"]);
}

#[test]
fn two_pull_requests_of_one_commit_share_the_worse_status() {
    let mut world = with_forge(&json!({}), &["db"]);
    world.see_pull(1, &["README.md"]).see_pull(2, &["envs/db/main.tf"]);
    world.edit_pulls(|pulls| pulls.pulls.values_mut().for_each(|pull| pull.head = "a".repeat(40)));
    world.tells("Pending", "No Stack or Release is affected", "");
    world.end_proposal("envs-db", "Failed", &Value::Null).tells("Failure", "No Stack or Release is affected", "");
}

#[test]
fn no_code_runs_from_a_fork_with_a_conflict_or_beside_the_forges_token() {
    let mut world = with_forge(&json!({}), &["db"]);
    world.see_pull(1, &["envs/db/main.tf"]).edit_pull(1, |pull| pull.is_fork = true).golden("pull-from-fork");
    world.tells("Failure", "Not planned: it comes from a fork", "envs-db").proposes(&[]);
    world.edit_pull(1, |pull| (pull.is_fork, pull.effect.has_conflict) = (false, true)).golden("pull-conflicts");
    world.tells("Failure", "Not planned: it conflicts with its base", "").proposes(&[]);

    world.see_pull(1, &["envs/new/main.tf"]).edit_pull(1, |pull| pull.is_fork = true);
    world.tells("Failure", "Not planned: it comes from a fork", "a new folder");
    world.see_pull(1, &["README.md"]).tells("Success", "No Stack or Release is affected", "");
    world.see_pull(1, &["envs/db/main.tf"]).edit_pull(1, |pull| pull.is_fork = false).proposes(&["envs-db"]);
    world.edit_pulls(|pulls| pulls.exposes_token = true).proposes(&[]);

    for spec in [
        json!({"credentials": [{"host": "git.example.com", "secretName": "infra-bot"}]}),
        json!({"varsFrom": [{"secret": {"name": "infra-bot"}}]}),
        json!({"runner": {"envFrom": [{"secretRef": {"name": "infra-bot"}}]}}),
        json!({"proposals": {"runner": {"env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "infra-bot", "key": "token"}}}]}}}),
    ] {
        let mut world = with_forge(&json!({}), &["db"]);
        world.patch("Stack", "envs-db", &json!({"spec": spec})).see_pull(1, &["envs/db/main.tf"]);
        world.tells("Failure", "1 failed", "has the forge's token").proposes(&[]);
    }
}

#[test]
fn a_stack_that_cannot_be_planned_does_not_block_the_pull_request_that_mends_it() {
    let mut world = with_forge(&json!({}), &["db"]);
    world.see_pull(1, &["envs/db/main.tf"]).patch("Stack", "envs-db", &json!({"status": {"plan": null}}));
    world.report("Stack", "envs-db", "Running", "").tells("Pending", "1 under way", "its own first run");
    world.report("Stack", "envs-db", "Failed", "").tells("Success", "1 not planned", "").proposes(&[]);
}

#[test]
fn an_unreviewed_file_gives_its_variables_and_reaches_nothing_new() {
    let mut world = with_forge(&json!({}), &["db", "vpc"]);
    let propose = |world: &mut World, path: &str, settings: &str| {
        world
            .see_pull(1, &[path])
            .edit_pull(1, |pull| _ = pull.effect.folders.insert(path.into(), Some(folder(settings))));
        world.proposals().pop().unwrap_or_default()["spec"]["stackSpec"].take()
    };
    let spec = propose(
        &mut world,
        "envs/db",
        "spec: {vars: {size: 2}, varsFrom: [{file: a.tfvars}, {stack: {name: envs-vpc}}]}",
    );
    assert_eq!((&spec["vars"]["size"], &spec["varsFrom"][1]["stack"]["name"]), (&json!(2), &json!("envs-vpc")));

    let greedy = "spec: {vars: {size: 2}, varsFrom: [{secret: {name: root}}], engine: {image: root}, publicKeys: [root], needs: [{stack: root}]}";
    for path in ["envs/db", "envs/new"] {
        let spec = propose(&mut world, path, greedy);
        assert!(spec["vars"]["size"] == 2 && !spec.to_string().contains("root"), "{spec}");
        world.tells("Pending", "1 under way", "also changes spec.engine, spec.publicKeys, spec.varsFrom, which");
    }
    world.golden("pull-adds-folder").end_proposal("envs-new", "Planned", &replacing());
    world
        .tells("Success", "1 destructive, 1 to approve", "against an empty state")
        .has_stacks(&["envs-db", "envs-vpc"]);
    assert_eq!(world.status()["pullRequests"][0]["parts"][0]["plan"], Value::Null);

    world.edit(&json!({"stacks": [{"folders": ["envs/*"], "allow": ["deletionPolicy"]}]})).look();
    propose(&mut world, "envs/db", "spec: {mode: Destroy}");
    world.tells("Success", "1 destructive, 1 not planned", "everything to destroy").proposes(&[]);
    propose(&mut world, "envs/db", "spec: {policy: {}}");
    world
        .golden("pull-breaks-folder")
        .tells("Failure", "A folder would have no valid Stack", "spec.policy")
        .proposes(&[]);
}

#[test]
fn a_removed_folder_is_not_planned_and_a_moved_one_is_planned_against_its_state() {
    let mut world = with_forge(&json!({}), &["db"]);
    world.see_pull(1, &["envs/db"]).edit_pull(1, |pull| _ = pull.effect.folders.insert("envs/db".into(), None));
    world.golden("pull-removes-folder").tells("Success", "1 not planned", "Nothing is destroyed").proposes(&[]);
    world.edit_pull(1, |pull| _ = pull.effect.folders.insert("envs/moved".into(), Some(folder(""))));
    world.tells("Failure", "A folder would have no valid Stack", "It may be folder envs/db, moved").proposes(&[]);
    world.edit_pull(1, |pull| {
        _ = pull.effect.folders.insert("envs/moved".into(), Some(folder("metadata: {name: envs-db}")))
    });
    assert_eq!(world.proposes(&["envs-db"]).proposals()[0]["spec"]["stackSpec"]["path"], "envs/moved");
}

#[test]
fn after_the_merge_it_says_what_was_applied_and_who_approved() {
    let mut world = with_forge(&json!({}), &["db"]);
    world.see_pull(1, &["envs/db/main.tf"]).end_proposal("envs-db", "Planned", &replacing());
    world.see_merge().golden("merged-before-git").tells("Pending", "1 under way", "").proposes(&[]);
    world.see_push(&["envs/db/main.tf"]).tells("Pending", "1 under way", "");
    let history =
        json!([{"run": 2, "result": "Applied", "plan": "plan-1", "approvedBy": "grace", "startedAt": world.now}]);
    world.run_stack("envs-db", "Applied", &json!({"history": history})).golden("merged-and-applied");
    world.tells("Success", "1 applied", "the plan that the comment showed").tells(
        "Success",
        "1 applied",
        "\"isFinal\":true",
    );
}

#[test]
fn after_the_merge_it_says_why_a_stack_asks() {
    let mut world = with_forge(&json!({}), &["db"]);
    world.see_pull(1, &["envs/db/main.tf"]).see_merge().see_push(&["envs/db/main.tf"]);
    world.run_stack("envs-db", "AwaitingApproval", &json!({"plan": replacing()})).tells("Pending", "1 under way", "");
    world.run_stack("envs-db", "AwaitingApproval", &json!({"plan": with(replacing(), &json!({"id": "plan-9"}))}));
    world.golden("merged-and-held").tells("Success", "1 destructive, 1 to approve", "the world has changed");
    assert_eq!(world.status()["pullRequests"][0]["isFinal"], Value::Null);
    world.run_stack("envs-db", "Failed", &json!({})).tells("Failure", "1 failed", "");
    world.run_stack("envs-db", "Applied", &json!({})).tells("Success", "1 unchanged", "\"isFinal\":true");
}
