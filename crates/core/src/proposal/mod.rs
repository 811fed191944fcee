//! Reconciles a Proposal: `observe` reads the request, `decide` chooses the next step, and `render` answers.
//!
//! A Proposal changes nothing, so a stale view costs at most a needless Job. Each Job says in its result what it was
//! ordered to plan, and a result counts for as long as the same would be ordered again.

mod decide;
mod job;
mod observe;
mod of_release;
mod render;
pub mod spec;
mod subject;

use jiff::Timestamp;

pub use self::{
    job::{HANDOVER, PLAN_CONTAINER, SANDBOX},
    render::HOW_TO_RETRY,
};
use crate::{
    api::{
        API_VERSION, names,
        proposal::{ProposalSpec, ProposalStatus},
        settings::Settings,
    },
    text::json::FieldError,
    wire::{
        child::Desired,
        kinds::{self, Kind},
        observed::{Object, Request},
        related::Rules,
    },
};

/// The kinds that a Proposal's CompositeController declares.
pub const CHILD_KINDS: &[Kind] = &[kinds::JOB];

pub fn sync(request: &Request, settings: &Settings, now: Timestamp) -> Result<Desired<ProposalStatus>, FieldError> {
    let view = observe::View::observe(request, settings, now)?;
    render::render(&view, &decide::decide(&view))
}

/// Metacontroller caches these by generation, so they cannot name what only the Stack's spec does. The Stack's record
/// shows when any of that has changed.
pub fn rules(parent: &Object, settings: &Settings) -> Rules {
    let (name, namespace) = (parent.name(), &*parent.metadata.namespace);
    let mut rules = Rules::default();
    rules.named("v1", "configmaps", namespace, &names::proposal_result(name, &parent.metadata.uid));
    if settings.related_kind("v1", "Pod").is_some() {
        rules.labelled("v1", "pods", namespace, (names::PROPOSAL_LABEL, &names::label_value(name)));
    }
    if let Some(own) = parent.spec::<ProposalSpec>().ok().filter(|own| spec::validate(own, settings).is_ok()) {
        if own.release.is_empty() {
            rules.named(API_VERSION, "stacks", namespace, &own.stack);
            rules.named("v1", "configmaps", namespace, &names::record(&own.stack));
            // One of them may name a provider cache.
            rules.all("v1", "serviceaccounts", namespace);
        } else {
            rules.named(API_VERSION, "releases", namespace, &own.release);
        }
        for map in own.sources.iter().filter_map(|source| source.config_map.as_ref()) {
            rules.named("v1", "configmaps", namespace, &map.name);
        }
    }
    rules
}
