//! Describes a workload or a Service by what it says about itself.

use std::collections::BTreeMap;

use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;
use serde_json::Value;
use terrace_core::{
    api::{
        API_VERSION,
        health::{Container, Health},
        names,
    },
    health,
    text::json,
    version::Image,
    wire::observed::Object,
};

use super::entry::{Entry, HelmRelease};
use crate::objects::{kind_of, read};

const DOMAINS: [&str; 3] = ["terrace.dev", "fluxcd.io", "flux.weave.works"];
/// Flux 1 names the Helm release behind a workload in one of these, as `NAMESPACE:helmrelease/NAME`.
const ANTECEDENTS: [&str; 2] = ["helm.fluxcd.io/antecedent", "flux.weave.works/antecedent"];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Port {
    node_port: Option<i64>,
}

pub(super) fn entry(live: &DynamicObject, node_address: Option<&str>) -> Entry {
    let mut entry = Entry {
        kind: kind_of(live).into(),
        namespace: live.namespace(),
        name: live.name_any(),
        labels: live.labels().clone(),
        annotations: our_annotations(live),
        release: release(live).map(String::from),
        ..Entry::default()
    };
    match json::from_str::<Object>(&serde_json::json!(live).to_string()) {
        Ok(object) => {
            let assessment = health::assess(&object);
            entry.set_health(assessment.health, &assessment.message);
            (entry.rollout, entry.containers) = (assessment.rollout, health::containers(&object));
            for endpoint in health::endpoints(&object) {
                entry.addresses.extend(endpoint.ports.iter().map(|port| address(&endpoint.address, port)));
            }
        }
        Err(error) => entry.set_health(Health::Progressing, &format!("it cannot be read ({error})")),
    }
    if entry.kind == "HelmRelease" {
        images_in_values("values", &live.data["spec"]["values"], &mut entry.containers);
    }
    if is_node_port(live) {
        let ports = read::<Vec<Port>>(&live.data["spec"]["ports"]).into_iter().filter_map(|port| port.node_port);
        entry.addresses.extend(ports.map(|port| address(node_address.unwrap_or("<node>"), port)));
    }
    for Container { name, image, .. } in &entry.containers {
        entry.warnings.extend(Image::parse(image).err().map(|cause| format!("the image of {name}: {cause}")));
    }
    match helm_release(live) {
        // A runner keeps Helm's marks only so that Helm could take the object back.
        Ok(_) if live.annotations().contains_key(names::OWNER_ANNOTATION) => {}
        Ok(behind) => entry.helm_release = behind,
        Err(warning) => entry.warnings.push(warning),
    }
    entry
}

fn our_annotations(object: &DynamicObject) -> BTreeMap<String, Value> {
    let mut ours = BTreeMap::new();
    for (key, value) in object.annotations() {
        let domain = format!(".{}", key.split_once('/').unwrap_or_default().0);
        if DOMAINS.iter().any(|known| domain.ends_with(&format!(".{known}"))) {
            ours.insert(key.clone(), if value == "true" { true.into() } else { value.as_str().into() });
        }
    }
    ours
}

pub(super) fn is_node_port(object: &DynamicObject) -> bool {
    kind_of(object) == "Service" && object.data["spec"]["type"] == "NodePort"
}

pub(super) fn release(object: &DynamicObject) -> Option<&str> {
    let mut owners = object.owner_references().iter();
    owners.find(|owner| owner.api_version == API_VERSION && owner.kind == "Release").map(|owner| &*owner.name)
}

fn address(host: &str, port: impl std::fmt::Display) -> String {
    if host.contains(':') { format!("[{host}]:{port}") } else { format!("{host}:{port}") }
}

