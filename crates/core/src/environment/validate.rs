//! Checks an Environment's spec, and turns it into the manifests of its children.

use serde_json::{Value, json};

use crate::{
    api::{
        API_VERSION,
        environment::EnvironmentSpec,
        release::{DEPLOYER, ReleaseSpec},
        settings::Settings,
        stack::StackSpec,
    },
    manifest::{self, builtin, indexed::Indexed},
    release, stack,
    text::json::{self, FieldError},
    wire::{id::Id, kinds::Declared},
};

/// The name of the ServiceAccount, of its binding, and of the shipped role that is bound.
const RUNNER: &str = "terrace-runner";
pub const IDENTITY: [Id; 2] = [
    Id { api_version: "v1", kind: "ServiceAccount", name: RUNNER },
    Id { api_version: "rbac.authorization.k8s.io/v1", kind: "RoleBinding", name: RUNNER },
];

/// A valid spec.
pub struct Wanted {
    /// Its resources have moved to `members`.
    pub spec: EnvironmentSpec,
    pub namespace: Value,
    /// The runner's identity, then `spec.resources`.
    pub members: Indexed,
}

pub fn wanted(
    mut spec: EnvironmentSpec,
    namespace: &str,
    kinds: &Declared,
    settings: &Settings,
) -> Result<Wanted, FieldError> {
    if !spec.namespace.name.is_empty() && spec.namespace.name != namespace {
        return Err(FieldError::new("spec.namespace.name", "not a legal name for a namespace"));
    }
    let mut labels = json!(spec.namespace.labels);
    manifest::check_labels(&labels).map_err(|error| error.within("spec.namespace.labels"))?;
    let [annotations, account] = [&spec.namespace.annotations, &spec.service_account.annotations].map(|it| json!(it));
    manifest::check_annotations(&annotations).map_err(|error| error.within("spec.namespace.annotations"))?;
    manifest::check_annotations(&account).map_err(|error| error.within("spec.serviceAccount.annotations"))?;
    if labels.get("pod-security.kubernetes.io/enforce").is_none() {
        labels["pod-security.kubernetes.io/enforce"] = "baseline".into();
    }

    let resources = std::mem::take(&mut spec.resources);
    let listed = manifest::clean_all(resources, namespace, kinds, |it| entry(it, namespace, settings))?;
    let mut members = Vec::from(manifest::identity(RUNNER, RUNNER, namespace));
    members[0]["metadata"]["annotations"] = account;
    if listed.iter().any(uses_deployer) {
        // An Environment may have its own of that name.
        let is_free = |made: &Value| listed.iter().all(|own| Id::of(own) != Id::of(made));
        members.extend(manifest::identity(DEPLOYER, "admin", namespace).into_iter().filter(is_free));
    }
    members.extend(listed);
    for stack in members.iter_mut().filter(|member| is_terrace(Id::of(member), "Stack")) {
        if stack["spec"].get("deletionPolicy").is_none() {
            stack["spec"]["deletionPolicy"] = "Destroy".into();
        }
    }
    let metadata = json!({"name": namespace, "labels": labels, "annotations": annotations});
    Ok(Wanted {
        spec,
        namespace: json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}),
        members: members.into(),
    })
}

/// Whether it is a Release whose runner has the default ServiceAccount.
pub(super) fn uses_deployer(member: &Value) -> bool {
    let (spec, account) = (&member["spec"], &member["spec"]["runner"]["serviceAccountName"]);
    let has_runner = spec["chart"].is_object() || spec["runner"].is_object();
    is_terrace(Id::of(member), "Release") && has_runner && (account.is_null() || account == DEPLOYER)
}

/// Whether it is part of an identity that the Environment makes, unless its namespace has that already.
pub(crate) fn is_identity(id: Id) -> bool {
    IDENTITY.contains(&id) || IDENTITY.iter().any(|part| id == Id { name: DEPLOYER, ..*part })
}

pub(crate) fn is_terrace(id: Id, kind: &str) -> bool {
    id.api_version == API_VERSION && id.kind == kind
}

/// Whether it is a Stack or a Release, which run things. The rest is what they use.
pub fn is_active(id: Id) -> bool {
    is_terrace(id, "Stack") || is_terrace(id, "Release")
}

fn entry(entry: &Value, namespace: &str, settings: &Settings) -> Result<(), FieldError> {
    let id = Id::of(entry);
    if id.is_core("Namespace") {
        Err(FieldError::new("kind", "an Environment has one namespace, which spec.namespace describes"))
    } else if IDENTITY.contains(&id) {
        Err(FieldError::new("metadata.name", "the Environment makes this itself: see spec.serviceAccount"))
    } else if is_active(id) && !entry["spec"].is_object() {
        Err(FieldError::new("spec", "missing"))
    } else if is_terrace(id, "Stack") {
        // The API server would drop a misspelt `deletionPolicy: Orphan` without a word, and the Stack would destroy.
        let spec: StackSpec = json::strictly(&entry["spec"]).map_err(|error| error.within("spec"))?;
        stack::validate::validate(&spec, id.name, settings)
    } else if is_terrace(id, "Release") {
        json::strictly::<ReleaseSpec>(&entry["spec"]).map_err(|error| error.within("spec"))?;
        // Which kinds a Release may hold is up to another controller, so the Release itself says that.
        release::check(&entry["spec"], namespace, &Declared::any(), settings)
    } else {
        builtin::check_types(entry)
    }
}
