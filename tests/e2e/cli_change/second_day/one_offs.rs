//! `terrace replan` is applied at most once, and `terrace cancel` stops a run without losing its state.

use super::{Backend, account, advised_id, asking_about_updates, log_groups, own_name, results};
use crate::{
    cli_change::{Terminal, terrace},
    support::{modules::*, *},
};

fn each_option_is_applied_once(backend: Backend) {
    let (space, aws, spec) = account("replan", backend);
    let stack =
        space.stack("app", with(with(inline(&log_groups(&[("a", 7), ("b", 7)])), spec), asking_about_updates()));
    stack.is("Applied");
    let created = || aws.cli("logs describe-log-groups --query logGroups[].creationTime");
    let approve = |line: &str, words: &str| {
        let id = advised_id(&terrace(&space, line).ends(3, words).stderr);
        terrace(&space, &format!("approve app --yes --plan {id}")).ends(0, "");
        stack.until("its apply", |it| {
            let mut history = it["history"].as_array().into_iter().flatten();
            history.any(|entry| entry["plan"] == id && entry["result"] == "Applied") && it.reason() != "Running"
        })
    };

    let before = created();
    let status = approve("replan app --replace aws_cloudwatch_log_group.a", "replace aws_cloudwatch_log_group.a");
    let replaced = created();
    assert!(replaced[0] != before[0] && replaced[1] == before[1], "{before} and then {replaced}");
    let entry = &status["history"][0];
    assert_eq!((&entry["approvedBy"], &entry["requestedBy"]), (&json!(own_name()), &json!(own_name())));

    // As GitOps or a restore would, this puts the request back after it was taken away.
    let request = stack.object().unwrap()["metadata"]["annotations"]["terrace.dev/replan"].clone();
    stack.kubectl("annotate", &["terrace.dev/replan-"]).annotate("terrace.dev/replan", request.as_str().unwrap());
    stack.run_again("Applied");
    assert_eq!(created(), replaced);

    stack.edit(inline(&log_groups(&[("a", 30), ("b", 30)]))).is("AwaitingApproval");
    approve("replan app --target aws_cloudwatch_log_group.a", "This plan is partial");
    let rest = stack.until("the rest", |it| it.reason() == "AwaitingApproval" && it["plan"]["partial"].is_null());
    assert_eq!((aws.retention("a"), aws.retention("b"), &rest["plan"]["change"]), (json!(30), json!(7), &json!(1)));

    aws.set_retention("b", 30);
    approve("replan app --refresh-only", "This plan only refreshes");
    stack.is("Applied");
    terrace(&space, "exec app -- state show aws_cloudwatch_log_group.b").ends(0, "= 30");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_replan_is_applied_once_on_s3() {
    each_option_is_applied_once(Backend::S3);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_replan_is_applied_once_in_a_secret() {
    each_option_is_applied_once(Backend::Default);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_replan_that_is_declined_denied_or_misspelt_is_gone() {
    let space = Space::with_world("replan-withdrawn");
    let stack = space.stack("app", inline(LOGGING));
    stack.is("Applied");
    let replan = "replan app --replace terraform_data.logged";

    Terminal::open(&space, replan).asks("replace terraform_data.logged").types("n\n").ends(1, "is withdrawn");
    stack.is("Applied");
    Terminal::open(&space, replan).asks("replace terraform_data.logged").types("\u{3}").ends(1, "terrace cancel app");
    terrace(&space, replan).ends(3, "terrace cancel app");
    terrace(&space, "cancel app").ends(0, "The replan is withdrawn.");
    stack.is("Applied");
    terrace(&space, "replan app --replace terraform_data.loged").ends(1, "would not replace terraform_data.loged");
    stack.is("Applied");
    assert_eq!(space.log(), ["create a"]);

    Terminal::open(&space, replan).asks("replace terraform_data.logged").types("y\n").ends(0, "");
    stack.edit(json!({"policy": {"rules": [{"actions": ["replace"], "then": "Deny"}]}})).is("Applied");
    terrace(&space, replan).ends(1, "It is denied by");
    stack.is("Applied");
    assert_eq!(space.log(), ["create a", "destroy a", "create a"]);
}

fn an_apply_is_cancelled(backend: Backend) {
    let (space, aws, spec) = account("cancel", backend);
    let after_group = PAUSING.replace("[local_file.first]", "[local_file.first, aws_cloudwatch_log_group.main]");
    let stack = space.stack("app", with(inline(&(log_groups(&[("main", 7)]) + &after_group)), spec));
    space.await_file("paused");
    terrace(&space, "cancel app").ends(0, "has ended as Cancelled");
    let status = stack.is("Cancelled");
    assert_eq!((results(&status), &status["history"][0]["cancelledBy"]), (vec!["Cancelled"], &json!(own_name())));
    match backend {
        Backend::S3 => {
            assert_eq!(aws.cli("s3api list-objects-v2 --bucket states --query Contents[].Key"), json!(["app.tfstate"]));
        }
        Backend::Default => assert!(!stack.is_locked()),
    }
    terrace(&space, "exec app -- state list").ends(0, "aws_cloudwatch_log_group.main").saying("local_file.first");
    assert_eq!((space.things(), space.log().len()), (vec!["first".to_string()], 1));

    space.touch("go");
    let held = stack.run_again("AwaitingApproval").saying("the cancellation of run 1");
    stack.approve(&held).is("Applied");
    terrace(&space, "cancel app").ends(0, "has no run, replan, command or approval to cancel");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_cancelled_apply_keeps_its_state_and_does_not_come_back_on_s3() {
    an_apply_is_cancelled(Backend::S3);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_cancelled_apply_keeps_its_state_and_does_not_come_back_in_a_secret() {
    an_apply_is_cancelled(Backend::Default);
}
