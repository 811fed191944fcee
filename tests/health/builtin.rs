//! The health of the built-in kinds that are no workloads.

use serde_json::json;
use terrace::health::of_json;

use crate::{Case, THEN};

const NO_ADDRESS: &str = "Progressing: it has not been given an address";

fn bare(kind: &str) -> Case {
    Case::new(kind, json!({}))
}

#[test]
fn only_a_complete_job_is_healthy() {
    let (job, running) = (bare("batch/v1 Job").counts("active=1 succeeded=1"), "Progressing: it has not finished");
    job.is(running);
    job.conditions(&["Suspended=False JobResumed"]).is(running);
    job.conditions(&["Failed=False", "Complete=False"]).is(running);
    job.set("spec.suspend", true).is("Suspended: it is suspended");
    job.conditions(&["Complete=True"]).is("Healthy");
    job.conditions(&["Failed=True DeadlineExceeded"]).failed("it failed: DeadlineExceeded");
}

#[test]
fn a_cron_job_is_healthy_whatever_its_last_run_did() {
    let case = bare("batch/v1 CronJob").set("status.lastScheduleTime", THEN);
    case.is("Healthy");
    case.set("spec.suspend", true).is("Healthy: it is suspended");
}

#[test]
fn a_pod_fails_only_in_phase_failed() {
    let pod = |phase: &str| bare("v1 Pod").set("status.phase", phase);
    let with = |phase, state| {
        pod(phase).set("status.containerStatuses", json!([{"name": "app", "image": "shop:2", "state": state}]))
    };
    pod("Succeeded").is("Healthy");
    pod("Running").conditions(&["Ready=True"]).is("Healthy");
    pod("Running").conditions(&["Ready=False"]).is("Progressing: it is not ready");
    pod("Failed").is("Failed: it failed");
    with("Failed", json!({"terminated": {"exitCode": 3}}))
        .conditions(&["Ready=False"])
        .failed("container app of the Pod exited with code 3");
    with("Pending", json!({"waiting": {"reason": "ImagePullBackOff"}}))
        .is("Progressing: the Pod cannot pull the image shop:2");
    pod("Pending")
        .conditions(&["PodScheduled=False Unschedulable no node fits."])
        .is("Progressing: the Pod cannot be scheduled: no node fits");
}

#[test]
fn a_claim_and_a_namespace_go_by_their_phase() {
    let claim = |phase: &str| bare("v1 PersistentVolumeClaim").set("status.phase", phase);
    claim("Bound").is("Healthy");
    claim("Lost").is("Failed: it has lost its volume");
    claim("Pending").is("Progressing: it is not bound to a volume");
    claim("Pending").ready_when("Exists").is("Healthy");
    bare("v1 Namespace").set("status.phase", "Active").is("Healthy");
    bare("v1 Namespace").set("status.phase", "Terminating").is("Terminating: it is being deleted");
}

#[test]
fn a_load_balancer_needs_an_address_and_an_ingress_does_not() {
    let (service, ingress) =
        (bare("v1 Service").set("spec.type", "LoadBalancer"), bare("networking.k8s.io/v1 Ingress"));
    let given = |case: &Case| case.set("status.loadBalancer.ingress", json!([{"ip": "192.0.2.1"}]));
    bare("v1 Service").is("Healthy");
    service.is(NO_ADDRESS);
    given(&service).is("Healthy");
    service.ready_when("Exists").is("Healthy");
    ingress.is("Healthy");
    ingress.ready_when("Address").is(NO_ADDRESS);
    given(&ingress).ready_when("Address").is("Healthy");
    let gateway = bare("gateway.networking.k8s.io/v1 Gateway").ready_when("Address");
    gateway.is(NO_ADDRESS);
    gateway.set("status.addresses", json!([{"value": "192.0.2.1"}])).is("Healthy");
}

#[test]
fn an_autoscaler_only_warns() {
    let (case, warning) =
        (bare("autoscaling/v2 HorizontalPodAutoscaler"), "Healthy: it has no metrics (FailedGetResourceMetric)");
    case.is("Healthy");
    case.conditions(&["ScalingActive=False FailedGetResourceMetric none for Pod shop-x7k2p"]).is(warning);
    case.conditions(&["ScalingActive=False ScalingDisabled"]).is("Healthy");
    case.conditions(&["AbleToScale=False FailedGetScale"]).is("Healthy: it cannot scale (FailedGetScale)");
    let conditions = json!([{"type": "ScalingActive", "status": "False", "reason": "FailedGetResourceMetric"}]);
    let annotations = json!({"autoscaling.alpha.kubernetes.io/conditions": conditions.to_string()});
    bare("autoscaling/v1 HorizontalPodAutoscaler").set("metadata.annotations", annotations).is(warning);
}

#[test]
fn a_disruption_budget_that_cannot_sync_only_warns() {
    let case = bare("policy/v1 PodDisruptionBudget");
    case.is("Progressing: its controller has not seen it yet");
    case.counts("observedGeneration=2").conditions(&["DisruptionAllowed=False InsufficientPods"]).is("Healthy");
    case.conditions(&["DisruptionAllowed=False SyncFailed no scale"]).is("Healthy: it allows no eviction: no scale");
}

#[test]
fn a_kind_without_a_status_is_healthy_until_deleted() {
    let core = ["v1 ConfigMap", "v1 Secret", "v1 ServiceAccount", "v1 ResourceQuota", "v1 LimitRange"];
    for kind in core.into_iter().chain(["networking.k8s.io/v1 NetworkPolicy", "rbac.authorization.k8s.io/v1 Role"]) {
        assert!(!bare(kind).is("Healthy").is_silent);
        bare(kind).set("metadata.deletionTimestamp", THEN).ready_when("Exists").is("Terminating: it is being deleted");
    }
    for namesake in ["example.com/v1 Secret", "serving.knative.dev/v1 Service", "example.com/v1 Deployment"] {
        assert!(bare(namesake).assess().is_silent);
    }
}

#[test]
fn what_is_not_an_object_is_refused() {
    let error = of_json(r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {}}"#);
    assert_eq!(error.unwrap_err(), "metadata: missing field `name`");
    assert!(of_json("{").unwrap_err().contains("malformed JSON"));
}
