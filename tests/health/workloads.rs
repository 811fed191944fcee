//! The health of the kinds that keep a number of Pods running.

use serde_json::json;
use terrace::health::{Health, Rollout};

use crate::{Case, THEN};

const CHANGE_NOT_SEEN: &str = "Progressing: its controller has not seen the latest change";
const NEVER_SEEN: &str = "Progressing: its controller has not seen it yet";
const DEADLINE: &str = "Progressing=False ProgressDeadlineExceeded";
const QUOTA: &str = "ReplicaFailure=True FailedCreate exceeded quota: pods.";

fn rolled_out(kind: &str) -> Case {
    Case::new(&format!("apps/v1 {kind}"), json!({"spec": {"replicas": 3}}))
        .counts("observedGeneration=2 replicas=3 updatedReplicas=3 readyReplicas=3 availableReplicas=3")
}

fn daemon_set() -> Case {
    Case::new("apps/v1 DaemonSet", json!({}))
        .counts("observedGeneration=2 desiredNumberScheduled=3")
        .counts("currentNumberScheduled=3 updatedNumberScheduled=3 numberReady=3 numberAvailable=3")
}

fn counted(case: &Case) -> [i64; 5] {
    let Rollout { desired, updated, ready, available, outdated } = case.assess().rollout.unwrap();
    [desired, updated, ready, available, outdated]
}

#[test]
fn a_status_counts_only_once_the_generation_is_observed() {
    for case in [rolled_out("Deployment"), rolled_out("StatefulSet"), rolled_out("ReplicaSet"), daemon_set()] {
        case.is("Healthy");
        assert_eq!(counted(&case), [3, 3, 3, 3, 0]);
        case.counts("observedGeneration=1").is(CHANGE_NOT_SEEN);
        case.counts("observedGeneration=1").conditions(&[DEADLINE, QUOTA]).is(CHANGE_NOT_SEEN);
        case.set("status", json!({})).set("metadata.generation", 0).is(NEVER_SEEN);
        let deleted = case.set("metadata.deletionTimestamp", THEN).is("Terminating: it is being deleted");
        assert_eq!(deleted.rollout, case.assess().rollout);
    }
}

#[test]
fn a_deployment_waits_for_its_old_pods_to_go() {
    let case = rolled_out("Deployment");
    case.counts("updatedReplicas=0").is("Progressing: 0 of 3 replicas are updated");
    case.counts("replicas=4").is("Progressing: 1 old replica remains");
    case.counts("availableReplicas=1").is("Progressing: 1 of 3 replicas are available");
    case.counts("replicas=1 updatedReplicas=1").is("Progressing: 1 of 3 replicas are available");
    assert_eq!(counted(&case.counts("replicas=4 updatedReplicas=1 availableReplicas=2")), [3, 1, 3, 2, 3]);
}

#[test]
fn a_deployment_fails_only_at_its_deadline() {
    let case = rolled_out("Deployment");
    case.conditions(&[DEADLINE]).failed("it passed its progress deadline");
    case.conditions(&[QUOTA]).is("Progressing: its Pods are refused: exceeded quota: pods");
    case.conditions(&[QUOTA, DEADLINE])
        .failed("it passed its progress deadline: its Pods are refused: exceeded quota: pods");
    case.conditions(&["ReplicaFailure=False"]).is("Healthy");
    case.conditions(&["Progressing=False ReplicaSetCreateError"])
        .is("Progressing: it is not progressing: ReplicaSetCreateError");
    case.conditions(&["Available=False"]).is("Progressing: it is not available");
}

#[test]
fn a_pause_matters_only_while_it_holds_back_the_template() {
    let case = rolled_out("Deployment").set("spec.paused", true).conditions(&["Progressing=Unknown DeploymentPaused"]);
    case.is("Healthy");
    case.counts("updatedReplicas=1").is("Suspended: it is paused");
    case.counts("replicas=0 updatedReplicas=0").is("Suspended: it is paused");
    case.set("spec.replicas", 4).is("Progressing: 3 of 4 replicas are available");
}

#[test]
fn scaling_down_is_healthy_unless_it_is_to_zero() {
    for case in [rolled_out("Deployment"), rolled_out("ReplicaSet")] {
        case.set("spec.replicas", 2).is("Healthy");
        let stopping = case.set("spec.replicas", 0);
        stopping.is("Progressing: 3 surplus replicas remain");
        stopping.set("status", json!({"observedGeneration": 2})).is("Healthy");
    }
}

#[test]
fn a_missing_replica_count_is_one() {
    for kind in ["Deployment", "StatefulSet", "ReplicaSet"] {
        let case = Case::new(&format!("apps/v1 {kind}"), json!({})).counts("observedGeneration=2");
        case.is("Progressing: 0 of 1 replicas are available");
        case.counts("replicas=1 updatedReplicas=1 readyReplicas=1 availableReplicas=1").is("Healthy");
    }
}

