//! Answers each step of a run's machine from the story's world. One run acts at a time.

use serde::Deserialize;
use serde_json::{Value, json, value::to_raw_value};
use terrace::names;
use terrace_core::{
    api::stack::{
        OutputStatus, PlanOptions, SavedInputs, SourceStatus,
        record::{IndexedOutput, Inputs, Outcome, OutputIndex, Outputs, Run},
    },
    inputs::indexes::{self, Indexes},
    plan::{
        baseline::{Baseline, Instance},
        document::Plan,
        identity::Key,
    },
    stack::command::Command,
    stack::run::{
        ApplyCall, ApplyReport, Attempt, CommandCall, Ending, FailedApply, LiveStack, Machine, ModuleFiles,
        OutdatedPlan, PlanCall, PlanFile, Planned, Published, Push, Shown, Step, Warnings, Workspace,
        apply::ApplyFailure,
    },
};

use super::{Twist, cloud::SavedPlan};
use crate::world::{World, text};

/// How long a plan or an apply takes.
const ENGINE_SECONDS: i64 = 10;

pub struct Driver {
    machine: Machine,
    pub run: Run,
    pub twist: Option<Twist>,
    /// The plan that an apply would carry out.
    plan: SavedPlan,
}

impl Driver {
    pub fn new(machine: Machine, run: Run) -> Self {
        Self { machine, run, twist: None, plan: SavedPlan::default() }
    }

