//! A run's Pod: it drives the machine that ships, against the models, with a chance for anything else between its steps.

mod cluster;
mod commands;
mod engine;

use terrace_core::{
    api::stack::{
        SavedInputs, SourceStatus,
        record::{Outcome, Phase, Purpose, Run},
    },
    inputs::indexes::Indexes,
    stack::run::{Assignment, Attempt, Ending, Exit, Machine, Step, Then},
};

use self::engine::Engine;
pub use self::{
    cluster::{own_secrets, read_indexes, record_in, stored_record},
    engine::workspace,
};
use super::{ambush, invariants, planted};
use crate::{
    model::{NAMESPACE, Object, Weather, World, jobs::JOB_LABEL, text},
    repository::module,
    subject::Process,
};

#[expect(clippy::struct_excessive_bools, reason = "each can hold beside any other")]
pub struct Runner {
    machine: Machine,
    /// The step to take next. It is missing only while one is being taken.
    step: Option<Step>,
    stack: String,
    run: Run,
    engine: Engine,
    /// Those of the Repositories that the Stack follows, as this run has read them.
    indexes: Indexes,
    /// Whether the Pod has had its SIGTERM.
    is_terminating: bool,
    times_out_at: Option<i64>,
    wakes_at: Option<i64>,
    /// Whether it has seen that a person has cancelled it.
    is_cancelled: bool,
    has_copied_state: bool,
    /// Whether the step that was just taken has used up this second.
    is_spent: bool,
}

impl Process for Runner {
    fn step(&mut self, world: &mut World, pod: &Object) -> Option<bool> {
        (self.is_terminating, self.is_spent) = (pod.deleting, false);
        if self.times_out_at.is_some() && world.api.now % 2 == 0 {
            self.is_cancelled |= self.read_stack(world).is_some_and(|stack| stack.canceller(&self.run.job).is_some());
        }
        while !self.is_spent {
            let step = self.step.take().unwrap();
            if let Step::Exit(exit) = &step {
                self.on_exit(world, exit);
                return Some(exit.is_success());
            }
            let next = self.take(world, step);
            self.notice_judgement(world, &next);
            self.step = Some(next);
            self.is_spent |= world.strikes(Weather::Unreliable, 12);
        }
        invariants::on_second_of_run(world, &self.stack, &self.run, self.engine.has_unsaved_state());
        None
    }
}

/// Takes a step at once.
macro_rules! answer {
    ($pod:ident, $world:ident, $then:expr, $result:expr) => {{
        let result = $result;
        $pod.resume($world, $then, result)
    }};
}

/// Takes a step a second further. If it is not done by then, `$again` makes the same step for the next second.
macro_rules! poll {
    ($pod:ident, $world:ident, $then:expr, $result:expr, $again:expr) => {{
        match $result {
            Some(result) => $pod.resume($world, $then, result),
            None => {
                $pod.is_spent = true;
                $again
            }
        }
    }};
}

impl Runner {
    pub fn new(pod: &Object) -> Self {
        let env = pod.json["spec"]["containers"][0]["env"].as_array().unwrap();
        let told = |name: &str| text(&env.iter().find(|entry| entry["name"] == name).unwrap()["value"]);
        let stack = told("TERRACE_STACK").to_string();
        let run = Run {
            number: told("TERRACE_RUN").parse().unwrap(),
            job: text(&pod.json["metadata"]["labels"][JOB_LABEL]).into(),
            stack_uid: told("TERRACE_STACK_UID").into(),
            order: serde_json::from_str(told("TERRACE_ORDER")).unwrap(),
            pod: pod.name.clone(),
            pod_uid: pod.uid.clone(),
            host: pod.name.clone(),
            ..Run::default()
        };
        let assignment = Assignment { stack: stack.clone(), namespace: NAMESPACE.into(), run: run.clone() };
        let (machine, step) = Machine::start(assignment);
        Self {
            machine,
            step: Some(step),
            stack,
            run,
            engine: Engine::default(),
            indexes: Indexes::default(),
            is_terminating: false,
            times_out_at: None,
            wakes_at: None,
            is_cancelled: false,
            has_copied_state: false,
            is_spent: false,
        }
    }

