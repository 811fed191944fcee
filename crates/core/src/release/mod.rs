//! Reconciles a Release: `observe` reads the request, `decide` chooses the next steps, and `render` answers.
//!
//! A step is only ever *proposed*, as the journal's next entry. Children follow the entry that has come back in a
//! request, so of two decisions from stale views one wins the name, and the other has no effect.

pub(crate) mod account;
mod adoption;
pub(crate) mod annotations;
mod changes;
mod chart_inputs;
pub(crate) mod content;
mod damage;
mod decide;
mod holdings;
mod immutable;
mod jobs;
pub mod journal;
pub mod last_status;
mod lives;
mod needs;
mod observe;
mod planned;
pub(crate) mod pod_template;
pub mod preview;
mod readiness;
mod references;
mod render;
mod resources;
pub mod rollback;
pub mod rules;
mod runner_job;
mod runner_spec;
mod succession;
pub(crate) mod survey;
mod transition;
pub(crate) mod validate;
mod validate_runner;
mod verdict;
pub(crate) mod workload;

use jiff::Timestamp;
use serde_json::Value;

use self::{
    decide::decision::{Decision, Wait},
    observe::View,
};
use crate::{
    api::{
        release::{ReleaseStatus, journal::State},
        settings::Settings,
    },
    text::json::FieldError,
    wire::{
        child::Desired,
        id::Id,
        kinds::{self, Declared, Kind},
        observed::Request,
    },
};

pub use account::of_hooks;
pub use adoption::summary;
pub use annotations::{MIGRATED_TO, PHASE, outlives_release};
pub(crate) use changes::denial;
pub use changes::{direction, direction_to};
pub use content::images_in;
pub use journal::referenced;
pub use transition::outcome::outcome_of_handover;
pub(crate) use transition::{DEPLOYERS, remove_owned_fields};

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
    if let Some(entry) = view.awaited_entry() {
        let wait = Wait::Confirmation(adoption::half_handed_over(&view, entry));
        return render::keeping_all(&view, &decide::halt(&view, wait));
    }
    if let Some(entry) = view.false_start() {
        // A deleted Release waits for this too, or that entry would outlive it.
        let wait = Wait::Needs("An earlier Release's journal has come into view, so this one starts over.".into());
        let mut desired = render::keeping_all(&view, &Decision::waiting(State::default(), wait))?;
        desired.children.retain(|child| child.id() != Id::observed(entry));
        return Ok(desired);
    }
    match decide::decide(&view).and_then(|decision| render::render(&view, &decision)) {
        Ok(desired) => Ok(desired),
        Err(damage) => render::keeping_all(&view, &decide::halt(&view, Wait::Damaged(damage))),
    }
}
