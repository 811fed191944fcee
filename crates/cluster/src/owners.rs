//! Finds out who keeps an object: who owns it, and who else writes it and so would undo an edit.

use std::collections::BTreeSet;

use k8s_openapi::{api::core::v1::Namespace, apimachinery::pkg::apis::meta::v1::OwnerReference};
use kube::{Api, ResourceExt, api::DynamicObject};
use serde_json::Value;
use terrace_core::manifest;

use crate::{
    cluster::{Cluster, FIELD_MANAGER},
    objects,
    origin::Origin,
};

/// The labels and annotations with which tools mark what they keep, each with what its value names.
const MARKS: [(&str, &str); 5] = [
    ("kustomize.toolkit.fluxcd.io/name", "Flux's Kustomization"),
    ("helm.toolkit.fluxcd.io/name", "Flux's HelmRelease"),
    ("argocd.argoproj.io/tracking-id", "Argo CD's application"),
    ("argocd.argoproj.io/instance", "Argo CD's application"),
    ("meta.helm.sh/release-name", "Helm's release"),
];
const PARENTS_COPY: &str = "metacontroller.k8s.io/last-applied-configuration";
pub(crate) const KUBECTLS_COPY: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// Those who also set a field that was just edited, and will put their own value back.
#[derive(Clone, Debug)]
pub struct Rivals {
    /// The field's name in the spec.
    pub field: &'static str,
    /// Each is named as in a sentence, such as "Flux's Kustomization apps". There are usually none.
    pub writers: BTreeSet<String>,
}

impl Rivals {
    pub(crate) fn of_edit(before: &DynamicObject, after: &DynamicObject, field: &'static str) -> Self {
        Self { field, writers: rivals(before, field, &after.data["spec"][field]) }
    }

    /// The same for a field that a Repository may set. It puts nothing back once the Stack's folder is gone.
    pub(crate) async fn of_kept_field(
        cluster: &Cluster,
        before: &DynamicObject,
        after: &DynamicObject,
        field: &'static str,
    ) -> Self {
        let mut rivals = Self::of_edit(before, after, field);
        if objects::repository_of(before).is_some() && keeper_of_edits(cluster, before).await.is_none() {
            rivals.writers.retain(|writer| keeper(before).as_ref() != Some(writer));
        }
        rivals
    }
}

/// Who would undo an edit of a Stack's sources.
pub(crate) async fn keeper_of_edits(cluster: &Cluster, stack: &DynamicObject) -> Option<String> {
    if objects::repository_of(stack).is_some() { remaker(cluster, stack).await } else { keeper(stack) }
}

/// Who would make a Stack again after its deletion.
pub(crate) async fn remaker(cluster: &Cluster, stack: &DynamicObject) -> Option<String> {
    match Origin::of(cluster, stack).await {
        Origin::Selected { repository, folder } => Some(format!("folder {folder} of Repository {repository}")),
        Origin::Gone { .. } => None,
        // A Repository would have put its source back, unless it had left the Stack alone.
        Origin::Other if objects::repository_of(stack).is_some() && is_ours(stack, "sources") => None,
        Origin::Other => keeper(stack),
    }
}

/// The spec that its parent last gave it. It is null for an object that has no parent.
pub(crate) fn parents_spec(object: &DynamicObject) -> Value {
    let is_child = object.owner_references().iter().any(|owner| owner.controller == Some(true));
    let copy = object.annotations().get(PARENTS_COPY).filter(|_| is_child);
    copy.and_then(|json| serde_json::from_str::<Value>(json).ok()).map(|copy| copy["spec"].clone()).unwrap_or_default()
}

/// The controller or GitOps tool that the whole object comes from.
fn keeper(object: &DynamicObject) -> Option<String> {
    if let Some(parent) = object.owner_references().iter().find(|owner| owner.controller == Some(true)) {
        return Some(format!("{} {}", parent.kind, parent.name));
    }
    for (key, tool) in MARKS {
        if let Some(value) = object.labels().get(key).or_else(|| object.annotations().get(key)) {
            return Some(format!("{tool} {}", value.split(':').next().unwrap_or(value)));
        }
    }
    // Argo CD's older mark is a label that anyone may use, but its field manager gives it away.
    let mut managers = object.managed_fields().iter().filter_map(|entry| entry.manager.as_ref());
    managers.any(|manager| manager.starts_with("argocd")).then(|| "Argo CD".into())
}

