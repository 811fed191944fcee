//! Names the kinds that this crate knows, and lists and reads untyped objects.

use jiff::Timestamp;
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, TypeMeta},
};
use serde::Deserialize;
use serde_json::Value;

/// Group, version and kind.
pub(crate) type Type<'a> = (&'a str, &'a str, &'a str);

pub(crate) const EVENT: Type = ("", "v1", "Event");
pub(crate) const NODE: Type = ("", "v1", "Node");
pub(crate) const SERVICE: Type = ("", "v1", "Service");
pub(crate) const JOB: Type = ("batch", "v1", "Job");
pub(crate) const CRON_JOB: Type = ("batch", "v1", "CronJob");
pub(crate) const DEPLOYMENT: Type = ("apps", "v1", "Deployment");
pub(crate) const REPLICA_SET: Type = ("apps", "v1", "ReplicaSet");
pub(crate) const STATEFUL_SET: Type = ("apps", "v1", "StatefulSet");
pub(crate) const DAEMON_SET: Type = ("apps", "v1", "DaemonSet");
pub(crate) const ENVIRONMENT: Type = ("terrace.dev", "v1alpha1", "Environment");
pub(crate) const STACK: Type = ("terrace.dev", "v1alpha1", "Stack");
pub(crate) const RELEASE: Type = ("terrace.dev", "v1alpha1", "Release");
pub(crate) const REPOSITORY: Type = ("terrace.dev", "v1alpha1", "Repository");

/// A kind's name in the plural, as in a sentence.
pub(crate) fn plural_of(kind: &str) -> String {
    if kind == REPOSITORY.2 { "Repositories".into() } else { format!("{kind}s") }
}

fn resource((group, version, kind): Type) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
}

/// With no namespace, it reaches all.
pub(crate) fn api(client: &Client, of: Type, namespace: Option<&str>) -> Api<DynamicObject> {
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource(of)),
        None => Api::all_with(client.clone(), &resource(of)),
    }
}

/// The items of a list of a built-in kind do not say what they are, so that is filled in.
pub(crate) async fn list(
    client: &Client,
    of: Type<'_>,
    namespace: Option<&str>,
    parameters: ListParams,
) -> kube::Result<Vec<DynamicObject>> {
    let (api, ApiResource { api_version, kind, .. }) = (api(client, of, namespace), resource(of));
    let (types, mut parameters, mut all) = (TypeMeta { api_version, kind }, parameters.limit(500), Vec::new());
    loop {
        let page = api.list(&parameters).await?;
        all.extend(page.items.into_iter().map(|item| DynamicObject { types: Some(types.clone()), ..item }));
        parameters.continue_token = page.metadata.continue_.filter(|token| !token.is_empty());
        if parameters.continue_token.is_none() {
            return Ok(all);
        }
    }
}

pub(crate) fn is_absent(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 404)
}

pub(crate) fn kind_of(object: &DynamicObject) -> &str {
    object.types.as_ref().map_or("", |types| &types.kind)
}

pub(crate) fn is_owned_by(object: &DynamicObject, owner: &DynamicObject) -> bool {
    object.owner_references().iter().any(|reference| Some(&reference.uid) == owner.metadata.uid.as_ref())
}

/// The name of the Repository that controls it.
pub(crate) fn repository_of(object: &DynamicObject) -> Option<&str> {
    let controller = object.owner_references().iter().find(|owner| owner.controller == Some(true))?;
    (controller.kind == REPOSITORY.2 && controller.api_version.starts_with("terrace.dev/")).then_some(&controller.name)
}

pub(crate) fn is_forbidden(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 403)
}

pub(crate) fn created_at(object: &impl ResourceExt) -> Timestamp {
    object.creation_timestamp().map(|at| at.0).unwrap_or_default()
}

/// A part of an object, as a type. A part that is missing, or has another shape, reads as the default.
pub(crate) fn read<'a, T: Deserialize<'a> + Default>(part: &'a Value) -> T {
    T::deserialize(part).unwrap_or_default()
}

/// A condition of any kind of object.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Condition {
    #[serde(rename = "type")]
    pub(crate) kind: String,
    pub(crate) status: String,
    pub(crate) reason: String,
    pub(crate) message: String,
    pub(crate) observed_generation: Option<i64>,
    pub(crate) last_transition_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
pub(crate) struct Conditions(Vec<Condition>);

impl Conditions {
    pub(crate) fn of(object: &DynamicObject) -> Self {
        read(&object.data["status"]["conditions"])
    }

    pub(crate) fn get(&self, kind: &str) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.kind == kind)
    }

    /// The condition of that type, if it is true.
    pub(crate) fn holding(&self, kind: &str) -> Option<&Condition> {
        self.get(kind).filter(|condition| condition.status == "True")
    }
}

#[cfg(test)]
pub(crate) fn parse(objects: Value) -> Vec<DynamicObject> {
    serde_json::from_value(objects).unwrap()
}

/// The objects of one kind in files of the project's `manifests`.
#[cfg(test)]
pub(crate) fn shipped(files: &[&str], kind: &str) -> Vec<DynamicObject> {
    let read =
        |file| std::fs::read_to_string(format!("{}/../../manifests/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let all = files.iter().flat_map(|file| serde_saphyr::from_multiple::<Value>(&read(file)).unwrap());
    parse(all.filter(|object| object["kind"] == kind).collect())
}
