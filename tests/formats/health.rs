//! How a Stack judges the objects in its `waitFor`.

use serde_json::{Value, json};

use crate::{job_name, object, ready, record, running_job, sync};

/// Why a run at its gate must wait for the object; empty if the gate opens.
fn wait(api_version: &str, kind: &str, found: Option<&Value>) -> String {
    let active = json!({"number": 1, "job": job_name(), "stackUid": "uid-of-db", "phase": "Gated"});
    let mut related = vec![record(&json!({"version": 1, "sequence": 1, "active": active}).to_string())];
    related.extend(found.map(|found| object(api_version, kind, "x", found.clone())));
    let spec = json!({"waitFor": [{"apiVersion": api_version, "kind": kind, "name": "x"}]});
    let response = sync(&spec, &[running_job()], &related);
    let cause = ready(&response).1.strip_prefix(&format!("The apply waits for {kind} x to be healthy: "));
    assert_eq!(response["status"]["gate"]["open"] == true, cause.is_none(), "{response}");
    cause.unwrap_or_default().into()
}

fn check(api_version: &str, kind: &str, healthy: &Value, table: &[(&str, Value, &str)]) {
    assert_eq!(wait(api_version, kind, Some(healthy)), "");
    assert_eq!(wait(api_version, kind, None), "it does not exist.");
    for (path, value, expected) in table {
        let mut edited = healthy.clone();
        *path.split('.').fold(&mut edited, |inner, key| &mut inner[key]) = value.clone();
        assert_eq!(wait(api_version, kind, Some(&edited)), *expected, "{path} = {value}");
    }
}

fn condition(kind: &str, status: &str, reason: &str) -> Value {
    json!({"type": kind, "status": status, "reason": reason})
}

#[test]
fn a_deployment_is_healthy_once_fully_rolled_out() {
    let status = json!({"observedGeneration": 2, "replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2});
    let stuck = json!([condition("Progressing", "False", "ProgressDeadlineExceeded")]);
    let table = [
        ("metadata.generation", json!(3), "its controller has not seen the latest change."),
        ("metadata.deletionTimestamp", json!("2026-01-01T00:00:00Z"), "it is being deleted."),
        ("status", json!({}), "its controller has not seen it yet."),
        ("status.updatedReplicas", json!(1), "1 of 2 replicas are updated."),
        ("status.replicas", json!(4), "2 old replicas remain."),
        ("status.availableReplicas", json!(1), "1 of 2 replicas are available."),
        ("status.conditions", stuck, "it passed its progress deadline."),
        (
            "status.conditions",
            json!([condition("ReplicaFailure", "True", "FailedCreate")]),
            "its Pods are refused: FailedCreate.",
        ),
        ("spec.paused", json!(true), ""),
        ("spec.replicas", json!(0), "2 surplus replicas remain."),
    ];
    let healthy = json!({"metadata": {"generation": 2}, "spec": {"replicas": 2}, "status": status});
    check("apps/v1", "Deployment", &healthy, &table);
}

#[test]
fn a_job_is_healthy_once_complete() {
    let table = [
        ("status", json!({"active": 1}), "it has not finished."),
        ("status.conditions", json!([condition("Complete", "False", "")]), "it has not finished."),
        ("status.conditions", json!([condition("Failed", "True", "DeadlineExceeded")]), "it failed: DeadlineExceeded."),
    ];
    check("batch/v1", "Job", &json!({"status": {"conditions": [condition("Complete", "True", "")]}}), &table);
}

#[test]
fn any_other_kind_goes_by_its_conditions() {
    let is_ready = condition("Ready", "True", "");
    let outdated = json!([{"type": "Ready", "status": "True", "observedGeneration": 1}]);
    let table = [
        ("status.conditions", json!([condition("Available", "True", "")]), ""),
        ("status.conditions", json!([condition("Ready", "False", "NoBroker")]), "it is not Ready: NoBroker."),
        ("status.conditions", json!([is_ready, condition("Stalled", "True", "BadSpec")]), "it is stalled: BadSpec."),
        (
            "status.conditions",
            json!([is_ready, condition("Reconciling", "True", "Upgrading")]),
            "it is reconciling: Upgrading.",
        ),
        ("status.conditions", outdated, "its controller has not seen the latest change."),
        ("status", json!({}), "it has no Ready or Available condition."),
    ];
    let healthy = json!({"metadata": {"generation": 2}, "status": {"conditions": [is_ready]}});
    check("example.com/v1", "Queue", &healthy, &table);
}
