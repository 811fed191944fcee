//! Takes a live object over from Metacontroller, from Helm or from another tool, without changing what it runs.

use serde_json::{Value, json};

use super::{
    marks::{Holder, OWN_MANAGER},
    world::{Api, ApiResult, Site},
};
use crate::{
    api::{names, release::tasks::Address},
    manifest::LAST_APPLIED,
    release::DEPLOYERS,
    text::json::items,
};

/// Whether an entry of `managedFields` is that of a tool which has applied the whole object.
fn is_of_deployer(entry: &Value) -> bool {
    let manager = entry["manager"].as_str().unwrap_or_default();
    let is_own_apply = manager == OWN_MANAGER && entry["operation"] == "Apply";
    entry["subresource"].is_null() && (DEPLOYERS.contains(&manager) || manager == "metacontroller" || is_own_apply)
}

fn is_of(entry: &Value, manager: &str) -> bool {
    entry["manager"] == manager && entry["operation"] == "Apply" && entry["subresource"].is_null()
}

/// The fields that `manager` has applied.
pub(super) fn fields_of<'a>(object: &'a Value, manager: &str) -> Option<&'a Value> {
    items(&object["metadata"]["managedFields"]).find(|entry| is_of(entry, manager)).map(|entry| &entry["fieldsV1"])
}

fn unite(fields: &mut Value, more: &Value) {
    for (step, inner) in more.as_object().into_iter().flatten() {
        if fields[step].is_null() {
            fields[step] = json!({});
        }
        unite(&mut fields[step], inner);
    }
}

impl<W: Api> Site<'_, W> {
    /// Makes `live` the runner's, unless it is already, and returns it as it then is.
    ///
    /// What the earlier tool has set becomes the runner's too, so that the next apply removes what the manifest lacks.
    /// Metacontroller's label and its owner reference go in one write, or it would adopt the object again.
    pub(super) async fn take_over(&self, live: Value, manager: &str) -> ApiResult<Value> {
        let holder = self.holder_of(&live);
        let metadata = &live["metadata"];
        let (earlier, mut entries): (Vec<Value>, Vec<Value>) =
            items(&metadata["managedFields"]).cloned().partition(is_of_deployer);
        if holder == Holder::Runner && (fields_of(&live, manager).is_some() || earlier.is_empty()) {
            return Ok(live);
        }
        let mut patch = json!({"metadata": {
            "resourceVersion": metadata["resourceVersion"],
            "annotations": {names::OWNER_ANNOTATION: self.owner(), LAST_APPLIED: null, names::REVISION_ANNOTATION: null},
            "labels": {"controller-uid": null},
        }});
        if holder == Holder::Metacontroller {
            let others: Vec<&Value> =
                items(&metadata["ownerReferences"]).filter(|owner| owner["uid"] != self.uid).collect();
            patch["metadata"]["ownerReferences"] = json!(others);
        } else if Address::of(&live).is("batch", "Job") {
            // On a Job, that label is Kubernetes' own.
            patch["metadata"]["labels"] = json!({});
        }
        if let Some(first) = earlier.first() {
            let mut own = json!({"manager": manager, "operation": "Apply", "apiVersion": first["apiVersion"], "fieldsType": "FieldsV1", "fieldsV1": {}});
            for entry in &earlier {
                unite(&mut own["fieldsV1"], &entry["fieldsV1"]);
            }
            entries.push(own);
            patch["metadata"]["managedFields"] = entries.into();
        }
        self.world.patch(&Address::of(&live), &patch).await
    }
}
