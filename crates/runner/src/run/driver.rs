//! Carries out each step that the machine names, and keeps what one step leaves for the next.

use std::rc::Rc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use serde_json::json;
use terrace_core::{
    api::{
        names,
        stack::{
            SourceStatus,
            record::{Outcome, StateIdentity},
        },
    },
    plan::identity::Key,
    stack::run::{self as machine, Attempt, Ending, Exit, LiveStack, Machine, Patience, PlanFile, Planned, Step, Then},
    text::{self, json},
};

use super::{
    applying, cancellation, checks, commanding, leftovers, planning, publishing, rescue::Unsaved, review, upstream,
};
use crate::{
    engine::{output::Output, state::State},
    inputs::{
        flux, followed,
        workspace::{Fetched, Workspace},
    },
    pod::{MESSAGE_BYTES, RESULT_PREFIX, Run},
    store::{
        archive, baseline, debug_log, key,
        ledger::{self, Ledger},
        places, planned_outputs, rescued,
        saved::Inputs,
        teardown,
    },
};

/// Takes a run from its first step to its last.
pub(crate) async fn drive(run: &Run) -> Exit {
    let (machine, mut step) = Machine::start(run.assignment.for_machine());
    let mut driver = Driver {
        run,
        machine,
        ledger: Ledger::new(run),
        saved: None,
        fetched: None,
        workspace: None,
        output: None,
        state: State::default(),
        unsaved: None,
        pushed: String::new(),
        removed_plan: None,
    };
    loop {
        step = match step {
            Step::Exit(exit) => return exit,
            step => Box::pin(driver.take(step)).await,
        };
        for line in driver.machine.take_log() {
            run.secrets.log(&line);
        }
    }
}

struct Driver<'a> {
    run: &'a Run,
    machine: Machine,
    ledger: Ledger<'a>,
    /// The inputs from which a destroy works.
    saved: Option<Inputs>,
    fetched: Option<(Fetched<'a>, Key)>,
    workspace: Option<Workspace<'a>>,
    /// What the last plan or apply printed.
    output: Option<Output>,
    /// The state that the main plan was made against, until an apply has left another.
    state: State,
    unsaved: Option<Unsaved>,
    /// The state that came with a command.
    pushed: String,
    /// The plan's Secret, which a destroy deletes before the history has its text.
    removed_plan: Option<Secret>,
}

/// Carries out one step, and hands its result to the machine. Inside `$work`, a `?` fails that step alone.
macro_rules! answer {
    ($driver:ident, $then:expr, $work:expr) => {{
        let result = async { Ok($work) }.await;
        $driver.resume($then, result)
    }};
}

