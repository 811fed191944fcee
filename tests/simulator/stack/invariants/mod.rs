//! The invariants, checked against what really happened and never against what Terrace recorded.

mod hooks;
mod state;
mod team;

pub use hooks::*;
use serde_json::Value;
pub use state::*;
pub use team::*;
use terrace_core::api::{
    signature::Deed,
    stack::{
        Action,
        record::{Outcome, Purpose, Run},
    },
};

use super::{
    cloud::{Change, DISK, DRIFTED, LINK, QUEUE, RESTLESS, Resources, SERVER, State},
    plans::SavedPlan,
    scenario::{APP, CANARY, NETWORK, PROXY, SHORT_TIMEOUT},
    witness::{Facts, Holder, facts},
};
use crate::{
    model::{Kind, Object, World, items, jobs::has_ended, text},
    repository,
    subject::Invariant,
};

/// No cache is ever further behind than this many seconds.
const LONGEST_STALL: i64 = 60;

pub fn on_response(world: &mut World, stack: &Object, body: &str, response: &Value) {
    world.require(!body.contains(CANARY), Invariant::NoSecretLeaks, || body.into());
    let status = &response["status"];
    let asks_approval =
        items(&status["conditions"]).iter().any(|it| text(&it["message"]).contains("set spec.approvedPlan"));
    let shows_plan = !asks_approval || status["plan"]["id"].is_string();
    world.require(shows_plan, Invariant::WaitingIsExplained, || status.to_string());
    if status["conditions"][0]["reason"] == "Applied" {
        // The Stack in view may be older than its record.
        let commit = repository::number_of(text(&status["sources"][0]["commit"]));
        let truths = &facts(world, &stack.name).truths;
        let is_true =
            truths.iter().any(|truth| truth.0 == stack.uid && truth.1 >= stack.generation() && Some(truth.2) == commit);
        world.require(is_true, Invariant::ReadyIsTrue, || format!("{} at commit {commit:?}", stack.name));
        world.reached.insert(text(&status["conditions"][3]["reason"]).into());
    }
}

/// Notes whether `run` has ended with every change of its commit and its spec applied.
pub fn note_truth(world: &mut World, stack: &str, run: &Run, commit: u64, desired: &Resources) {
    let applied = &world.stack.cloud(stack).applied;
    let is_applied = |(address, value): (&String, &String)| address == LINK || applied.get(address) == Some(value);
    if !desired.is_empty() && desired.iter().all(is_applied) {
        facts(world, stack).truths.insert((run.stack_uid.clone(), run.order.generation, commit));
        world.repository.settled.insert(stack.into(), desired.clone());
    }
}

/// Only a hand edit, or a change in what the module reads, is drift.
pub fn on_judgement(world: &mut World, stack: &str, planned: &SavedPlan, is_drifted: bool) {
    let is_drift = |change: &Change| change.address == LINK || undoes_hand_edit(change);
    let is_destroying = planned.changes.iter().all(|change| change.after.is_none());
    let is_of_this_state = world.stack.cloud(stack).backend.state == planned.state;
    let known = facts(world, stack);
    let Facts { crashed, is_unfinished, .. } = *known;
    // A plan with nothing to do shows that the state has all that the module asks for.
    if planned.changes.is_empty() && is_of_this_state && !planned.state.resources.is_empty() {
        (known.crashed, known.seems_crashed, known.state_swapped) = (false, false, false);
    }
    known.has_intervention &= !planned.changes.iter().all(|change| RESTLESS.contains(&change.address.as_str()));
    let corrects = world.api.get(Kind::Stack, stack).is_none_or(|stack| stack.json["spec"]["drift"] == "Correct");
    // Without a second plan, which follows only a whole apply under `drift: Report`, a dropped value looks like an edit.
    let may_err = crashed || is_unfinished || corrects || is_destroying;
    let is_right = !is_drifted || may_err || planned.changes.iter().any(is_drift);
    world.require(is_right, Invariant::OnlyEditsAreDrift, || format!("{stack}: {:?}", planned.changes));
}

fn undoes_hand_edit(change: &Change) -> bool {
    change.before.as_deref().is_some_and(|real| real.starts_with(DRIFTED))
}

