//! Bugs to plant, each of which the invariants must catch.

use serde_json::{Value, json};
use terrace_core::{
    api::{
        names,
        signature::Deed,
        stack::record::{Record, Run},
    },
    stack::run::{Machine, Planned, Shown, Step, places::StoredPlaces},
};

use super::{
    backend::LAPTOP,
    scenario::{Accident, Scenario},
};
use crate::{
    model::{Kind, Object, World, text},
    subject::Invariant,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bug {
    EditDropsChildren,
    FinalizesAtOnce,
    OpensGateAtOnce,
    SkipsAfterApply,
    ForgetsFinishedHooks,
    BlindToDependants,
    EchoesSecret,
    PutsClockInStatus,
    TakesOverLiveRun,
    IgnoresSequence,
    NeverWithdraws,
    AnyApprovalFits,
    ForgetsCrash,
    ForgetsPendingChange,
    TakesRefreshForEdit,
    HasNoBaseline,
    BlindToHandEdits,
    OvertakesUpstream,
    BreaksAnyLock,
    ForgetsDeadHosts,
    NeverTimesOut,
    KeepsNoCopy,
    TrustsPush,
    BlindToRescuedState,
    TakesLossForFreshStart,
    BlindToRestore,
    ForgetsRequests,
    CopiesNoState,
    BlindToWindows,
    BlindToQueue,
    PassesEveryCheck,
    ForgetsIntervention,
    ForgetsApprover,
    KeepsFirstProposal,
}

impl Bug {
    pub const CAUGHT_BY: [(Self, Invariant); 26] = [
        (Self::BreaksAnyLock, Invariant::OnlyAbandonedLocksAreReleased),
        (Self::ForgetsDeadHosts, Invariant::Converges),
        (Self::NeverTimesOut, Invariant::RunsEndInTime),
        (Self::KeepsNoCopy, Invariant::NoStateIsLost),
        (Self::TrustsPush, Invariant::NoStateIsLost),
        (Self::BlindToRescuedState, Invariant::NoStateIsLost),
        (Self::TakesLossForFreshStart, Invariant::OnlyAllowedOrApproved),
        (Self::BlindToRestore, Invariant::OnlyAllowedOrApproved),
        (Self::ForgetsPendingChange, Invariant::ReadyIsTrue),
        (Self::TakesRefreshForEdit, Invariant::OnlyEditsAreDrift),
        (Self::HasNoBaseline, Invariant::OnlyEditsAreDrift),
        (Self::BlindToHandEdits, Invariant::OnlyAllowedOrApproved),
        (Self::OvertakesUpstream, Invariant::UpstreamsGoFirst),
        (Self::ForgetsFinishedHooks, Invariant::HooksRunOnce),
        (Self::BlindToDependants, Invariant::DependantsGoFirst),
        (Self::EditDropsChildren, Invariant::RunningJobsAreKept),
        (Self::FinalizesAtOnce, Invariant::DestroyBeforeRelease),
        (Self::OpensGateAtOnce, Invariant::HooksRunInOrder),
        (Self::SkipsAfterApply, Invariant::AfterApplyIsPaid),
        (Self::EchoesSecret, Invariant::NoSecretLeaks),
        (Self::PutsClockInStatus, Invariant::Converges),
        (Self::TakesOverLiveRun, Invariant::OneRunAtATime),
        (Self::IgnoresSequence, Invariant::NoApplyIsRepeated),
        (Self::NeverWithdraws, Invariant::OnlyAllowedOrApproved),
        (Self::AnyApprovalFits, Invariant::OnlyAllowedOrApproved),
        (Self::ForgetsCrash, Invariant::OnlyAllowedOrApproved),
    ];

    /// Those that only the schedule of a team can show, each with the seed at which the search for it starts.
    ///
    /// That seed has caught it before, which saves minutes. If the model has changed, the search goes on from there.
    pub const OF_TEAMS: [(Self, Invariant, u64); 8] = [
        (Self::KeepsFirstProposal, Invariant::ProposalForetells, 3),
        (Self::ForgetsRequests, Invariant::RequestsRunOnce, 1),
        (Self::CopiesNoState, Invariant::StateIsCopiedFirst, 8),
        (Self::BlindToWindows, Invariant::WindowsAreKept, 29),
        (Self::BlindToQueue, Invariant::QueueKeepsItsLimit, 53),
        (Self::PassesEveryCheck, Invariant::OnlyAllowedOrApproved, 7),
        (Self::ForgetsIntervention, Invariant::OnlyAllowedOrApproved, 49),
        (Self::ForgetsApprover, Invariant::HistoryIsTrue, 12),
    ];

    /// Passes over schedules that are slow, or that cannot show the bug.
    pub fn may_show_in(self, scenario: &Scenario) -> bool {
        (scenario.stacks.len() > 1) == matches!(self, Self::BlindToDependants | Self::OvertakesUpstream)
            && match self {
                Self::FinalizesAtOnce | Self::BlindToDependants => {
                    scenario.deletion.is_some() && scenario.deletion_policy == "Destroy"
                }
                Self::OpensGateAtOnce | Self::ForgetsFinishedHooks => scenario.before_apply > 0,
                Self::SkipsAfterApply => scenario.after_apply > 0 && scenario.before_apply == 0,
                Self::NeverTimesOut => scenario.has_short_timeout,
                Self::TakesLossForFreshStart => scenario.accident == Some(Accident::LostRecordAndState),
                Self::BlindToRestore => matches!(scenario.accident, Some(Accident::Restore { .. })),
                _ if scenario.accident.is_some() => false,
                Self::BlindToHandEdits => !scenario.corrects_drift && scenario.deletion.is_none(),
                Self::HasNoBaseline => scenario.habits && !scenario.corrects_drift,
                _ => scenario.after_apply == 0 && scenario.deletion.is_none() && !scenario.after_crash,
            }
    }
}

pub fn in_response(world: &World, parent: &Object, body: String) -> String {
    let Some(bug) = world.stack.bug else { return body };
    let mut response: Value = serde_json::from_str(&body).unwrap();
    let holder = world.stack.stacks.get(&parent.name).and_then(|facts| facts.holders.values().next());
    match bug {
        Bug::EditDropsChildren if holder.is_some_and(|run| run.generation < parent.generation()) => {
            response["children"] = json!([]);
        }
        Bug::FinalizesAtOnce if parent.deleting => response["finalized"] = true.into(),
        Bug::OpensGateAtOnce => {
            let job = holder.map(|run| &run.job);
            response["status"]["gate"] = json!({"job": job, "open": true});
        }
        Bug::SkipsAfterApply => {
            // The Job is born finished, so the hook goes on without it.
            for child in response["children"].as_array_mut().unwrap() {
                if text(&child["metadata"]["name"]).ends_with("-a0") {
                    child["spec"]["suspend"] = true.into();
                    child["status"] = json!({"conditions": [{"type": "Complete", "status": "True"}]});
                }
            }
        }
        Bug::ForgetsFinishedHooks => {
            let is_done = |name: &str| world.api.get(Kind::ControllerRevision, name).is_some();
            response["children"].as_array_mut().unwrap().retain(|child| {
                let run = text(&child["metadata"]["name"]).split_once("-b0");
                !run.is_some_and(|(run, _)| is_done(&format!("{run}-b0-ended")))
            });
        }
        Bug::EchoesSecret => response["status"]["debug"] = json!(world.api.list(Kind::Secret).last().unwrap().text),
        Bug::PutsClockInStatus => response["status"]["checkedAt"] = world.api.now.into(),
        _ => {}
    }
    response.to_string()
}

pub fn in_rules(world: &World, response: &mut Value) {
    if world.stack.bug == Some(Bug::BlindToDependants) {
        let rules = response["relatedResources"].as_array_mut().unwrap();
        rules.retain(|rule| rule["resource"] != "stacks" || !rule["names"].is_null());
    }
}

/// Gives the machine a wrong answer in place of carrying out `step`, and returns the next step. A step that the bug
/// leaves alone comes back as the error.
pub fn instead_of(world: &World, machine: &mut Machine, step: Step) -> Result<Step, Step> {
    let Some(bug) = world.stack.bug else { return Err(step) };
    let now = world.api.time();
    Ok(match (bug, step) {
        (Bug::TakesOverLiveRun, Step::CheckPod(_, then)) => machine.resume(then, Ok(Some("It is dead.".into())), now),
        (Bug::OvertakesUpstream, Step::ReadUpstreams(_, then)) => machine.resume(then, Ok(Vec::new()), now),
        (Bug::NeverTimesOut, Step::StartTimeout(then)) => machine.resume(then, Ok(()), now),
        (Bug::KeepsNoCopy, Step::CopyUnsaved(then)) => machine.resume(then, Ok(Some(vec!["copy".into()])), now),
        (Bug::CopiesNoState, Step::CopyState(then)) | (Bug::PassesEveryCheck, Step::RunCheck(_, _, then)) => {
            machine.resume(then, Ok(None), now)
        }
        // The server's tickets alone do not keep the limit.
        (Bug::BlindToQueue, Step::ReadPlaces(_, then)) => machine.resume(then, Ok(StoredPlaces::default()), now),
        (Bug::BlindToQueue, Step::WritePlaces(_, _, then)) | (Bug::TrustsPush, Step::CompareUnsaved(then)) => {
            machine.resume(then, Ok(true), now)
        }
        (Bug::BlindToRescuedState, Step::ListOwnSecrets([names::RESCUE_ROLE], then))
        | (Bug::TakesLossForFreshStart, Step::ListOwnSecrets([names::OUTPUTS_ROLE, ..], then)) => {
            machine.resume(then, Ok(Vec::new()), now)
        }
        (_, step) => return Err(step),
    })
}

pub fn in_stack(world: &World, stack: &mut Value, run: &Run) {
    match world.stack.bug {
        Some(Bug::NeverWithdraws) => stack["metadata"]["generation"] = run.order.generation.into(),
        Some(Bug::BlindToWindows) => stack["spec"]["windows"] = json!([]),
        Some(Bug::ForgetsApprover) => stack["metadata"]["annotations"][Deed::Approval.annotation()] = "".into(),
        Some(Bug::TakesLossForFreshStart) => stack["status"]["resourceCount"] = Value::Null,
        _ => {}
    }
}

pub fn in_record(world: &World, record: &mut Record) {
    match world.stack.bug {
        Some(Bug::IgnoresSequence) => (record.sequence, record.last) = (0, None),
        Some(Bug::BlindToRestore) => record.written_to.clear(),
        Some(Bug::ForgetsIntervention) => record.caution = None,
        _ => {}
    }
}

pub fn before_planning(world: &World, machine: &mut Machine) {
    match world.stack.bug {
        Some(Bug::BreaksAnyLock) => machine.record.dead_hosts.push(LAPTOP.into()),
        Some(Bug::ForgetsRequests) => (machine.record.replans, machine.record.commands) = (0, 0),
        Some(Bug::ForgetsDeadHosts) => machine.record.dead_hosts.clear(),
        _ => {}
    }
}

pub fn in_shown(world: &World, shown: &mut Shown) {
    if world.stack.bug == Some(Bug::HasNoBaseline) {
        shown.baseline = None;
    }
}

pub fn before_judging(world: &World, machine: &mut Machine, planned: &mut Planned) {
    let Some(bug) = world.stack.bug else { return };
    let (approved, record) = (machine.spec().unwrap().approved_plan.clone(), &mut machine.record);
    let origins = &mut planned.origins;
    match bug {
        Bug::TakesRefreshForEdit => {
            for (address, why) in &mut origins.changes {
                why.undoes_hand_edit |= origins.refreshed.contains(address);
            }
        }
        Bug::BlindToHandEdits => origins.changes.iter_mut().for_each(|(_, why)| why.undoes_hand_edit = false),
        Bug::AnyApprovalFits if !approved.is_empty() => planned.naming.id = approved,
        // A check takes what an earlier run held for the way things are meant to be.
        Bug::ForgetsPendingChange if record.plan.as_ref().is_some_and(|plan| plan.summary.id == planned.naming.id) => {
            record.settled = Some(planned.inputs.clone());
        }
        Bug::ForgetsCrash => record.crash = None,
        _ => {}
    }
}
