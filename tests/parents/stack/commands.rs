//! `terrace exec`.

use serde_json::{Value, json};
use terrace::names::{self, COMMAND_ANNOTATION};
use terrace_core::api::signature::Deed;

use super::{
    applied, hook,
    runner::{
        Point, Twist,
        cloud::{BUCKET, DATABASE},
    },
    stack,
};
use crate::world::World;

impl World {
    pub(super) fn exec(&mut self, line: &str) -> &mut Self {
        self.outside.command = Some(line.split(' ').map(String::from).collect());
        self.ask(COMMAND_ANNOTATION, &json!({}))
    }

    /// Approves what the last command was held for.
    fn approve_command(&mut self) -> &mut Self {
        let id = self.outside.reply.plan.clone().unwrap().id;
        self.sign(Deed::CommandApproval, &id, "bob")
    }

    #[track_caller]
    pub(super) fn replies(&mut self, result: &str, words: &str) -> &mut Self {
        let reply = &self.outside.reply;
        assert!(reply.result == result && reply.message.contains(words), "{reply:?}");
        self
    }

    fn tracks(&mut self, address: &str) -> bool {
        self.cloud().tracked().any(|(known, _)| known == address)
    }
}

#[test]
fn a_command_that_only_reads_leaves_the_stack_as_it_stands() {
    let mut world = applied(&json!({}));
    world.push(&json!({DATABASE: {"engine": "17"}})).ask_for_run().finish_run().is("AwaitingApproval", "");
    let before = world.status()["conditions"].clone();
    world.exec("state pull").golden("command-requested").run_until(Point::Command).settle().golden("command-running");
    assert_eq!(world.status()["conditions"], before);
    world.finish_run().replies("Executed", "").has_jobs(&["1", "2", "3"]).golden("command-done");
    world.has_entry(&json!({"result": "Executed", "request": "exec state pull", "requestedBy": "ada"}));
    assert_eq!((&world.status()["conditions"], world.outside.reply.stdout.as_str()), (&before, "hunter2"));
    assert!(!world.get("ConfigMap", &names::record("database")).to_string().contains("hunter2"));
    world.approve().finish_run().is("Applied", "");
}

#[test]
fn a_removal_is_judged_as_a_forget_and_is_not_followed_by_a_second_create() {
    let mut world = applied(&json!({}));
    let removal = format!("state rm {DATABASE}");
    world.exec(&removal).finish_run().replies("Held", "the default policy (forget aws_db_instance.main)");
    assert!(world.is("Applied", "").tracks(DATABASE));
    // The approval is for that command alone.
    world.approve_command().exec(&format!("state rm {BUCKET}")).finish_run().replies("Held", "");
    world.exec(&removal).finish_run().replies("Executed", "");
    world.has_entry(&json!({"approvedBy": "bob", "changes": "1 to forget"})).golden("command-changed-the-state");
    assert!(!world.tracks(DATABASE) && world.outside.reply.copy.as_deref() == Some("copy-3"));

    world.finish_run().is("AwaitingApproval", "(1 to add) is held by the edit of the state in run 4");
    world.exec(&format!("import {DATABASE} secret-id")).finish_run().replies("Executed", "");
    world.has_entry(&json!({"request": "exec import aws_db_instance.main ***"})).finish_run().is("Applied", "");
    // The state is as it was, and the old approval is still on the Stack.
    world.exec(&removal).finish_run().replies("Held", "");
    world.edit(&json!({"vars": {"size": 2}})).finish_run().is("Applied", "");
}

#[test]
fn a_denied_command_cannot_be_approved() {
    let mut world =
        applied(&json!({"policy": {"rules": [{"actions": ["forget"], "types": ["aws_db_*"], "then": "Deny"}]}}));
    let removal = format!("state rm {BUCKET} {DATABASE}");
    world.exec(&removal).finish_run().approve_command().exec(&removal).finish_run().replies("Denied", "rules[0]");
    world.exec("apply -auto-approve").finish_run().replies("Invalid", "only these commands");
    assert!(world.is("Applied", "").tracks(DATABASE));
}

#[test]
fn a_move_cannot_take_a_resource_from_under_its_rule() {
    let rules = json!([{"actions": ["delete"], "addresses": [DATABASE, "aws_db_instance.new"], "then": "Deny"}]);
    let mut world = applied(&json!({"policy": {"rules": rules}}));
    world.exec(&format!("state mv {DATABASE} aws_db_instance.free")).finish_run();
    world.replies("Denied", "rules[0] (delete aws_db_instance.main), which would not hold for aws_db_instance.free");
    world.exec(&format!("state mv {DATABASE} aws_db_instance.new")).finish_run().replies("Executed", "");
    world.exec(&format!("state mv {BUCKET} aws_s3_bucket.other")).finish_run().replies("Executed", "");
}

