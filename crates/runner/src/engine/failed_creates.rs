//! Finds the creates that a failed apply may have left outside the state.
//!
//! A provider makes a resource, and then waits for it or reads it back. If that second step fails before the provider
//! has noted the id, the resource exists and the state does not know it.

use terrace_core::{api::stack::record::Addresses, plan::document::Plan};

use super::{diagnostics::Diagnostic, objects::Object};

/// Words of an error that came after the service had accepted the create, or in place of its answer.
const AFTER_ACCEPTANCE: [&str; 20] = [
    "waiting",
    "polling",
    "reading",
    "retrieving",
    "describing",
    "listing",
    "tagging",
    "inconsistent result",
    "timeout",
    "timed out",
    "deadline",
    "cancel",
    "connection reset",
    "broken pipe",
    "unexpected eof",
    ": eof",
    "statuscode: 5",
    "error 50",
    "internal server error",
    "bad gateway",
];

#[derive(Debug, Default)]
pub(crate) struct FailedCreates {
    pub all: Addresses,
    /// Those whose error is no plain refusal.
    pub maybe_made: Addresses,
    /// Others, which the state does have, although the provider could not read them back.
    pub unconfirmed: Addresses,
}

pub(crate) fn is_about(error: &Diagnostic, address: &str) -> bool {
    // The engine's own complaints about a provider's answer name the resource only in their text.
    error.address == address || (error.address.is_empty() && error.mentions(&format!("changes to {address},")))
}

pub(crate) fn find(plan: &Plan, errors: &[&Diagnostic], state: &[Object]) -> FailedCreates {
    let (mut all, mut maybe_made, mut unconfirmed) = (Vec::new(), Vec::new(), Vec::new());
    for resource in &plan.resource_changes {
        let (address, actions) = (resource.address.as_str(), &resource.change.actions);
        let own: Vec<_> = errors.iter().filter(|error| is_about(error, address)).collect();
        if own.is_empty() || actions.iter().all(|action| action != "create") {
            continue;
        }
        let objects: Vec<&Object> = state.iter().filter(|object| object.address == address).collect();
        let is_tainted = objects.iter().any(|object| object.is_tainted);
        // With `create_before_destroy`, the old object stays in place until the new one has been noted.
        let is_noted = if actions == &["create", "delete"] {
            is_tainted || objects.iter().any(|object| object.is_deposed)
        } else {
            !objects.is_empty()
        };
        let is_late = own.iter().any(|error| may_follow_acceptance(error));
        if !is_noted {
            all.push(address);
            maybe_made.extend(is_late.then_some(address));
        } else if is_tainted && is_late {
            unconfirmed.push(address);
        }
    }
    let [all, maybe_made, unconfirmed] = [all, maybe_made, unconfirmed].map(Addresses::from_iter);
    FailedCreates { all, maybe_made, unconfirmed }
}

fn may_follow_acceptance(error: &Diagnostic) -> bool {
    let text = format!("{}: {}", error.summary, error.detail).to_lowercase();
    // A provisioner runs only once its resource is known, and its output may have any words.
    !error.summary.contains("provisioner") && AFTER_ACCEPTANCE.iter().any(|words| text.contains(words))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// How many creates failed, how many of them may have been made, and how many others are unconfirmed.
    fn counts(actions: &[&str], summary: &str, instances: &str) -> (usize, usize, usize) {
        let change = json!({"address": "a.b", "change": {"actions": actions}});
        let plan = json!({"format_version": "1.2", "resource_changes": [change]}).to_string();
        let state =
            format!(r#"{{"resources": [{{"mode": "managed", "type": "a", "name": "b", "instances": {instances}}}]}}"#);
        let error = Diagnostic { address: "a.b".into(), summary: summary.into(), ..Diagnostic::default() };
        let found = find(&Plan::parse(&plan).unwrap(), &[&error], &crate::engine::objects::in_state(&state));
        (found.all.total, found.maybe_made.total, found.unconfirmed.total)
    }

    #[test]
    fn a_create_is_suspect_only_if_it_may_have_been_accepted_and_the_state_lacks_it() {
        let (waiting, refused) =
            ("waiting for RDS DB Instance (x) create: too many results", "creating VPC: LimitExceeded");
        for (actions, summary, instances, expected) in [
            (&["create"][..], waiting, "[]", (1, 1, 0)),
            (&["create"], refused, "[]", (1, 0, 0)),
            (&["create"], waiting, r#"[{"status": "tainted"}]"#, (0, 0, 1)),
            (&["update"], waiting, "[{}]", (0, 0, 0)),
            (&["delete", "create"], waiting, "[]", (1, 1, 0)),
            (&["delete", "create"], "waiting for the delete", "[{}]", (0, 0, 0)),
            (&["create", "delete"], waiting, "[{}]", (1, 1, 0)),
            (&["create", "delete"], "waiting for the delete", r#"[{}, {"deposed": "0a"}]"#, (0, 0, 0)),
        ] {
            assert_eq!(counts(actions, summary, instances), expected, "{actions:?} {summary} {instances}");
        }
    }
}