pub fn on_apply_of_commit(world: &mut World, stack: &str, run: &Run, commit: u64) {
    if stack == APP && !run.destroying && world.api.get(Kind::Stack, NETWORK).is_some() {
        let went_first = facts(world, NETWORK).truths.iter().any(|truth| truth.2 >= commit);
        world.require(went_first, Invariant::UpstreamsGoFirst, || format!("{} at commit {commit}", run.job));
    }
}

/// For a calm in which [`NETWORK`] has run last.
pub fn require_that_the_dependant_follows(world: &mut World) {
    let disk = world.stack.cloud(NETWORK).backend.state.resources.get(DISK).cloned();
    let link = world.stack.cloud(APP).real.get(LINK).cloned();
    world.require(link == disk, Invariant::DependantsFollow, || format!("{APP} has {link:?} for {disk:?}"));
}

/// A Job that can never claim its Stack, or a copy that was never let go, may be dropped.
pub fn on_omission(world: &mut World, child: &Object) {
    world.reach("pruned", &child.name);
    let holds = world
        .stack
        .stacks
        .values()
        // A Job that the lost record had shut out can take the Stack after all. Deleting it stops its run gracefully.
        .filter(|facts| facts.lost_record_at.is_none_or(|at| world.api.now > at + LONGEST_STALL))
        .flat_map(|facts| facts.holders.keys())
        .any(|pod| world.api.get(Kind::Pod, pod).is_some_and(|pod| pod.is_controlled_by(child)));
    // A stale view may drop a Job that the garbage collector has deleted already.
    let is_running_hook = world.stack.hooks.get(&child.name) == Some(&None)
        && world.api.live(child).is_some_and(|live| !live.deleting)
        && world.api.owned_by(&child.uid).iter().any(|pod| !has_ended(pod));
    world.require(!holds && !is_running_hook, Invariant::RunningJobsAreKept, || child.name.clone());
}

/// A run has written a record that names it as the active one.
pub fn on_hold(world: &mut World, stack: &str, run: &Run) {
    forget_namesake(world, stack, run);
    let since = world.api.now;
    let holders = &mut facts(world, stack).holders;
    let other =
        holders.iter().find(|(pod, holder)| **pod != run.pod && !holder.is_forgotten).map(|(pod, _)| pod.clone());
    let began_beside_another = !holders.is_empty();
    let new = Holder {
        job: run.job.clone(),
        generation: run.order.generation,
        since,
        began_beside_another,
        ..Holder::default()
    };
    holders.entry(run.pod.clone()).or_insert(new).is_forgotten = false;
    world.require(other.is_none(), Invariant::OneRunAtATime, || format!("{} beside {other:?}", run.pod));
}

/// The numbers of runs come round again after a lost record. A new Job under an old name is then no repetition.
fn forget_namesake(world: &mut World, stack: &str, run: &Run) {
    let Some(job) = world.api.get(Kind::Pod, &run.pod).and_then(|pod| pod.controller.clone()) else { return };
    let earlier = world.stack.job_uids.insert(run.job.clone(), job.clone());
    if earlier.is_some_and(|earlier| earlier != job) && facts(world, stack).has_forgotten {
        let (witness, prefix) = (&mut world.stack, format!("{}-", run.job));
        witness.applied_jobs.remove(&run.job);
        witness.hooks.retain(|hook, _| !hook.starts_with(&prefix));
    }
}

/// `run` writes over a record in which `active` holds the Stack.
pub fn on_write_over(world: &mut World, stack: &str, run: &Run, active: &Run) {
    let is_anothers = active.pod_uid != run.pod_uid && facts(world, stack).holders.contains_key(&active.pod);
    world.require(!is_anothers, Invariant::OneRunAtATime, || format!("{} writes over {}", run.pod, active.pod));
}

/// A run may outlast its `timeout` only to rescue a state.
pub fn on_second_of_run(world: &mut World, stack: &str, run: &Run, is_rescuing: bool) {
    const SECONDS_TO_END: i64 = 40;
    let now = world.api.now;
    let age = facts(world, stack).holders.get(&run.pod).map_or(0, |holder| now - holder.since);
    let is_late = world.stack.may_hang && age > SHORT_TIMEOUT + SECONDS_TO_END && !is_rescuing;
    world.require(!is_late, Invariant::RunsEndInTime, || run.job.clone());
}

