//! The history keeps what a run did, and for whom, after its Job has gone.

use super::{Backend, account, asking_about_updates, log_groups, own_name, results};
use crate::{
    cli_change::terrace,
    support::{modules::*, *},
};

fn a_run_is_remembered(backend: Backend) {
    let (space, _aws, spec) = account("history", backend);
    let first = git::commit(&space.name, &[("main.tf", &log_groups(&[("main", 7)]))]);
    let hooks = json!({"hooks": {"afterApply": [space.hook("tell", "echo $TERRACE_COMMIT >> /world/log")]}});
    let stack =
        space.stack("app", with(with(spec, git::tracking(&space, &space.name)), with(hooks, asking_about_updates())));
    stack.is("Applied");
    let second = git::commit(&space.name, &[("main.tf", &log_groups(&[("main", 30)]))]);
    let held = stack.run_again("AwaitingApproval");
    stack.after(|| _ = terrace(&space, &format!("approve app --yes --plan {}", held.plan_id())).ends(0, ""), "Applied");
    assert_eq!(space.log(), [first, second.clone()]);

    let status = stack.run_again("Applied");
    assert_eq!(results(&status), ["Applied", "Held", "Applied"]);
    let entry = &status["history"][0];
    assert_eq!([&entry["commit"], &entry["plan"], &entry["approvedBy"]], [&second, held.plan_id(), &own_name()]);

    stack.jobs_have_ended();
    space.kubectl(&["delete", "jobs", "--all", "--cascade=foreground"]);
    terrace(&space, "history app").ends(0, &second[..10]).saying(&format!("Approved by {}.", own_name()));
    terrace(&space, "plan app --run 3").ends(0, "7 -> 30").saying(held.plan_id());
    terrace(&space, "logs app --run 1").ends(0, "aws_cloudwatch_log_group.main: create complete");
    terrace(&space, "plan app --run 4").ends(1, "4");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_run_has_its_commit_approver_plan_and_log_on_s3() {
    a_run_is_remembered(Backend::S3);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_run_has_its_commit_approver_plan_and_log_in_a_secret() {
    a_run_is_remembered(Backend::Default);
}

#[test]
#[ignore = "needs the test cluster"]
fn twenty_runs_are_kept_with_their_logs_and_all_go_with_the_stack() {
    let space = Space::new("history-limit");
    let stack = space.stack("app", with(inline(VALUE), json!({"deletionPolicy": "Destroy"})));
    stack.is("Applied");
    for round in 2..=22 {
        stack.edit(json!({"vars": {"value": round}})).until("the apply", |it| it["history"][0]["run"] == round);
    }
    let history = stack.run_again("Applied")["history"].clone();
    assert_eq!((history.as_array().unwrap().len(), &history[19]["run"]), (20, &json!(3)));
    let archives = || space.names("secrets").into_iter().filter(|name| name.contains("-terrace-run-")).count();
    until_true("the oldest logs to go", || archives() == 20);
    terrace(&space, "plan app --run 3").ends(0, "2 -> 3");

    stack.delete("background").is_gone();
    until_true("the Secrets to go", || space.names("secrets").is_empty());
}

#[test]
#[ignore = "needs the test cluster"]
fn a_destroy_keeps_the_text_of_its_plan() {
    let space = Space::new("history-destroy");
    let stack = space.stack("app", inline(VALUE));
    stack.is("Applied");
    let held = stack.edit(json!({"mode": "Destroy"})).is("AwaitingApproval");
    assert_eq!(results(&stack.approve(&held).is("Destroyed")), ["Destroyed", "Held", "Applied"]);
    stack.jobs_have_ended();
    terrace(&space, "plan app --run 3").ends(0, "terraform_data.main will be destroyed");
}
