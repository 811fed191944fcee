//! Says how a parent stands, and whether there is anything left to wait for.

use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;
use terrace_core::api::{
    names,
    reason::Reason,
    stack::{DeletionPolicy, Mode, Verdict, record::Outcome},
};

use super::writes::Writes;
use crate::objects::{Condition, Conditions, created_at, read};

const UNSEEN: &str = "Terrace has not seen the latest change yet. If that lasts, run `terrace doctor`.";

/// How a Stack, a Release or an Environment stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Standing {
    /// The reason of its condition `Ready`, or `Pending` while the status is older than the spec.
    pub state: String,
    pub message: String,
    pub mood: Mood,
}

/// Whether a state is good news.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mood {
    Good,
    /// It is under way, or waits for a person although nothing has gone wrong.
    #[default]
    Busy,
    Bad,
}

/// Why there is nothing more to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Ready,
    /// It is gone, which is what was waited for.
    Deleted,
    /// It is gone, although nobody waited for that.
    Vanished,
    /// A Stack has a plan to approve.
    NeedsApproval,
    /// It is stalled, suspended or expired, and stays so until a person acts.
    Stopped,
    TimedOut,
}

/// The fields of a spec that say whether and how a parent moves. Only a Stack has all of them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Controls {
    pub(crate) suspend: bool,
    pub(crate) mode: Mode,
    pub(crate) deletion_policy: DeletionPolicy,
    approved_plan: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    observed_generation: Option<i64>,
    plan: Option<Plan>,
    plan_used: bool,
    last_run: Option<LastRun>,
    awaits_write: bool,
    awaits_confirmation: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Plan {
    id: String,
    verdict: Verdict,
}

#[derive(Deserialize)]
struct LastRun {
    /// A newer server may know outcomes that this version does not.
    result: String,
}

pub(crate) struct Parent<'a> {
    object: &'a DynamicObject,
    pub(crate) spec: Controls,
    status: Status,
    /// There are none while they describe an earlier generation.
    conditions: Conditions,
}

impl<'a> Parent<'a> {
    pub(crate) fn of(object: &'a DynamicObject) -> Self {
        let conditions = Conditions::of(object);
        let is_current =
            conditions.get("Ready").is_some_and(|ready| ready.observed_generation >= object.metadata.generation);
        Self {
            object,
            spec: read(&object.data["spec"]),
            status: read(&object.data["status"]),
            conditions: if is_current { conditions } else { Conditions::default() },
        }
    }

    /// Whether the server has answered for the present generation.
    pub(crate) fn is_observed(&self) -> bool {
        self.status.observed_generation >= self.object.metadata.generation
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.conditions.holding("Ready").is_some()
    }

    pub(crate) fn is_stalled(&self) -> bool {
        self.conditions.holding("Stalled").is_some()
    }

    pub(crate) fn is_deleted(&self) -> bool {
        self.object.metadata.deletion_timestamp.is_some()
    }

    pub(crate) fn awaits_write(&self) -> bool {
        self.status.awaits_write && self.conditions.get("Ready").is_some()
    }

    pub(crate) fn awaits_confirmation(&self) -> bool {
        self.status.awaits_confirmation && self.conditions.get("Ready").is_some()
    }

    /// There is none while the status is out of date, or has a reason that this version does not know.
    pub(crate) fn reason(&self) -> Option<Reason> {
        self.conditions.get("Ready")?.reason.parse().ok()
    }

    /// What the condition `Drifted` says, if it is true.
    pub(crate) fn drift(&self) -> Option<&str> {
        Some(&self.conditions.holding("Drifted")?.message)
    }

    pub(crate) fn last_run_was(&self, outcome: Outcome) -> bool {
        self.status.last_run.as_ref().is_some_and(|run| run.result == outcome.to_string())
    }

    pub(crate) fn standing(&self) -> Standing {
        let mood = if self.is_ready() {
            Mood::Good
        } else if self.is_stalled() && !self.needs_approval() {
            Mood::Bad
        } else {
            Mood::Busy
        };
        match self.conditions.get("Ready") {
            Some(ready) => Standing { state: ready.reason.clone(), message: ready.message.clone(), mood },
            None => Standing { state: "Pending".into(), message: UNSEEN.into(), mood },
        }
    }

    /// Whether a person is wanted for its plan: it is held, or it would undo drift that was only reported.
    pub(crate) fn has_plan_to_approve(&self) -> bool {
        let is_open =
            self.status.plan.as_ref().is_some_and(|plan| plan.verdict == Verdict::Ask && !self.status.plan_used);
        self.needs_approval() || (self.is_ready() && self.last_run_was(Outcome::Drifted) && is_open)
    }

    pub(crate) fn needs_approval(&self) -> bool {
        match self.reason() {
            Some(Reason::AwaitingApproval) => true,
            Some(Reason::Interrupted) => self.last_run_was(Outcome::Held) && self.has_open_plan(),
            _ => false,
        }
    }

    /// Just after a crash the status still has the plan that crashed. An older server does not say that it is used, but
    /// then the policy has allowed it, or the spec still approves it.
    pub(crate) fn has_open_plan(&self) -> bool {
        let Some(plan) = &self.status.plan else { return false };
        let asks = !plan.id.is_empty() && plan.verdict == Verdict::Ask;
        asks && !self.status.plan_used && plan.id != self.spec.approved_plan
    }

