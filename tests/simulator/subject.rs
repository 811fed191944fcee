//! What the models know of each kind of parent: whom to tell what happens, and where bugs are planted.

use serde_json::Value;
use terrace_core::api::names;

use crate::{
    chart::Charts,
    environment::Environments,
    model::{Kind, Object, World, items, text},
    release::Releases,
    repository::Repositories,
    stack::{Proposals, Stacks},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Invariant {
    // Of every kind.
    RunningJobsAreKept,
    JobTemplatesStay,
    HooksRunOnce,
    HooksRunInOrder,
    WaitingIsExplained,
    Converges,
    StaysQuiet,
    ReadyIsTrue,
    NoStateIsLost,
    AlwaysHasAFinalizer,
    // Of Stacks.
    OneRunAtATime,
    NoApplyIsRepeated,
    OnlyAllowedOrApproved,
    ApprovalsAreUsedOnce,
    AfterApplyIsPaid,
    DestroyBeforeRelease,
    DependantsGoFirst,
    UpstreamsGoFirst,
    DependantsFollow,
    ReadsAreNotApplied,
    OnlyEditsAreDrift,
    NoSecretLeaks,
    OnlyAbandonedLocksAreReleased,
    RunsEndInTime,
    RequestsRunOnce,
    StateIsCopiedFirst,
    WindowsAreKept,
    QueueKeepsItsLimit,
    HistoryIsTrue,
    // Of Proposals.
    ProposalForetells,
    // Of Releases.
    NoMigrationIsSkipped,
    OnlyWhatWasAsked,
    OneJobAtATime,
    PostJobsFollowHealth,
    JobsSeeTheirConfig,
    OldPodsKeepTheirConfig,
    NoWayBackButRollback,
    WorkloadsOutliveTheirUse,
    ClaimsAreKept,
    WaitsForAdopt,
    DeletionWaitsForJobs,
    JournalStaysSmall,
    // Of charts.
    RenderedOnce,
    RefusedBeforeJobs,
    OthersObjectsAreLeftAlone,
    // Of Environments.
    NothingLeaks,
    OrphansAreNotDestroyed,
    OnlyWhatIsDroppedGoes,
    OrphaningRemovesNothing,
    ReleasesGoFirst,
    RunsHaveWhatTheyNeed,
    NamespaceGoesLast,
    OthersNamespaceIsLeftAlone,
    ExpiredStays,
    AvailableIsTrue,
    // Of Repositories.
    OnlyReviewedPlansAreApplied,
    DeniedIsNeverApplied,
    NoApprovalIsLost,
    OneCommentEach,
    NothingIsPostedTwice,
    CommentsAreTrue,
    ForksAreNotPlanned,
    NoStackGoesUnasked,
    VariablesAreOfTheCommit,
    OnlyAffectedStacksRun,
}

/// What runs in a Job's Pod.
pub trait Process {
    /// Returns whether it succeeded, once it has ended. A Pod that is being deleted has had its SIGTERM.
    fn step(&mut self, world: &mut World, pod: &Object) -> Option<bool>;
}

/// Each `parent` is the version that the hook saw, and each `on_` comes before the write that it tells of.
pub trait Subject: Sync {
    /// The shipped CompositeController.
    fn manifest(&self) -> &'static str;

    fn plant_in_rules(&self, _world: &World, _response: &mut Value) {}
    fn plant_in_request(&self, _world: &World, request: String) -> String {
        request
    }
    fn plant_in_response(&self, world: &World, parent: &Object, body: String) -> String;

    fn on_response(&self, world: &mut World, parent: &Object, body: &str, response: &Value);
    /// A child is created or updated.
    fn on_write(&self, _world: &mut World, _parent: &Object, _kind: Kind, _wanted: &Value) {}
    fn on_omission(&self, world: &mut World, parent: &Object, child: &Object);
    /// The garbage collector deletes a child.
    fn on_collection(&self, _world: &mut World, _child: &Object) {}
    fn on_finalized(&self, world: &mut World, parent: &Object);

    fn start(&self, world: &mut World, pod: &Object) -> Box<dyn Process>;
    fn on_exit(&self, world: &mut World, pod: &Object, succeeded: bool);
    /// A fault deletes this Job or kills its Pod.
    fn on_disturbance(&self, world: &mut World, job: &str);
}

pub const SUBJECTS: [(Kind, &dyn Subject); 5] = [
    (Kind::Stack, &Stacks),
    (Kind::Proposal, &Proposals),
    (Kind::Release, &AnyRelease),
    (Kind::Environment, &Environments),
    (Kind::Repository, &Repositories),
];

/// Of the parent that controls it, which may be gone.
pub fn of_child(object: &Object) -> Option<&'static dyn Subject> {
    let owner = items(&object.json["metadata"]["ownerReferences"]).iter().find(|owner| owner["controller"] == true)?;
    let kind = Kind::named(text(&owner["kind"]))?;
    SUBJECTS.into_iter().find_map(|(parent, subject)| (parent == kind).then_some(subject))
}

/// Of a Job or its Pod, which may have lost its owner.
pub fn of_job(object: &Object) -> &'static dyn Subject {
    let has_label = |label: &str| object.json["metadata"]["labels"][label].is_string();
    if has_label(names::STACK_LABEL) {
        &Stacks
    } else if has_label(names::PROPOSAL_LABEL) {
        &Proposals
    } else {
        &AnyRelease
    }
}

/// One controller serves every Release. A schedule is either about a chart or about plain manifests.
struct AnyRelease;

fn release_of(world: &World) -> &'static dyn Subject {
    if world.chart.is_played { &Charts } else { &Releases }
}

impl Subject for AnyRelease {
    fn manifest(&self) -> &'static str {
        Releases.manifest()
    }

    fn plant_in_request(&self, world: &World, request: String) -> String {
        release_of(world).plant_in_request(world, request)
    }

    fn plant_in_response(&self, world: &World, parent: &Object, body: String) -> String {
        release_of(world).plant_in_response(world, parent, body)
    }

    fn on_response(&self, world: &mut World, parent: &Object, body: &str, response: &Value) {
        release_of(world).on_response(world, parent, body, response);
    }

    fn on_write(&self, world: &mut World, parent: &Object, kind: Kind, wanted: &Value) {
        release_of(world).on_write(world, parent, kind, wanted);
    }

    fn on_omission(&self, world: &mut World, parent: &Object, child: &Object) {
        release_of(world).on_omission(world, parent, child);
    }

    fn on_finalized(&self, world: &mut World, parent: &Object) {
        release_of(world).on_finalized(world, parent);
    }

    fn start(&self, world: &mut World, pod: &Object) -> Box<dyn Process> {
        release_of(world).start(world, pod)
    }

    fn on_exit(&self, world: &mut World, pod: &Object, succeeded: bool) {
        release_of(world).on_exit(world, pod, succeeded);
    }

    fn on_disturbance(&self, world: &mut World, job: &str) {
        release_of(world).on_disturbance(world, job);
    }
}
