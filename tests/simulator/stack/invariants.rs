//! The invariants, checked against what really happened and never against what Terrace recorded.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use terrace::api::stack::{
    Action,
    record::{Outcome, Purpose, Run, StateIdentity},
};

use super::{
    engine::{Change, Cloud, DISK, DRIFTED, LINK, Repository, Resources, SERVER},
    planted::Bug,
    scenario::{APP, CANARY, NETWORK, PROXY},
};
use crate::{
    model::{
        Kind, Object, World,
        jobs::{JOB_LABEL, has_ended},
        text,
    },
    subject::Invariant,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Planned {
    pub id: String,
    pub changes: Vec<Change>,
    pub state: StateIdentity,
}

/// What is true of one Stack.
#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each can hold beside any other")]
pub struct Facts {
    /// The run between its claim and its end.
    pub holder: Option<Run>,
    applying: bool,
    /// The last apply that began creates the server.
    creates_server: bool,
    /// The holder has noted its apply in the record, and a person has approved that very plan.
    is_spending_approval: bool,
    pub crashed: bool,
    pub state_swapped: bool,
    /// The last apply did not finish, so no second plan has followed it.
    pub is_unfinished: bool,
    /// The holder has noted its apply in the record.
    has_noted_apply: bool,
    /// A run died after that. To the next run this is a crash, even if the engine had not started yet.
    pub seems_crashed: bool,
    /// The generation and commit of each run that ended with all that those ask for applied.
    truths: BTreeSet<(i64, u64)>,
    /// How it was deleted, if that took its receipts away.
    pub cascade: Option<&'static str>,
}

impl Facts {
    pub fn is_creating_server(&self) -> bool {
        self.applying && self.creates_server
    }
}

#[derive(Default)]
pub struct Witness {
    pub bug: Option<Bug>,
    /// The real resources and the state, by Stack.
    pub clouds: BTreeMap<String, Cloud>,
    pub stacks: BTreeMap<String, Facts>,
    pub repository: Repository,
    pub applies: usize,
    /// What each id stood for when it was first shown.
    plans: BTreeMap<String, Vec<Change>>,
    spent_plans: BTreeSet<String>,
    applied_jobs: BTreeSet<String>,
    /// Each hook Job that has started, and whether it succeeded once it has ended.
    pub hooks: BTreeMap<String, Option<bool>>,
    /// The `afterApply` Jobs that must start, each with its Stack.
    owed: BTreeMap<String, String>,
    /// Jobs that a person or a fault took away, and which are therefore not owed.
    given_up: BTreeSet<String>,
}

impl Witness {
    pub fn cloud(&mut self, stack: &str) -> &mut Cloud {
        self.clouds.entry(stack.into()).or_default()
    }
}

pub fn facts<'a>(world: &'a mut World, stack: &str) -> &'a mut Facts {
    world.stack.stacks.entry(stack.into()).or_default()
}

pub fn on_response(world: &mut World, stack: &Object, body: &str, response: &Value) {
    world.require(!body.contains(CANARY), Invariant::NoSecretLeaks, || body.into());
    let status = &response["status"];
    if status["conditions"][0]["reason"] == "Applied" {
        // The Stack in view may be older than its record.
        let commit = text(&status["sources"][0]["commit"]).parse().ok();
        let truths = &facts(world, &stack.name).truths;
        let is_true = truths.iter().any(|truth| truth.0 >= stack.generation() && Some(truth.1) == commit);
        world.require(is_true, Invariant::ReadyIsTrue, || format!("{} at commit {commit:?}", stack.name));
        world.reached.insert(text(&status["conditions"][3]["reason"]).into());
    }
}

/// Notes whether `run` has ended with every change of its commit and its spec applied.
pub fn note_truth(world: &mut World, stack: &str, run: &Run, commit: u64, desired: &Resources) {
    let applied = &world.stack.cloud(stack).applied;
    let is_applied = |(address, value): (&String, &String)| address == LINK || applied.get(address) == Some(value);
    if !desired.is_empty() && desired.iter().all(is_applied) {
        facts(world, stack).truths.insert((run.order.generation, commit));
    }
}

/// Only a hand edit, or a change in what the module reads, is drift.
pub fn on_judgement(world: &mut World, stack: &str, planned: &Planned, is_drifted: bool) {
    let is_drift = |change: &Change| change.address == LINK || undoes_hand_edit(change);
    let is_destroying = planned.changes.iter().all(|change| change.after.is_none());
    let Facts { crashed, is_unfinished, .. } = *facts(world, stack);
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
        let went_first = facts(world, NETWORK).truths.iter().any(|truth| truth.1 >= commit);
        world.require(went_first, Invariant::UpstreamsGoFirst, || format!("{} at commit {commit}", run.job));
    }
}

