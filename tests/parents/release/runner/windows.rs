//! `windows`, where a runner takes the steps. The window is that of the stories of plain manifests.

use serde_json::{Value, json};

use super::{chart, installed};
use crate::{
    release::{
        NO_JOBS,
        needs::{outputs, parent},
        windows::{HELD, at_night},
    },
    world::{World, core, with},
};

const UPGRADE: [&str; 2] = ["pre-upgrade", "post-upgrade"];

fn is_dry_run(world: &mut World) -> bool {
    world.settle().journal()["runner"]["task"]["work"]["Prepare"]["isDryRun"] == true
}

fn edit_workload_by_hand(world: &mut World) -> &mut World {
    world.wait(10).patch("Deployment", "web", &json!({"metadata": {"generation": 2}}))
}

#[test]
fn outside_a_window_a_spec_gets_one_dry_run_and_checks_go_on() {
    let mut world = installed(&at_night(&json!({})));
    assert!(is_dry_run(world.after_closing().chart_version("1.1.0").golden("chart-outside-a-window")));
    assert_eq!(world.answer_with(&world.prepared()).golden("chart-passed-a-dry-run").work(), NO_JOBS);
    assert_eq!(edit_workload_by_hand(world.is("Waiting", HELD)).task(), "Check");
    assert_eq!((world.work().len(), &world.journal()["lastRevision"]), (0, &json!(1)));
    assert_eq!((world.next_night().task().as_str(), is_dry_run(&mut world)), ("Prepare", false));
    assert_eq!(world.work(), UPGRADE);
}

#[test]
fn a_dry_run_shows_a_mistake_before_the_window() {
    let mut world = installed(&at_night(&json!({})));
    let refusal = json!({"Refused": {"cause": "Content", "message": "Helm says no"}});
    world.after_closing().chart_version("1.1.0").answer_with(&refusal).is("Failed", "Helm says no");
}

#[test]
fn a_touched_secret_and_a_range_of_versions_leave_it_ready() {
    let values = |version: &str| {
        with(core("Secret", "values"), &json!({"metadata": {"resourceVersion": version}, "data": {"values.yaml": ""}}))
    };
    let from = json!({"chart": {"version": "^1.0.0", "valuesFrom": [{"secret": {"name": "values"}}]}});
    let mut world = chart(&at_night(&from));
    world.put(values("1")).work();
    assert_eq!(world.after_closing().is("Deployed", "").task(), "Check");
    assert_eq!(world.put(values("2")).work(), NO_JOBS);
    assert_eq!(world.is("Deployed", "revision 1").next_night().task(), "Prepare");
}

#[test]
fn a_runner_that_comes_after_the_window_begins_nothing() {
    for task in ["Prepare", "Attend", "CreateHook pre-upgrade"] {
        let mut world = installed(&at_night(&json!({})));
        world.just_before_closing().chart_version("1.1.0").work_until(task);
        assert_eq!(world.after_closing().work(), NO_JOBS, "{task}");
        assert_eq!(world.is("Waiting", HELD).journal()["serving"]["number"], 1);
        assert_eq!(world.next_night().work(), UPGRADE);
    }
}

#[test]
fn a_held_target_stops_the_checks_only_if_it_may_have_written_something() {
    for (task, next) in [("Attend", "Check"), ("CreateHook pre-upgrade", "")] {
        let mut world = installed(&at_night(&json!({})));
        world.just_before_closing().chart_version("1.1.0").work_until(task);
        assert_eq!(edit_workload_by_hand(world.after_closing()).task(), next);
    }
}

#[test]
fn a_change_is_seen_through_to_its_rollback() {
    let mut world = installed(&at_night(&json!({"onFailure": "Rollback"})));
    world.after_closing().open_window_as("ada").chart_version("1.1.0").work_until("RunHook pre-upgrade");
    assert_eq!(world.wait(600).chart_version("1.2.0").work_until("AwaitHealth"), UPGRADE);
    assert_eq!(world.wait(601).golden("chart-late-after-the-window").work(), ["pre-rollback", "post-rollback"]);
    let history = &world.is("Waiting", HELD).status()["history"];
    assert_eq!([&history[0]["windowOpenedBy"], &history[1]["windowOpenedBy"]], [&Value::Null, &json!("ada")]);
}

#[test]
fn a_rollback_by_hand_waits() {
    let mut world = installed(&at_night(&json!({})));
    world.chart_version("1.1.0").work();
    let request = format!("1 from 2@{}", terrace::names::life("parent-uid"));
    assert_eq!(world.after_closing().annotate("terrace.dev/rollback", &request).work(), NO_JOBS);
    assert_eq!(world.is("Waiting", HELD).open_window_as("ada").work(), ["pre-rollback", "post-rollback"]);
    assert_eq!(world.is("RolledBack", "").status()["history"][0]["windowOpenedBy"], "ada");
}

#[test]
fn new_outputs_wait_for_a_window_with_a_runner_in_it() {
    let mut world = chart(&at_night(&json!({"needs": [{"stack": "db"}]})));
    world.put(parent("Stack", "db", "Applied")).put(outputs("a")).work();
    assert_eq!(world.just_before_closing().put(outputs("b")).task(), "Attend");
    world.after_closing().work();
    assert_eq!(world.is("Waiting", HELD).next_night().work_until("Apply"), NO_JOBS);
    world.work();
    assert_eq!(world.is("Deployed", "revision 2").last_account()[0], "A Stack's outputs changed.");
}

#[test]
fn a_removal_and_its_retry_begin_only_in_a_window_with_a_runner_in_it() {
    let mut world = installed(&at_night(&json!({})));
    assert_eq!(world.just_before_closing().delete_parent().task(), "Attend");
    assert_eq!(world.after_closing().golden("chart-deleted-outside-a-window").task(), "");
    assert_eq!(world.is("Waiting", HELD).response["finalized"], false);
    world.open_window_as("ada").work_until("RunHook pre-delete");
    world.wait(600).answer_with(&json!({"Failed": {"message": "still in use"}})).work();
    assert_eq!(world.annotate("terrace.dev/run", "again").is("Waiting", HELD).work(), NO_JOBS);
    world.open_window_as("ada").work_until("RunHook pre-delete");
    assert_eq!(world.wait(600).work(), ["pre-delete", "post-delete"]);
    assert_eq!(world.settle().response["finalized"], true);
}
