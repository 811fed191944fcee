//! The Environment's reconciler: a namespace, what is in it, and the order in which that goes.
//!
//! A child is removed in two steps. The status lets go of it, which is what the admission policy reads, and once that
//! status has come back in a request the child is left out.

pub mod children;
pub mod members;
pub mod observe;
pub mod removal;
pub mod report;
pub mod retry;
pub mod rules;
pub mod validate;

use jiff::Timestamp;

use self::observe::View;
use crate::{
    api::{API_VERSION, environment::EnvironmentStatus, settings::Settings},
    status::conditions::Conditions,
    text::json::FieldError,
    wire::{
        child::Desired,
        kinds::{Declared, Kind},
        observed::Request,
    },
};

pub use observe::{namespace_for, namespace_of};

/// The kinds that the shipped CompositeController declares.
pub const CHILD_KINDS: &[Kind] = &[
    ("v1", "Namespace", "namespaces"),
    ("v1", "ServiceAccount", "serviceaccounts"),
    ("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings"),
    (API_VERSION, "Stack", "stacks"),
    (API_VERSION, "Release", "releases"),
    ("v1", "ConfigMap", "configmaps"),
    ("v1", "LimitRange", "limitranges"),
    ("v1", "ResourceQuota", "resourcequotas"),
    ("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies"),
];

pub fn sync(
    request: &Request,
    kinds: &Declared,
    settings: &Settings,
    now: Timestamp,
) -> Result<Desired<EnvironmentStatus>, FieldError> {
    let view = View::observe(request, kinds, settings, now);
    let removal = removal::plan(&view);
    let members = members::assess(&view);
    let report = report::report(&view, &removal, &members);
    let generation = view.parent.metadata.generation;
    let conditions = Conditions::new(&view.previous.conditions, generation, now);
    let silences = members.iter().filter_map(|member| member.silent_until);
    // A child may not be in view yet, and without a status that lets go of it the garbage collector would wait for ever.
    let is_empty = view.children.iter().next().is_none() && !view.parent.has_finalizer("foregroundDeletion");
    Ok(Desired {
        children: children::render(&view, &removal)?,
        wake_at: view.expires_at.into_iter().chain(silences).filter(|at| *at > now).min(),
        finalized: view.is_let_alone || is_empty,
        reason: report.reason,
        decision: if view.is_going { "TearDown" } else { "Keep" },
        status: EnvironmentStatus {
            observed_generation: generation,
            conditions: conditions.reporting(&report).finish(),
            namespace: view.previous.namespace.clone().unwrap_or_else(|| view.namespace.clone()),
            changed_at: view.changed_at,
            expires_at: view.expires_at,
            stacks: members::tally(&members, "Stack"),
            releases: members::tally(&members, "Release"),
            endpoints: members::endpoints(&view),
            resources: members.into_iter().filter(|it| !it.is_identity).map(|member| member.status).collect(),
            released: removal.released.into_iter().collect(),
        },
    })
}
