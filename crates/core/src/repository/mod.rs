//! Reconciles a Repository: it keeps a watcher running, and decides from what that has written down.
//!
//! `stacks` decides which Stacks exist, and `pulls` which Proposals do and what each pull request is told. No answer
//! leaves a Stack out, so whatever the index lacks, nothing that holds a state is deleted.

mod folders;
mod followers;
mod observe;
mod pulls;
mod render;
pub mod selection;
mod stacks;
pub mod validate;
mod watcher_pod;

use jiff::Timestamp;

pub use self::watcher_pod::WEBHOOK_PORT;
use crate::{
    api::{
        API_VERSION, names,
        repository::{RepositorySpec, RepositoryStatus},
        settings::Settings,
    },
    manifest,
    text::json::FieldError,
    wire::{
        child::Desired,
        kinds::Kind,
        observed::{Object, Request},
        related::Rules,
    },
};

/// The kinds that a Repository's CompositeController declares.
pub const CHILD_KINDS: &[Kind] = &[
    ("v1", "ServiceAccount", "serviceaccounts"),
    ("rbac.authorization.k8s.io/v1", "RoleBinding", "rolebindings"),
    ("apps/v1", "Deployment", "deployments"),
    ("v1", "Service", "services"),
    (API_VERSION, "Stack", "stacks"),
    (API_VERSION, "Proposal", "proposals"),
];

pub fn sync(request: &Request, settings: &Settings, now: Timestamp) -> Result<Desired<RepositoryStatus>, FieldError> {
    render::render(&observe::View::observe(request, settings, now))
}

/// Any Stack or Release may follow it, and only their specs say so.
pub fn rules(parent: &Object) -> Rules {
    let (name, namespace) = (parent.name(), &*parent.metadata.namespace);
    let mut rules = Rules::default();
    let Some(spec) = parent.spec::<RepositorySpec>().ok().filter(|spec| validate::validate(spec, name).is_ok()) else {
        return rules;
    };
    rules.named("v1", "configmaps", namespace, &names::index(name));
    rules.named("v1", "configmaps", namespace, &names::pulls(name));
    rules.all(API_VERSION, "stacks", namespace);
    rules.all(API_VERSION, "releases", namespace);
    for secret in validate::secrets(&spec) {
        rules.named("v1", "secrets", namespace, secret.name);
    }
    if !spec.stacks.is_empty() {
        rules.named("v1", "namespaces", "", manifest::keeper_name(name, namespace));
    }
    rules
}