/// `pulled` is the state that Terrace has read after the plan.
pub fn on_plan(world: &mut World, planned: &SavedPlan, pulled: &State) {
    // The engine refuses to apply a plan of another state, so its id stands for nothing.
    if planned.state == *pulled {
        world.stack.plans.entry(planned.id.clone()).or_insert_with(|| effects(&planned.changes));
    }
}

/// What a person agrees to by approving `changes`. It does not matter what a resource held when it was deleted.
fn effects(changes: &[Change]) -> Vec<Change> {
    let mut effects = changes.to_vec();
    for change in effects.iter_mut().filter(|change| change.action == Action::Delete) {
        change.before = None;
    }
    effects
}

/// Why a person must approve these changes, if they must. Written apart from the real verdict, on purpose.
fn needs_approval(stack: &Object, facts: &Facts, destroying: bool, planned: &SavedPlan) -> Option<&'static str> {
    let (spec, changes) = (&stack.json["spec"], &planned.changes);
    let asks_for_updates = spec["policy"]["rules"][0]["then"] == "Ask";
    let any = |test: &dyn Fn(&Change) -> bool| changes.iter().any(test);
    let undoes_visible_edit = |change: &Change| undoes_hand_edit(change) && change.before != facts.hidden_edit;
    let deletion_consents = stack.deleting && spec["mode"] != "Plan";
    let causes = [
        ("a replan", planned.replan.is_some()),
        ("an intervention", facts.has_intervention),
        ("a check", spec["policy"]["checks"].is_array() && any(&|change| change.address == QUEUE)),
        ("a crash", facts.crashed && spec["retry"]["afterCrash"] != true),
        ("a restore", facts.is_restored),
        ("a swapped state", facts.state_swapped),
        ("drift", any(&undoes_visible_edit) && spec["drift"] != "Correct" && !destroying),
        ("a rule", asks_for_updates && any(&|change| change.action == Action::Update)),
        ("a loss", !deletion_consents && any(&|change| matches!(change.action, Action::Delete | Action::Replace))),
    ];
    causes.into_iter().find(|(_, holds)| *holds).map(|(cause, _)| cause)
}

