//! Turns a rendered manifest into what is sent: once when it is pinned, and again each time it is applied.

use std::collections::{BTreeMap, BTreeSet};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    marks::{self, HELM_NAMESPACE, HELM_RELEASE},
    pin::Pin,
    secrets,
    world::{Api, Site},
};
use crate::{
    api::{names, release::tasks::Address, verbatim::MOST_RESOURCES},
    manifest::edit,
    release::{content::CONTAINER_LISTS, pod_template, workload},
    text::json::{self, items},
    wire::observed::{Object, Objects},
};

/// Each kind comes before those that may refer to it. Kinds that are not listed come last, as in Helm.
const ORDER: [&str; 30] = [
    "PriorityClass",
    "Namespace",
    "NetworkPolicy",
    "ResourceQuota",
    "LimitRange",
    "PodDisruptionBudget",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "StorageClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
    "Service",
    "DaemonSet",
    "Pod",
    "Deployment",
    "HorizontalPodAutoscaler",
    "StatefulSet",
    "Job",
    "CronJob",
    "IngressClass",
    "Ingress",
    "APIService",
    "MutatingWebhookConfiguration",
    "ValidatingWebhookConfiguration",
];
const SET_BY_SERVER: [&str; 6] =
    ["creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"];

pub(super) fn rank(kind: &str) -> usize {
    ORDER.iter().position(|known| *known == kind).unwrap_or(ORDER.len())
}

/// The CRD among `manifests` that defines the kind of `address`.
pub(super) fn definition_of<'a>(
    mut manifests: impl Iterator<Item = &'a Value>,
    address: &Address,
) -> Option<&'a Value> {
    manifests.find(|it| {
        it["kind"] == "CustomResourceDefinition"
            && it["spec"]["group"] == address.group()
            && it["spec"]["names"]["kind"] == address.kind
    })
}

impl<W: Api> Site<'_, W> {
    /// Gives each manifest its name and its namespace, and refuses those that cannot be told apart.
    ///
    /// `coming` are CRDs that are not in the pin, and may not have been created yet.
    pub(super) async fn complete(&self, pin: &mut Pin, coming: &[Value], seed: &str) -> Result<(), String> {
        if pin.manifests().count() > MOST_RESOURCES {
            return Err(format!(
                "The revision has {} objects and hooks, and the limit is {MOST_RESOURCES}",
                pin.manifests().count()
            ));
        }
        let mut scopes = Vec::new();
        for (index, manifest) in pin.manifests().enumerate() {
            let (address, is_hook) = (Address::of(manifest), index >= pin.crds.len() + pin.objects.len());
            let scope = self.is_namespaced(&address, pin.manifests().chain(coming)).await?;
            // A hook's kind may come with the workloads or with an earlier hook. A namespace that it does not need is ignored.
            scopes.push(scope.or(is_hook.then_some(true)).ok_or_else(|| {
                format!(
                    "{address}: the cluster has no kind {} in {}. Install its CRD first",
                    address.kind, address.api_version
                )
            })?);
        }
        for (index, (manifest, is_namespaced)) in pin.manifests_mut().zip(scopes).enumerate() {
            tidy(manifest);
            let address = Address::of(manifest);
            if !is_namespaced {
                edit::remove(manifest, &["metadata"], "namespace");
            } else if address.namespace.is_empty() {
                edit::set(manifest, &["metadata"], "namespace", self.namespace);
            }
            // The name is made up now, so that a runner which takes over finds the same object.
            match manifest["metadata"]["generateName"].as_str().map(String::from) {
                _ if !address.name.is_empty() => {}
                Some(start) => {
                    edit::set(manifest, &["metadata"], "name", start + &names::digest([seed, &index.to_string()], 5));
                }
                None => return Err(format!("A {} has no name", address.kind)),
            }
        }
        // Two subcharts may both render an object that they share.
        let mut objects: Vec<Value> = Vec::new();
        let mut positions = BTreeMap::new();
        for manifest in std::mem::take(&mut pin.objects) {
            let address = Address::of(&manifest);
            match objects.get(*positions.entry(address.identity()).or_insert(objects.len())) {
                None => objects.push(manifest),
                Some(twin) if *twin == manifest => {}
                Some(_) => {
                    return Err(format!(
                        "{} is among the manifests twice, with different content",
                        self.title(&address)
                    ));
                }
            }
        }
        pin.objects = objects;
        Ok(())
    }

    /// Nothing if the kind is neither served, nor defined by one of the `others`.
    async fn is_namespaced<'m>(
        &self,
        address: &Address,
        others: impl Iterator<Item = &'m Value>,
    ) -> Result<Option<bool>, String> {
        if address.api_version.is_empty() || address.kind.is_empty() {
            return Err("A manifest has no apiVersion or no kind".into());
        }
        let served = self
            .world
            .describe(&address.api_version, &address.kind)
            .await
            .map_err(|error| self.about(address, &error))?;
        let defined = || definition_of(others, address).map(|crd| crd["spec"]["scope"] != "Cluster");
        Ok(served.map(|kind| kind.is_namespaced).or_else(defined))
    }

    /// A hook's object. Helm marks none, but a runner must know its own.
    pub(super) fn marked(&self, manifest: &Value) -> Value {
        let mut marked = manifest.clone();
        edit::set(&mut marked, &["metadata", "annotations"], names::OWNER_ANNOTATION, self.owner());
        if self.is_watched(&Address::of(manifest)) {
            edit::set(&mut marked, &["metadata", "labels"], names::DEPLOYED_BY_LABEL, names::label_value(self.name));
        }
        marked
    }

    /// Whether the server can see the object, and so judge its health between the runner's checks.
    pub(super) fn is_watched(&self, address: &Address) -> bool {
        marks::is_workload(address) && address.api_version == "apps/v1" && address.namespace == self.namespace
    }

    /// One of the pin's objects, as it is applied over `live`. `stamp` stands for the outputs of the needed Stacks.
    pub(super) fn shaped(&self, pin: &Pin, manifest: &Value, live: Option<&Value>, stamp: Option<&str>) -> Value {
        let mut shaped = self.marked(manifest);
        if let Some(inputs) = &pin.inputs {
            edit::set(&mut shaped, &["metadata", "labels"], "app.kubernetes.io/managed-by", "Helm");
            edit::set(&mut shaped, &["metadata", "annotations"], HELM_RELEASE, inputs.release_name.as_str());
            edit::set(&mut shaped, &["metadata", "annotations"], HELM_NAMESPACE, self.namespace);
        }
        if let Some(path) = pod_template::template_path(manifest).filter(|_| !marks::runs_once(&Address::of(manifest)))
        {
            let place_of = |map| [&["spec"], path, &["metadata", map]].concat();
            if let Some(stamp) = stamp {
                edit::set(&mut shaped, &place_of("annotations"), workload::STAMP, stamp);
            }
            // Pods have this label from before the Release had a runner, and taking it away would restart them.
            let label = live
                .and_then(pod_template::template)
                .and_then(|it| it["metadata"]["labels"][names::RELEASE_LABEL].as_str());
            if let Some(label) = label {
                edit::set(&mut shaped, &place_of("labels"), names::RELEASE_LABEL, label);
            }
        }
        if let Some(live) = live.filter(|live| is_autoscaled(pin, manifest, live)) {
            // Leaving out a count that an earlier apply has set would mean one replica.
            let is_applied = items(&live["metadata"]["managedFields"])
                .any(|it| it["subresource"].is_null() && it["fieldsV1"]["f:spec"].get("f:replicas").is_some());
            match live["spec"].get("replicas").filter(|_| is_applied) {
                Some(count) => edit::set(&mut shaped, &["spec"], "replicas", count.clone()),
                None => edit::remove(&mut shaped, &["spec"], "replicas"),
            }
        }
        shaped
    }
}