    fn take(&mut self, world: &mut World, step: Step) -> Step {
        ambush::before_step(world, &self.stack, &step);
        let step = match planted::instead_of(world, &mut self.machine, step) {
            Ok(next) => return next,
            Err(step) => step,
        };
        match step {
            Step::ReadStack(then) => answer!(self, world, then, Ok(self.read_stack(world))),
            Step::ReadRecord(_, then) => answer!(self, world, then, Ok(self.read_record(world))),
            Step::WriteRecord(over, _, then) => answer!(self, world, then, Ok(self.write_record(world, over.as_ref()))),
            Step::CheckPod(other, then) => answer!(self, world, then, Ok(cluster::death_of(world, &other))),
            Step::ListOwnSecrets(roles, then) => answer!(self, world, then, Ok(self.own_secrets(world, roles))),
            Step::FindSecrets(names, then) => answer!(self, world, then, Ok(cluster::find_secrets(world, names))),
            Step::ReadUpstreams(wanted, then) => answer!(self, world, then, Ok(cluster::upstreams(world, &wanted))),
            Step::AskUpstream(stack, number, then) => {
                answer!(self, world, then, Ok(cluster::ask_for_run(world, &stack, number)))
            }
            Step::RemoveOwnObjects(then) => {
                self.remove_own_objects(world);
                self.resume(world, then, Ok(()))
            }
            Step::ReadPlaces(queue, then) => answer!(self, world, then, Ok(cluster::places(world, &queue))),
            Step::WritePlaces(queue, stored, then) => {
                answer!(self, world, then, Ok(cluster::write_places(world, &queue, &stored)))
            }

            Step::StartTimeout(then) => {
                self.times_out_at = Some(world.api.now + self.machine.spec().unwrap().timeout.0.as_secs());
                self.resume(world, then, Ok(()))
            }
            Step::CheckStop(then) => answer!(self, world, then, self.check_stop(world)),
            Step::Pause(_, then) if self.check_stop(world).is_err() => {
                self.wakes_at = None;
                answer!(self, world, then, self.check_stop(world))
            }
            Step::Pause(time, then) => poll!(self, world, then, self.sleep(world, time), Step::Pause(time, then)),
            Step::Sleep(time, then) => poll!(self, world, then, self.sleep(world, time), Step::Sleep(time, then)),

            Step::LoadSavedInputs(then) => answer!(self, world, then, Ok(self.has_saved_inputs(world))),
            Step::ReadArtifacts(then) => self.resume(world, then, Ok(String::new())),
            Step::ReadIndexes(then) => answer!(self, world, then, self.read_indexes(world)),
            Step::Fetch(then) => answer!(self, world, then, self.fetch(world)),
            Step::Init(then) => answer!(self, world, then, self.check_stop(world).map(|()| self.workspace())),
            Step::SaveInputs(then) => {
                self.save_inputs(world);
                self.resume(world, then, Ok(SavedInputs::Complete))
            }

            Step::Plan(file, then) => poll!(self, world, then, self.plan(world), Step::Plan(file, then)),
            Step::Unlock(then) => answer!(self, world, then, Ok(self.unlock(world))),
            Step::ReadPlan(file, then) => self.read_plan(world, file, then),
            Step::RunCheck(check, json, then) => {
                let objection = json.contains(&check.command[1]).then(|| "It has a queue.".into());
                answer!(self, world, then, self.check_stop(world).map(|()| objection))
            }
            Step::ExplainOutdated(_, then) => answer!(self, world, then, Ok(engine::outdated_plan(world))),
            Step::ExplainVolatile(outdated, _, then) => self.resume(world, then, Ok(outdated.explanation)),
            Step::KeepPlan(then) => self.resume(world, then, Ok("plan".into())),
            Step::SaveBaseline(baseline, then) => {
                world.stack.cloud(&self.stack).baseline = Some(baseline);
                if self.engine.has_planned_after_apply {
                    invariants::on_second_plan(world, &self.stack);
                }
                self.resume(world, then, Ok(()))
            }

            Step::Apply(file, then) => poll!(self, world, then, self.apply(world, file), Step::Apply(file, then)),
            Step::PullState(then) => answer!(self, world, then, self.pull_state(world)),
            Step::ReadApply(_, then) => answer!(self, world, then, Ok(self.engine.report())),
            Step::NoteApplied(baseline, then) => answer!(self, world, then, Ok(self.note_applied(baseline))),
            Step::PlanAfterApply(then) => answer!(self, world, then, self.plan_after_apply(world)),

            Step::CopyUnsaved(then) => answer!(self, world, then, Ok(self.copy_unsaved(world))),
            Step::ReadUnsaved(then) => answer!(self, world, then, Ok(self.engine.unsaved().identity())),
            Step::PushUnsaved(then) => poll!(self, world, then, self.push(world).map(Ok), Step::PushUnsaved(then)),
            Step::CompareUnsaved(then) => answer!(self, world, then, Ok(self.is_unsaved_in_backend(world))),
            Step::ExplainPush(then) => self.resume(world, then, Ok("The backend did not take it.".into())),
            Step::RemoveCopy(then) => {
                self.remove_copy(world);
                self.resume(world, then, Ok(()))
            }

            Step::ReadCommand(then) => {
                self.resume(world, then, Ok(world.stack.wishes.commands[&self.run.order.request].clone()))
            }
            Step::ReadState(then) => answer!(self, world, then, self.read_state(world)),
            Step::ReadPushed(_) => panic!("nobody pushes a state through a run"),
            Step::CopyState(then) => {
                self.has_copied_state = true;
                self.resume(world, then, Ok(Some("copy".into())))
            }
            Step::RunCommand(command, then) => answer!(self, world, then, self.run_command(world, &command)),
            Step::SendReply(reply, then) => {
                world.stack.wishes.replies.insert(self.stack.clone(), (self.run.order.request.clone(), *reply));
                self.resume(world, then, Ok(()))
            }

            Step::PublishOutputs(then) => answer!(self, world, then, Ok(self.publish(world))),
            Step::Report(ending, then) => self.resume(world, then, Ok(ending.message)),
            // These touch nothing that the models have.
            Step::OutwaitReleases(then)
            | Step::KeepArchive(_, then)
            | Step::DropReply(then)
            | Step::RepointSavedInputs(then)
            | Step::PublishPlannedOutputs(then) => self.resume(world, then, Ok(())),
            Step::Exit(exit) => Step::Exit(exit),
        }
    }

