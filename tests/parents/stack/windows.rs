//! `windows`. Every story begins at midnight UTC on Thursday, 1 January 2026.

use serde_json::{Value, json};
use terrace_core::api::signature::Deed;

use super::{
    applied, hook,
    runner::{
        Point,
        cloud::{BUCKET, DATABASE, PARAMETERS},
    },
    stack,
};
use crate::world::{World, with};

const OPENS: &str = "2026-01-01T21:00:00Z";

fn at_night(more: &Value) -> Value {
    with(json!({"windows": [{"days": ["Thu"], "start": "22:00", "end": "02:00", "timeZone": "Europe/Berlin"}]}), more)
}

impl World {
    fn wait_until(&mut self, time: &str) -> &mut Self {
        self.now = time.parse().unwrap();
        self
    }
}

#[test]
fn a_plan_is_made_at_once_and_applied_when_the_window_opens() {
    let mut world = stack(&at_night(&json!({"interval": "0s"})));
    world.finish_run().is("Waiting", "(2 to add) waits for the next window, which opens at 2026-01-01T21:00:00Z");
    world.golden("outside-a-window").has_entry(&json!({"result": "Deferred"}));
    assert!(world.cloud().real.is_empty() && world.status()["nextWindow"] == OPENS);
    assert_eq!(world.wait_until_due().now.to_string(), OPENS);
    world.golden("window-opens").finish_run().is("Applied", "");
    assert_eq!(world.status()["nextWindow"], Value::Null);
    world.wait_until_due().is("Applied", "").has_jobs(&["1", "2"]);
    assert_eq!(world.status()["nextWindow"], "2026-01-08T21:00:00Z");
}

#[test]
fn checks_go_on_and_an_approval_waits_for_the_window() {
    let mut world = applied(&json!({}));
    world.edit(&at_night(&json!({}))).finish_run().is("Applied", "");
    world.push(&json!({DATABASE: {"engine": "17"}})).wait_until_due().finish_run().is("AwaitingApproval", "");
    world.approve_as("ada").finish_run().is("Waiting", "next window").wait_until_due().finish_run().is("Waiting", "");
    world
        .wait_until(OPENS)
        .finish_run()
        .is("Applied", "")
        .has_entry(&json!({"approvedBy": "ada", "windowOpenedBy": null}));
}

#[test]
fn a_person_opens_a_window_for_a_while_and_the_history_names_them() {
    let mut world = stack(&at_night(&json!({})));
    world
        .finish_run()
        .sign(Deed::OpenWindow, "2026-01-01T00:30:00Z", "bob")
        .wait(5)
        .golden("window-opened-by-a-person");
    world.finish_run().is("Applied", "").has_entry(&json!({"result": "Applied", "windowOpenedBy": "bob"}));
    world
        .wait_until("2026-01-01T00:30:00Z")
        .edit(&json!({"vars": {"size": 2}}))
        .finish_run()
        .is("Waiting", "next window");
}

#[test]
fn nothing_more_starts_once_the_window_has_closed_at_the_gate() {
    let hooks = json!({"hooks": {"beforeApply": [hook("drain"), hook("backup")], "afterApply": [hook("undrain")]}});
    let mut world = stack(&at_night(&hooks));
    world.finish_run().has_jobs(&["1"]).wait_until("2026-01-02T00:59:00Z").run_until(Point::Gate).settle();
    world.wait(60).finish_hook("2-b0", 0).has_jobs(&["1", "2", "2-b0"]).finish_run().finish_hook("2-a0", 0);
    assert!(world.is("Waiting", "2026-01-08T21:00:00Z").cloud().real.is_empty());
}

#[test]
fn an_apply_that_has_begun_is_finished_after_the_window() {
    let mut world = stack(&at_night(&json!({})));
    world.wait_until("2026-01-02T00:59:00Z").run_until(Point::Apply).wait(600).finish_run().is("Applied", "");
}

#[test]
fn a_destroy_and_an_edit_of_the_state_wait_too() {
    let mut world = applied(&json!({"deletionPolicy": "Destroy", "policy": {"rules": [{"then": "Allow"}]}}));
    world.edit(&at_night(&json!({}))).finish_run().exec("state list").finish_run().replies("Executed", "");
    world.exec(&format!("state rm {BUCKET}")).finish_run().replies("Deferred", OPENS);
    world.delete_parent().finish_run().is("Waiting", "(2 to destroy) waits").is_let_go(false);
    world.wait_until(OPENS).finish_run().is_let_go(true);
}

#[test]
fn a_perpetual_diff_does_not_keep_the_stack_from_being_ready() {
    let mut world = applied(&json!({}));
    world.push(&json!({PARAMETERS: {"value": "on"}})).ask_for_run().finish_run().is("Applied", "");
    world.edit(&at_night(&json!({"drift": "Correct"}))).finish_run().is("Applied", "");
    assert_eq!(world.status()["lastRun"]["result"], "Unchanged");
}

#[test]
fn a_window_that_cannot_be_read_lets_nothing_run() {
    let mut world = stack(&json!({"windows": [{"start": "00:00", "end": "24:00", "timeZone": "Europe/Berln"}]}));
    world.is("InvalidSpec", "spec.windows[0].timeZone").golden("invalid-window").has_jobs(&[]);
}
