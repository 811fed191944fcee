//! What becomes a revision, what is refused, and the way back.

use serde_json::json;

use super::{chart, installed};
use crate::{
    release::{NO_JOBS, deployed, hook},
    world::{World, core, with},
};

#[test]
fn a_chart_is_rendered_applied_and_ready_only_when_all_is_done() {
    let mut world = chart(&json!({}));
    world.golden("chart-customize").golden("chart-new");
    let mut tasks = Vec::new();
    while !world.task().is_empty() {
        assert_eq!(world.status()["conditions"][0]["status"], "False");
        tasks.push(world.task());
        world.do_task();
    }
    let of_event =
        |event: &str| ["CreateHook", "RunHook", "CreateHook"].map(|work| format!("{work} {event}")).join(", ");
    let expected =
        format!("Prepare, {}, Apply, {}, AwaitHealth, Prune", of_event("pre-install"), of_event("post-install"));
    assert_eq!(tasks.join(", "), expected);
    world.end_runners("Complete").is("Deployed", "shop-1.0.0").golden("chart-deployed");
    assert_eq!(world.chart_version("1.1.0").work(), ["pre-upgrade", "post-upgrade"]);
    let charts: Vec<_> = world.status()["history"].as_array().unwrap().iter().map(|it| it["chart"].clone()).collect();
    assert_eq!(charts, ["shop-1.1.0", "shop-1.0.0"]);
}

#[test]
fn new_values_are_an_upgrade_and_a_touch_of_their_secret_is_none() {
    let values = |version: &str| {
        with(core("Secret", "values"), &json!({"metadata": {"resourceVersion": version}, "data": {"values.yaml": ""}}))
    };
    let mut world = chart(&json!({"chart": {"valuesFrom": [{"secret": {"name": "values"}}]}}));
    world.is("Waiting", "Secret values does not exist").put(values("1")).work();
    assert_eq!(world.put(values("2")).task(), "Prepare");
    assert_eq!(world.work(), NO_JOBS);
    assert_eq!(world.is("Deployed", "").status()["current"]["revision"], 1);
    assert_eq!(world.edit(&json!({"chart": {"values": {"replicas": 2}}})).work(), ["pre-upgrade", "post-upgrade"]);
}

#[test]
fn a_secret_value_that_would_change_is_in_the_status_before_any_job() {
    let mut world = installed(&json!({}));
    let changing =
        with(world.chart_version("1.1.0").prepared(), &json!({"Prepared": {"changedSecrets": ["login/password"]}}));
    world.answer_with(&changing).golden("chart-prepared").is("RunningHook", "changes secret values: login/password");
    assert_eq!(world.status()["changedSecrets"], json!(["login/password"]));
}

fn refuse<'a>(world: &'a mut World, cause: &str) -> &'a mut World {
    world.answer_with(&json!({"Refused": {"cause": cause, "message": "Helm says no"}})).end_runners("Complete")
}

#[test]
fn a_refusal_changes_nothing_and_is_tried_again_ever_more_slowly() {
    let mut world = installed(&json!({}));
    refuse(world.chart_version("1.1.0"), "Content").is("Failed", "Helm says no. Nothing that runs has been changed");
    assert_eq!(world.golden("chart-refused").status()["current"]["chart"], "shop-1.0.0");
    for delay in [15, 30, 60] {
        assert_eq!((world.wait(delay - 1).task(), world.wait(1).task()), (String::new(), "Prepare".into()));
        refuse(world.is("Failed", "Helm says no"), "Content").settle();
    }
    assert_eq!(world.annotate("terrace.dev/run", "now").task(), "Prepare");
    assert_eq!(refuse(&mut world, "Content").chart_version("1.0.0").work(), NO_JOBS);
    assert_eq!(world.is("Deployed", "").status()["current"]["revision"], 1);
}

#[test]
fn a_range_is_looked_up_again_and_a_repository_that_is_away_then_is_no_failure() {
    let mut world = installed(&json!({"chart": {"version": "^1.0.0"}}));
    assert_eq!(world.wait(3600).is("Deployed", "").task(), "Prepare");
    refuse(&mut world, "Fetch").work();
    world.is("Deployed", "The last look for a newer chart failed. Helm says no");
}

#[test]
fn a_lower_chart_can_be_denied() {
    let mut world = installed(&json!({"downgrade": "Deny"}));
    assert_eq!(world.chart_version("0.9.0").work(), NO_JOBS);
    world.is("Denied", "shop:0.9.0 is lower than shop:1.0.0");
}

#[test]
fn a_rollout_that_is_late_goes_back_with_the_rollback_hooks() {
    let mut world = installed(&json!({"onFailure": "Rollback"}));
    world.chart_version("1.1.0").work_until("AwaitHealth");
    world.write_report(&json!({"progress": "Deployment web: 0 of 2 are ready"})).is("RollingOut", "0 of 2 are ready");
    assert_eq!(world.wait(601).golden("chart-late").work(), ["pre-rollback", "post-rollback"]);
    world.is("RolledBack", "Not healthy within 10m. Deployment web: 0 of 2 are ready.");
    assert_eq!(world.status()["current"]["chart"], "shop-1.0.0");
    assert_eq!(world.wait(600).work(), NO_JOBS);
}

#[test]
fn a_rollback_that_a_person_asks_for_happens_once() {
    let mut world = installed(&json!({}));
    world.chart_version("1.1.0").work();
    let life = terrace::names::life("parent-uid");
    assert_eq!(world.annotate("terrace.dev/rollback", "1 from 2@other").work(), NO_JOBS);
    world.annotate("terrace.dev/rollback", &format!("1 from 2@{life}")).golden("chart-rollback-asked-for");
    assert_eq!(world.work(), ["pre-rollback", "post-rollback"]);
    assert_eq!(world.is("RolledBack", "").status()["current"]["chart"], "shop-1.0.0");
    assert_eq!(world.chart_version("1.2.0").work(), ["pre-upgrade", "post-upgrade"]);
    assert_eq!(world.is("Deployed", "shop-1.2.0").work(), NO_JOBS);
}

#[test]
fn a_release_that_moves_to_a_runner_keeps_its_children_until_they_are_taken_over() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
    let web = world.get("Deployment", "web").clone();
    world.put(core("ServiceAccount", "terrace-deployer")).edit(&json!({"runner": {}}));
    let prepared = json!({"version": "example.com/shop:1", "rendered": {"pin": "pin"}});
    assert_eq!(world.answer_with(&json!({"Prepared": prepared})).task(), "Apply");
    assert_eq!(world.golden("moving-to-runner").journal()["runner"]["task"]["children"][0]["name"], "web");
    assert_eq!(world.get("Deployment", "web")["spec"], web["spec"]);
    world.work();
    assert_eq!(world.is("Deployed", "").names("Job").len(), 1);
    world.edit(&json!({"runner": null})).is("InvalidSpec", "a runner has taken the objects over");
}
