//! Bugs to plant, each of which the invariants must catch.

use serde_json::{Value, json};
use terrace::{
    api::stack::{StackSpec, record::Record},
    plan::{baseline::Baseline, origin::Origins},
    stack::judge::Findings,
};

use super::scenario::Scenario;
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
}

impl Bug {
    pub const CAUGHT_BY: [(Self, Invariant); 18] = [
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

    /// Passes over schedules that are slow, or that cannot show the bug.
    pub fn may_show_in(self, scenario: &Scenario) -> bool {
        (scenario.stacks.len() > 1) == matches!(self, Self::BlindToDependants | Self::OvertakesUpstream)
            && match self {
                Self::FinalizesAtOnce | Self::BlindToDependants => {
                    scenario.deletion.is_some() && scenario.deletion_policy == "Destroy"
                }
                Self::OpensGateAtOnce | Self::ForgetsFinishedHooks => scenario.before_apply > 0,
                Self::SkipsAfterApply => scenario.after_apply > 0 && scenario.before_apply == 0,
                Self::HasNoBaseline => scenario.habits && !scenario.corrects_drift,
                _ => scenario.after_apply == 0 && scenario.deletion.is_none() && !scenario.after_crash,
            }
    }
}

pub fn in_response(world: &World, parent: &Object, body: String) -> String {
    let Some(bug) = world.stack.bug else { return body };
    let mut response: Value = serde_json::from_str(&body).unwrap();
    let holder = world.stack.stacks.get(&parent.name).and_then(|facts| facts.holder.as_ref());
    match bug {
        Bug::EditDropsChildren if holder.is_some_and(|run| run.order.generation < parent.generation()) => {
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

pub fn before_claim(world: &World, record: &mut Record) {
    if world.stack.bug == Some(Bug::IgnoresSequence) {
        (record.sequence, record.last) = (0, None);
    }
}

pub fn before_tracing(world: &World, baseline: &mut Baseline) {
    if world.stack.bug == Some(Bug::HasNoBaseline) {
        *baseline = Baseline::default();
    }
}

pub fn in_origins(world: &World, origins: &mut Origins) {
    for (address, why) in &mut origins.changes {
        match world.stack.bug {
            Some(Bug::TakesRefreshForEdit) => why.undoes_hand_edit |= origins.refreshed.contains(address),
            Some(Bug::BlindToHandEdits) => why.undoes_hand_edit = false,
            _ => {}
        }
    }
}

pub fn before_judging(world: &World, record: &mut Record, spec: &mut StackSpec, found: &Findings) {
    match world.stack.bug {
        Some(Bug::AnyApprovalFits) if !spec.approved_plan.is_empty() => spec.approved_plan = found.id.into(),
        // A check takes what an earlier run held for the way things are meant to be.
        Some(Bug::ForgetsPendingChange) if record.plan.as_ref().is_some_and(|plan| plan.summary.id == found.id) => {
            record.settled = Some(found.inputs.clone());
        }
        Some(Bug::ForgetsCrash) => record.crash = None,
        _ => {}
    }
}
