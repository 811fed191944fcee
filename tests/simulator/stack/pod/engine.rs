//! The engine in a run's Pod. Its plans and applies take time, hold the state's lock, and can fail, hang or crash.

use std::{collections::BTreeMap, rc::Rc};

use serde_json::json;
use terrace_core::{
    api::stack::{
        Action, StackSpec,
        record::{Inputs, Order, Outcome, StateIdentity},
    },
    plan::{baseline::Baseline, document::Plan, identity::Key},
    stack::run::{
        ApplyCall, ApplyReport, Attempt, Ending, FailedApply, ModuleFiles, OutdatedPlan, PlanCall, PlanFile, Planned,
        Push, Shown, Step, Then, Warnings, Workspace, apply::ApplyFailure,
    },
};

use super::Runner;
use crate::{
    model::{Weather, World},
    repository,
    stack::{
        ambush::Ambush,
        backend::Saved,
        cloud::{self, Change, LINK, Resources, State},
        faults, invariants,
        plans::SavedPlan,
        planted,
        witness::facts,
    },
};

#[derive(Default)]
#[expect(clippy::struct_excessive_bools, reason = "each can hold beside any other")]
pub struct Engine {
    pub desired: Resources,
    pub commit: u64,
    /// The folders of a Repository that the module loads.
    pub loaded: Vec<String>,
    /// The state as it was last pulled for the main plan, or after the apply.
    pub state: State,
    /// The resources that are files in this Pod.
    files: Resources,
    /// The call that is under way.
    call: Option<Call>,
    /// How the last plan has ended.
    last_plan: Option<Attempt<SavedPlan>>,
    plans: BTreeMap<u8, SavedPlan>,
    /// The plan that was applied, and how that failed, if it did.
    applied: Option<(SavedPlan, Option<Failure>)>,
    unsaved: Option<State>,
    pub has_planned_after_apply: bool,
    pub has_tried_copy: bool,
    is_pushing: bool,
    awaits_judgement: bool,
}

struct Call {
    /// How many changes an apply has made.
    made: usize,
    /// A provider that hangs ends only when the run is stopped.
    hangs: bool,
}

#[derive(Clone)]
enum Failure {
    /// The engine did not begin.
    Refused(Ending),
    /// It has failed at this change, which may yet have been made.
    At(Change, Aftermath),
}

#[derive(Clone, Copy, PartialEq)]
enum Aftermath {
    Nothing,
    /// Some providers store the values of an update that has failed.
    Stored,
    /// The service has made the resource, and the error came afterwards.
    Leaked,
    /// The provider has died after it made the change.
    Crashed,
}

impl Engine {
    pub fn read_module(&mut self, world: &World, spec: &StackSpec) -> Attempt<()> {
        self.desired = cloud::desired(world, spec).ok_or_else(|| Ending::failed("An input is missing."))?;
        self.commit = world.stack.repository.commit;
        Ok(())
    }

    pub fn judged(&self) -> &SavedPlan {
        &self.plans[&(PlanFile::Main as u8)]
    }

    pub fn has_unsaved_state(&self) -> bool {
        self.unsaved.is_some()
    }

    pub fn unsaved(&self) -> &State {
        self.unsaved.as_ref().unwrap()
    }

    pub fn take_unsaved(&mut self) -> State {
        self.unsaved.take().unwrap()
    }

    pub fn report(&self) -> ApplyReport {
        let (ending, aftermath, change) = match &self.applied.as_ref().unwrap().1 {
            None => return ApplyReport::Succeeded(Warnings::default()),
            Some(Failure::Refused(ending)) => (ending.clone(), Aftermath::Nothing, None),
            Some(Failure::At(change, aftermath)) => (Ending::failed("The apply failed."), *aftermath, Some(change)),
        };
        let creates = change.iter().filter(|change| change.action == Action::Create).map(|it| it.address.as_str());
        let for_record = ApplyFailure {
            message: ending.message.clone(),
            failed_creates: creates.clone().collect(),
            maybe_made: creates.filter(|_| aftermath == Aftermath::Leaked).collect(),
            ..ApplyFailure::default()
        };
        let crash = (aftermath == Aftermath::Crashed).then(|| "a provider crashed".into());
        ApplyReport::Failed(Box::new(FailedApply { ending, crash, could_not_save: false, for_record }))
    }
}