pub fn on_apply(world: &mut World, name: &str, run: &Run, planned: &SavedPlan) {
    let (job, changes) = (&run.job, &planned.changes);
    world.log(format!("APPLY {job} {changes:?}"));
    // A cache that hides the outputs Secret for long brings a check forward, and a check may correct drift.
    world.stack.applies += usize::from(run.order.purpose != Purpose::Check);
    let is_first = world.stack.applied_jobs.insert(job.clone());
    world.require(is_first, Invariant::NoApplyIsRepeated, || job.clone());

    let Some(stack) = facts(world, name).holders[&run.pod].stack_at_apply.clone() else {
        return world.require(false, Invariant::NoApplyIsRepeated, || format!("the record does not count {job}"));
    };
    let spec = &stack.json["spec"];
    let must_destroy = if stack.deleting { spec["deletionPolicy"] == "Destroy" } else { spec["mode"] == "Destroy" };
    let loses_disk = changes.iter().any(|change| change.address == DISK && change.action != Action::Create);
    let forbidden = spec["suspend"] == true
        || stack.uid != run.stack_uid
        || stack.generation() != run.order.generation
        || run.destroying != must_destroy
        || (!must_destroy && (stack.deleting || spec["mode"] == "Plan"))
        || (spec["policy"]["rules"][0]["then"] == "Deny" && loses_disk);
    world.require(!forbidden, Invariant::OnlyAllowedOrApproved, || format!("{job} under {spec}"));
    // Every plan reads for a `check` block. One that does no more is applied only to answer a doubt.
    let has_purpose = !changes.is_empty() || run.destroying || spec["approvedPlan"] == planned.id;
    world.require(has_purpose, Invariant::ReadsAreNotApplied, || job.clone());
    if let Some(cause) = needs_approval(&stack, facts(world, name), run.destroying, planned) {
        let mut approved = text(&spec["approvedPlan"]);
        if world.repository.is_played && approved != planned.id {
            repository::invariants::on_apply_by_review(world, name, &planned.id);
            approved = &planned.id;
        }
        let fits = world.stack.plans.get(approved) == Some(&effects(changes));
        world.require(fits, Invariant::OnlyAllowedOrApproved, || format!("{job} despite {cause}"));
        let is_fresh = !world.stack.spent_plans.contains(approved);
        world.require(is_fresh, Invariant::ApprovalsAreUsedOnce, || format!("{job} with {approved}"));
        world.reach(format!("approved despite {cause}"), job);
    }

    on_irreversible_step(world, name, run);

    let before = spec["hooks"]["beforeApply"].as_array().map_or(0, Vec::len);
    let hooks_passed = (0..before).all(|index| world.stack.hooks.get(&format!("{job}-b{index}")) == Some(&Some(true)));
    let is_healthy = || world.api.get(Kind::Deployment, PROXY).unwrap().json["status"]["readyReplicas"] == 1;
    let gate_passed = hooks_passed && (spec["waitFor"].is_null() || is_healthy());
    world.require(gate_passed, Invariant::HooksRunInOrder, || format!("{job} applied before its gate"));
    // Only the record says which hooks a run is owed.
    if !facts(world, name).holders[&run.pod].is_forgotten {
        owe_after_apply(world, name, job);
    }

    if run.destroying && name == NETWORK && world.stack.clouds.contains_key(APP) {
        let is_gone =
            world.api.get(Kind::Stack, APP).is_none() || world.stack.cloud(APP).backend.state.resources.is_empty();
        world.require(is_gone, Invariant::DependantsGoFirst, || job.clone());
        world.reach("destroyed after its dependant", job);
    }
    let facts = facts(world, name);
    (facts.state_swapped, facts.is_restored_blank) = (false, false);
    // A person has approved this apply, and that is all that Terrace can ask about a crash that only a lost record knew.
    if std::mem::take(&mut facts.has_forgotten_crash) {
        facts.crashed = false;
    }
    let holder = facts.holders.get_mut(&run.pod).unwrap();
    holder.is_applying = true;
    let signature = text(&stack.json["metadata"]["annotations"][Deed::Approval.annotation()]);
    let is_signed = signature.starts_with(&format!("{} {} ", stack.uid, planned.id));
    holder.has_signed_approval = is_signed && spec["approvedPlan"] == planned.id;
    holder.is_partial = planned.is_partial;
    holder.began_empty = planned.state.resources.is_empty();
    holder.creates_server = changes.iter().any(|change| change.address == SERVER && change.action == Action::Create);
}

pub fn on_change(world: &mut World, planned: &SavedPlan) {
    world.stack.spent_plans.insert(planned.id.clone());
}

/// `seen` is the Stack as the hook was shown it.
pub fn on_release(world: &mut World, seen: &Object) {
    let name = seen.name.as_str();
    let stack = world.api.get(Kind::Stack, name).unwrap();
    let spec = &stack.json["spec"];
    if !stack.deleting {
        return world.reach("released by the selector", name);
    }
    let Facts { crashed, state_swapped, cascade, .. } = *facts(world, name);
    let applying = facts(world, name).holders.values().any(|holder| holder.is_applying);
    world.reach(format!("released: {}, {}", text(&spec["deletionPolicy"]), cascade.unwrap_or("background")), name);
    // As docs/backup.md says, nothing then tells it from a Stack that has only ever planned.
    let Facts { has_forgotten, has_published, .. } = *facts(world, name);
    let seems_onlooker = has_forgotten && !has_published && spec["mode"] == "Plan";
    if spec["deletionPolicy"] == "Destroy" && !seems_onlooker {
        let may_leak = state_swapped || (crashed && spec["retry"]["afterCrash"] != true);
        let cloud = world.stack.cloud(name);
        let is_destroyed = cloud.backend.state.resources.is_empty() && (cloud.real.is_empty() || !may_leak);
        world.require(is_destroyed && !applying, Invariant::DestroyBeforeRelease, || name.into());
    }
    // No Job starts for a Stack that is suspended or cannot be read.
    if [spec, &seen.json["spec"]].iter().any(|spec| spec["suspend"] == true || spec["path"] != "") {
        world.stack.owed.retain(|_, stack| stack != name);
    }
}