#[test]
fn on_delete_asks_for_the_old_pods_to_be_deleted() {
    let asks = "Progressing: 2 old replicas remain, and the update strategy is OnDelete: delete the old Pods";
    for (case, updated, available) in [
        (rolled_out("StatefulSet"), "updatedReplicas=1", "availableReplicas=0"),
        (daemon_set(), "updatedNumberScheduled=1", "numberAvailable=0"),
    ] {
        let case = case.set("spec.updateStrategy", json!({"type": "OnDelete", "rollingUpdate": {"partition": 2}}));
        case.is("Healthy");
        case.counts(updated).is(asks);
        case.counts(available).is("Progressing: 0 of 3 replicas are available");
    }
}

#[test]
fn a_partition_is_a_least_number_and_warns_of_the_rest() {
    let partition = |at: i64| rolled_out("StatefulSet").set("spec.updateStrategy.rollingUpdate.partition", at);
    partition(2).counts("updatedReplicas=0").is("Progressing: 0 of 1 replicas are updated");
    partition(2).counts("updatedReplicas=1").is("Healthy: 2 old replicas remain behind the partition");
    partition(2).counts("updatedReplicas=2").is("Healthy: 1 old replica remains behind the partition");
    partition(2).counts("updatedReplicas=1 availableReplicas=2").is("Progressing: 2 of 3 replicas are available");
    partition(2).is("Healthy");
    assert_eq!(counted(&partition(2)), [1, 3, 3, 3, 0]);
    assert_eq!(counted(&partition(9).counts("updatedReplicas=0")), [0, 0, 3, 3, 3]);
}

#[test]
fn a_stateful_set_counts_the_pods_that_exist() {
    let case = rolled_out("StatefulSet");
    case.counts("replicas=4").is("Progressing: 1 surplus replica remains");
    let starting = case.counts("replicas=1 updatedReplicas=1 readyReplicas=0 availableReplicas=0");
    starting.is("Progressing: 0 of 3 replicas are available");
    assert_eq!(counted(&starting), [3, 1, 0, 0, 0]);

    let current = case.counts("updatedReplicas=0 currentReplicas=3").set("status.currentRevision", "a");
    current.set("status.updateRevision", "a").is("Healthy");
    current.set("status.updateRevision", "b").is("Progressing: 0 of 3 replicas are updated");
}

#[test]
fn a_stateful_set_waits_out_min_ready_seconds() {
    let unreported = rolled_out("StatefulSet").set("status.availableReplicas", ());
    unreported.is("Healthy");
    let case = unreported.set("spec.minReadySeconds", 30);
    case.is("Progressing: 0 of 3 replicas are available");
    case.counts("availableReplicas=2").is("Progressing: 2 of 3 replicas are available");
}

#[test]
fn a_daemon_set_needs_a_current_pod_on_each_node() {
    daemon_set().counts("updatedNumberScheduled=2").is("Progressing: 2 of 3 replicas are updated");
    daemon_set().counts("numberAvailable=2").is("Progressing: 2 of 3 replicas are available");
    daemon_set().set("status", json!({"observedGeneration": 2})).is("Progressing: it matches no node");
}

#[test]
fn a_replica_set_that_is_refused_pods_keeps_trying() {
    rolled_out("ReplicaSet").conditions(&[QUOTA]).is("Progressing: its Pods are refused: exceeded quota: pods");
}

#[test]
fn an_unreadable_part_is_named() {
    let found = rolled_out("Deployment").set("spec.replicas", "many");
    found.is("Progressing: it cannot be read (spec.replicas: expected i32, found string)");
}

#[test]
fn no_counts_are_healthy_while_an_old_pod_runs_or_one_is_missing() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut healthy = 0;
    for _ in 0..4000 {
        let [wanted, all, updated, ready, available] = [(); 5].map(|()| random.i64(0..4));
        let counts = format!("replicas={all} updatedReplicas={updated} readyReplicas={ready}");
        let case = rolled_out(["Deployment", "StatefulSet"][random.usize(..2)]).set("spec.replicas", wanted);
        let case = case.counts(&counts).set("status.availableReplicas", available).set("spec.paused", random.bool());
        let found = case.assess();
        if found.health == Health::Healthy {
            healthy += 1;
            assert!(updated >= all && updated.min(ready).min(available) >= wanted, "{}", case.0);
        } else {
            assert!(!found.message.is_empty() && !found.message.contains('-'), "{found:?}");
        }
    }
    assert!(healthy > 100, "{healthy}");
}
