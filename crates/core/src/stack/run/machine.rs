//! Defines a run's state machine, and the steps that it can ask of a driver. The machine itself does no I/O.

use std::{rc::Rc, time::Duration};

use jiff::Timestamp;

use super::{
    ending::{Attempt, Ending, Exit},
    facts::{
        ApplyCall, ApplyReport, Archive, Assignment, CommandCall, LiveStack, OutdatedPlan, PlanCall, Published, Push,
        RecordVersion, StateContents, StoredRecord,
    },
    places::StoredPlaces,
    planned::Planned,
    precedence::Upstream,
    progress::{Applying, AtGate, Claiming, Commanding, Deferring, Hold, Judged, Learned, Queueing, Rescue},
    workspace::Workspace,
};
use crate::{
    api::stack::{
        Check, Objection, PlanOptions, SavedInputs, SourceStatus, StackSpec, Volatile,
        record::{PlanRecord, Record, Run, StateIdentity},
    },
    inputs::indexes::Indexes,
    plan::baseline::{Baseline, StoredBaseline},
    stack::command::{Command, Reply},
};

/// What a driver is to do next. It hands the result, with the step's [`Then`], to [`Machine::resume`].
///
/// Any step may fail with an [`Ending`]. One that starts the engine fails if the run has been told to stop.
pub enum Step {
    // These read and write the cluster.
    ReadStack(Then<Option<LiveStack>>),
    ReadRecord(Patience, Then<Option<StoredRecord>>),
    /// Write [`Machine::record`] over this very version of its ConfigMap, or create that if there is no version. The
    /// answer is nothing if the cluster has anything else, even something that `ReadRecord` has since returned.
    WriteRecord(Option<RecordVersion>, Patience, Then<Option<RecordVersion>>),
    /// Say why the Pod of this other run is dead, or nothing while it may be alive.
    CheckPod(Box<Run>, Then<Option<String>>),
    /// Name the Stack's own Secrets that have one of these roles.
    ListOwnSecrets(&'static [&'static str], Then<Vec<String>>),
    /// Name those of these Secrets that exist, whoever owns them.
    FindSecrets(Vec<String>, Then<Vec<String>>),
    /// Read these Stacks with their records, and leave out any that cannot be read. The flag marks a direct upstream.
    ReadUpstreams(Vec<(String, bool)>, Then<Vec<Upstream>>),
    /// Ask this Stack for the run with this number, or else for its next. The answer is the number that was asked for.
    AskUpstream(String, Option<u64>, Then<Option<u64>>),
    /// Wait a little for the Pods of deleted Releases to stop, and fail if some still run.
    OutwaitReleases(Then<()>),
    /// Delete the Stack's own Secrets, and its state if that is empty.
    RemoveOwnObjects(Then<()>),
    /// Read who has a place in the queue of this name.
    ReadPlaces(String, Then<StoredPlaces>),
    /// Write that list over the version that it has, and delete it if it is empty. The answer is whether that was still
    /// the version in the cluster.
    WritePlaces(String, StoredPlaces, Then<bool>),
    /// Keep a run's log and the text of its plan.
    KeepArchive(Archive, Then<()>),

    // These pass time.
    /// From now on, tell the run to stop once the spec's `timeout` has passed, or the Stack names a
    /// [canceller](LiveStack::canceller).
    StartTimeout(Then<()>),
    /// Fail if the run has been told to stop.
    CheckStop(Then<()>),
    /// Wait, and fail if the run is told to stop, or already has been.
    Pause(Duration, Then<()>),
    /// Wait, whether the run is told to stop or not.
    Sleep(Duration, Then<()>),

    // These build the working directory.
    /// Load the saved inputs, from which `Fetch` then works. The answer is whether this Stack has any.
    LoadSavedInputs(Then<bool>),
    /// Give the saved inputs, if there are any, the spec's backend and workspace.
    RepointSavedInputs(Then<()>),
    /// Read the artifacts of the Flux sources. The answer is their version.
    ReadArtifacts(Then<String>),
    /// Read the indexes of the Repositories that the spec follows. `Fetch` then takes the commits that these name.
    ReadIndexes(Then<Indexes>),
    /// Fetch the sources and the variables.
    Fetch(Then<Vec<SourceStatus>>),
    /// Run `prepare` and `init`.
    Init(Then<Workspace>),
    /// Save what was fetched, for a later destroy.
    SaveInputs(Then<SavedInputs>),

    // These make and keep a plan.
    Plan(PlanFile, Then<PlanCall>),
    /// Release the lock that the last `Plan` met. The answer is whether that worked.
    Unlock(Then<bool>),
    /// Read the state and then the last `Plan`, and pass them through [`Machine::examine`]. It fails if that plan did.
    ReadPlan(PlanFile, Then<Planned>),
    /// Run this check with a plan's JSON on its standard input. If it objects, the answer is what it has printed,
    /// without secrets. It fails if the check could not be run to its end.
    RunCheck(Check, Rc<str>, Then<Option<String>>),
    /// Say how [`Machine::planned`] differs from this approved plan.
    ExplainOutdated(Box<PlanRecord>, Then<OutdatedPlan>),
    /// Add to the explanation that these values, if there are any, differ in every plan.
    ExplainVolatile(OutdatedPlan, Vec<Volatile>, Then<String>),
    /// Keep the text of [`Machine::planned`] for people to read. The answer is its Secret's name.
    KeepPlan(Then<String>),
    /// Keep the baseline. A failure is only logged, since it must not fail a run that has done its work.
    SaveBaseline(StoredBaseline, Then<()>),

    // These apply it.
    /// It fails only if the engine never started.
    Apply(PlanFile, Then<ApplyCall>),
    /// Read the state that the apply has left. This works after a stop too.
    PullState(Then<StateIdentity>),
    /// Read what the apply printed. The flag says whether the state that was pulled is the one that it left.
    ReadApply(bool, Then<ApplyReport>),
    /// Have this baseline take the values that the apply has left in the state.
    NoteApplied(Baseline, Then<Baseline>),
    /// Plan once more, without a lock. The answer is that plan's JSON.
    PlanAfterApply(Then<String>),

    // These rescue a state that the engine could not save. All of them work after a stop too.
    /// Copy the unsaved state into Secrets. The answer has their names, if all were written.
    CopyUnsaved(Then<Option<Vec<String>>>),
    ReadUnsaved(Then<StateIdentity>),
    PushUnsaved(Then<Push>),
    /// Say whether the backend now gives back the resources and outputs of the unsaved state.
    CompareUnsaved(Then<bool>),
    /// Say why the last `PushUnsaved` failed.
    ExplainPush(Then<String>),
    /// Delete this run's copy, and no other.
    RemoveCopy(Then<()>),

    // These carry out a person's command.
    /// Read the arguments that were sent with the order's request, and delete their Secrets.
    ReadCommand(Then<Vec<String>>),
    /// Read the state. This works after a stop too.
    ReadState(Then<StateContents>),
    /// Read the state that was sent with the command.
    ReadPushed(Then<StateContents>),
    /// Keep a copy of the state that was last read. The answer is the copy's name, unless there is no state.
    CopyState(Then<Option<String>>),
    /// It fails only if the engine never started.
    RunCommand(Rc<Command>, Then<CommandCall>),
    /// Leave this reply for whoever has sent the request.
    SendReply(Box<Reply>, Then<()>),
    /// Wait a little for the reply to be taken, and delete it if it is not.
    DropReply(Then<()>),

    // These end the run.
    /// Write the outputs of the state that was judged, or that the apply has left, to their Secrets.
    PublishOutputs(Then<Published>),
    /// Keep the outputs that [`Machine::planned`] would give, for dependants in `mode: Plan`.
    PublishPlannedOutputs(Then<()>),
    /// Log how the run ends. The answer is its message as the record may keep it: short, and without secrets.
    Report(Ending, Then<String>),
    Exit(Exit),
}