impl<'a> Driver<'a> {
    /// Returns the next step.
    async fn take(&mut self, step: Step) -> Step {
        let run = self.run;
        match step {
            Step::ReadStack(then) => answer!(self, then, read_stack(run).await?),
            Step::ReadRecord(patience, then) => answer!(self, then, within(patience, self.ledger.read()).await?),
            Step::WriteRecord(over, patience, then) => {
                answer!(self, then, within(patience, self.ledger.write(&self.machine.record, over)).await?)
            }
            Step::CheckPod(other, then) => answer!(self, then, ledger::death_of(run, &other).await?),
            Step::ListOwnSecrets(roles, then) => answer!(self, then, list_own_secrets(run, roles).await?),
            Step::FindSecrets(names, then) => answer!(self, then, find_secrets(run, names).await?),
            Step::ReadUpstreams(wanted, then) => answer!(self, then, upstream::read_all(run, &wanted).await?),
            Step::AskUpstream(stack, number, then) => {
                answer!(self, then, upstream::ask_for_run(run, &stack, number).await?)
            }
            Step::OutwaitReleases(then) => answer!(self, then, leftovers::outwait(run).await?),
            Step::RemoveOwnObjects(then) => {
                answer!(self, then, {
                    self.removed_plan = run.cluster.own_secret(&names::plan_secret(&run.assignment.stack)).await?;
                    teardown::remove_own_objects(run, &self.machine.record).await?;
                })
            }
            Step::ReadPlaces(queue, then) => answer!(self, then, places::read(run, &queue).await?),
            Step::WritePlaces(queue, stored, then) => answer!(self, then, places::write(run, &queue, &stored).await?),
            Step::KeepArchive(kept, then) => {
                answer!(self, then, archive::keep(run, &kept, self.removed_plan.take()).await?)
            }

            Step::StartTimeout(then) => answer!(self, then, {
                run.stop.arm(&*self.machine.spec()?);
                cancellation::listen(run);
            }),
            Step::CheckStop(then) => answer!(self, then, run.stop.check()?),
            Step::Pause(duration, then) => answer!(self, then, run.stop.pause(duration).await?),
            Step::Sleep(duration, then) => answer!(self, then, tokio::time::sleep(duration).await),

            Step::LoadSavedInputs(then) => answer!(self, then, self.load_saved_inputs().await?),
            Step::RepointSavedInputs(then) => answer!(self, then, Inputs::repoint(run, &*self.machine.spec()?).await?),
            Step::ReadArtifacts(then) => answer!(self, then, flux::version(run, &*self.machine.spec()?).await?),
            Step::ReadIndexes(then) => answer!(self, then, followed::indexes(run, &*self.machine.spec()?).await?),
            Step::Fetch(then) => answer!(self, then, self.fetch().await?),
            Step::Init(then) => answer!(self, then, self.init().await?),
            Step::SaveInputs(then) => answer!(self, then, self.workspace()?.save_inputs().await?),

            Step::Plan(file, then) => answer!(self, then, self.plan(file).await?),
            Step::Unlock(then) => answer!(self, then, planning::unlock(self.workspace()?, self.output()?).await?),
            Step::ReadPlan(file, then) => answer!(self, then, self.read_plan(file).await?),
            Step::RunCheck(check, json, then) => {
                answer!(self, then, checks::run(&self.workspace()?.engine, &check, &json).await?)
            }
            Step::ExplainOutdated(approved, then) => {
                answer!(self, then, review::explain(run, &self.machine, &approved).await?)
            }
            Step::ExplainVolatile(outdated, volatile, then) => {
                answer!(self, then, review::explain_volatile(run, outdated, volatile))
            }
            Step::KeepPlan(then) => answer!(self, then, review::keep(self.workspace()?, &*self.planned()?).await?),
            Step::SaveBaseline(stored, then) => answer!(self, then, baseline::save(run, &stored).await),

            Step::Apply(file, then) => answer!(self, then, self.apply(file).await?),
            Step::PullState(then) => answer!(self, then, self.pull_state().await?),
            Step::ReadApply(has_state, then) => {
                let state = if has_state { &self.state.json } else { "" };
                answer!(self, then, applying::read(self.workspace()?, self.output()?, &*self.planned()?, state)?)
            }
            Step::NoteApplied(baseline, then) => answer!(self, then, {
                applying::note_in(baseline, self.workspace()?, self.output()?, &*self.planned()?, &self.state)?
            }),
            Step::PlanAfterApply(then) => answer!(self, then, planning::after_apply(self.workspace()?).await?),

            Step::CopyUnsaved(then) => answer!(self, then, self.unsaved()?.copy(run).await),
            Step::ReadUnsaved(then) => answer!(self, then, self.rescuing(Unsaved::read).await?),
            Step::PushUnsaved(then) => answer!(self, then, self.rescuing(Unsaved::push).await?),
            Step::CompareUnsaved(then) => answer!(self, then, self.unsaved()?.is_in_backend(self.workspace()?).await),
            Step::ExplainPush(then) => answer!(self, then, self.unsaved()?.explain_push(self.workspace()?)),
            Step::RemoveCopy(then) => answer!(self, then, self.unsaved()?.remove_copy(run).await?),

            Step::ReadCommand(then) => answer!(self, then, self.read_command().await?),
            Step::ReadState(then) => answer!(self, then, {
                self.pull_state().await?;
                commanding::contents(self.workspace()?, &self.state)
            }),
            Step::ReadPushed(then) => answer!(self, then, {
                let workspace = self.workspace.as_ref().ok_or_else(Ending::out_of_turn)?;
                commanding::read_pushed(workspace, &mut self.pushed).await?
            }),
            Step::CopyState(then) => answer!(self, then, commanding::keep_copy(self.workspace()?, &self.state).await?),
            Step::RunCommand(command, then) => {
                answer!(self, then, commanding::call(self.workspace()?, &command, &self.pushed).await?)
            }
            Step::SendReply(reply, then) => answer!(self, then, commanding::send_reply(run, &reply).await?),
            Step::DropReply(then) => answer!(self, then, commanding::drop_reply(run).await),

            Step::PublishOutputs(then) => {
                answer!(self, then, publishing::publish(self.workspace()?, &*self.machine.spec()?, &self.state).await?)
            }
            Step::PublishPlannedOutputs(then) => {
                answer!(self, then, planned_outputs::publish(run, &self.planned()?.document()?).await?)
            }
            Step::Report(ending, then) => answer!(self, then, report(run, ending).await),
            Step::Exit(exit) => Step::Exit(exit),
        }
    }

    fn resume<T>(&mut self, then: Then<T>, result: Attempt<T>) -> Step {
        self.machine.resume(then, result, Timestamp::now())
    }