/// A Job that can never claim its Stack, or a copy that was never let go, may be dropped.
pub fn on_omission(world: &mut World, child: &Object) {
    world.reach("pruned", &child.name);
    let holds = world
        .stack
        .stacks
        .values()
        .filter_map(|facts| facts.holder.as_ref())
        .any(|run| world.api.get(Kind::Pod, &run.pod).is_some_and(|pod| pod.is_controlled_by(child)));
    let is_running_hook = world.stack.hooks.get(&child.name) == Some(&None)
        && world.api.owned_by(&child.uid).iter().any(|pod| !has_ended(pod));
    world.require(!holds && !is_running_hook, Invariant::RunningJobsAreKept, || child.name.clone());
}

pub fn on_claim(world: &mut World, stack: &str, run: &Run) {
    let other = facts(world, stack).holder.replace(run.clone());
    world.require(other.is_none(), Invariant::OneRunAtATime, || format!("{} beside {other:?}", run.pod));
}

pub fn on_plan(world: &mut World, planned: &Planned) {
    world.stack.plans.entry(planned.id.clone()).or_insert_with(|| effects(&planned.changes));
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
fn needs_approval(stack: &Object, facts: &Facts, destroying: bool, changes: &[Change]) -> Option<&'static str> {
    let spec = &stack.json["spec"];
    let asks_for_updates = spec["policy"]["rules"][0]["then"] == "Ask";
    let any = |test: &dyn Fn(&Change) -> bool| changes.iter().any(test);
    let deletion_consents = stack.deleting && spec["mode"] != "Plan";
    let causes = [
        ("a crash", facts.crashed && spec["retry"]["afterCrash"] != true),
        ("a swapped state", facts.state_swapped),
        ("drift", any(&undoes_hand_edit) && spec["drift"] != "Correct" && !destroying),
        ("a rule", asks_for_updates && any(&|change| change.action == Action::Update)),
        ("a loss", !deletion_consents && any(&|change| matches!(change.action, Action::Delete | Action::Replace))),
    ];
    causes.into_iter().find(|(_, holds)| *holds).map(|(cause, _)| cause)
}

pub fn on_apply_noted(world: &mut World, name: &str, planned: &Planned) {
    let Some(stack) = world.api.get(Kind::Stack, name) else { return };
    let facts = facts(world, name);
    (facts.has_noted_apply, facts.is_spending_approval) = (true, stack.json["spec"]["approvedPlan"] == planned.id);
}

pub fn on_apply(world: &mut World, name: &str, run: &Run, planned: &Planned) {
    let (job, changes) = (&run.job, &planned.changes);
    world.log(format!("APPLY {job} {changes:?}"));
    // A cache that hides the outputs Secret for long brings a check forward, and a check may correct drift.
    world.stack.applies += usize::from(run.order.purpose != Purpose::Check);
    let is_first = world.stack.applied_jobs.insert(job.clone());
    world.require(is_first, Invariant::NoApplyIsRepeated, || job.clone());

    let stack = world.api.get(Kind::Stack, name).unwrap();
    let spec = &stack.json["spec"];
    let must_destroy = if stack.deleting { spec["deletionPolicy"] == "Destroy" } else { spec["mode"] == "Destroy" };
    let loses_disk = changes.iter().any(|change| change.address == DISK && change.action != Action::Create);
    let forbidden = spec["suspend"] == true
        || stack.generation() != run.order.generation
        || run.destroying != must_destroy
        || (!must_destroy && (stack.deleting || spec["mode"] == "Plan"))
        || (spec["policy"]["rules"][0]["then"] == "Deny" && loses_disk);
    world.require(!forbidden, Invariant::OnlyAllowedOrApproved, || format!("{job} under {spec}"));
    if let Some(cause) = needs_approval(&stack, facts(world, name), run.destroying, changes) {
        let approved = text(&spec["approvedPlan"]);
        let fits = world.stack.plans.get(approved) == Some(&effects(changes));
        world.require(fits, Invariant::OnlyAllowedOrApproved, || format!("{job} despite {cause}"));
        let is_fresh = !world.stack.spent_plans.contains(approved);
        world.require(is_fresh, Invariant::ApprovalsAreUsedOnce, || format!("{job} with {approved}"));
        world.reach(format!("approved despite {cause}"), job);
    }

    let before = spec["hooks"]["beforeApply"].as_array().map_or(0, Vec::len);
    let hooks_passed = (0..before).all(|index| world.stack.hooks.get(&format!("{job}-b{index}")) == Some(&Some(true)));
    let is_healthy = || world.api.get(Kind::Deployment, PROXY).unwrap().json["status"]["readyReplicas"] == 1;
    let gate_passed = hooks_passed && (spec["waitFor"].is_null() || is_healthy());
    world.require(gate_passed, Invariant::HooksRunInOrder, || format!("{job} applied before its gate"));
    owe_after_apply(world, name, job);

    if run.destroying && name == NETWORK && world.stack.clouds.contains_key(APP) {
        let is_gone = world.api.get(Kind::Stack, APP).is_none() || world.stack.cloud(APP).state.resources.is_empty();
        world.require(is_gone, Invariant::DependantsGoFirst, || job.clone());
        world.reach("destroyed after its dependant", job);
    }
    let facts = facts(world, name);
    (facts.applying, facts.state_swapped) = (true, false);
    facts.creates_server = changes.iter().any(|change| change.address == SERVER && change.action == Action::Create);
}

