//! Takes a live object over from Metacontroller, from Helm or from another tool, without changing what it runs.

use serde_json::{Value, json};

use super::{
    marks::{self, HELM_MANAGER, Holder, OWN_MANAGER},
    pin::Pin,
    world::{Api, ApiResult, Site},
};
use crate::{
    api::{names, release::tasks::Address},
    manifest::{LAST_APPLIED, edit},
    release::{DEPLOYERS, remove_owned_fields},
    text::json::items,
};

/// Whether an entry of `managedFields` is that of the tool that has applied the whole object for `holder`.
fn is_of_deployer(entry: &Value, holder: &Holder) -> bool {
    let manager = entry["manager"].as_str().unwrap_or_default();
    let is_deployer = match holder {
        // What a person or a hook has added with kubectl stays through Helm's upgrades, and so it does here.
        Holder::Helm(..) => [HELM_MANAGER, "helm-controller"].contains(&manager),
        Holder::Metacontroller => manager == "metacontroller",
        _ => DEPLOYERS.contains(&manager) || is_of(entry, OWN_MANAGER),
    };
    is_deployer && entry["subresource"].is_null()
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
    /// Whether a live object is the Release's, or is one that `pin` may take over.
    pub(super) fn is_for(&self, pin: &Pin, live: &Value) -> bool {
        let identity = Address::of(live).identity();
        let is_listed = || pin.adopts.iter().any(|listed| listed.identity() == identity);
        match self.holder_of(live) {
            Holder::Runner | Holder::Metacontroller => true,
            Holder::Helm(namespace, name) => self.is_helm_release_of(pin, &namespace, &name) && is_listed(),
            Holder::Nobody => is_listed(),
            Holder::Other(_) => false,
        }
    }

    pub(super) fn is_helm_release_of(&self, pin: &Pin, namespace: &str, name: &str) -> bool {
        namespace == self.namespace && name == pin.inputs.as_ref().map_or(self.name, |inputs| &inputs.release_name)
    }

    /// Whether `manager` has yet to inherit the fields of another tool.
    pub(super) fn is_changing_hands(&self, live: &Value, manager: &str) -> bool {
        let holder = self.holder_of(live);
        let has_deployer = items(&live["metadata"]["managedFields"]).any(|entry| is_of_deployer(entry, &holder));
        holder != Holder::Runner || (has_deployer && fields_of(live, manager).is_none())
    }

    /// What applying `shaped` would leave once `live` has changed hands, given the result of a dry run from before that.
    ///
    /// That dry run keeps the fields which only the earlier tool has set, and the real apply removes them.
    pub(super) async fn after_takeover(
        &self,
        live: &Value,
        shaped: &Value,
        tried: ApiResult<Value>,
    ) -> ApiResult<Value> {
        let applied = match tried {
            Ok(applied) => applied,
            // Such a field may exclude one of the manifest's, so the manifest is tried alone.
            Err(error) if error.code == 422 => {
                let mut alone = shaped.clone();
                alone["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"].clone();
                return self.world.try_to_replace(&alone).await.map_err(|_| error);
            }
            Err(error) => return Err(error),
        };
        let (holder, mut next) = (self.holder_of(live), applied.clone());
        let writers: Vec<&Value> = items(&live["metadata"]["managedFields"]).collect();
        remove_owned_fields(&mut next, shaped, &writers, |entry| is_of_deployer(entry, &holder));
        next["metadata"] = applied["metadata"].clone();
        if next == applied {
            return Ok(applied);
        }
        // Most of those fields are defaults, which the API server fills in again. A busy object may have moved on.
        edit::remove(&mut next, &["metadata"], "resourceVersion");
        if marks::is_custom(&Address::of(live)) {
            next["metadata"] = applied["metadata"].clone();
        }
        Ok(self.world.try_to_replace(&next).await.unwrap_or(next))
    }

    /// Makes `live` the runner's, unless it is already, and returns it as it then is.
    ///
    /// What the earlier tool has set becomes the runner's too, so that the next apply removes what the manifest lacks.
    /// Metacontroller's label and its owner reference go in one write, or it would adopt the object again.
    pub(super) async fn take_over(&self, live: Value, manager: &str) -> ApiResult<Value> {
        if !self.is_changing_hands(&live, manager) {
            return Ok(live);
        }
        let (holder, metadata) = (self.holder_of(&live), &live["metadata"]);
        let (earlier, mut entries): (Vec<Value>, Vec<Value>) = items(&metadata["managedFields"])
            .cloned()
            .partition(|entry| is_of_deployer(entry, &holder) || is_of(entry, manager));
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
        // A hook's object is not applied until its next event, and the server looks for workloads by this label.
        if self.is_watched(&Address::of(&live)) {
            patch["metadata"]["labels"][names::DEPLOYED_BY_LABEL] = names::label_value(self.name).into();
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
