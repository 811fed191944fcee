//! Reconciles an Environment: `observe` reads the request, `decide` chooses what to remove, and `render` answers.
//!
//! A child is removed in two steps. First the status clears it for deletion, which is what the admission policy reads.
//! Once that status has come back in a request, the child is left out.

mod decide;
mod observe;
mod render;
pub(crate) mod rules;
pub mod validate;

use jiff::Timestamp;

use self::observe::View;
use crate::{
    api::{API_VERSION, environment::EnvironmentStatus, settings::Settings},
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
    let removal = decide::decide(&view);
    render::render(&view, removal)
}
