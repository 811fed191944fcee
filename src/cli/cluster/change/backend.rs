//! Works out where a Stack's state is, as its next run would.

use std::path::{Path, PathBuf};

use anyhow::Context;
use hcl::eval::Evaluate;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use serde_json::{Map, Value};
use terrace_core::api::{
    names,
    stack::{StackSpec, record::Record},
};
use terrace_runner::{
    engine::{
        self,
        kube_state::{self, KUBERNETES},
        module::{self, Module},
    },
    inputs::kube_backend::ELSEWHERE,
    pod::{cluster::data_of, tree},
};

use super::{
    stack::{Stack, find},
    store::Store,
};

type Settings = Map<String, Value>;

/// The settings that say which Secret holds a state, and whether it is in this cluster.
const LOCATING: [&str; 3] = ["secret_suffix", "namespace", "in_cluster_config"];

pub enum Place {
    Cluster(Box<Store>),
    /// Only the engine can reach it. This says where it is.
    Beyond(String),
}

/// What to tell a person who must do it with the engine.
pub fn by_hand(spec: &StackSpec, place: &str, arguments: &str) -> String {
    let program = engine::program(spec.engine.name);
    let workspace =
        if spec.workspace == "default" { String::new() } else { format!("TF_WORKSPACE={} ", spec.workspace) };
    format!(
        "{place}, so only the engine can reach it. In the module, after `{program} init` with the Stack's backend \
         settings, run `{workspace}{program} {arguments}`"
    )
}

pub async fn locate(stack: &Stack<'_>, spec: &StackSpec, record: &Record) -> anyhow::Result<Place> {
    let in_backend = |kind: &str| Ok(Place::Beyond(format!("the state is in the `{kind}` backend")));
    let kind = &spec.backend.kind;
    if !kind.is_empty() && kind != KUBERNETES {
        return in_backend(kind);
    }
    let declared = match declared(stack, spec).await? {
        Some((kind, _)) if kind != KUBERNETES => return in_backend(&kind),
        other => other.map(|(_, settings)| settings),
    };
    let is_readable = declared.is_some();
    let mut settings = declared.unwrap_or_default();
    let mut unknown = evaluate(&mut settings, &spec.vars);
    unknown.retain(|name| !spec.backend.config.contains_key(name));
    settings.extend(spec.backend.config.clone());
    let name = &spec.backend.secret_name;
    if !name.is_empty() {
        let secret = find::<Secret>(&stack.api(), name).await?;
        let data = data_of(&secret.with_context(|| format!("Secret {name} of spec.backend does not exist"))?);
        let text = |value: &[u8]| String::from_utf8_lossy(value).trim_end_matches(['\r', '\n']).into();
        unknown.retain(|name| !data.contains_key(name));
        settings.extend(data.into_iter().map(|(key, value)| (key, text(&value))));
    }
    if settings.get("in_cluster_config").map_or_else(|| ELSEWHERE.iter().any(|it| settings.contains_key(*it)), is_false)
    {
        return Ok(Place::Beyond("the `kubernetes` backend is set to connect to a cluster in its own way".into()));
    }

    let is_whole = is_readable && !unknown.iter().any(|name| LOCATING.contains(&name.as_str()));
    settings.retain(|name, _| !unknown.contains(name));
    let (namespace, default_suffix) = (stack.cluster.namespace.as_str(), names::state_suffix(&stack.target.name));
    // What the sources may set is known only from the last run, which names a Secret only if it is in this namespace.
    let prefix = kube_state::state_secret(&spec.workspace, "");
    let last_suffix = record.state_secret.as_deref().and_then(|secret| secret.strip_prefix(&prefix));
    let fallback = if is_whole { Some(default_suffix.as_str()) } else { last_suffix };
    let given = |name: &str| settings.get(name).and_then(Value::as_str);
    let (suffix, namespace) = (given("secret_suffix").or(fallback), given("namespace").or(fallback.map(|_| namespace)));
    let is_kubernetes = fallback.is_some() || kind == KUBERNETES;
    let Some((suffix, namespace)) = suffix.zip(namespace).filter(|_| is_kubernetes) else {
        let unknown = "the backend is set in the module's sources, and no run has found the state in this namespace";
        return Ok(Place::Beyond(unknown.into()));
    };
    let labels = settings.get("labels").and_then(|labels| serde_json::from_value(labels.clone()).ok());
    Ok(Place::Cluster(Box::new(Store::new(stack.cluster, namespace, spec, suffix, labels.unwrap_or_default())?)))
}

/// Fills in the variables that OpenTofu allows in a backend's settings, and returns the names of the settings that still
/// have an expression. Only `spec.vars` is certain from here, since it wins over every other source of a variable.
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

fn is_false(setting: &Value) -> bool {
    *setting == false || *setting == "false"
}

/// The backend's type and the settings that the sources give it, if all of them can be read from here.
async fn declared(stack: &Stack<'_>, spec: &StackSpec) -> anyhow::Result<Option<(String, Settings)>> {
    if !spec.runner.prepare.is_empty() {
        return Ok(None);
    }
    let top = tempfile::tempdir()?;
    for source in &spec.sources {
        let files: Vec<(String, String)> = match (&source.files, &source.config_map) {
            (Some(files), _) => files.clone().into_iter().collect(),
            (_, Some(map)) => match find::<ConfigMap>(&stack.api(), &map.name).await? {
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
    let module = Module::read(&folder, spec.engine.name).ok().filter(|module| module.is_whole)?;
    let own = module.backend.filter(|own| spec.backend.kind.is_empty() || spec.backend.kind == own.kind);
    let (kind, mut settings) = own.map_or((KUBERNETES.into(), Settings::new()), |own| (own.kind, own.settings));
    for file in &spec.backend.config_files {
        settings.extend(module::read_as_json(&inside(folder.join(file)).or_else(|| inside(top.join(file)))?)?);
    }
    Some((kind, settings))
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
        assert!(is_false(&settings["in_cluster_config"]));
    }
}