/// Flux's object if there is one, and else Helm's own name for the release.
fn helm_release(object: &DynamicObject) -> Result<Option<HelmRelease>, String> {
    let named = |marks: &BTreeMap<String, String>, prefix: &str| {
        let namespace = marks.get(&format!("{prefix}namespace")).cloned().or(object.namespace())?;
        Some(HelmRelease { namespace, name: marks.get(&format!("{prefix}name"))?.clone() })
    };
    if let Some(by_flux) = named(object.labels(), "helm.toolkit.fluxcd.io/") {
        return Ok(Some(by_flux));
    }
    let Some((key, id)) = ANTECEDENTS.into_iter().find_map(|key| object.annotations().get_key_value(key)) else {
        return Ok(named(object.annotations(), "meta.helm.sh/release-"));
    };
    let parts = id.split_once(':').and_then(|(namespace, rest)| Some((namespace, rest.split_once('/')?.1)));
    let parts = parts.filter(|(namespace, name)| !namespace.is_empty() && !name.is_empty());
    let (namespace, name) = parts.ok_or_else(|| format!("{key} is not of the form NAMESPACE:KIND/NAME"))?;
    Ok(Some(HelmRelease { namespace: namespace.into(), name: name.into() }))
}

/// By the charts' convention, `image` is a reference, or has `registry`, `repository` and `tag`.
fn images_in_values(name: &str, values: &Value, found: &mut Vec<Container>) {
    let image = &values["image"];
    let (repository, tag) = match image.as_str() {
        Some(reference) => (reference, &values["tag"]),
        None => (read(&image["repository"]), &image["tag"]),
    };
    if !repository.is_empty() {
        let tag: String = if tag.is_number() { tag.to_string() } else { read(tag) };
        let image = match read(&image["registry"]) {
            "" => format!("{repository}:{tag}"),
            registry => format!("{registry}/{repository}:{tag}"),
        };
        found.push(Container { name: name.into(), image: image.trim_end_matches(':').into(), init: false });
    }
    for (key, inner) in values.as_object().into_iter().flatten() {
        images_in_values(key, inner, found);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn described(kind: &str, metadata: &Value, spec: &Value) -> Value {
        let (api_version, kind) = kind.split_once(' ').unwrap();
        let mut object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
        (object["metadata"]["name"], object["metadata"]["namespace"]) = ("x".into(), "here".into());
        json!(entry(&serde_json::from_value(object).unwrap(), Some("2001:db8::1")))
    }

    #[test]
    fn each_way_of_naming_a_helm_release_is_understood() {
        let flux = json!({"helm.toolkit.fluxcd.io/name": "a", "helm.toolkit.fluxcd.io/namespace": "flux"});
        let helm = json!({"meta.helm.sh/release-name": "b"});
        let old = |id: &str| json!({"annotations": {"helm.fluxcd.io/antecedent": id}});
        for (metadata, expected) in [
            (json!({"labels": flux, "annotations": helm}), json!({"namespace": "flux", "name": "a"})),
            (json!({"annotations": helm}), json!({"namespace": "here", "name": "b"})),
            (old("old:helmrelease/c"), json!({"namespace": "old", "name": "c"})),
            (json!({}), Value::Null),
        ] {
            assert_eq!(described("apps/v1 Deployment", &metadata, &json!({}))["helmRelease"], expected);
        }
        let warnings = described("apps/v1 Deployment", &old("nonsense"), &json!({}))["warnings"].take();
        assert_eq!(warnings, json!(["helm.fluxcd.io/antecedent is not of the form NAMESPACE:KIND/NAME"]));
    }

    #[test]
    fn only_our_annotations_are_shown_and_a_bad_image_hides_no_other() {
        let annotations =
            json!({"fluxcd.io/automated": "true", "filter.fluxcd.io/a": "1.*", "notterrace.dev/a": "b", "c": "d"});
        let values =
            json!({"image": "NOT VALID", "db": {"image": {"registry": "r.example", "repository": "db", "tag": 17}}});
        let kind = "helm.toolkit.fluxcd.io/v2 HelmRelease";
        let shown = described(kind, &json!({"annotations": annotations}), &json!({"values": values}));
        assert_eq!(shown["annotations"], json!({"fluxcd.io/automated": true, "filter.fluxcd.io/a": "1.*"}));
        assert_eq!(shown["containers"][1], json!({"name": "db", "image": "r.example/db:17"}));
        assert_eq!(shown["warnings"].as_array().unwrap().len(), 1);
        assert!(shown["warnings"][0].as_str().unwrap().starts_with("the image of values: "));
    }

    #[test]
    fn an_ipv6_address_is_bracketed() {
        let spec = json!({"type": "NodePort", "ports": [{"port": 80, "nodePort": 30080}]});
        assert_eq!(described("v1 Service", &json!({}), &spec)["addresses"], json!(["[2001:db8::1]:30080"]));
    }
}