impl Runner {
    pub(super) fn workspace(&self) -> Workspace {
        let mut all =
            workspace(&self.machine.spec().unwrap(), &self.run.order, &self.engine.desired, self.engine.commit);
        all.files.loaded.clone_from(&self.engine.loaded);
        all
    }

    /// Takes the state's lock for a call, or says why the engine does not begin.
    fn begin_call(&mut self, world: &mut World) -> Attempt<()> {
        let is_ambushed = world.stack.ambush.take_if(|ambush| *ambush == Ambush::Hang).is_some();
        let hangs = is_ambushed || (world.stack.may_hang && world.strikes(Weather::Destructive, 10));
        world.stack.cloud(&self.stack).backend.lock(&self.run.host, world.api.now)?;
        self.engine.call = Some(Call { made: 0, hangs });
        Ok(())
    }

    /// Returns whether the engine has failed to release its lock.
    fn end_call(&mut self, world: &mut World) -> bool {
        self.engine.call = None;
        let now = world.api.now;
        let stays = world.strikes(Weather::Destructive, 25) || world.stack.cloud(&self.stack).backend.is_away(now);
        if stays {
            world.reach("left a lock", &self.run.job);
            facts(world, &self.stack).note_dead_host(&self.run.host);
        } else {
            world.stack.cloud(&self.stack).backend.unlock(&self.run.host);
        }
        stays
    }

    /// Takes a plan a second further.
    pub(super) fn plan(&mut self, world: &mut World) -> Option<Attempt<PlanCall>> {
        planted::before_planning(world, &mut self.machine);
        let stop = self.check_stop(world);
        let Some(call) = &self.engine.call else {
            if let Err(stopped) = stop {
                return Some(Err(stopped));
            }
            invariants::on_plan_start(world, &self.stack, &self.run);
            let refusal = self.begin_call(world).err()?;
            let holder = world.stack.cloud(&self.stack).backend.holder.clone();
            let locked_by = holder.filter(|_| refusal.outcome == Outcome::Locked);
            self.engine.last_plan = Some(Err(refusal));
            return Some(Ok(PlanCall { locked_by, may_leave_lock: false }));
        };
        if call.hangs && stop.is_ok() {
            return None;
        }
        let has_failed = world.strikes(Weather::Destructive, 10);
        let replan = self.machine.options().and(self.machine.record.replan.as_ref());
        let plan = world.stack.cloud(&self.stack).plan(&self.engine.desired, &self.engine.files, replan);
        let may_leave_lock = self.end_call(world);
        let plan = if has_failed || may_leave_lock { Err(Ending::failed("The plan failed.")) } else { Ok(plan) };
        self.engine.last_plan = Some(stop.and(plan));
        self.is_spent = true;
        Some(Ok(PlanCall { locked_by: None, may_leave_lock }))
    }

    pub(super) fn unlock(&self, world: &mut World) -> bool {
        let Some(holder) = world.stack.cloud(&self.stack).backend.holder.clone() else { return false };
        // The engine names the lock by its id, and so cannot release one that someone has taken since.
        if !self.engine.last_plan.as_ref().unwrap().as_ref().is_err_and(|met| met.message.ends_with(&holder)) {
            return false;
        }
        invariants::on_unlock(world, &self.stack, &self.run, &holder);
        world.stack.cloud(&self.stack).backend.unlock(&holder);
        true
    }

    pub(super) fn read_plan(&mut self, world: &mut World, file: PlanFile, then: Then<Planned>) -> Step {
        let planned = self.examine_plan(world, file);
        // A replan says nothing about drift.
        self.engine.awaits_judgement = file == PlanFile::Main && planned.is_ok() && self.machine.options().is_none();
        self.resume(world, then, planned)
    }

    /// Tells the witness once the main plan has been judged, which the `next` step shows.
    pub(super) fn notice_judgement(&mut self, world: &mut World, next: &Step) {
        let is_still_open = matches!(next, Step::RunCheck(..) | Step::ReadStack(_));
        if !is_still_open
            && std::mem::take(&mut self.engine.awaits_judgement)
            && !matches!(next, Step::Plan(..) | Step::Report(..))
        {
            let is_drifted = self.machine.record.drift.is_some();
            invariants::on_judgement(world, &self.stack, self.engine.judged(), is_drifted);
        }
    }

