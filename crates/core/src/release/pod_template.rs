//! Finds the Pod template in a manifest, and what it refers to.

use serde_json::Value;

use crate::wire::id::Id;

const TEMPLATES: [&[&str]; 2] = [&["template"], &["jobTemplate", "spec", "template"]];

pub(super) fn under<'a>(spec: &'a Value, path: &[&str]) -> &'a Value {
    path.iter().fold(spec, |outer, field| &outer[field])
}

/// From the spec to the Pod template.
pub(crate) fn template_path(manifest: &Value) -> Option<&'static [&'static str]> {
    TEMPLATES.into_iter().find(|path| under(&manifest["spec"], path)["spec"]["containers"].is_array())
}

pub(crate) fn template(manifest: &Value) -> Option<&Value> {
    Some(under(&manifest["spec"], template_path(manifest)?))
}

/// The spec of the Pod template.
pub(crate) fn pod_mut(manifest: &mut Value) -> Option<&mut Value> {
    let path = template_path(manifest)?;
    path.iter().try_fold(manifest.get_mut("spec")?, |outer, field| outer.get_mut(field))?.get_mut("spec")
}

/// The claims of a StatefulSet's first replica, which has the oldest data.
pub(crate) fn claim_names(manifest: &Value) -> Vec<String> {
    let (id, spec) = (Id::of(manifest), &manifest["spec"]);
    let first = spec["ordinals"]["start"].as_u64().unwrap_or(0);
    let name = |template: &Value| Some(format!("{}-{}-{first}", template["metadata"]["name"].as_str()?, id.name));
    spec["volumeClaimTemplates"].as_array().into_iter().flatten().filter_map(name).collect()
}

/// Each place in a Pod's spec that names a ConfigMap.
pub(crate) fn config_map_names(value: &mut Value) -> Vec<&mut Value> {
    match value {
        Value::Object(fields) => {
            let found = fields.iter_mut().flat_map(|(key, field)| match key.as_str() {
                "configMap" | "configMapRef" | "configMapKeyRef" => field.get_mut("name").into_iter().collect(),
                _ => config_map_names(field),
            });
            found.collect()
        }
        Value::Array(items) => items.iter_mut().flat_map(config_map_names).collect(),
        _ => Vec::new(),
    }
}
