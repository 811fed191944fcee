//! Writes the journal's next entry.

use serde_json::{Value, json};

use crate::{
    api::{
        names,
        release::journal::{Entry, State, VERSION},
    },
    release::observe::View,
    text::json,
};

/// The next entry.
///
/// With the Namespace as its second owner it outlives the Release, and its label lets the next one of that name find it.
pub(super) fn next_entry(view: &View, state: &State, content: Option<String>) -> Value {
    let number = view.journal.next;
    let mut manifest = json!({
        "apiVersion": "apps/v1",
        "kind": "ControllerRevision",
        "metadata": {"name": format!("{}{number}", view.prefix), "namespace": view.namespace()},
        "revision": number,
        "data": Entry { version: VERSION, state: state.clone(), content },
    });
    if let (Some(head), Ok(known)) = (view.journal.head_entry(), view.journal.state()) {
        let stored: Value = head.data().unwrap_or_default();
        json::keep_unknown(&stored["state"], &json!(known), &mut manifest["data"]["state"]);
    }
    if let Some(keeper) = view.keeper() {
        manifest["metadata"]["ownerReferences"] = keeper;
        manifest["metadata"]["labels"][names::JOURNAL_LABEL] = names::label_value(view.parent.name()).into();
    }
    manifest
}