    fn workspace(&self) -> Attempt<&Workspace<'a>> {
        self.workspace.as_ref().ok_or_else(Ending::out_of_turn)
    }

    fn output(&self) -> Attempt<&Output> {
        self.output.as_ref().ok_or_else(Ending::out_of_turn)
    }

    fn planned(&self) -> Attempt<Rc<Planned>> {
        self.machine.planned()
    }

    fn unsaved(&self) -> Attempt<&Unsaved> {
        self.unsaved.as_ref().ok_or_else(Ending::out_of_turn)
    }

    async fn rescuing<T>(&mut self, step: impl AsyncFnOnce(&mut Unsaved, &Workspace<'a>) -> T) -> Attempt<T> {
        match (&mut self.unsaved, &self.workspace) {
            (Some(unsaved), Some(workspace)) => Ok(step(unsaved, workspace).await),
            _ => Err(Ending::out_of_turn()),
        }
    }

    async fn read_command(&mut self) -> Attempt<Vec<String>> {
        let input = commanding::receive(self.run).await?;
        self.pushed = input.state;
        Ok(input.arguments)
    }

    async fn load_saved_inputs(&mut self) -> Attempt<bool> {
        self.saved = Inputs::load(self.run).await?;
        Ok(self.saved.is_some())
    }

    async fn fetch(&mut self) -> Attempt<Vec<SourceStatus>> {
        let key = key::load_or_make(self.run).await?;
        let fetched = Fetched::get(self.run, &*self.machine.spec()?, self.saved.take()).await?;
        let sources = fetched.inputs.sources.clone();
        self.fetched = Some((fetched, key));
        Ok(sources)
    }

    async fn init(&mut self) -> Attempt<machine::Workspace> {
        let (fetched, key) = self.fetched.take().ok_or_else(Ending::out_of_turn)?;
        let (spec, dead_hosts) = (self.machine.spec()?, &self.machine.record.dead_hosts);
        let workspace = Workspace::build(fetched, &spec, key, dead_hosts, self.machine.is_destroying()).await?;
        Ok(self.workspace.insert(workspace).facts.clone())
    }

    async fn plan(&mut self, file: PlanFile) -> Attempt<machine::PlanCall> {
        let (call, output) = planning::call(self.workspace()?, file, &self.machine).await?;
        self.output = Some(output);
        Ok(call)
    }

    async fn read_plan(&mut self, file: PlanFile) -> Attempt<Planned> {
        let (planned, state) = planning::read(self.workspace()?, self.output()?, file, &self.machine).await?;
        if file == PlanFile::Main {
            self.state = state;
        }
        Ok(planned)
    }

    async fn apply(&mut self, file: PlanFile) -> Attempt<machine::ApplyCall> {
        let output = applying::call(self.workspace()?, file).await?;
        self.unsaved = Unsaved::find(self.workspace()?);
        let call = machine::ApplyCall {
            succeeded: output.succeeded(),
            created: output.created,
            may_leave_lock: output.may_leave_lock(),
            left_unsaved_state: self.unsaved.is_some(),
        };
        self.output = Some(output);
        Ok(call)
    }

    async fn pull_state(&mut self) -> Attempt<StateIdentity> {
        self.state = State::pull(&self.workspace()?.engine).await?;
        Ok(self.state.identity(&self.workspace()?.location))
    }
}

async fn within<T>(patience: Patience, call: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    match patience {
        Patience::Long => call.await,
        Patience::Short => tokio::time::timeout(rescued::WRITE_LIMIT, call).await?,
    }
}

async fn read_stack(run: &Run) -> Attempt<Option<LiveStack>> {
    let Some(stack) = run.cluster.stack().await? else { return Ok(None) };
    json::from_value(&json!(stack)).map_err(|error| Ending::failed(format!("cannot read the Stack: {error}")))
}

async fn list_own_secrets(run: &Run, roles: &[&str]) -> Attempt<Vec<String>> {
    let mut names = Vec::new();
    for role in roles {
        names.extend(run.cluster.own_secrets(role).await?.iter().map(ResourceExt::name_any));
    }
    Ok(names)
}

async fn find_secrets(run: &Run, names: Vec<String>) -> Attempt<Vec<String>> {
    let mut present = Vec::new();
    for name in names {
        if run.cluster.get::<Secret>(&name).await?.is_some() {
            present.push(name);
        }
    }
    Ok(present)
}

async fn report(run: &Run, Ending { outcome, message, .. }: Ending) -> String {
    // A rescue's message is a command to paste, which a chance match must not garble. What it quotes is scrubbed.
    let message = if outcome == Outcome::Rescued { message } else { run.secrets.scrub(&message) };
    let message = text::shorten(&message, MESSAGE_BYTES);
    debug_log::keep(run, outcome).await;
    run.secrets.log_scrubbed(&format!("{RESULT_PREFIX}{outcome}. {message}"));
    message
}