pub fn on_apply_noted(world: &mut World, name: &str, run: &Run, planned: &SavedPlan) {
    let stack = world.api.get(Kind::Stack, name);
    let is_approved = stack.as_ref().is_some_and(|stack| stack.json["spec"]["approvedPlan"] == planned.id);
    let holder = facts(world, name).holders.get_mut(&run.pod).unwrap();
    if !holder.has_noted_apply {
        (holder.has_noted_apply, holder.is_spending_approval) = (true, is_approved);
        holder.stack_at_apply = stack;
    }
}

/// A change was made that the state will not have.
pub fn on_leak(world: &mut World, stack: &str) {
    world.reach("leaked a resource", stack);
    let facts = facts(world, stack);
    (facts.crashed, facts.seems_crashed) = (true, true);
}

/// The engine has saved a whole state, over whatever the backend had.
pub fn on_save(world: &mut World, stack: &str) {
    facts(world, stack).state_swapped = false;
}

pub fn on_engine_end(world: &mut World, stack: &str, run: &Run, has_succeeded: bool) {
    let facts = facts(world, stack);
    facts.is_unfinished = true;
    let holder = facts.holders.get_mut(&run.pod).unwrap();
    holder.has_succeeded = Some(has_succeeded);
    facts.has_intervention &= !has_succeeded || holder.is_partial;
}

/// A second plan counts once the baseline with what it has shown is saved.
pub fn on_second_plan(world: &mut World, stack: &str) {
    facts(world, stack).is_unfinished = false;
}

/// The record says that the apply or the destroy has succeeded, so a death from here on is no crash.
pub fn on_success_noted(world: &mut World, stack: &str, run: &Run) {
    let facts = facts(world, stack);
    let holder = facts.holders.get_mut(&run.pod).unwrap();
    (holder.has_noted_apply, holder.is_spending_approval) = (false, false);
    if std::mem::take(&mut holder.is_applying) {
        (facts.crashed, facts.seems_crashed, facts.is_restored) = (false, false, false);
    }
}

pub fn on_end(world: &mut World, stack: &str, run: &Run, outcome: Outcome) {
    let facts = facts(world, stack);
    let Some(holder) = facts.holders.remove(&run.pod) else { return };
    facts.has_intervention &= outcome != Outcome::Destroyed;
    if holder.is_applying && holder.has_succeeded == Some(true) {
        (facts.crashed, facts.seems_crashed, facts.is_restored) = (false, false, false);
    }
    // A destroy is allowed to leave what a state has lost only if a person has approved that.
    if outcome == Outcome::Destroyed {
        facts.is_restored = false;
        // A destroy that had no need of the engine has not released a dead run's lock, and its record now starts over.
        let is_locked = world.stack.cloud(stack).backend.holder.is_some();
        self::facts(world, stack).has_forgotten |= is_locked;
    }
}

pub fn on_exit(world: &mut World, pod: &Object, succeeded: bool) {
    if let Some(result) = world.stack.hooks.get_mut(job_of(pod)) {
        *result = Some(succeeded);
    }
    let facts = facts(world, stack_of(pod));
    let Some(holder) = facts.holders.remove(&pod.name) else { return };
    facts.seems_crashed |= holder.has_noted_apply;
    facts.note_dead_host(&pod.name);
    // The approval has answered the doubt, even if the run dies just before the engine starts.
    if holder.is_spending_approval && !holder.is_applying {
        facts.state_swapped = false;
    }
    // A run that has lost the Stack to another cannot write down its end. If its engine has ended, that is no crash.
    let has_ended_unheard = holder.is_forgotten && holder.has_succeeded.is_some();
    if holder.is_applying && !has_ended_unheard {
        (facts.crashed, facts.is_unfinished) = (true, true);
        // If the first state is lost before any run has read it, that looks exactly like a crash before it was saved.
        facts.state_swapped &= !holder.began_empty;
        world.reach("killed in mid-apply", &pod.name);
    }
}
