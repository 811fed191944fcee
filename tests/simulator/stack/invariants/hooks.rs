//! A hook Job starts only for an apply that it belongs to, and each apply is followed by its afterApply Jobs.

use terrace_core::api::names;

use crate::stack::witness::{Witness, facts};
use crate::{
    model::{Kind, Object, World, jobs::JOB_LABEL, text},
    subject::Invariant,
};

pub(super) fn job_of(pod: &Object) -> &str {
    // An `r` marks the stand-in for a hook's Job that was orphaned before it could start.
    text(&pod.json["metadata"]["labels"][JOB_LABEL]).trim_end_matches('r')
}

pub(super) fn stack_of(pod: &Object) -> &str {
    text(&pod.json["metadata"]["labels"][names::STACK_LABEL])
}

pub fn on_disturbance(world: &mut World, job: &str) {
    world.stack.given_up.insert(job.trim_end_matches('r').into());
}

pub fn on_hook_start(world: &mut World, pod: &Object) {
    let (job, stack) = (job_of(pod), stack_of(pod));
    let (run, place) = job.rsplit_once('-').unwrap();
    let (stage, index) = (&place[..1], place[1..].parse::<usize>().unwrap());
    let is_after = stage == "a";
    world.reach(if is_after { "afterApply" } else { "beforeApply" }, job);

    let cascade = facts(world, stack).cascade;
    let is_first = world.stack.hooks.insert(job.into(), None).is_none();
    world.require(is_first || (is_after && cascade == Some("foregroundDeletion")), Invariant::HooksRunOnce, || {
        job.into()
    });

    // A Job that is taken away ends in its own time, and nothing is left to wait on.
    let hooks = &world.stack.hooks;
    let is_in_view = |other: &String| cascade.is_none() && !world.stack.given_up.contains(other);
    let overlaps = hooks.iter().any(|(other, result)| {
        other != job && other.starts_with(&format!("{run}-")) && result.is_none() && is_in_view(other)
    });
    let in_order = if is_after {
        world.stack.stacks[stack].holders.values().all(|holder| holder.job != run)
    } else {
        let follows = index == 0 || hooks.get(&format!("{run}-b{}", index - 1)) == Some(&Some(true));
        follows && !hooks.contains_key(&format!("{run}-a0")) && !world.stack.applied_jobs.contains(run)
    };
    world.require(in_order && !overlaps, Invariant::HooksRunInOrder, || job.into());
    if !is_after {
        owe_after_apply(world, stack, run);
    }
}

pub(super) fn owe_after_apply(world: &mut World, name: &str, run: &str) {
    let Some(stack) = world.api.get(Kind::Stack, name) else { return };
    let count = stack.json["spec"]["hooks"]["afterApply"].as_array().map_or(0, Vec::len);
    world.stack.owed.extend((0..count).map(|index| (format!("{run}-a{index}"), name.into())));
}

pub fn require_after_apply_is_paid(world: &mut World) {
    let Witness { owed, hooks, given_up, .. } = &world.stack;
    let unpaid = owed.keys().find(|job| !hooks.contains_key(*job) && !given_up.contains(*job)).cloned();
    world.require(unpaid.is_none(), Invariant::AfterApplyIsPaid, || format!("{unpaid:?}"));
}