    /// Carries out one step, and returns the next.
    #[expect(clippy::too_many_lines, reason = "it has one short arm for each step")]
    pub fn take(&mut self, world: &mut World, step: Step) -> Step {
        // Each step has a result of its own type, so a closure could not do this.
        macro_rules! answer {
            ($then:expr, $result:expr) => {{
                let result = $result;
                self.machine.resume($then, result, world.now)
            }};
        }
        match step {
            Step::ReadStack(then) => answer!(then, Ok(Some(LiveStack::deserialize(&world.parent).unwrap()))),
            Step::ReadRecord(_, then) if self.twist == Some(Twist::Forbidden) => {
                answer!(then, Err(Ending::failed("the record is forbidden")))
            }
            Step::ReadRecord(_, then) => answer!(then, Ok(world.stored_record(&world.stack_name()))),
            Step::WriteRecord(over, _, then) => {
                answer!(then, Ok(world.write_record(&self.machine.record, over.as_ref())))
            }
            Step::CheckPod(other, then) => answer!(then, Ok(world.death_of(&other.pod))),
            Step::ListOwnSecrets(roles, then) => answer!(then, Ok(world.own_secrets(roles))),
            Step::FindSecrets(names, then) => {
                answer!(then, Ok(names.into_iter().filter(|name| world.has("Secret", name)).collect()))
            }
            Step::ReadUpstreams(wanted, then) => {
                answer!(
                    then,
                    Ok(wanted.into_iter().filter_map(|(name, direct)| world.upstream(name, direct)).collect())
                )
            }
            Step::AskUpstream(name, number, then) => answer!(then, Ok(world.ask_upstream(&name, number))),
            Step::RemoveOwnObjects(then) => {
                for name in world.own_secrets(&[names::OUTPUTS_ROLE, names::INPUTS_ROLE]) {
                    world.remove("Secret", &name);
                }
                answer!(then, Ok(()))
            }
            Step::ReadPlaces(_, then) => answer!(then, Ok(world.outside.places.clone())),
            Step::WritePlaces(_, stored, then) => {
                world.outside.places = stored;
                answer!(then, Ok(true))
            }
            Step::KeepArchive(archive, then) => {
                world.outside.archived.push(archive.run);
                world.outside.archived.retain(|run| archive.kept.contains(run));
                answer!(then, Ok(()))
            }
            // The hook goes on while a run waits, which is how a gate opens.
            Step::Pause(time, then) | Step::Sleep(time, then) => {
                world.settle().wait(time.as_secs().cast_signed());
                answer!(then, Ok(()))
            }

            Step::LoadSavedInputs(then) => answer!(then, Ok(!world.own_secrets(&[names::INPUTS_ROLE]).is_empty())),
            Step::ReadArtifacts(then) => answer!(then, Ok(String::new())),
            Step::ReadIndexes(then) => {
                let mut indexes = Indexes::default();
                for name in indexes::repositories(&self.machine.spec().unwrap().sources) {
                    indexes.add_config_map(name, Some(world.get("ConfigMap", &names::index(name))));
                }
                answer!(then, Ok(indexes))
            }
            Step::Fetch(then) => answer!(then, Ok(fetch(world))),
            Step::Init(then) => answer!(then, Ok(self.workspace(world))),
            Step::SaveInputs(then) => {
                world.write_own_secret(&names::inputs_secret(&world.stack_name()), names::INPUTS_ROLE);
                let is_too_large = self.twist == Some(Twist::SourcesTooLarge);
                answer!(then, Ok(if is_too_large { SavedInputs::CommitOnly } else { SavedInputs::Complete }))
            }

            // The runner stops the engine once the Stack names someone who has cancelled the run.
            Step::Plan(_, then) if self.is_cancelled(world) => answer!(then, Err(Ending::failed("It was stopped."))),
            Step::Plan(_, then) => {
                let locked_by = (self.twist == Some(Twist::Locked)).then(|| "laptop".into());
                answer!(then, Ok(PlanCall { locked_by, may_leave_lock: false }))
            }
            Step::ReadPlan(file, then) => answer!(then, self.read_plan(world, file)),
            Step::RunCheck(_, _, then) if self.twist == Some(Twist::CheckIsMissing) => {
                answer!(then, Err(Ending::invalid("The image has no `grep` on its PATH.")))
            }
            // A story's check objects to a plan that has its last argument in it.
            Step::RunCheck(check, json, then) => {
                let unwanted = check.command.last().unwrap();
                answer!(then, Ok(json.contains(unwanted).then(|| format!("FAIL - no {unwanted}\n\n1 test, 1 failure"))))
            }
            Step::ExplainOutdated(approved, then) => {
                let explanation = format!("The approved plan {} was not applied.", approved.summary.id);
                answer!(then, Ok(OutdatedPlan { explanation, may_be_volatile: true, names_values: false }))
            }
            Step::ExplainVolatile(outdated, volatile, then) => {
                let remarks = volatile.iter().map(|it| format!(" {} differs every time.", it.attributes.join(", ")));
                answer!(then, Ok(outdated.explanation + &remarks.collect::<Vec<_>>().concat()))
            }
            Step::KeepPlan(then) => answer!(then, Ok(names::plan_secret(&world.stack_name()))),
            Step::SaveBaseline(baseline, then) => {
                world.cloud().baseline = Some(baseline);
                answer!(then, Ok(()))
            }

            Step::Apply(_, then) => answer!(then, Ok(self.apply(world))),
            Step::PullState(then) | Step::ReadUnsaved(then) => answer!(then, Ok(world.cloud().identity())),
            Step::ReadApply(_, then) => answer!(then, Ok(self.read_apply())),
            Step::NoteApplied(baseline, then) => answer!(then, Ok(self.note_applied(world, baseline))),
            Step::PlanAfterApply(then) => answer!(then, Ok(self.make_plan(world, &PlanOptions::default()).json)),

            Step::CopyUnsaved(then) => {
                let name = names::rescue_secret(&world.stack_name(), self.run.number, 0);
                world.write_own_secret(&name, names::RESCUE_ROLE);
                answer!(then, Ok(Some(vec![name])))
            }
            Step::PushUnsaved(then) => answer!(then, Ok(Push { was_accepted: false, was_refused: true })),
            Step::ExplainPush(then) => answer!(then, Ok("The state is too large.".into())),

            Step::ReadCommand(then) => {
                answer!(then, world.outside.command.take().ok_or_else(|| Ending::invalid("It was taken back.")))
            }
            Step::ReadState(then) => answer!(then, Ok(world.cloud().contents())),
            Step::CopyState(then) => answer!(then, Ok(Some(format!("copy-{}", world.cloud().identity().serial)))),
            Step::RunCommand(command, then) => answer!(then, Ok(self.run_command(world, &command))),
            Step::SendReply(reply, then) => {
                world.outside.reply = *reply;
                answer!(then, Ok(()))
            }

            Step::PublishOutputs(then) => answer!(then, Ok(self.publish(world))),
            Step::Report(ending, then) => answer!(then, Ok(ending.message)),
            // No story tells a run to stop, and the rest touch nothing that the hook sees.
            Step::StartTimeout(then)
            | Step::CheckStop(then)
            | Step::OutwaitReleases(then)
            | Step::DropReply(then)
            | Step::RepointSavedInputs(then)
            | Step::PublishPlannedOutputs(then) => answer!(then, Ok(())),
            Step::Unlock(_) | Step::ReadPushed(_) | Step::CompareUnsaved(_) | Step::RemoveCopy(_) | Step::Exit(_) => {
                panic!("no twist leads to this step yet")
            }
        }
    }