    fn examine_plan(&mut self, world: &mut World, file: PlanFile) -> Attempt<Planned> {
        let mut saved = self.engine.last_plan.take().unwrap()?;
        let state = self.pull(world)?;
        let baseline = world.stack.cloud(&self.stack).baseline.clone();
        let mut shown = Shown {
            json: Rc::clone(&saved.json),
            // The read of the `check` block makes the engine's exit code say that there are changes.
            is_clean: self.run.destroying && saved.changes.is_empty(),
            warnings: Warnings::default(),
            state: state.identity(),
            baseline,
        };
        planted::in_shown(world, &mut shown);
        let mut planned = self.machine.examine(&Plan::parse(&saved.json).unwrap(), shown)?;
        saved.id.clone_from(&planned.naming.id);
        invariants::on_plan(world, &saved, &state);
        planted::before_judging(world, &mut self.machine, &mut planned);
        if file == PlanFile::Main {
            self.engine.state = state;
        }
        self.engine.plans.insert(file as u8, saved);
        Ok(planned)
    }

    fn pull(&self, world: &mut World) -> Attempt<State> {
        let now = world.api.now;
        world.stack.cloud(&self.stack).backend.read(now)
    }

    /// Takes an apply a second further, in which it makes one change.
    pub(super) fn apply(&mut self, world: &mut World, file: PlanFile) -> Option<Attempt<ApplyCall>> {
        let (stop, plan) = (self.check_stop(world), self.engine.plans[&(file as u8)].clone());
        let Some(call) = &mut self.engine.call else {
            return match stop {
                Ok(()) => self.begin_apply(world, plan).map(Ok),
                Err(stopped) => Some(Err(stopped)),
            };
        };
        if call.hangs && stop.is_ok() {
            return None;
        }
        let (made, fails) = (call.made, stop.is_err() || world.strikes(Weather::Destructive, 10));
        let Some(change) = plan.changes.get(made).cloned() else { return Some(Ok(self.end_apply(world, plan, None))) };
        let aftermath = if fails {
            Some(draw_aftermath(world, &change, stop.is_err()))
        } else if world.stack.ambush.take_if(|ambush| *ambush == Ambush::Crash).is_some() {
            Some(Aftermath::Crashed)
        } else {
            None
        };
        if matches!(aftermath, None | Some(Aftermath::Leaked | Aftermath::Crashed)) {
            invariants::on_change(world, &plan);
            if let Some(request) = &plan.replan {
                invariants::on_request_carried_out(world, &self.stack, &self.run, request);
            }
            world.stack.cloud(&self.stack).make(&change, &mut self.engine.files);
        }
        let Some(aftermath) = aftermath else {
            call.made += 1;
            return None;
        };
        world.reach(if stop.is_err() { "stopped in mid-apply" } else { "failed in mid-apply" }, &self.run.job);
        if matches!(aftermath, Aftermath::Leaked | Aftermath::Crashed) {
            invariants::on_leak(world, &self.stack);
        }
        Some(Ok(self.end_apply(world, plan, Some((change, aftermath)))))
    }

    /// Returns how the call has ended, if the engine does not begin.
    fn begin_apply(&mut self, world: &mut World, plan: SavedPlan) -> Option<ApplyCall> {
        let is_stale = world.stack.cloud(&self.stack).backend.state.identity() != plan.state.identity();
        let begun = if is_stale { Err(Ending::failed("The saved plan is stale.")) } else { self.begin_call(world) };
        let Err(refusal) = begun else {
            invariants::on_engine_start(world, &self.stack, &self.run);
            if world.repository.is_played {
                let module = (self.engine.commit, &self.engine.desired);
                repository::invariants::on_apply(world, &self.stack, &self.run, &plan, module);
            }
            invariants::on_apply(world, &self.stack, &self.run, &plan);
            invariants::on_apply_of_commit(world, &self.stack, &self.run, self.engine.commit);
            return None;
        };
        world.reach("the engine refused an apply", &refusal.message);
        self.engine.applied = Some((plan, Some(Failure::Refused(refusal))));
        Some(ApplyCall { succeeded: false, created: 0, may_leave_lock: false, left_unsaved_state: false })
    }

