//! Works out where a Stack's state is, by the rules that its next run will follow.
//!
//! A run has all of the module's sources and variables. From here only some can be read, and what the rest may set is
//! taken from the last run.

use std::path::{Path, PathBuf};

use anyhow::Context;
use hcl::eval::Evaluate;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde_json::{Map, Value};
use terrace_core::{
    api::{
        names,
        stack::{StackSpec, record::Record},
    },
    terragrunt::choice::UNIT_FILES,
};
use terrace_runner::{
    engine::{
        kube_state::KUBERNETES,
        module::{self, Module},
    },
    inputs::{
        backend::{kind_and_block, settings_from_sources, settings_from_spec},
        kube_backend,
    },
    pod::{
        cluster::{Data, data_of},
        tree,
    },
};

use super::store::Store;
use crate::{cluster::find, objects::read, stack::Stack};

type Settings = Map<String, Value>;

/// The settings that say which Secret holds a state, and whether it is in this cluster.
const LOCATING: [&str; 3] = ["secret_suffix", "namespace", "in_cluster_config"];

pub(crate) enum Place {
    Cluster(Box<Store>),
    /// Only the engine can reach it, or knows where it is.
    Beyond,
}

pub(crate) async fn locate(stack: &Stack, spec: &StackSpec, record: &Record) -> anyhow::Result<Place> {
    let kind = &spec.backend.kind;
    if !kind.is_empty() && kind != KUBERNETES {
        return Ok(Place::Beyond);
    }
    let (is_readable, declared) = match declared(stack, spec).await? {
        Some((kind, _)) if kind != KUBERNETES => return Ok(Place::Beyond),
        Some((_, settings)) => (true, settings),
        None => (false, Settings::new()),
    };
    let (mut settings, unknown) = complete(stack, spec, declared).await?;
    let is_unknown = |name: &str| unknown.iter().any(|it| it == name);
    if !is_unknown("in_cluster_config") && !kube_backend::is_in_cluster(&settings) {
        return Ok(Place::Beyond);
    }
    settings.retain(|name, _| !is_unknown(name));

    let default_suffix = if is_readable && !LOCATING.into_iter().any(is_unknown) {
        Some(names::state_suffix(&stack.target.name))
    } else {
        last_suffix(spec, record)
    };
    let given = |name: &str| settings.get(name).and_then(Value::as_str);
    let (suffix, namespace) = match (given("secret_suffix"), given("namespace"), &default_suffix) {
        (suffix, namespace, Some(default)) => {
            (suffix.unwrap_or(default), namespace.unwrap_or(&stack.cluster.namespace))
        }
        (Some(suffix), Some(namespace), None) if kind == KUBERNETES => (suffix, namespace),
        // The backend is set in the module's sources, and no run has found the state in this namespace.
        _ => return Ok(Place::Beyond),
    };
    let labels = settings.get("labels").map(read).unwrap_or_default();
    Ok(Place::Cluster(Box::new(Store::new(&stack.cluster, namespace, spec, suffix, labels)?)))
}

/// Lays `spec.backend` over the settings that the sources declare. It also returns the names of those that stay
/// unknown.
async fn complete(stack: &Stack, spec: &StackSpec, mut settings: Settings) -> anyhow::Result<(Settings, Vec<String>)> {
    let secret = match spec.backend.secret_name.as_str() {
        "" => Data::new(),
        name => {
            let secret = find::<Secret>(&stack.cluster.api(), name).await?;
            data_of(&secret.with_context(|| format!("Secret {name} of spec.backend does not exist"))?)
        }
    };
    let given = settings_from_spec(&spec.backend, secret);
    let mut unknown = evaluate(&mut settings, &spec.vars);
    unknown.retain(|name| !given.contains_key(name));
    settings.extend(given);
    Ok((settings, unknown))
}

/// The `secret_suffix` that the last run found. A run names its Secret only if that is in the Stack's namespace.
fn last_suffix(spec: &StackSpec, record: &Record) -> Option<String> {
    let prefix = names::state_secret(&spec.workspace, "");
    Some(record.state_secret.as_ref()?.strip_prefix(&prefix)?.into())
}

/// Fills in the variables that OpenTofu allows in a backend's settings, and returns the names of the settings that
/// still have an expression. Only `spec.vars` is certain from here, since it wins over every other source of a
/// variable.
fn evaluate(settings: &mut Settings, vars: &Map<String, Value>) -> Vec<String> {
    let mut context = hcl::eval::Context::new();
    context.declare_var("var", hcl::to_value(vars).unwrap_or_default());
    let mut unknown = Vec::new();
    for (name, setting) in settings {
        if fill_in(setting, &context).is_none() {
            unknown.push(name.clone());
        }
    }
    unknown
}

fn fill_in(setting: &mut Value, context: &hcl::eval::Context) -> Option<()> {
    match setting {
        Value::String(text) => *text = text.parse::<hcl::Template>().ok()?.evaluate(context).ok()?,
        Value::Object(fields) => fields.values_mut().try_for_each(|field| fill_in(field, context))?,
        _ => {}
    }
    Some(())
}

/// The backend's type and the settings that the sources give it, if all of them can be read from here.
async fn declared(stack: &Stack, spec: &StackSpec) -> anyhow::Result<Option<(String, Settings)>> {
    if !spec.runner.prepare.is_empty() {
        return Ok(None);
    }
    let top = tempfile::tempdir()?;
    for source in &spec.sources {
        let files: Vec<(String, String)> = match (&source.files, &source.config_map) {
            (Some(files), _) => files.clone().into_iter().collect(),
            (_, Some(map)) => match find::<ConfigMap>(&stack.cluster.api(), &map.name).await? {
                Some(map) if map.binary_data.is_none() => map.data.into_iter().flatten().collect(),
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        for (name, text) in files {
            tree::write(top.path(), Path::new(&source.into).join(name), text)?;
        }
    }
    Ok(read_backend(&top.path().canonicalize()?, spec))
}

fn read_backend(top: &Path, spec: &StackSpec) -> Option<(String, Settings)> {
    // The paths come from the cluster, and must not lead to this machine's files.
    let inside = |path: PathBuf| path.canonicalize().ok().filter(|real| real.starts_with(top));
    let folder = inside(top.join(&spec.path))?;
    // Only Terragrunt can say which backend it would generate.
    if UNIT_FILES.iter().any(|file| folder.join(file).exists()) {
        return None;
    }
    let module = Module::read(&folder, spec.engine.name).ok().filter(|module| module.is_whole)?;
    let (kind, own) = kind_and_block(&spec.backend, &module);
    let mut files = Vec::new();
    for file in &spec.backend.config_files {
        files.push(module::read_as_json(&inside(folder.join(file)).or_else(|| inside(top.join(file)))?)?);
    }
    Some((kind.into(), settings_from_sources(own, files)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_setting_is_known_if_the_spec_has_its_variables() {
        let block = r#"
            secret_suffix     = "${var.env}-${var.place.number}"
            labels            = { env = var.env }
            in_cluster_config = var.here
            namespace         = var.from_a_secret
            host              = lower(local.host)
        "#;
        let mut settings: Settings = hcl::from_str(block).unwrap();
        let vars = json!({"env": "prod", "place": {"number": 2}, "here": false});
        let mut unknown = evaluate(&mut settings, vars.as_object().unwrap());
        unknown.sort();
        assert_eq!(unknown, ["host", "namespace"]);
        assert_eq!((&settings["secret_suffix"], &settings["labels"]), (&json!("prod-2"), &json!({"env": "prod"})));
        assert!(!kube_backend::is_in_cluster(&settings));
    }
}
