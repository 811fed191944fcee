//! The verdicts in the tests of Argo CD, kstatus and kubectl. `docs/health.md` gives the reason for each difference.

use std::{collections::BTreeMap, fs};

use serde_json::Value;
use terrace::health::{
    Health::{self, Failed, Healthy, Progressing, Suspended, Terminating},
    of_json,
};

use super::shared;

/// Our verdict, and the cases in which the peer's is another.
const DIFFERENCES: &[(Health, &[&str])] = &[
    // Only `Stalled` is final.
    (Progressing, &["argocd-certificate-degraded-config-error", "argocd-knative-service-degraded"]),
    (Progressing, &["argocd-helmrelease-degraded", "argocd-kustomization-degraded"]),
    // Silence is not success.
    (Progressing, &["kstatus-custom-no-condition", "kstatus-custom-no-status"]),
    // A CronJob's runs say nothing of its template.
    (Healthy, &["argocd-cronjob-degraded"]),
    // Autoscalers and disruption budgets only warn.
    (Healthy, &["argocd-hpa-v1-degraded", "argocd-hpa-v1-degraded-failedgetobjectmetric", "argocd-hpa-v2-degraded"]),
    (Healthy, &["argocd-hpa-v1-progressing", "argocd-hpa-v1-progressing-with-no-annotations"]),
    (Healthy, &["argocd-hpa-v2-progressing", "argocd-pdb-degraded"]),
    // A load balancer needs an address, and an Ingress does not.
    (Healthy, &["argocd-ingress-unassigned"]),
    (Progressing, &["kstatus-service-lb-ok"]),
    // A Pod fails only by its phase, and is healthy when ready.
    (Progressing, &["argocd-pod-crashloop", "argocd-pod-error", "argocd-pod-imagepullbackoff"]),
    (Progressing, &["kstatus-pod-crash-looping", "kstatus-pod-unschedulable"]),
    (Failed, &["kstatus-pod-completed-failed"]),
    (Healthy, &["argocd-pod-running-restart-never"]),
    (Terminating, &["argocd-pod-deletion"]),
    // A running Job has not succeeded.
    (Progressing, &["kstatus-job-in-progress"]),
    // OnDelete is judged like any rollout.
    (Progressing, &["argocd-daemonset-ondelete", "kubectl-daemonset-ondelete", "kubectl-statefulset-ondelete"]),
    // Nothing in its status shows a Pod to be current.
    (Progressing, &["kstatus-sts-ok"]),
];

fn translate(verdict: &str) -> Option<Health> {
    match verdict {
        "Healthy" | "Current" | "done" => Some(Healthy),
        "Progressing" | "InProgress" | "waiting" => Some(Progressing),
        "Degraded" | "Failed" => Some(Failed),
        "Suspended" => Some(Suspended),
        "error" => None,
        other => panic!("unknown verdict {other}"),
    }
}

#[test]
fn every_difference_from_a_peer_is_deliberate() {
    let Some(rows) = shared::table("health/expected.tsv") else { return };
    let mut listed: BTreeMap<&str, Health> =
        DIFFERENCES.iter().flat_map(|(ours, names)| names.iter().map(move |name| (*name, *ours))).collect();
    let mut surprises = Vec::new();
    for row in &rows {
        let text = fs::read_to_string(shared::path("health").join(&row[0])).unwrap();
        let mut object: Value = serde_json::from_str(&text).unwrap();
        // Some have no name, which no API server would allow.
        object["metadata"]["name"] = "x".into();
        let found = of_json(&object.to_string()).unwrap();
        let message = &found.message;
        assert!(found.health == Healthy || !message.is_empty(), "{row:?}");
        assert!(!message.starts_with(char::is_uppercase) && !message.ends_with('.'), "{row:?}: {message}");
        assert!(!message.starts_with("it cannot be read"), "{row:?}: {message}");
        let difference = Some(found.health).filter(|ours| Some(*ours) != translate(&row[4]));
        if difference != listed.remove(row[0].trim_end_matches(".json")) {
            surprises.push(format!("{}: {} there, and here {:?}: {message}", row[0], row[4], found.health));
        }
    }
    assert!(surprises.is_empty() && listed.is_empty(), "{surprises:#?}\nlisted but absent: {listed:?}");
}
