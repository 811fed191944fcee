//! Objects that must go before their successor can work, because they hold something that only one can have.
//!
//! Other objects that a revision no longer has stay until it is healthy. For these that would never come.

use std::{cell::LazyCell, collections::BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::{
    annotations::PHASE,
    content::{CONTAINER_LISTS, Content},
    observe::View,
    planned::Planned,
    pod_template,
};
use crate::{
    api::release::{Direction, journal::State},
    health::pods::Selector,
    manifest,
    text::json::FieldError,
    wire::{
        id::Id,
        observed::{Labels, Object},
    },
};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Holding {
    HostPort {
        protocol: String,
        number: i64,
    },
    NodePort(i64),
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

/// Whether a child that `plan` does not have is in the way of a newer resource that it has.
pub(super) fn is_in_the_way(view: &View, state: &State, plan: &[Planned], child: &Object) -> bool {
    let Some(mark) = view.mark_of(child).filter(|_| state.target.is_some() && child.kind != "ConfigMap") else {
        return false;
    };
    let (old, is_early) = (child.content(), is_before_hooks(&child.last_applied()));
    if old["spec"]["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] == "Delete" {
        // Its data would go with it, before the new revision has proved itself.
        return false;
    }
    let is_rollback = state.serving.as_ref().is_some_and(|serving| serving.direction == Direction::Rollback);
    let current = state.current.as_ref().and_then(|current| view.content(current).ok());
    let have_coexisted = |new: Id| {
        let both = current.and_then(|current| current.find(Id::observed(child)).zip(current.find(new)));
        both.is_some_and(|(old, new)| clash(view, old, new))
    };
    // The old version runs until the switch, and a rollback leaves what came before the Jobs as it is.
    let may_displace = |new: &&Planned| if new.mark.early { is_early } else { !(is_rollback && is_early) };
    let mut successors = plan.iter().filter(may_displace).filter(|new| new.mark.revision > mark.revision);
    successors.any(|new| clash(view, &old, new.manifest) && !have_coexisted(new.id))
}

/// Takes out of `plan` each resource from before the Jobs whose place a newer such resource takes, or has taken.
///
/// Otherwise the serving revision would keep a renamed database, or bring it back beside its successor.
pub(crate) fn give_way(view: &View, state: &State, plan: &mut Vec<Planned>) {
    let Some(serving) = &state.serving else { return };
    let target = state.target.as_ref().and_then(|target| view.content(&target.revision).ok());
    let coming: Vec<&Value> =
        plan.iter().filter(|it| it.mark.early && is_before_hooks(it.manifest)).map(|it| it.manifest).collect();
    let served = view.content(serving).ok();
    let is_new = |id: Id| served.is_some_and(|served| served.find(id).is_none());
    let ahead = LazyCell::new(|| {
        let is_ahead = |child: &&Object| {
            let is_later = |revision| revision > serving.number || serving.direction == Direction::Rollback;
            view.mark_of(child).is_some_and(|mark| is_later(mark.revision)) && is_new(Id::observed(child))
        };
        let children = view.children.iter().filter(is_ahead).filter(|child| is_before_hooks(&child.last_applied()));
        children.map(Object::content).collect::<Vec<_>>()
    });
    plan.retain(|old| {
        if old.mark.early || !is_before_hooks(old.manifest) {
            return true;
        }
        let is_dropped = target.is_some_and(|target| target.find(old.id).is_none());
        let is_replaced = is_dropped && coming.iter().any(|new| is_new(Id::of(new)) && clash(view, old.manifest, new));
        let was_replaced = old.child.is_none() && ahead.iter().any(|new| clash(view, old.manifest, new));
        !is_replaced && !was_replaced
    });
}

/// Refuses a node port that another Service of the revision has, and would not give up in time.
pub(crate) fn check_node_ports(view: &View, content: &Content, service: &Value) -> Result<(), FieldError> {
    let id = Id::of(service);
    for (index, port) in items(&service["spec"]["ports"]).enumerate().filter(|(_, port)| port["nodePort"].is_i64()) {
        let own = id.among(view.children).map(|live| holdings(view, &live.content())).unwrap_or_default();
        for other in view.children.of_kind("v1", "Service").filter(|other| other.name() != id.name) {
            let (live, Some(next)) = (other.content(), content.find(Id::observed(other))) else { continue };
            let Some(held) = items(&live["spec"]["ports"]).find(|it| it["nodePort"] == port["nodePort"]) else {
                continue;
            };
            // The API server leaves a port its number for as long as its name stays and it asks for no other.
            let stays = |it: &Value| {
                it["nodePort"] == held["nodePort"] || (it["nodePort"].is_null() && it["name"] == held["name"])
            };
            let has_node_ports = next["spec"]["type"] == "NodePort" || next["spec"]["type"] == "LoadBalancer";
            if has_node_ports && (items(&next["spec"]["ports"]).any(stays) || !own.is_disjoint(&holdings(view, next))) {
                let cause = format!("Service {} has it. Give that Service another in an earlier edit", other.name());
                return Err(FieldError::new(format!("spec.ports[{index}].nodePort"), cause));
            }
        }
    }
    Ok(())
}

fn is_before_hooks(manifest: &Value) -> bool {
    manifest::annotation(manifest, PHASE).is_some()
}

fn clash(view: &View, old: &Value, new: &Value) -> bool {
    let class = |ingress: &Value| ingress["spec"]["ingressClassName"].as_str().map(String::from);
    if class(old).zip(class(new)).is_some_and(|(old, new)| old != new) {
        return false;
    }
    let held = holdings(view, old);
    (!held.is_empty() && !held.is_disjoint(&holdings(view, new))) || repels(old, new) || repels(new, old)
}

fn holdings(view: &View, manifest: &Value) -> BTreeSet<Holding> {
    let (id, spec) = (Id::of(manifest), &manifest["spec"]);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_string();
    let mut held = BTreeSet::new();
    match id.kind {
        "Service" => {
            let ports = items(&spec["ports"]).map(|port| &port["nodePort"]).chain([&spec["healthCheckNodePort"]]);
            held.extend(ports.filter_map(Value::as_i64).filter(|port| *port > 0).map(Holding::NodePort));
            let addresses = items(&spec["clusterIPs"]).chain([&spec["clusterIP"], &spec["loadBalancerIP"]]).map(text);
            held.extend(addresses.filter(|address| !address.is_empty() && address != "None").map(Holding::Address));
        }
        "Ingress" => {
            for rule in items(&spec["rules"]) {
                let route = |path: &Value| Holding::Route { host: text(&rule["host"]), path: text(&path["path"]) };
                held.extend(items(&rule["http"]["paths"]).map(route));
            }
        }
        "HorizontalPodAutoscaler" => {
            let target = &spec["scaleTargetRef"];
            held.insert(Holding::Scaling { kind: text(&target["kind"]), name: text(&target["name"]) });
        }
        _ => {}
    }
    let pod = &spec["template"]["spec"];
    let containers = CONTAINER_LISTS.into_iter().flat_map(|list| items(&pod[list]));
    for port in containers.flat_map(|container| items(&container["ports"])) {
        let number = port[if pod["hostNetwork"] == true { "containerPort" } else { "hostPort" }].as_i64();
        let protocol = port["protocol"].as_str().unwrap_or("TCP").into();
        held.extend(number.filter(|number| *number > 0).map(|number| Holding::HostPort { protocol, number }));
    }
    let mounted = items(&pod["volumes"]).filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    let claims = mounted.map(String::from).chain(pod_template::claim_names(manifest));
    held.extend(claims.filter(|name| !is_shared(view, name)).map(Holding::Claim));
    held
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

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