/// How long a read or a write of the record may wait for an API server that is away.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Patience {
    Long,
    /// A rescue must soon get on to the backend, which may still be there.
    Short,
}

/// Where a plan is saved. A run may make several, and each is kept apart from the one that was judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanFile {
    /// The plan that is judged.
    Main,
    /// A plan that only shows which values differ every time.
    Probe,
    /// A plan that takes the place of the main one after a long wait at the gate.
    Renewed,
}

type Continuation<T> = fn(&mut Machine, T) -> Attempt<Step>;

/// What the machine does with a step's result. Unless `or_else` says otherwise, a failure ends the run.
pub struct Then<T> {
    on_success: Continuation<T>,
    on_failure: Continuation<Ending>,
}

pub(super) fn then<T>(on_success: Continuation<T>) -> Then<T> {
    Then { on_success, on_failure: |_, ending| Err(ending) }
}

impl<T> Then<T> {
    pub(super) fn or_else(self, on_failure: Continuation<Ending>) -> Self {
        Self { on_failure, ..self }
    }
}

/// One run. It is told what has happened, and says what to do next.
#[derive(Default)]
pub struct Machine {
    /// The record as this run would write it now.
    pub record: Record,
    pub(super) assignment: Assignment,
    pub(super) now: Timestamp,
    pub(super) log: Vec<String>,

