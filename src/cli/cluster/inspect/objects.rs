//! Lists objects of any kind, untyped, so that one odd object cannot hide the rest.

use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind, ListParams, TypeMeta},
};

use super::standing::{holding, items, text};

/// Group, version and kind.
pub type Type<'a> = (&'a str, &'a str, &'a str);

pub const EVENT: Type = ("", "v1", "Event");
pub const NODE: Type = ("", "v1", "Node");
pub const SERVICE: Type = ("", "v1", "Service");
pub const JOB: Type = ("batch", "v1", "Job");
pub const CRON_JOB: Type = ("batch", "v1", "CronJob");
pub const DEPLOYMENT: Type = ("apps", "v1", "Deployment");
pub const STATEFUL_SET: Type = ("apps", "v1", "StatefulSet");
pub const DAEMON_SET: Type = ("apps", "v1", "DaemonSet");
pub const ENVIRONMENT: Type = ("terrace.dev", "v1alpha1", "Environment");
pub const STACK: Type = ("terrace.dev", "v1alpha1", "Stack");
pub const RELEASE: Type = ("terrace.dev", "v1alpha1", "Release");

fn resource((group, version, kind): Type) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind))
}

/// With no namespace, it reaches all.
pub fn api(client: &Client, of: Type, namespace: Option<&str>) -> Api<DynamicObject> {
    match namespace {
        Some(namespace) => Api::namespaced_with(client.clone(), namespace, &resource(of)),
        None => Api::all_with(client.clone(), &resource(of)),
    }
}

/// The items of a list of a built-in kind do not say what they are, so that is filled in.
pub async fn list(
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

pub fn is_absent(error: &kube::Error) -> bool {
    matches!(error, kube::Error::Api(status) if status.code == 404)
}

pub fn kind_of(object: &DynamicObject) -> &str {
    object.types.as_ref().map_or("", |types| &types.kind)
}

pub fn is_owned_by(object: &DynamicObject, owner: &DynamicObject) -> bool {
    object.owner_references().iter().any(|reference| Some(&reference.uid) == owner.metadata.uid.as_ref())
}

pub fn takes_pods(node: &DynamicObject) -> bool {
    holding(&node.data["status"], "Ready").is_some() && node.data["spec"]["unschedulable"] != true
}

/// Where a node port can be reached: any usable node's external address, before any internal one.
pub fn node_address(nodes: &[DynamicObject]) -> Option<&str> {
    let all = || nodes.iter().filter(|it| takes_pods(it)).flat_map(|node| items(&node.data["status"]["addresses"]));
    let first = |kind| all().find(|address| address["type"] == kind);
    ["ExternalIP", "ExternalDNS", "InternalIP", "InternalDNS"]
        .into_iter()
        .find_map(first)
        .map(|it| text(&it["address"]))
}

#[cfg(test)]
pub fn parse(objects: serde_json::Value) -> Vec<DynamicObject> {
    serde_json::from_value(objects).unwrap()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_address_is_a_ready_and_schedulable_nodes_and_external_if_possible() {
        let node = |ready: &str, is_cordoned: bool, kind: &str, address: &str| {
            let conditions = json!([{"type": "Ready", "status": ready}]);
            let status = json!({"conditions": conditions, "addresses": [{"type": kind, "address": address}]});
            json!({"metadata": {}, "spec": {"unschedulable": is_cordoned}, "status": status})
        };
        let nodes = parse(json!([
            node("Unknown", false, "ExternalIP", "192.0.2.1"),
            node("True", true, "ExternalIP", "192.0.2.2"),
            node("True", false, "InternalIP", "10.0.0.3"),
            node("True", false, "ExternalIP", "192.0.2.4"),
        ]));
        assert_eq!([2, 3, 4].map(|count| node_address(&nodes[..count])), [None, Some("10.0.0.3"), Some("192.0.2.4")]);
    }
}