/// The field managers that own `spec.<field>`, each with whether it applies a manifest, rather than edited once.
fn managers<'a>(object: &'a DynamicObject, field: &str) -> impl Iterator<Item = (&'a str, bool)> {
    let key = format!("f:{field}");
    let owning = object
        .managed_fields()
        .iter()
        .filter(move |entry| entry.fields_v1.as_ref().is_some_and(|fields| fields.0["f:spec"].get(&key).is_some()));
    owning.map(|entry| {
        let manager = entry.manager.as_deref().unwrap_or_default();
        (manager, entry.operation.as_deref() == Some("Apply") || manager.starts_with("helm"))
    })
}

/// Whether this crate's field manager alone wrote `spec.<field>`.
pub(crate) fn is_ours(object: &DynamicObject, field: &str) -> bool {
    managers(object, field).map(|(manager, _)| manager).collect::<BTreeSet<_>>() == [FIELD_MANAGER].into()
}

/// Those whose own manifest gives `spec.<field>` a value other than `wanted`.
pub(crate) fn rivals(object: &DynamicObject, field: &str, wanted: &Value) -> BTreeSet<String> {
    // A missing `suspend` means the same as a false one.
    let differs = |value: &Value| !value.is_null() && value != wanted && !(wanted.is_null() && *value == false);
    let declares = |annotation: &str| {
        let copy = object.annotations().get(annotation).and_then(|json| serde_json::from_str::<Value>(json).ok());
        copy.is_some_and(|copy| differs(&copy["spec"][field]))
    };
    let appliers = managers(object, field).filter(|(_, applies)| *applies && differs(&object.data["spec"][field]));
    let mut found: BTreeSet<String> = appliers.map(|(manager, _)| format!("the field manager {manager}")).collect();
    found.extend(keeper(object).filter(|_| declares(PARENTS_COPY)));
    if declares(KUBECTLS_COPY) {
        found.insert(keeper(object).unwrap_or_else(|| "the manifest of the last `kubectl apply`".into()));
    }
    found
}

/// The Namespace that owns a Release's claims and journal, or a Repository's Stacks, so that they outlive it. There is
/// none for a user who may not read that Namespace.
pub(crate) async fn keeper_of_claims(cluster: &Cluster, parent: &str) -> Option<OwnerReference> {
    let name = manifest::keeper_name(parent, &cluster.namespace);
    let keeper = Api::<Namespace>::all(cluster.client.clone()).get_metadata(name).await.ok()?;
    Some(OwnerReference {
        api_version: "v1".into(),
        kind: "Namespace".into(),
        name: name.into(),
        uid: keeper.uid()?,
        ..OwnerReference::default()
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn suspended(metadata: &Value) -> DynamicObject {
        serde_json::from_value(json!({"metadata": metadata, "spec": {"suspend": true}})).unwrap()
    }

    #[test]
    fn only_a_manifest_with_another_value_undoes_an_edit() {
        let managed = |manager: &str, operation: &str| {
            let entry = json!({"manager": manager, "operation": operation, "fieldsV1": {"f:spec": {"f:suspend": {}}}});
            json!({"managedFields": [entry]})
        };
        let owned = |spec: &str| {
            let owner = json!({"apiVersion": "", "kind": "Environment", "name": "pr", "uid": "", "controller": true});
            json!({"ownerReferences": [owner], "annotations": {PARENTS_COPY: format!(r#"{{"spec": {spec}}}"#)}})
        };
        let by_argo =
            json!({"annotations": {KUBECTLS_COPY: r#"{"spec": {"suspend": true}}"#, MARKS[2].0: "shop:x/Y:a/b"}});
        for (metadata, rival) in [
            (managed("kustomize-controller", "Apply"), "the field manager kustomize-controller"),
            (managed("kubectl-patch", "Update"), ""),
            (owned(r#"{"suspend": true}"#), "Environment pr"),
            (owned(r#"{"suspend": false}"#), ""),
            (owned("{}"), ""),
            (by_argo, "Argo CD's application shop"),
        ] {
            let object = suspended(&metadata);
            assert_eq!(rivals(&object, "suspend", &Value::Null).into_iter().collect::<String>(), rival);
            assert_eq!(
                rivals(&object, "suspend", &true.into()).len(),
                usize::from(metadata == owned(r#"{"suspend": false}"#))
            );
        }
    }
}
