//! Reads the lines that the engine prints under `-json`, and picks out what is safe to log.

use serde::Deserialize;

use super::diagnostics::Diagnostic;
use crate::pod::secrets::Secrets;

/// The fields of a `-json` line that are read. Others can hold values, or the whole state.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Event {
    #[serde(rename = "type")]
    kind: String,
    #[serde(rename = "@message")]
    message: String,
    pub diagnostic: Option<Diagnostic>,
    hook: Progress,
    change: Progress,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Progress {
    resource: Resource,
    action: Doing,
    output: String,
}

/// What is done to a resource, or else the `action` block that is invoked.
#[derive(Deserialize)]
#[serde(untagged)]
enum Doing {
    Verb(String),
    Invocation(Resource),
}

impl Default for Doing {
    fn default() -> Self {
        Self::Verb(String::new())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    addr: String,
}

impl Event {
    /// Whether the engine has hidden a provisioner's output, because that was given a sensitive value.
    pub(crate) fn is_suppressed(&self) -> bool {
        self.hook.output.contains("output suppressed due to")
    }

    pub(crate) fn completes_create(&self) -> bool {
        self.kind == "apply_complete" && matches!(&self.hook.action, Doing::Verb(verb) if verb == "create")
    }

    pub(crate) fn log_line(&self, secrets: &Secrets) -> Option<String> {
        let Progress { resource: Resource { addr }, action, output } = &self.hook;
        let (Doing::Verb(action) | Doing::Invocation(Resource { addr: action })) = action;
        Some(match self.kind.as_str() {
            "version" | "planned_change" | "planned_action_invocation" | "change_summary" => self.message.clone(),
            // The engine calls this drift, although a provider that fills in a default causes it too.
            "resource_drift" => format!("{}: refreshed, and differs from the state", self.change.resource.addr),
            // Their own messages hold the resource's id, which may be made from a secret.
            "apply_start" => format!("{addr}: {action} started"),
            "apply_progress" => format!("{addr}: {action} still going"),
            "apply_complete" => format!("{addr}: {action} complete"),
            "apply_errored" => format!("{addr}: {action} failed"),
            // What an action prints is left out, since the engine does not hide its sensitive arguments there.
            "action_start" => format!("{action}: started"),
            "action_complete" => format!("{action}: complete"),
            "action_errored" => format!("{action}: failed"),
            // A short line of a secret is recognised only while it stands alone.
            "provision_progress" => format!("{addr}: {}", secrets.scrub(output)),
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_that_the_refresh_found_is_not_called_drift() {
        let line = r#"{"type": "resource_drift", "@message": "aws_sqs_queue.jobs: Drift detected (update)",
            "change": {"resource": {"addr": "aws_sqs_queue.jobs", "resource_key": null}, "action": "update"}}"#;
        let logged = serde_json::from_str::<Event>(line).unwrap().log_line(&Secrets::default());
        assert_eq!(logged.as_deref(), Some("aws_sqs_queue.jobs: refreshed, and differs from the state"));
    }
}
