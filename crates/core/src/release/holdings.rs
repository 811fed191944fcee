//! Says whether two objects need something that only one of them can have, such as a node port or a route.

use std::collections::BTreeSet;

use k8s_openapi::api::{
    core::v1::{ServicePort, ServiceSpec},
    networking::v1::IngressSpec,
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use super::{
    content::{CONTAINER_LISTS, Content},
    observe::View,
    pod_template,
};
use crate::{
    health::pods::Selector,
    text::json::{self, FieldError, items},
    wire::{id::Id, observed::Labels},
};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Holding {
    HostPort {
        protocol: String,
        number: i64,
    },
    NodePort(i32),
    Address(String),
    /// One that only one node can mount.
    Claim(String),
    /// An Ingress controller admits, or serves, only the first Ingress for each.
    Route {
        host: String,
        path: String,
    },
    /// Two autoscalers of one workload both stop working.
    Scaling {
        kind: String,
        name: String,
    },
}

pub(super) fn clash(view: &View, old: &Value, new: &Value) -> bool {
    let class = |ingress: &Value| ingress["spec"]["ingressClassName"].as_str().map(String::from);
    if class(old).zip(class(new)).is_some_and(|(old, new)| old != new) {
        return false;
    }
    let held = holdings(view, old);
    (!held.is_empty() && !held.is_disjoint(&holdings(view, new))) || repels(old, new) || repels(new, old)
}

/// Refuses a node port that another Service of the revision has, and would not give up in time.
pub(crate) fn check_node_ports(view: &View, content: &Content, service: &Value) -> Result<(), FieldError> {
    let id = Id::of(service);
    let wanted: ServiceSpec = spec_of(service);
    for (index, port) in wanted.ports.iter().flatten().enumerate() {
        let Some(number) = port.node_port else { continue };
        let own = id.among(view.children).map(|live| holdings(view, &live.content())).unwrap_or_default();
        for other in view.children.of_kind("v1", "Service").filter(|other| other.name() != id.name) {
            let Some(next) = content.find(Id::observed(other)) else { continue };
            let mut live_ports = spec_of::<ServiceSpec>(&other.content()).ports.into_iter().flatten();
            let Some(held) = live_ports.find(|port| port.node_port == Some(number)) else { continue };
            let spec: ServiceSpec = spec_of(next);
            let has_node_ports = matches!(spec.type_.as_deref(), Some("NodePort" | "LoadBalancer"));
            // If each Service waits for something that the other holds, neither update can go first.
            let is_swap = !own.is_disjoint(&holdings(view, next));
            if has_node_ports && (keeps_port(&spec, &held) || is_swap) {
                let cause = format!("Service {} has it. Give that Service another in an earlier edit", other.name());
                return Err(FieldError::new(format!("spec.ports[{index}].nodePort"), cause));
            }
        }
    }
    Ok(())
}

/// The API server leaves a port its number for as long as its name stays and it asks for no other.
fn keeps_port(next: &ServiceSpec, held: &ServicePort) -> bool {
    next.ports.iter().flatten().any(|port| match port.node_port {
        Some(_) => port.node_port == held.node_port,
        None => port.name == held.name,
    })
}

/// The types of a Release's manifests have been checked, so only a missing spec gives the default.
fn spec_of<Spec: DeserializeOwned + Default>(manifest: &Value) -> Spec {
    json::from_value(&manifest["spec"]).unwrap_or_default()
}

fn holdings(view: &View, manifest: &Value) -> BTreeSet<Holding> {
    let mut held = match Id::of(manifest).kind {
        "Service" => of_service(spec_of(manifest)),
        "Ingress" => of_ingress(spec_of(manifest)),
        "HorizontalPodAutoscaler" => of_autoscaler(manifest),
        _ => BTreeSet::new(),
    };
    let pod = &manifest["spec"]["template"]["spec"];
    held.extend(host_ports(pod));
    let mounted = items(&pod["volumes"]).filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    let claims = mounted.map(String::from).chain(pod_template::claim_names(manifest));
    held.extend(claims.filter(|name| !is_shared(view, name)).map(Holding::Claim));
    held
}

fn of_service(spec: ServiceSpec) -> BTreeSet<Holding> {
    let ports = spec.ports.into_iter().flatten().filter_map(|port| port.node_port).chain(spec.health_check_node_port);
    let addresses = spec.cluster_ips.into_iter().flatten().chain(spec.cluster_ip).chain(spec.load_balancer_ip);
    let mut held: BTreeSet<Holding> = ports.filter(|port| *port > 0).map(Holding::NodePort).collect();
    held.extend(addresses.filter(|address| !address.is_empty() && address != "None").map(Holding::Address));
    held
}

fn of_ingress(spec: IngressSpec) -> BTreeSet<Holding> {
    let mut held = BTreeSet::new();
    for rule in spec.rules.unwrap_or_default() {
        let host = rule.host.unwrap_or_default();
        for route in rule.http.unwrap_or_default().paths {
            held.insert(Holding::Route { host: host.clone(), path: route.path.unwrap_or_default() });
        }
    }
    held
}

/// It is read untyped, since every version of the kind has this field.
fn of_autoscaler(manifest: &Value) -> BTreeSet<Holding> {
    let field = |name: &str| manifest["spec"]["scaleTargetRef"][name].as_str().unwrap_or_default().to_string();
    BTreeSet::from([Holding::Scaling { kind: field("kind"), name: field("name") }])
}

/// The Pod template is read untyped, since it may be in a custom kind that Terrace cannot check.
fn host_ports(pod: &Value) -> impl Iterator<Item = Holding> {
    let field = if pod["hostNetwork"] == true { "containerPort" } else { "hostPort" };
    let containers = CONTAINER_LISTS.into_iter().flat_map(|list| items(&pod[list]));
    containers.flat_map(|container| items(&container["ports"])).filter_map(move |port| {
        let number = port[field].as_i64().filter(|number| *number > 0)?;
        Some(Holding::HostPort { protocol: port["protocol"].as_str().unwrap_or("TCP").into(), number })
    })
}

/// A claim that is not in view is taken to be for one node, as most are.
fn is_shared(view: &View, name: &str) -> bool {
    let id = Id { api_version: "v1", kind: "PersistentVolumeClaim", name };
    let spec = id.among(view.children).or_else(|| id.among(view.related)).and_then(|it| it.spec::<Value>().ok());
    spec.is_some_and(|spec| items(&spec["accessModes"]).any(|mode| mode == "ReadWriteMany" || mode == "ReadOnlyMany"))
}

/// Whether the Pods of `one` may not be placed beside those of `other`.
fn repels(one: &Value, other: &Value) -> bool {
    let rules = &one["spec"]["template"]["spec"]["affinity"]["podAntiAffinity"];
    // With these keys a rule is only about Pods that have the same values, such as those of one rollout.
    let terms = items(&rules["requiredDuringSchedulingIgnoredDuringExecution"]);
    terms.filter(|term| term["matchLabelKeys"].is_null()).any(|term| {
        let labels = Labels::deserialize(&other["spec"]["template"]["metadata"]["labels"]);
        let selector = Selector::deserialize(&term["labelSelector"]);
        selector.ok().zip(labels.ok()).is_some_and(|(selector, labels)| selector.selects(&labels))
    })
}
