//! The Release's reconciler: observe the request, take the steps that it permits, and render children and a status.
//!
//! A step is only ever *proposed*, as the journal's next entry. Children follow the entry that has come back in a
//! request, so of two decisions from stale views one wins the name, and the other has no effect.

pub mod adoption;
pub mod advance;
pub mod changes;
pub mod children;
pub mod content;
pub mod immutable;
pub mod jobs;
pub mod journal;
pub mod lives;
pub mod needs;
pub mod observe;
pub mod preview;
pub mod readiness;
pub mod references;
pub mod report;
pub mod resources;
pub mod rules;
pub mod status;
pub mod succession;
pub mod transition;
pub mod validate;
pub mod workload;

use jiff::Timestamp;
use serde_json::Value;

use self::{
    advance::{Decision, Wait},
    observe::View,
};
use crate::{
    api::{release::ReleaseStatus, settings::Settings},
    text::json::FieldError,
    wire::{
        child::Desired,
        id::Id,
        kinds::{self, Declared, Kind},
        observed::Request,
    },
};

pub use adoption::summary;
pub use changes::{direction, direction_to};
pub use content::images_in;
pub use journal::referenced;
pub use resources::{MIGRATED_TO, PHASE, outlives_release};
pub use transition::outcome_of_handover;

/// The kinds that the shipped CompositeController declares.
pub const CHILD_KINDS: &[Kind] = &[
    kinds::JOB,
    kinds::CONTROLLER_REVISION,
    ("v1", "ConfigMap", "configmaps"),
    ("v1", "PersistentVolumeClaim", "persistentvolumeclaims"),
    ("v1", "ServiceAccount", "serviceaccounts"),
    ("v1", "Service", "services"),
    ("apps/v1", "DaemonSet", "daemonsets"),
    ("apps/v1", "Deployment", "deployments"),
    ("apps/v1", "StatefulSet", "statefulsets"),
    ("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers"),
    ("batch/v1", "CronJob", "cronjobs"),
    ("networking.k8s.io/v1", "Ingress", "ingresses"),
    ("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
    ("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets"),
];

/// Why the journal cannot be trusted. Everything is then kept as it is.
#[derive(Clone, Debug)]
pub struct Damage(String);

impl From<FieldError> for Damage {
    fn from(error: FieldError) -> Self {
        Self(error.to_string())
    }
}

/// Checks a spec that is not an object in the cluster yet.
pub fn check(spec: &Value, namespace: &str, kinds: &Declared, settings: &Settings) -> Result<(), FieldError> {
    preview::Side::of(spec, namespace, kinds, settings).map(drop)
}

pub fn sync<'a>(
    request: &'a Request<'a>,
    kinds: &'a Declared<'a>,
    settings: &'a Settings,
    now: Timestamp,
) -> Result<Desired<ReleaseStatus>, FieldError> {
    let view = View::observe(request, kinds, settings, now)?;
    let sound = || -> Result<_, Damage> {
        let decision = advance::decide(&view)?;
        let verdicts = readiness::judge_all(&view, &decision.state)?;
        Ok((children::render(&view, &decision)?, verdicts, decision))
    };
    let answer = if let Some(entry) = view.awaited_entry() {
        Err(Wait::Needs(adoption::half_handed_over(&view, entry)))
    } else if let Some(entry) = view.false_start() {
        let mut children = children::all_kept(&view)?;
        children.retain(|child| child.id() != Id::observed(entry));
        Ok((children, Vec::new(), Decision::withdrawing_entry()))
    } else {
        sound().map_err(Wait::Damaged)
    };
    let (children, verdicts, decision) = match answer {
        Ok(answer) => answer,
        Err(wait) => (children::all_kept(&view)?, Vec::new(), Decision::halted(&view, wait)),
    };
    let report = report::report(&view, &decision, &verdicts);
    Ok(Desired {
        status: status::render(&view, &decision, &verdicts, &report),
        children,
        wake_at: decision.wake_at,
        finalized: matches!(decision.wait, Wait::Leaving(None)),
        reason: report.reason,
        decision: decision.wait.name(),
    })
}