    /// Whether its Environment has suspended it for a moment, and will lift that unasked.
    fn is_held_by_environment(&self) -> bool {
        let mark = self.object.annotations().get(names::REVISION_ANNOTATION);
        mark.is_some_and(|mark| [names::REORDERING_MARK, names::UNSEEN_MARK].contains(&mark.as_str()))
    }

    /// How a wait for it ends, unless there is more to wait for.
    pub(crate) fn end(&self, until_gone: bool) -> Option<End> {
        if self.needs_approval() {
            return Some(End::NeedsApproval);
        }
        if self.is_stalled() {
            return Some(End::Stopped);
        }
        if until_gone || self.is_deleted() {
            // A Stack that Terrace stops looking after is `Suspended` too, for its last moment.
            let holds_destroy = self.spec.suspend && self.spec.deletion_policy == DeletionPolicy::Destroy;
            return (holds_destroy && self.reason() == Some(Reason::Suspended)).then_some(End::Stopped);
        }
        match self.reason() {
            Some(Reason::Suspended) if self.is_held_by_environment() => None,
            Some(Reason::Suspended | Reason::Expired) => Some(End::Stopped),
            _ if self.is_ready() => Some(End::Ready),
            _ => None,
        }
    }

    /// When the work that is under way began, by the cluster's clock.
    pub(crate) fn busy_since(&self) -> Timestamp {
        match self.conditions.holding("Reconciling") {
            Some(Condition { last_transition_time: Some(since), .. }) => *since,
            _ => Writes(self.object).edited_at().unwrap_or_else(|| created_at(self.object)),
        }
    }
}

/// The namespace that an Environment has, or else the one that it will have.
pub(crate) fn namespace_of_environment(environment: &DynamicObject) -> String {
    let in_status: &str = read(&environment.data["status"]["namespace"]);
    let in_spec: &str = read(&environment.data["spec"]["namespace"]["name"]);
    match [in_status, in_spec].into_iter().find(|name| names::is_dns_label(name)) {
        Some(name) => name.into(),
        None => names::namespace(&environment.name_any()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stack(reason: &str, holds: &str, last_run: &str) -> DynamicObject {
        let condition = |kind: &str| {
            let status = if kind == holds { "True" } else { "False" };
            json!({"type": kind, "status": status, "reason": reason, "observedGeneration": 2})
        };
        let status = json!({
            "conditions": (["Ready", "Reconciling", "Stalled"].map(condition)),
            "plan": {"id": "abc123", "verdict": "Ask"},
            "lastRun": {"result": last_run},
        });
        serde_json::from_value(json!({"metadata": {"generation": 2}, "spec": {}, "status": status})).unwrap()
    }

    #[test]
    fn each_state_ends_a_wait_in_its_own_way() {
        let (approve, stopped) = (Some(End::NeedsApproval), Some(End::Stopped));
        for (reason, holds, last_run, staying, going) in [
            ("Applied", "Ready", "Applied", Some(End::Ready), None),
            ("OfANewerServer", "Ready", "OfANewerServer", Some(End::Ready), None),
            ("Retrying", "Reconciling", "Failed", None, None),
            ("Failed", "Stalled", "Failed", stopped, stopped),
            ("AwaitingApproval", "Stalled", "Held", approve, approve),
            ("Interrupted", "Stalled", "Held", approve, approve),
            ("Interrupted", "Stalled", "Crashed", stopped, stopped),
            ("Suspended", "", "", stopped, None),
            ("Expired", "", "", stopped, None),
        ] {
            let mut object = stack(reason, holds, last_run);
            assert_eq!([false, true].map(|gone| Parent::of(&object).end(gone)), [staying, going], "{reason}");
            object.metadata.deletion_timestamp = serde_json::from_value(json!("2026-01-01T00:00:00Z")).unwrap();
            assert_eq!(Parent::of(&object).end(false), going, "{reason}");
            object.metadata.generation = Some(3);
            let parent = Parent::of(&object);
            assert_eq!((parent.end(false), &*parent.standing().state), (None, "Pending"), "{reason}");
        }
    }

    #[test]
    fn the_plan_whose_apply_crashed_is_not_offered_even_by_an_older_server() {
        let [mut used, mut approved, mut allowed] = [(); 3].map(|()| stack("Interrupted", "Stalled", "Held"));
        used.data["status"]["planUsed"] = true.into();
        approved.data["spec"]["approvedPlan"] = "abc123".into();
        allowed.data["status"]["plan"]["verdict"] = "Allow".into();
        for object in [used, approved, allowed] {
            assert_eq!(Parent::of(&object).end(false), Some(End::Stopped));
        }
    }

    #[test]
    fn a_suspension_that_an_environment_will_lift_does_not_end_the_wait() {
        for (mark, end) in [("unseen", None), ("reordering", None), ("0123456789abcdef", Some(End::Stopped))] {
            let mut object = stack("Suspended", "", "");
            object.annotations_mut().insert(names::REVISION_ANNOTATION.into(), mark.into());
            assert_eq!(Parent::of(&object).end(false), end, "{mark}");
        }
    }

    #[test]
    fn a_suspended_destroy_ends_the_wait() {
        let mut object = stack("Suspended", "", "");
        object.data["spec"] = json!({"suspend": true, "deletionPolicy": "Destroy"});
        assert_eq!(Parent::of(&object).end(true), Some(End::Stopped));
    }
}