pub(super) fn is_autoscaled(pin: &Pin, manifest: &Value, live: &Value) -> bool {
    if !live["spec"]["replicas"].is_number() {
        return false;
    }
    let address = Address::of(manifest);
    let has_autoscaler = workload::scale_targets(pin.objects.iter()).contains(&(&address.kind, &address.name));
    let text = live.to_string();
    workload::is_scaled_by_others(
        manifest,
        json::from_str::<Object>(&text).ok().as_ref(),
        has_autoscaler,
        &Objects::default(),
    )
}

/// Rewrites what a server-side apply refuses or loses track of, and any other write would accept.
fn tidy(manifest: &mut Value) {
    for field in SET_BY_SERVER {
        edit::remove(manifest, &["metadata"], field);
    }
    // The API server keeps no account of `stringData`, so a key that leaves it would stay, and an edit would go unseen.
    let is_text =
        |entries: &Value| entries.as_object().is_some_and(|it| it.values().all(|it| it.is_string() || it.is_null()));
    if Address::of(manifest).is("", "Secret") && is_text(&manifest["stringData"]) {
        let encoded = secrets::entries(manifest, "stringData").map(|(key, text)| (key, BASE64_STANDARD.encode(text)));
        for (key, value) in encoded.collect::<Vec<_>>() {
            edit::set(manifest, &["data"], &key, value);
        }
        edit::remove(manifest, &[], "stringData");
    }
    let pod = if manifest["kind"] == "Pod" { manifest.get_mut("spec") } else { pod_template::pod_mut(manifest) };
    let lists = pod
        .and_then(Value::as_object_mut)
        .into_iter()
        .flatten()
        .filter(|(field, _)| CONTAINER_LISTS.contains(&field.as_str()));
    for container in lists.filter_map(|(_, list)| list.as_array_mut()).flatten() {
        keep_last(container.get_mut("env"), |entry| entry["name"].clone());
        keep_last(container.get_mut("ports"), |port| {
            json!([port["containerPort"], port["protocol"].as_str().unwrap_or("TCP")])
        });
    }
}

/// Of two items with one key, the last is kept. That is the one which a container would see.
fn keep_last(list: Option<&mut Value>, key_of: impl Fn(&Value) -> Value) {
    let Some(list) = list.and_then(Value::as_array_mut) else { return };
    let mut seen = BTreeSet::new();
    list.reverse();
    list.retain(|item| seen.insert(key_of(item).to_string()));
    list.reverse();
}

/// The patch that must come before the apply, if the object's strategy no longer fits what Kubernetes has filled in.
///
/// An apply removes only what an apply has set, so the default `rollingUpdate` would stay and be refused beside the type.
pub(super) fn change_of_strategy(shaped: &Value, live: &Value) -> Option<(&'static str, Value)> {
    ["strategy", "updateStrategy"].into_iter().find_map(|field| {
        let (wanted, present) = (&shaped["spec"][field], &live["spec"][field]);
        let stops_rolling =
            ["Recreate", "OnDelete"].iter().any(|kind| wanted["type"] == *kind) && wanted["rollingUpdate"].is_null();
        let is_due = marks::is_workload(&Address::of(live)) && stops_rolling && present["type"] == "RollingUpdate";
        is_due.then(|| (field, json!({"spec": {field: {"type": wanted["type"], "rollingUpdate": null}}})))
    })
}
