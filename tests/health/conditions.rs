//! The health of any other kind, which is read from its conditions.

use serde_json::json;

use crate::Case;

const CHANGE_NOT_SEEN: &str = "Progressing: its controller has not seen the latest change";

fn queue() -> Case {
    Case::new("example.com/v1 Queue", json!({}))
}

#[test]
fn only_stalled_is_a_failure() {
    queue().conditions(&["Ready=True"]).is("Healthy");
    queue().conditions(&["Available=True"]).is("Healthy");
    queue().conditions(&["Available=True", "Ready=False NoBroker"]).is("Progressing: it is not Ready: NoBroker");
    queue().conditions(&["Ready=True", "Reconciling=True Upgrading"]).is("Progressing: it is reconciling: Upgrading");
    queue().conditions(&["Ready=True", "Stalled=True BadSpec"]).failed("it is stalled: BadSpec");
    queue().conditions(&["Ready=True", "Stalled=False"]).is("Healthy");
}

#[test]
fn a_retry_does_not_change_the_message() {
    for busy in ["Reconciling=True Retrying", "Reconciling=False"] {
        queue().conditions(&["Ready=False NoBroker", busy]).is("Progressing: it is not Ready: NoBroker");
    }
}

#[test]
fn what_was_said_of_an_older_generation_is_not_repeated() {
    for old in ["Ready=True", "Ready=False", "Stalled=True", "Reconciling=True"] {
        queue().conditions(&[&format!("{old}@1")]).is(CHANGE_NOT_SEEN);
        queue().conditions(&[old]).counts("observedGeneration=1").is(CHANGE_NOT_SEEN);
        queue().conditions(&[old]).set("status.observedGeneration", "1").is(CHANGE_NOT_SEEN);
    }
    let lagging = queue().counts("observedGeneration=-1");
    assert!(!lagging.is(CHANGE_NOT_SEEN).is_silent);
    lagging.conditions(&["Ready=True@2"]).is(CHANGE_NOT_SEEN);
    lagging.conditions(&["Ready=False@2 NoSource"]).is("Progressing: it is not Ready: NoSource");
}

#[test]
fn silence_is_told_apart_from_a_wait() {
    for silent in [queue(), queue().conditions(&["Synced=True"]), queue().counts("observedGeneration=2")] {
        assert!(silent.is("Progressing: it has no Ready or Available condition").is_silent);
        assert!(!silent.ready_when("Exists").is("Healthy").is_silent);
        assert!(!silent.ready_when("Bound").assess().is_silent);
    }
    assert!(!queue().conditions(&["Ready=Unknown"]).is("Progressing: it is not Ready").is_silent);
    let odd = queue().set("status.conditions", "fine");
    assert!(!odd.is("Progressing: it cannot be read (status.conditions: expected a sequence, found string)").is_silent);
    odd.ready_when("Exists").is("Healthy");
}

#[test]
fn fields_that_only_share_a_name_with_a_workloads_are_passed_over() {
    let case = queue().set("status.replicas", json!(["a"])).set("spec.suspend", json!({"until": "noon"}));
    case.conditions(&["Ready=True"]).set("status.observedGeneration", "5d8f7c").is("Healthy");
}

#[test]
fn suspension_explains_a_wait() {
    let case = queue().set("spec.suspend", true);
    case.conditions(&["Ready=True"]).is("Healthy");
    case.conditions(&["Ready=True@1"]).is("Suspended: it is suspended");
    assert!(!case.is("Suspended: it is suspended").is_silent);
}

#[test]
fn the_annotation_names_the_condition() {
    let case = queue().ready_when("Synced");
    case.conditions(&["Synced=True", "Ready=False"]).is("Healthy");
    case.conditions(&["Synced=False Lag", "Ready=True"]).is("Progressing: it is not Synced: Lag");
    case.conditions(&["Synced=True@1"]).is(CHANGE_NOT_SEEN);
    case.conditions(&["Ready=True"]).is("Progressing: it has no Synced condition, which terrace.dev/ready-when names");
    case.conditions(&["Stalled=True BadSpec"]).failed("it is stalled: BadSpec");
    queue().ready_when(" ").is("Progressing: its annotation terrace.dev/ready-when is empty");

    let deployment = Case::new("apps/v1 Deployment", json!({"spec": {"replicas": 5}})).ready_when("Available");
    assert_eq!(deployment.conditions(&["Available=True"]).is("Healthy").rollout.unwrap().desired, 5);
}

#[test]
fn relayed_words_are_one_short_line() {
    let said = |message: &str| queue().conditions(&[&format!("Ready=False R {message}")]).assess().message;
    assert_eq!(said("no\n  broker\u{1b}.\n"), "it is not Ready: no broker");
    assert_eq!(said(&"é".repeat(900)), format!("it is not Ready: {}…", "é".repeat(250)));
}

#[test]
fn a_helm_release_shows_the_cause_and_fails_when_it_stops_trying() {
    let case = Case::new("helm.toolkit.fluxcd.io/v2 HelmRelease", json!({}));
    let (back, timeout) = ("Ready=False@2 RollbackSucceeded", "Released=False@2 UpgradeFailed timed out");
    assert!(!case.is("Progressing: its controller has not seen it yet").is_silent);
    case.conditions(&["Ready=True@2"]).is("Healthy");
    case.conditions(&["Ready=True@1"]).is(CHANGE_NOT_SEEN);
    case.conditions(&[back, timeout, "Reconciling=True@2"]).is("Progressing: its last attempt failed: timed out");
    case.conditions(&[back, timeout, "Stalled=True@2 RetriesExceeded"]).failed("it has stopped trying: timed out");
    case.conditions(&["Reconciling=True@2 Upgrading", "Released=False@1 UpgradeFailed"])
        .is("Progressing: it is reconciling: Upgrading");
}

#[test]
fn a_helm_release_of_flux_1_is_judged_in_the_same_words() {
    let case = Case::new("helm.fluxcd.io/v1 HelmRelease", json!({"status": {"releaseStatus": "deployed"}}));
    case.conditions(&["Released=True"]).counts("observedGeneration=2").is("Healthy");
    case.conditions(&["Released=True"]).counts("observedGeneration=1").is(CHANGE_NOT_SEEN);
    case.conditions(&["Released=False Failed"]).is("Progressing: its last attempt failed: Failed");
}