    fn end_apply(&mut self, world: &mut World, plan: SavedPlan, failed: Option<(Change, Aftermath)>) -> ApplyCall {
        let is_stored = failed.as_ref().is_some_and(|(_, aftermath)| *aftermath == Aftermath::Stored);
        let made = self.engine.call.as_ref().unwrap().made + usize::from(is_stored);
        let mut failure = failed.map(|(change, aftermath)| Failure::At(change, aftermath));
        if let Some(state) = plan.state_after(made, world.api.writes) {
            faults::strike_backend(world, &self.stack);
            let now = world.api.now;
            if world.stack.cloud(&self.stack).backend.is_taking_states(now) {
                world.stack.cloud(&self.stack).backend.write(state);
                invariants::on_save(world, &self.stack);
            } else {
                world.reach("could not save the state", &self.run.job);
                self.engine.unsaved = Some(state);
                failure.get_or_insert(Failure::Refused(Ending::failed("The state could not be saved.")));
            }
        }
        let creates = |change: &&Change| matches!(change.action, Action::Create | Action::Replace);
        let call = ApplyCall {
            succeeded: failure.is_none(),
            created: plan.changes[..made].iter().filter(creates).count() as u64,
            may_leave_lock: self.end_call(world),
            left_unsaved_state: self.engine.has_unsaved_state(),
        };
        invariants::on_engine_end(world, &self.stack, &self.run, call.succeeded);
        self.engine.applied = Some((plan, failure));
        self.is_spent = true;
        call
    }

    pub(super) fn pull_state(&mut self, world: &mut World) -> Attempt<StateIdentity> {
        self.engine.state = self.pull(world)?;
        Ok(self.engine.state.identity())
    }

    pub(super) fn note_applied(&self, mut baseline: Baseline) -> Baseline {
        let (plan, failure) = self.engine.applied.as_ref().unwrap();
        let failed = if let Some(Failure::At(change, _)) = failure { Some(change) } else { None };
        plan.note_in(&mut baseline, &self.engine.state, failed, &key());
        baseline
    }

    pub(super) fn plan_after_apply(&mut self, world: &mut World) -> Attempt<String> {
        self.check_stop(world)?;
        self.pull(world)?;
        self.engine.has_planned_after_apply = true;
        Ok(world.stack.cloud(&self.stack).plan(&self.engine.desired, &self.engine.files, None).json.to_string())
    }

    /// A push takes a second, in which the Pod may die.
    pub(super) fn push(&mut self, world: &mut World) -> Option<Push> {
        self.engine.is_pushing = !self.engine.is_pushing;
        if self.engine.is_pushing {
            invariants::on_push(world, &self.stack, self.engine.has_tried_copy);
            return None;
        }
        let now = world.api.now;
        let saved = world.stack.cloud(&self.stack).backend.push(self.engine.unsaved(), &self.run.host, now);
        if saved == Saved::Yes {
            invariants::on_save(world, &self.stack);
        }
        Some(Push { was_accepted: matches!(saved, Saved::Yes | Saved::Dropped), was_refused: saved == Saved::Refused })
    }

    pub(super) fn is_unsaved_in_backend(&self, world: &mut World) -> bool {
        self.pull(world).is_ok_and(|stored| stored == *self.engine.unsaved())
    }
}

/// What a Pod knows once it has fetched `commit`, whose module asks for `desired`.
pub fn workspace(spec: &StackSpec, order: &Order, desired: &Resources, commit: u64) -> Workspace {
    // What the module reads from another state is no input.
    let given: Vec<_> = desired.iter().filter(|(address, _)| *address != LINK).collect();
    Workspace {
        key: key(),
        folder: "/work".into(),
        state_secret: None,
        configuration: String::new(),
        providers: String::new(),
        files: ModuleFiles::default(),
        inputs: Inputs {
            content: key().digest([json!([given, spec.mode, commit]).to_string()]),
            versions: order.references.clone(),
            upstream: order.upstream.clone(),
            downloads: String::new(),
            module: key().digest([json!([given, order.upstream]).to_string()]),
        },
        about_stand_ins: None,
    }
}

fn draw_aftermath(world: &mut World, change: &Change, is_stopped: bool) -> Aftermath {
    match (world.random.u8(..6), change.action) {
        (0..3, Action::Update) => Aftermath::Stored,
        _ if is_stopped => Aftermath::Nothing,
        (0..2, Action::Create) => Aftermath::Leaked,
        (5, _) => Aftermath::Crashed,
        _ => Aftermath::Nothing,
    }
}

pub fn outdated_plan(world: &mut World) -> OutdatedPlan {
    let explanation = "The approved plan was not applied.".into();
    OutdatedPlan { explanation, may_be_volatile: world.random.bool(), names_values: false }
}

fn key() -> Key {
    Key::new(&[7; 32]).unwrap()
}
