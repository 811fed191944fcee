//! Who else writes an object, and so would undo an edit.

use std::collections::BTreeSet;

use kube::{ResourceExt, api::DynamicObject};
use serde_json::Value;

use super::terminal;
use crate::cli::cluster::connection::FIELD_MANAGER;

/// The labels and annotations with which tools mark what they keep, each with what its value names.
const MARKS: [(&str, &str); 5] = [
    ("kustomize.toolkit.fluxcd.io/name", "Flux's Kustomization"),
    ("helm.toolkit.fluxcd.io/name", "Flux's HelmRelease"),
    ("argocd.argoproj.io/tracking-id", "Argo CD's application"),
    ("argocd.argoproj.io/instance", "Argo CD's application"),
    ("meta.helm.sh/release-name", "Helm's release"),
];
const PARENTS_COPY: &str = "metacontroller.k8s.io/last-applied-configuration";
const KUBECTLS_COPY: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// The controller or GitOps tool that the whole object comes from.
pub fn keeper(object: &DynamicObject) -> Option<String> {
    let parent = object.owner_references().iter().find(|owner| owner.controller == Some(true));
    parent.map(|owner| format!("{} {}", owner.kind, owner.name)).or_else(|| {
        let marked = MARKS.iter().find_map(|(key, tool)| {
            let value = object.labels().get(*key).or_else(|| object.annotations().get(*key))?;
            Some(format!("{tool} {}", value.split(':').next().unwrap_or(value)))
        });
        // Argo CD's older mark is a label that anyone may use, but its field manager gives it away.
        let is_argo = |manager: &String| manager.starts_with("argocd");
        let mut managers = object.managed_fields().iter().filter_map(|entry| entry.manager.as_ref());
        marked.or_else(|| managers.any(is_argo).then(|| "Argo CD".into()))
    })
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

/// Whether this command line alone wrote `spec.<field>`.
pub fn is_ours(object: &DynamicObject, field: &str) -> bool {
    managers(object, field).map(|(manager, _)| manager).collect::<BTreeSet<_>>() == [FIELD_MANAGER].into()
}

/// Those whose own manifest gives `spec.<field>` a value other than `wanted`.
pub fn rivals(object: &DynamicObject, field: &str, wanted: &Value) -> BTreeSet<String> {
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

pub fn warn_of_undoing(before: &DynamicObject, after: &DynamicObject, field: &str) {
    for rival in rivals(before, field, &after.data["spec"][field]) {
        terminal::warn(format!(
            "spec.{field} is also set by {rival}, which will put its own value back. Change it there too."
        ));
    }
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
