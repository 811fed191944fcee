//! Updates a Stack or a Release that is a child, where Metacontroller's merge alone would garble its spec.

use serde_json::Value;

use super::merge;
use crate::{api::names, wire::observed::Object};

/// Metacontroller adds new items at the end of a list, which would run a hook out of turn or reorder a variable. So a
/// field that must be reordered is first removed, while the child is suspended, and comes back whole with the next sync.
pub(crate) fn make_room_for_order(manifest: &mut Value, live: &Object) {
    let (wanted, present) = (manifest["spec"].clone(), live.spec::<Value>().unwrap_or_default());
    let Some(spec) = manifest["spec"].as_object_mut() else { return };
    let reordered: Vec<String> =
        spec.keys().filter(|field| merge::would_garble(&present, &wanted, field)).cloned().collect();
    if reordered.is_empty() {
        return;
    }
    // Only what has been applied can be removed again, and a suspension that a person set must not be.
    let applied = &live.last_applied()["spec"];
    spec.retain(|field, _| !reordered.contains(field) || applied.get(field).is_none());
    if present["suspend"] != true || applied["suspend"] == true {
        spec.insert("suspend".into(), true.into());
    }
    manifest["metadata"]["annotations"][names::REVISION_ANNOTATION] = names::REORDERING_MARK.into();
}
