//! How a Stack, a Release or an Environment stands, as its status says.

use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject};
use serde_json::Value;
use terrace_core::api::names;

use crate::cli::output::{self, Exit};

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn time(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

/// The condition of that type, if it is true.
pub fn holding<'a>(status: &'a Value, kind: &str) -> Option<&'a Value> {
    items(&status["conditions"]).iter().find(|it| it["type"] == kind && it["status"] == "True")
}

pub fn created_at(object: &impl ResourceExt) -> Timestamp {
    object.creation_timestamp().map(|at| at.0).unwrap_or_default()
}

/// Someone else's text on one line, so that it cannot pass for a line of ours.
pub fn one_line(text: &str) -> String {
    output::safe(text.split_whitespace().collect::<Vec<_>>().join(" "))
}

pub fn namespace_of_environment(environment: &DynamicObject) -> String {
    let named = [&environment.data["status"]["namespace"], &environment.data["spec"]["namespace"]["name"]];
    let named = named.into_iter().map(text).find(|name| names::is_dns_label(name));
    named.map_or_else(|| names::namespace(&environment.name_any()), String::from)
}

#[derive(Clone, Copy)]
pub struct Standing<'a>(pub &'a DynamicObject);

impl<'a> Standing<'a> {
    /// `Ready`, if it describes the current generation.
    fn ready(self) -> Option<&'a Value> {
        let ready = items(&self.0.data["status"]["conditions"]).iter().find(|it| it["type"] == "Ready");
        ready.filter(|ready| ready["observedGeneration"].as_i64() >= self.0.metadata.generation)
    }

    pub fn is_current(self) -> bool {
        self.ready().is_some()
    }

    fn holding(self, kind: &str) -> Option<&'a Value> {
        holding(&self.0.data["status"], kind).filter(|_| self.is_current())
    }

    pub fn is_ready(self) -> bool {
        self.holding("Ready").is_some()
    }

    pub fn is_stalled(self) -> bool {
        self.holding("Stalled").is_some()
    }

    pub fn is_deleted(self) -> bool {
        self.0.metadata.deletion_timestamp.is_some()
    }

    pub fn reason(self) -> &'a str {
        self.ready().map_or("Pending", |ready| text(&ready["reason"]))
    }

    pub fn message(self) -> &'a str {
        let unseen = "Terrace has not seen the latest change yet. If that lasts, run `terrace doctor`.";
        self.ready().map_or(unseen, |ready| text(&ready["message"]))
    }

    /// What the condition `Drifted` says, if it is true.
    pub fn drift(self) -> Option<&'a str> {
        self.holding("Drifted").map(|drifted| text(&drifted["message"]))
    }

    pub fn style(self) -> anstyle::Style {
        match () {
            () if self.is_ready() => output::GOOD,
            () if self.is_stalled() && !self.needs_approval() => output::BAD,
            () => output::BUSY,
        }
    }

    fn needs_approval(self) -> bool {
        // Just after a crash the status still has the plan that crashed, which the message does not offer.
        let plan = text(&self.0.data["status"]["plan"]["id"]);
        let is_offered = !plan.is_empty() && self.message().contains(plan);
        self.reason() == "AwaitingApproval" || (self.reason() == "Interrupted" && is_offered)
    }

    /// Whether its Environment has suspended it for a moment, and will lift that unasked.
    fn is_held_by_environment(self) -> bool {
        let mark = self.0.annotations().get(names::REVISION_ANNOTATION);
        mark.is_some_and(|mark| [names::REORDERING_MARK, names::UNSEEN_MARK].contains(&mark.as_str()))
    }

    /// How a wait for it ends, unless there is more to wait for.
    pub fn exit(self, until_gone: bool) -> Option<Exit> {
        let (is_going, spec) = (until_gone || self.is_deleted(), &self.0.data["spec"]);
        // A Stack that is let go is `Suspended` too, for its last moment.
        let holds_destroy = spec["suspend"] == true && spec["deletionPolicy"] == "Destroy";
        match self.reason() {
            _ if self.needs_approval() => Some(Exit::NeedsApproval),
            _ if self.is_stalled() => Some(Exit::No),
            "Suspended" if !is_going && self.is_held_by_environment() => None,
            "Suspended" if holds_destroy => Some(Exit::No),
            _ if is_going => None,
            "Suspended" | "Expired" => Some(Exit::No),
            _ => self.is_ready().then_some(Exit::Done),
        }
    }

    /// When each writer last wrote, among those of the status or those of the rest.
    fn writes(self, of_status: bool) -> impl Iterator<Item = (Timestamp, &'a Value)> {
        let entries = self.0.managed_fields().iter();
        let chosen = entries.filter(move |entry| (entry.subresource.as_deref() == Some("status")) == of_status);
        chosen.filter_map(|entry| Some((entry.time.as_ref()?.0, &entry.fields_v1.as_ref()?.0)))
    }

    pub fn status_written_at(self) -> Option<Timestamp> {
        self.writes(true).map(|(at, _)| at).max()
    }

    pub fn edited_at(self) -> Option<Timestamp> {
        let deleted_at = self.0.metadata.deletion_timestamp.as_ref().map(|at| at.0);
        self.writes(false).map(|(at, _)| at).chain(deleted_at).max()
    }

    /// When the work that is under way began, by the cluster's clock.
    pub fn busy_since(self) -> Timestamp {
        let reconciling = self.holding("Reconciling").and_then(|it| time(&it["lastTransitionTime"]));
        reconciling.or(self.edited_at()).unwrap_or_else(|| created_at(self.0))
    }

    /// What `terrace retry` sets does not move the generation, so only the times show a status that may predate it.
    pub fn may_predate_retry(self) -> bool {
        let keys = ["f:terrace.dev/run", "f:terrace.dev/succeeded"];
        let sets_run = |fields: &Value| keys.iter().any(|key| fields["f:metadata"]["f:annotations"].get(key).is_some());
        self.writes(false).any(|(at, fields)| sets_run(fields) && Some(at) >= self.status_written_at())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn stack(reason: &str, holds: &str, message: &str) -> DynamicObject {
        let condition = |kind: &str| {
            let status = if kind == holds { "True" } else { "False" };
            json!({"type": kind, "status": status, "reason": reason, "message": message, "observedGeneration": 2})
        };
        let status =
            json!({"conditions": (["Ready", "Reconciling", "Stalled"].map(condition)), "plan": {"id": "abc123"}});
        serde_json::from_value(json!({"metadata": {"generation": 2}, "spec": {}, "status": status})).unwrap()
    }

    #[test]
    fn each_state_ends_a_wait_in_its_own_way() {
        let (approve, no) = (Some(Exit::NeedsApproval), Some(Exit::No));
        for (reason, holds, message, staying, going) in [
            ("Applied", "Ready", "", Some(Exit::Done), None),
            ("Retrying", "Reconciling", "", None, None),
            ("Failed", "Stalled", "", no, no),
            ("AwaitingApproval", "Stalled", "", approve, approve),
            ("Interrupted", "Stalled", "Approve abc123.", approve, approve),
            ("Interrupted", "Stalled", "The apply died.", no, no),
            ("Suspended", "", "", no, None),
            ("Expired", "", "", no, None),
        ] {
            let mut object = stack(reason, holds, message);
            assert_eq!([false, true].map(|gone| Standing(&object).exit(gone)), [staying, going], "{reason}");
            object.metadata.deletion_timestamp = serde_json::from_value(json!("2026-01-01T00:00:00Z")).unwrap();
            assert_eq!(Standing(&object).exit(false), going, "{reason}");
            object.metadata.generation = Some(3);
            assert_eq!((Standing(&object).exit(false), Standing(&object).reason()), (None, "Pending"), "{reason}");
        }
    }

    #[test]
    fn a_status_from_before_either_kind_of_retry_is_doubted() {
        let is_doubted = |key: &str, second: u8| {
            let entries = json!([
                {"time": "2026-01-01T00:00:05Z", "subresource": "status", "fieldsV1": {}},
                {"time": format!("2026-01-01T00:00:0{second}Z"), "fieldsV1": {"f:metadata": {"f:annotations": {key: {}}}}},
            ]);
            Standing(&serde_json::from_value(json!({"metadata": {"managedFields": entries}})).unwrap())
                .may_predate_retry()
        };
        assert!(is_doubted("f:terrace.dev/run", 6) && is_doubted("f:terrace.dev/succeeded", 6));
        assert!(!is_doubted("f:terrace.dev/succeeded", 4) && !is_doubted("f:other", 6));
    }

    #[test]
    fn a_suspension_that_an_environment_will_lift_does_not_end_the_wait() {
        for (mark, exit) in [("unseen", None), ("reordering", None), ("0123456789abcdef", Some(Exit::No))] {
            let mut object = stack("Suspended", "", "");
            object.annotations_mut().insert(names::REVISION_ANNOTATION.into(), mark.into());
            assert_eq!(Standing(&object).exit(false), exit, "{mark}");
        }
    }

    #[test]
    fn a_suspended_destroy_ends_the_wait() {
        let mut object = stack("Suspended", "", "");
        object.data["spec"] = json!({"suspend": true, "deletionPolicy": "Destroy"});
        assert_eq!(Standing(&object).exit(true), Some(Exit::No));
    }
}