#[test]
fn commands_that_only_look_push_only_each_other_out_of_the_history() {
    let mut world = applied(&json!({}));
    world.exec("force-unlock 1").finish_run();
    for index in 0..25 {
        world.exec(&format!("state show t.n{index}")).finish_run();
    }
    assert_eq!(world.history()[17..], ["10 Executed", "2 Executed", "1 Applied"]);
}

#[test]
fn a_command_that_dies_is_closed_even_while_the_stack_is_suspended() {
    let mut world = applied(&json!({}));
    world.edit(&json!({"suspend": true})).exec("state list").run_until(Point::Command).run_out_of_memory();
    world.wait(60).golden("command-died-while-suspended").finish_run().is("Suspended", "");
    assert_eq!(world.history(), ["2 Failed", "1 Applied"]);
    world.wait(3600).has_jobs(&["1", "2", "3"]);
}

#[test]
fn a_stack_that_has_only_planned_destroys_nothing_even_after_an_edit_of_the_state() {
    let mut world = stack(&json!({"mode": "Plan", "deletionPolicy": "Destroy"}));
    world.cloud().real.insert(DATABASE.into(), json!({"engine": "16"}));
    let import = format!("import {DATABASE} id");
    world.finish_run().exec(&import).finish_run().approve_command().exec(&import).finish_run().replies("Executed", "");
    world.finish_run().delete_parent().finish_run().is_let_go(true);
    assert!(world.tracks(DATABASE));
}

#[test]
fn a_command_runs_once_and_after_the_run_and_its_hooks() {
    let mut world = applied(&json!({}));
    world.edit(&json!({"vars": {"size": 2}, "hooks": {"afterApply": [hook("tell")]}})).run_until(Point::Apply);
    world.exec("state list").has_jobs(&["1", "2"]).finish_run().has_jobs(&["1", "2", "2-a0"]);
    world.finish_hook("2-a0", 0).finish_run().replies("Executed", "").is("Applied", "");
    let first = world.parent["metadata"]["annotations"][COMMAND_ANNOTATION].clone();
    world.exec("output").finish_run().annotate(COMMAND_ANNOTATION, first.as_str().unwrap());
    world.wait(60).has_jobs(&["2", "2-a0", "3", "4"]);
}

#[test]
fn a_suspended_stack_takes_commands_and_a_retry_outlasts_them() {
    let mut world = applied(&json!({}));
    world.edit(&json!({"suspend": true})).exec("state list").is("Suspended", "").finish_run().replies("Executed", "");
    world.is("Suspended", "").has_jobs(&["1", "2"]);

    let mut world = applied(&json!({}));
    world.exec("state list").ask_for_run().finish_run().finish_run().has_jobs(&["1", "2", "3"]);
}

#[test]
fn a_command_that_dies_counts_as_an_edit_and_one_that_fails_does_not() {
    let allowing = json!({"policy": {"rules": [{"then": "Allow"}]}});
    let mut world = applied(&allowing);
    world.exec(&format!("state rm {BUCKET}")).finish_run_with(Twist::CommandFails).replies("Failed", "exited with 1");
    world.is("Applied", "").wait(60).has_jobs(&["1", "2"]);
    assert_eq!(world.status()["retry"], Value::Null);

    world.exec(&format!("state rm {BUCKET}")).run_until(Point::Command).run_out_of_memory();
    world.push(&json!({BUCKET: {"versions": 2}})).wait_until_due().finish_run();
    world.finish_run().is("AwaitingApproval", "the edit of the state in run 3");
}

#[test]
fn a_destroy_that_is_stuck_can_be_mended() {
    let mut world = applied(&json!({"deletionPolicy": "Destroy", "retry": {"maxAttempts": 1}}));
    world.delete_parent().finish_run_with(Twist::ApplyFailsAt(DATABASE)).is("Failed", "");
    let removal = format!("state rm {DATABASE}");
    world.exec(&removal).finish_run().approve_command().exec(&removal).finish_run().replies("Executed", "");
    world.finish_run().is("AwaitingApproval", "").approve().finish_run().is_let_go(true);
    assert!(world.cloud().real.contains_key(DATABASE));
}
