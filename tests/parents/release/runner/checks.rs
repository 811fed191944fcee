//! Between its changes, a Release has its runner look for hand edits.

use serde_json::json;

use super::{REPORT, installed};

#[test]
fn a_settled_release_writes_nothing_and_runs_nothing_until_its_next_check() {
    let mut world = installed(&json!({}));
    let before = (world.objects.clone(), world.status().clone());
    assert_eq!((world.wait(3599).settle().objects.clone(), world.status().clone()), before);
    assert_eq!(world.wait(1).golden("chart-check-due").is("Deployed", "").task(), "Check");
    assert_eq!((world.work().len(), world.status()), (0, &before.1));
    assert!(installed(&json!({"interval": "0s"})).wait(86_400).runners().is_empty());
}

#[test]
fn an_edited_workload_is_not_ready_and_is_looked_at_soon() {
    let mut world = installed(&json!({"drift": "Report"}));
    world.wait(10).patch("Deployment", "web", &json!({"metadata": {"generation": 2}})).golden("chart-workload-edited");
    assert_eq!(world.is("Waiting", "Deployment web: it has been edited").task(), "Check");
    let survey = world.roll_out().survey(&json!({"edits": ["Deployment web (spec.replicas)"]}));
    world.write_report(&json!({"answer": "Done", "survey": survey})).is("Deployed", "edited by hand");
    let drifted = &world.golden("chart-drifted").status()["conditions"][3];
    assert_eq!((&drifted["type"], &drifted["status"]), (&json!("Drifted"), &json!("True")));
    world.edit(&json!({"drift": "Correct"})).wait(10).work_until("Check");
    assert_eq!(world.journal()["runner"]["task"]["work"]["Check"]["correct"], true);
}

#[test]
fn a_workload_that_loses_its_pods_shows_with_no_runner() {
    let mut world = installed(&json!({}));
    world.patch("Deployment", "web", &json!({"status": {"readyReplicas": 0, "availableReplicas": 0}}));
    assert!(world.is("Waiting", "Deployment web").runners().is_empty());
    world.roll_out().is("Deployed", "");
}

#[test]
fn without_its_report_a_release_is_not_ready_until_the_runner_has_looked() {
    let mut world = installed(&json!({}));
    assert_eq!(world.remove("ConfigMap", REPORT).wait(10).is("Waiting", "").task(), "Check");
    world.work();
    world.is("Deployed", "");
}

#[test]
fn hand_edits_are_put_back_while_a_newer_spec_cannot_be_followed() {
    let mut world = installed(&json!({}));
    world.edit(&json!({"chart": {"valuesFrom": [{"secret": {"name": "missing"}}]}})).wait(10);
    world.patch("Deployment", "web", &json!({"metadata": {"generation": 2}}));
    assert_eq!(world.is("Waiting", "Secret missing").task(), "Check");
    assert_eq!(world.status()["conditions"][3], json!(null), "nobody knows yet whether it has drifted");
    world.work();
    assert_eq!(world.is("Waiting", "Secret missing").status()["conditions"][3]["reason"], "NoDrift");
}

#[test]
fn a_refused_spec_is_tried_before_the_workload_that_was_deleted_for_it_is_put_back() {
    let mut world = installed(&json!({}));
    let refusal = json!({"Refused": {"cause": "Content", "message": "Deployment web: field is immutable"}});
    world.wait(10).chart_version("2.0.0").answer_with(&refusal).work();
    assert_eq!(world.remove("Deployment", "web").task(), "Prepare");
    assert_eq!(world.answer_with(&refusal).is("Failed", "immutable").task(), "Check");
}