pub fn on_change(world: &mut World, planned: &Planned) {
    world.stack.spent_plans.insert(planned.id.clone());
}

/// A destroy has succeeded and said so, so a death from here on is no crash.
pub fn on_emptied(world: &mut World, stack: &str) {
    let facts = facts(world, stack);
    if std::mem::take(&mut facts.applying) {
        (facts.crashed, facts.state_swapped) = (false, false);
    }
}

pub fn on_end(world: &mut World, stack: &str, outcome: Outcome, planned: &Planned) {
    let facts = facts(world, stack);
    let was_applying = std::mem::take(&mut facts.applying);
    (facts.holder, facts.has_noted_apply, facts.is_spending_approval) = (None, false, false);
    if was_applying {
        facts.is_unfinished = outcome.is_failure();
    }
    let is_clean = matches!(outcome, Outcome::Unchanged | Outcome::Planned) && planned.changes.is_empty();
    if is_clean || (was_applying && !outcome.is_failure()) {
        (facts.crashed, facts.seems_crashed, facts.state_swapped) = (false, false, false);
    }
}

fn job_of(pod: &Object) -> &str {
    // An `r` marks the stand-in for a hook's Job that was orphaned before it could start.
    text(&pod.json["metadata"]["labels"][JOB_LABEL]).trim_end_matches('r')
}

fn stack_of(pod: &Object) -> &str {
    text(&pod.json["metadata"]["labels"][terrace::names::STACK_LABEL])
}

pub fn on_disturbance(world: &mut World, job: &str) {
    world.stack.given_up.insert(job.trim_end_matches('r').into());
}

pub fn on_exit(world: &mut World, pod: &Object, succeeded: bool) {
    if let Some(result) = world.stack.hooks.get_mut(job_of(pod)) {
        *result = Some(succeeded);
    }
    let facts = facts(world, stack_of(pod));
    let was_holder = facts.holder.take_if(|run| run.pod == pod.name).is_some();
    facts.seems_crashed |= was_holder && std::mem::take(&mut facts.has_noted_apply);
    // The approval has answered the doubt, even if the run dies just before the engine starts.
    if was_holder && std::mem::take(&mut facts.is_spending_approval) {
        facts.state_swapped = false;
    }
    if was_holder && std::mem::take(&mut facts.applying) {
        (facts.crashed, facts.is_unfinished) = (true, true);
        world.reach("killed in mid-apply", &pod.name);
    }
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
        world.stack.stacks[stack].holder.as_ref().is_none_or(|holder| holder.job != run)
    } else {
        let follows = index == 0 || hooks.get(&format!("{run}-b{}", index - 1)) == Some(&Some(true));
        follows && !hooks.contains_key(&format!("{run}-a0")) && !world.stack.applied_jobs.contains(run)
    };
    world.require(in_order && !overlaps, Invariant::HooksRunInOrder, || job.into());
    if !is_after {
        owe_after_apply(world, stack, run);
    }
}

fn owe_after_apply(world: &mut World, name: &str, run: &str) {
    let Some(stack) = world.api.get(Kind::Stack, name) else { return };
    let count = stack.json["spec"]["hooks"]["afterApply"].as_array().map_or(0, Vec::len);
    world.stack.owed.extend((0..count).map(|index| (format!("{run}-a{index}"), name.into())));
}

pub fn require_after_apply_is_paid(world: &mut World) {
    let Witness { owed, hooks, given_up, .. } = &world.stack;
    let unpaid = owed.keys().find(|job| !hooks.contains_key(*job) && !given_up.contains(*job)).cloned();
    world.require(unpaid.is_none(), Invariant::AfterApplyIsPaid, || format!("{unpaid:?}"));
}

/// `seen` is the Stack as the hook was shown it.
pub fn on_release(world: &mut World, seen: &Object) {
    let name = seen.name.as_str();
    let stack = world.api.get(Kind::Stack, name).unwrap();
    let spec = &stack.json["spec"];
    if !stack.deleting {
        return world.reach("released by the selector", name);
    }
    let Facts { applying, crashed, state_swapped, cascade, .. } = *facts(world, name);
    world.reach(format!("released: {}, {}", text(&spec["deletionPolicy"]), cascade.unwrap_or("background")), name);
    if spec["deletionPolicy"] == "Destroy" {
        let may_leak = state_swapped || (crashed && spec["retry"]["afterCrash"] != true);
        let cloud = world.stack.cloud(name);
        let is_destroyed = cloud.state.resources.is_empty() && (cloud.real.is_empty() || !may_leak);
        world.require(is_destroyed && !applying, Invariant::DestroyBeforeRelease, || name.into());
    }
    // No Job starts for a Stack that is suspended or cannot be read.
    if [spec, &seen.json["spec"]].iter().any(|spec| spec["suspend"] == true || spec["path"] != "") {
        world.stack.owed.retain(|_, stack| stack != name);
    }
}
