//! Decides what a Stack does next.
//!
//! The questions are asked in a fixed order, and the first that has an answer decides. So nothing is started while a
//! run or a hook is under way, and a Stack that is going starts only the runs that its deletion needs.

pub(super) mod decision;
pub(super) mod hooks;
mod leaving;
mod next_run;
mod queueing;
mod remains;
pub(super) mod retry;
mod schedule;
mod under_way;

use self::{
    decision::{Decision, Step},
    hooks::Hooks,
};
use super::{observe::View, references};
use crate::{
    api::{
        names,
        stack::{StackSpec, record::Purpose},
    },
    job::Job,
    text::json::FieldError,
};

pub(super) fn decide(view: &View, hooks: &Hooks) -> Decision {
    queueing::take_turn(view, choose(view, hooks))
}

fn choose(view: &View, hooks: &Hooks) -> Decision {
    if let Some(damage) = &hooks.damage {
        return with_damaged_receipt(view, damage);
    }
    if let Some(following) = under_way::follow(view) {
        return following;
    }
    if hooks.unfinished.is_some() && !view.is_namespace_deleted() {
        return Step::Hook.into();
    }
    if view.is_leaving()
        && let Some(end) = leaving::decide(view)
    {
        return end;
    }
    let spec = match &view.spec {
        Ok(spec) => spec,
        Err(error) => return Step::Invalid(error.to_string()).into(),
    };
    match obstacle(view, spec) {
        Some(step) => step.into(),
        None => next_run::decide(view, spec, hooks),
    }
}

/// Nothing moves, except that a Stack which destroys nothing can go once its Jobs have ended.
fn with_damaged_receipt(view: &View, damage: &FieldError) -> Decision {
    let is_running = |object| Job::read(object).is_ok_and(|job| job.end.is_none() && !job.is_suspended());
    let is_idle = !view.request.children.of_kind("batch/v1", "Job").any(is_running);
    if view.is_leaving() && !view.must_destroy() && is_idle {
        return Step::Finalize.into();
    }
    Step::Stop(format!(
        "A hook's receipt cannot be read, so everything is kept as it is: {damage}. If a newer Terrace wrote it, \
         upgrade. Otherwise delete that ControllerRevision; its hook runs again only if its Job is gone too."
    ))
    .into()
}

/// What keeps any run from starting.
fn obstacle(view: &View, spec: &StackSpec) -> Option<Step> {
    let name = view.parent.name();
    if let Some(error) = &view.record_error {
        return Some(Step::Stop(format!(
            "ConfigMap {} cannot be read as this Stack's record: {error}. Upgrade Terrace, or delete the ConfigMap; the \
             next change to the state will then ask for approval.",
            names::record(name)
        )));
    }
    // A person suspends a Stack in order to mend its state in peace, so that does not hold their commands up.
    // One that has died is closed too, since they wait for its end.
    let is_command_dead = view.record.active.as_ref().is_some_and(|run| run.order.purpose == Purpose::Command);
    if spec.suspend && !view.has_command && !is_command_dead {
        return Some(Step::Suspend);
    }
    if let Some(cycle) = &view.ancestry.cycle
        && !view.is_destroying()
        && !view.has_command
    {
        return Some(Step::Invalid(format!("spec.needs and spec.varsFrom make a cycle: {cycle}")));
    }
    references::missing(spec, view.related, remains::needs_no_inputs(view)).map(Step::Wait)
}
