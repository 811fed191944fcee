//! Finds the objects of one kind that a label selector matches.

use anyhow::Context;
use kube::{
    Api, ResourceExt,
    api::{DynamicObject, ListParams},
};

use crate::{
    cluster::{Cluster, plain},
    objects::plural_of,
    target::{Kind, Target},
};

/// Each comes with a connection to its own namespace. They are in the order of their namespaces and names.
pub async fn matching(
    cluster: &Cluster,
    kind: Kind,
    selector: &str,
    in_all_namespaces: bool,
) -> anyhow::Result<Vec<(Cluster, Target)>> {
    let api: Api<DynamicObject> =
        if in_all_namespaces { Api::all_with(cluster.client.clone(), &kind.resource()) } else { cluster.parents(kind) };
    let listed = api.list_metadata(&ListParams::default().labels(selector)).await;
    let mut found = Vec::new();
    for object in listed.map_err(plain).with_context(|| format!("cannot list the {}", plural_of(&kind.to_string())))? {
        let mut own = cluster.clone();
        own.namespace = object.namespace().unwrap_or(own.namespace);
        found.push((own, Target { kind, name: object.name_any() }));
    }
    let place = if in_all_namespaces { String::new() } else { format!(" in {}", cluster.namespace) };
    anyhow::ensure!(!found.is_empty(), "no {kind}{place} matches {selector}");
    Ok(found)
}
