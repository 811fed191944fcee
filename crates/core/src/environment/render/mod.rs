//! Turns a decision into the Environment's children and status.

mod children;
mod members;
mod report;
mod retry;

use super::{
    decide::Removal,
    observe::{Place, View},
};
use crate::{
    api::{decision::DecisionName, environment::EnvironmentStatus, reason::Reason},
    status::conditions::Conditions,
    text::json::FieldError,
    wire::child::Desired,
};

pub(super) fn render(view: &View, removal: Removal) -> Result<Desired<EnvironmentStatus>, FieldError> {
    let members = members::assess(view);
    let report = report::report(view, &removal, &members);
    let generation = view.parent.metadata.generation;
    let conditions = Conditions::new(&view.previous.conditions, generation, view.now);
    let silences = members.iter().filter_map(|member| member.silent_until);
    // A child may not be in view yet, and without a status that clears it for deletion the garbage collector would wait for ever.
    let is_empty = view.children.iter().next().is_none() && !view.parent.has_finalizer("foregroundDeletion");
    let awaits_write = match view.place() {
        Place::Barred(_) => false,
        Place::Missing => report.reason == Reason::Progressing,
        Place::Own | Place::Borrowed => members.iter().any(|member| member.awaits_write),
    };
    Ok(Desired {
        children: children::render(view, &removal)?,
        wake_at: view.expires_at.into_iter().chain(silences).filter(|at| *at > view.now).min(),
        finalized: view.is_let_alone || is_empty,
        reason: report.reason,
        decision: if view.is_going { DecisionName::TearDown } else { DecisionName::Keep },
        status: EnvironmentStatus {
            observed_generation: generation,
            handover: String::new(),
            conditions: conditions.reporting(&report).finish(),
            namespace: view.previous.namespace.clone().unwrap_or_else(|| view.namespace.clone()),
            changed_at: view.changed_at,
            expires_at: view.expires_at,
            stacks: members::tally(&members, "Stack"),
            releases: members::tally(&members, "Release"),
            endpoints: members::endpoints(view),
            awaits_write,
            awaits_confirmation: members.iter().any(|member| member.awaits_confirmation),
            resources: members.into_iter().filter(|it| !it.is_identity).map(|member| member.status).collect(),
            released: removal.released.into_iter().collect(),
        },
    })
}