    fn workspace(&self, world: &mut World) -> Workspace {
        let (order, module) = (&self.run.order, world.cloud().module.to_string());
        let content = json!([world.outside.commits, world.parent["spec"]["vars"]]).to_string();
        Workspace {
            key: key(),
            folder: "/terrace/work".into(),
            state_secret: None,
            configuration: key().digest([&module]),
            providers: format!("hashicorp/aws={}", world.cloud().provider),
            files: ModuleFiles {
                loaded: vec![text(&world.parent["spec"]["path"]).into(), "modules".into()],
                ..ModuleFiles::default()
            },
            inputs: Inputs {
                content: key().digest([&content]),
                versions: order.references.clone(),
                upstream: order.upstream.clone(),
                downloads: String::new(),
                module: key().digest([&module, &order.upstream]),
            },
            about_stand_ins: None,
        }
    }

    fn is_cancelled(&self, world: &World) -> bool {
        LiveStack::deserialize(&world.parent).unwrap().canceller(&self.run.job).is_some()
    }

    fn make_plan(&self, world: &mut World, options: &PlanOptions) -> SavedPlan {
        world.wait(ENGINE_SECONDS).cloud().plan(
            &self.machine.spec().unwrap().vars,
            self.machine.is_destroying(),
            options,
        )
    }

    fn run_command(&self, world: &mut World, command: &Command) -> CommandCall {
        let fails = self.twist == Some(Twist::CommandFails);
        if !fails {
            world.cloud().operate(&command.action);
        }
        CommandCall { exit_code: Some(fails.into()), stdout: "hunter2".into(), ..CommandCall::default() }
    }

    fn read_plan(&mut self, world: &mut World, file: PlanFile) -> Attempt<Planned> {
        let plan = self.make_plan(world, &self.machine.options().cloned().unwrap_or_default());
        match self.twist {
            Some(Twist::Locked) => return Err(Ending::new(Outcome::Locked, "The state is locked by alice@laptop.")),
            Some(Twist::PlanFails) => return Err(Ending::failed("The plan failed: connection refused")),
            Some(Twist::InvalidModule) => return Err(Ending::invalid("The plan failed: Unsupported argument")),
            _ => {}
        }
        let shown = Shown {
            json: plan.json.as_str().into(),
            is_clean: plan.changes.is_empty(),
            warnings: self.warnings(),
            state: world.cloud().identity(),
            baseline: world.cloud().baseline.clone(),
        };
        let planned = self.machine.examine(&Plan::parse(&plan.json).unwrap(), shown);
        if file == PlanFile::Main {
            self.plan = plan;
        }
        planned
    }

    fn warnings(&self) -> Warnings {
        if self.twist != Some(Twist::Warns) {
            return Warnings::default();
        }
        Warnings { is_targeted: true, failed_checks: vec!["The certificate expires soon".into()], others: Vec::new() }
    }