    /// The Stack as it was last read.
    pub(super) stack: LiveStack,
    /// The version of the record's ConfigMap that this run may write over. There is none before a Stack's first run.
    pub(super) stored: Option<RecordVersion>,
    pub(super) claiming: Claiming,
    pub(super) hold: Hold,
    pub(super) saving: Option<Saving>,

    pub(super) spec: Learned<StackSpec>,
    /// Whether the Stack had been deleted when the run began.
    pub(super) is_deleted: bool,
    pub(super) is_destroying: bool,
    pub(super) has_saved_inputs: bool,
    /// Those of the replan that this run carries out.
    pub(super) options: Option<PlanOptions>,
    pub(super) queueing: Queueing,
    pub(super) commanding: Commanding,
    pub(super) deferring: Deferring,
    pub(super) indexes: Indexes,
    pub(super) workspace: Learned<Workspace>,

    pub(super) planning: Option<Planning>,
    pub(super) planned: Learned<Planned>,
    pub(super) checking: Option<Checking>,
    pub(super) judged: Learned<Judged>,
    pub(super) outdated: OutdatedPlan,
    pub(super) baseline: Baseline,

    pub(super) gate: AtGate,
    pub(super) applying: Applying,
    pub(super) rescue: Rescue,
    /// How the run is to end, once the last steps before that have been taken.
    pub(super) ending: Learned<Ending>,
}

pub(super) struct Saving {
    pub patience: Patience,
    pub lost_races: u32,
    pub then: Then<()>,
}

pub(super) struct Planning {
    pub file: PlanFile,
    pub has_unlocked: bool,
    pub then: Then<Planned>,
}

pub(super) struct Checking {
    pub json: Rc<str>,
    /// How many checks have ended.
    pub done: usize,
    pub objections: Vec<Objection>,
    pub then: Then<Vec<Objection>>,
}

impl Machine {
    /// A run that has done nothing yet, and its first step.
    pub fn start(assignment: Assignment) -> (Self, Step) {
        (Self { assignment, ..Self::default() }, Self::try_to_claim())
    }

    /// Takes the result of the step that `then` came with, and gives the next step.
    pub fn resume<T>(&mut self, then: Then<T>, result: Attempt<T>, now: Timestamp) -> Step {
        self.now = now;
        self.go_on(then, result).unwrap_or_else(|ending| self.end(ending))
    }

    #[expect(clippy::needless_pass_by_value, reason = "each step is answered only once")]
    pub(super) fn go_on<T>(&mut self, then: Then<T>, result: Attempt<T>) -> Attempt<Step> {
        match result {
            Ok(value) => (then.on_success)(self, value),
            Err(ending) => (then.on_failure)(self, ending),
        }
    }

    /// The lines for the run's log that have come up since the last call. They may hold secrets.
    pub fn take_log(&mut self) -> Vec<String> {
        std::mem::take(&mut self.log)
    }

    pub fn spec(&self) -> Attempt<Rc<StackSpec>> {
        self.spec.get()
    }

    pub fn is_destroying(&self) -> bool {
        self.is_destroying
    }

    /// What a replan adds to this run's plans.
    pub fn options(&self) -> Option<&PlanOptions> {
        self.options.as_ref()
    }

    /// The plan that is judged, or the one that has taken its place.
    pub fn planned(&self) -> Attempt<Rc<Planned>> {
        self.planned.get()
    }

    pub(super) fn say(&mut self, line: impl Into<String>) {
        self.log.push(line.into());
    }

    /// The UID of the record's ConfigMap. It is empty until that exists.
    pub(super) fn record_uid(&self) -> &str {
        self.stored.as_ref().map_or("", |stored| &stored.uid)
    }

    /// The time in whole seconds, as the record has it.
    pub(super) fn clock(&self) -> Timestamp {
        Timestamp::from_second(self.now.as_second()).unwrap_or(self.now)
    }
}
