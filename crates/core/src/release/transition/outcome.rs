//! Predicts what the API server is sent in the end, once all the updates of a transition have been made.

use serde_json::Value;

use super::{leftovers, managers, order};
use crate::{manifest::merge, wire::observed::Object};

/// For a child that is taken to `wanted`.
pub(crate) fn of_update(child: &Object, wanted: &Value) -> Value {
    let live = child.content();
    let mut merged = merge::update(&live, &child.last_applied(), wanted);
    remove_leftovers(&mut merged, wanted, &child.managed_fields());
    merged
}

/// Likewise for a whole object that is about to be handed over.
pub fn outcome_of_handover(live: &Value, wanted: &Value) -> Value {
    let mut merged = merge::merged(live, wanted);
    let writers = live["metadata"]["managedFields"].as_array().cloned().unwrap_or_default();
    if live["kind"] != "Secret" {
        remove_leftovers(&mut merged, wanted, &writers);
        order::arrange(&mut merged, wanted);
    }
    merged
}

pub(crate) fn remove_leftovers(merged: &mut Value, wanted: &Value, writers: &[Value]) {
    managers::remove_deployers_fields(merged, wanted, writers);
    leftovers::remove_clashes(merged, wanted);
    leftovers::remove_stale_defaults(merged, wanted);
}