    fn fails_at(&self) -> Option<&'static str> {
        match self.twist? {
            Twist::ApplyFailsAt(address)
            | Twist::CreateTimesOutAt(address)
            | Twist::StateRefusedAfterTimeoutAt(address)
            | Twist::StateLostAfterFailureAt(address) => Some(address),
            _ => None,
        }
    }

    fn apply(&self, world: &mut World) -> ApplyCall {
        let cloud = world.wait(ENGINE_SECONDS).cloud();
        let before = cloud.tracked().count();
        cloud.apply(&self.plan, self.fails_at());
        let created = cloud.tracked().count().saturating_sub(before) as u64;
        if matches!(self.twist, Some(Twist::StateLostAfterFailureAt(_))) {
            cloud.lose_state();
        }
        let left_unsaved_state = matches!(self.twist, Some(Twist::StateRefused | Twist::StateRefusedAfterTimeoutAt(_)));
        ApplyCall {
            succeeded: self.fails_at().is_none() && !left_unsaved_state,
            created,
            may_leave_lock: false,
            left_unsaved_state,
        }
    }

    fn read_apply(&self) -> ApplyReport {
        let Some(address) = self.fails_at() else { return ApplyReport::Succeeded(self.warnings()) };
        let message = format!("The apply failed at {address}.");
        let creates = &self.machine.record.active.as_ref().unwrap().creates;
        let failed = [address].into_iter().filter(|address| creates.may_contain(address));
        let has_timed_out =
            matches!(self.twist, Some(Twist::CreateTimesOutAt(_) | Twist::StateRefusedAfterTimeoutAt(_)));
        let for_record = ApplyFailure {
            message: message.clone(),
            failed_creates: failed.clone().collect(),
            maybe_made: failed.filter(|_| has_timed_out).collect(),
            ..ApplyFailure::default()
        };
        let ending = Ending::failed(message);
        ApplyReport::Failed(Box::new(FailedApply { ending, crash: None, could_not_save: false, for_record }))
    }

    fn note_applied(&self, world: &mut World, mut baseline: Baseline) -> Baseline {
        let tracked = world.cloud().tracked();
        let state: Vec<_> = tracked.map(|(address, values)| (address, to_raw_value(values).unwrap())).collect();
        let instances: Vec<_> = state
            .iter()
            .map(|(address, values)| Instance { address: (*address).clone(), attributes: Some(values) })
            .collect();
        let has_failed = |address: &str| self.fails_at() == Some(address);
        baseline.note_apply(&Plan::parse(&self.plan.json).unwrap(), &instances, &has_failed, &key());
        baseline
    }

    fn publish(&self, world: &mut World) -> Published {
        let mut index = OutputIndex { version: OutputIndex::VERSION, ..OutputIndex::default() };
        let mut outputs = Outputs::default();
        for (name, value) in world.cloud().outputs() {
            let digest = key().digest([value.to_string()]);
            index.outputs.insert(name.into(), IndexedOutput { digest, ..IndexedOutput::default() });
            outputs.values.insert(name.into(), OutputStatus { value: Some(value.clone()), sensitive: false });
        }
        let (index, main) = (json!(index).to_string(), names::outputs_secret(&world.stack_name()));
        outputs.digest = key().digest([&index]);
        let spec = self.machine.spec().unwrap();
        outputs.secrets = [&main].into_iter().chain(spec.outputs.iter().map(|it| &it.secret_name)).cloned().collect();
        for name in &outputs.secrets {
            if !world.has("Secret", name) {
                world.write_own_secret(name, names::OUTPUTS_ROLE);
            }
        }
        world.write("Secret", &main, &json!({"metadata": {"annotations": {names::OUTPUTS_ANNOTATION: index}}}));
        Published { outputs, shortfall: String::new(), warning: None }
    }
}

fn key() -> Key {
    Key::new(&[7; 32]).unwrap()
}

fn fetch(world: &World) -> Vec<SourceStatus> {
    let commit = format!("commit-{}", world.outside.commits);
    let status = |source: &Value| {
        let kind = source.as_object().unwrap().keys().find(|key| *key != "into").unwrap().clone();
        if kind == "repository" {
            let commit = world.index().head("").map(String::from);
            return SourceStatus { commit, kind: "git".into(), revision: None, hash: "files".into() };
        }
        SourceStatus { commit: (kind == "git").then(|| commit.clone()), kind, revision: None, hash: "files".into() }
    };
    world.parent["spec"]["sources"].as_array().unwrap().iter().map(status).collect()
}