    fn resume<T>(&mut self, world: &World, then: Then<T>, result: Attempt<T>) -> Step {
        self.machine.resume(then, result, world.api.time())
    }

    fn check_stop(&self, world: &World) -> Attempt<()> {
        if self.is_terminating || self.is_cancelled {
            Err(Ending::failed("The run was stopped."))
        } else if self.times_out_at.is_some_and(|at| at <= world.api.now) {
            Err(Ending::failed("The run has timed out."))
        } else {
            Ok(())
        }
    }

    fn sleep(&mut self, world: &World, time: std::time::Duration) -> Option<Attempt<()>> {
        self.wakes_at.get_or_insert(world.api.now + time.as_secs().cast_signed());
        self.wakes_at.take_if(|at| *at <= world.api.now).map(|_| Ok(()))
    }

    fn read_indexes(&mut self, world: &World) -> Attempt<Indexes> {
        self.indexes = read_indexes(world, &*self.machine.spec()?);
        Ok(self.indexes.clone())
    }

    fn fetch(&mut self, world: &mut World) -> Attempt<Vec<SourceStatus>> {
        self.check_stop(world)?;
        self.is_spent = true;
        invariants::on_work(world, &self.stack, &self.run);
        self.run.destroying = self.machine.is_destroying();
        let commit = if self.run.destroying {
            self.engine.commit.to_string()
        } else if world.repository.is_played {
            world.repository.fetched.insert(self.stack.clone());
            let found = module::check_out(world, &*self.machine.spec()?, &self.indexes, None)?;
            (self.engine.commit, self.engine.desired, self.engine.loaded) = (found.commit, found.desired, found.loaded);
            found.hash
        } else {
            self.engine.read_module(world, &*self.machine.spec()?)?;
            self.engine.commit.to_string()
        };
        Ok(vec![SourceStatus { kind: "git".into(), commit: Some(commit), revision: None, hash: String::new() }])
    }

    /// Tells the witness how far the record that has just been written says this run has got.
    fn on_write(&self, world: &mut World) {
        let (record, stack) = (&self.machine.record, &self.stack);
        if let Some(active) = record.active.as_ref().filter(|active| active.pod_uid == self.run.pod_uid) {
            invariants::on_hold(world, stack, &self.run);
            if record.emptied || active.has_applied {
                invariants::on_success_noted(world, stack, &self.run);
            } else if active.phase == Phase::Applying {
                invariants::on_apply_noted(world, stack, &self.run, self.engine.judged());
            }
        } else if self.run.order.purpose == Purpose::Command {
            invariants::on_end(world, stack, &self.run, Outcome::Executed);
        } else if let Some(last) = record.last.as_ref().filter(|last| last.run.pod_uid == self.run.pod_uid) {
            invariants::on_entry(world, stack, &self.run, record);
            invariants::on_end(world, stack, &self.run, last.outcome);
            if last.outcome == Outcome::Cancelled {
                invariants::on_intervention(world, stack);
            }
            invariants::note_truth(world, stack, &self.run, self.engine.commit, &self.engine.desired);
            world.reach(format!("run {}", last.outcome), &format!("{} {}", self.run.job, last.message));
            if last.message.contains("timed out") {
                world.reach("timed out", &self.run.job);
            }
        }
    }

    fn on_exit(&self, world: &mut World, exit: &Exit) {
        match exit {
            Exit::NothingToDo => world.reach("Void", &format!("{} {:?}", self.run.pod, self.run.order)),
            Exit::Unrecorded(cause) => world.reach("ended without a record", &format!("{} {cause}", self.run.pod)),
            Exit::Recorded(_) => {}
        }
        if self.engine.has_unsaved_state() {
            invariants::on_exit_with_unsaved_state(world, &self.stack, &self.run, self.engine.unsaved());
        }
    }
}
