//! Chooses and completes the backend, and checks afterwards which one the engine took.

use std::{fs, path::Path};

use serde_json::{Map, Value};
use terrace_core::{
    api::{names::state_secret, stack::Backend},
    plan::identity::Key,
    stack::run::{Attempt, Ending},
};

use super::{kube_backend, named_file::find_file};
use crate::{
    engine::{
        Engine,
        cloud::{self, CLOUD, REMOTE},
        kube_state::KUBERNETES,
        module::{self, DeclaredBackend, Module},
    },
    pod::{PRIVATE_DIR, Run, cluster::Data, tree},
};

/// The settings that say where a state is, in any backend. A change to the others, such as a credential, moves nothing.
const LOCATING: [&str; 19] = [
    "address",
    "bucket",
    "config_context",
    "conn_str",
    "container_name",
    "endpoint",
    "endpoints",
    "host",
    "hostname",
    "key",
    "namespace",
    "organization",
    "path",
    "prefix",
    "schema_name",
    "secret_suffix",
    "storage_account_name",
    "table_name",
    "workspace_key_prefix",
];

pub(crate) struct Choice {
    kind: String,
    /// The arguments for `init`.
    pub arguments: Vec<String>,
    /// The value of `TF_WORKSPACE`. It is empty where a `cloud` block names the workspace.
    pub workspace: String,
    /// Whether `host` is only the runner's way to keep the state in this cluster, and so no part of its location.
    host_is_ours: bool,
}

/// Where the state is.
pub(crate) struct Location {
    pub digest: String,
    /// The state's Secret, if it is in the Stack's namespace.
    pub secret: Option<String>,
}

/// The fields of `settings` as lines of HCL. JSON is HCL too, once no string in it can start a template.
pub(crate) fn assignments(settings: &Value) -> anyhow::Result<String> {
    let line = |(name, value): (&String, &Value)| {
        anyhow::ensure!(hcl::Identifier::new(name.as_str()).is_ok(), "{name} is not the name of a setting");
        Ok(format!("{name} = {}\n", value.to_string().replace('$', r"\u0024").replace('%', r"\u0025")))
    };
    settings.as_object().into_iter().flatten().map(line).collect()
}

fn settings_argument(kind: &str, mut settings: Map<String, Value>) -> anyhow::Result<String> {
    // The `remote` backend takes its workspaces only as a block.
    let workspaces = if kind == REMOTE { settings.remove("workspaces") } else { None };
    let mut text = assignments(&settings.into())?;
    if let Some(workspaces) = workspaces {
        text = format!("{text}workspaces {{\n{}}}\n", assignments(&workspaces)?);
    }
    let path = Path::new(PRIVATE_DIR).join("spec.backend");
    fs::write(&path, text)?;
    Ok(format!("-backend-config={}", path.display()))
}

/// The backend's type, and the module's own block unless the spec asks for another type.
pub fn kind_and_block<'a>(backend: &'a Backend, module: &'a Module) -> (&'a str, Option<&'a DeclaredBackend>) {
    match &module.backend {
        Some(own) if backend.kind.is_empty() || backend.kind == own.kind => (&own.kind, Some(own)),
        _ if backend.kind.is_empty() => (KUBERNETES, None),
        _ => (&backend.kind, None),
    }
}

/// The settings that the sources give: the module's own block, with each of `spec.backend.configFiles` laid over it.
pub fn settings_from_sources(own: Option<&DeclaredBackend>, files: Vec<Map<String, Value>>) -> Map<String, Value> {
    let mut settings = own.map(|own| own.settings.clone()).unwrap_or_default();
    settings.extend(files.into_iter().flatten());
    settings
}

/// The settings of `spec.backend`, with the `secret` that it names laid over them. They win over those of the sources.
pub fn settings_from_spec(backend: &Backend, secret: Data) -> Map<String, Value> {
    let mut settings = backend.config.clone();
    for (name, value) in secret {
        settings.insert(name, String::from_utf8_lossy(&value).trim_end_matches(['\r', '\n']).into());
    }
    settings
}

pub(crate) async fn choose(
    engine: &Engine<'_>,
    backend: &Backend,
    workspace: &str,
    module: &Module,
) -> Attempt<Choice> {
    let (run, folder) = (engine.run, engine.folder.as_path());
    let (kind, own) = kind_and_block(backend, module);
    if kind == "local" {
        return Err(Ending::invalid(
            "The module's backend is `local`, whose state would die with the Pod. Remove it, or set spec.backend.type.",
        ));
    }
    let has_settings =
        !(backend.config.is_empty() && backend.config_files.is_empty() && backend.secret_name.is_empty());
    if kind == CLOUD && (own.is_none() || has_settings) {
        return Err(Ending::invalid(
            "spec.backend can neither add nor complete a `cloud` block. Write it in the module, give its token in \
             spec.credentials, and set what it leaves open with the TF_CLOUD_ variables in spec.runner.env.",
        ));
    }
    if own.is_none() {
        // Unasked, never an override: if the module has a backend that was not seen here, the engine must object.
        let file = if backend.kind.is_empty() { "~terrace.tf" } else { "~terrace_override.tf" };
        tree::write(folder, file, format!("terraform {{\n  backend \"{kind}\" {{}}\n}}\n"))?;
    }

    let (mut files, mut arguments) = (Vec::new(), Vec::new());
    for file in &backend.config_files {
        let path = find_file(folder, file).map_err(|ending| ending.within("spec.backend.configFiles"))?;
        files.push(module::read_as_json(&path).unwrap_or_default());
        // The engine would read a path that holds `=` as a setting.
        let extension = if path.extension().is_some_and(|extension| extension == "json") { ".json" } else { "" };
        let copy = Path::new(PRIVATE_DIR).join(format!("spec.backend.configFiles[{}]{extension}", arguments.len()));
        fs::copy(path, &copy)?;
        arguments.push(format!("-backend-config={}", copy.display()));
    }
    let secret = match backend.secret_name.as_str() {
        "" => Data::new(),
        name => run.cluster.secret_data(name).await?,
    };
    let mut settings = settings_from_spec(backend, secret);
    let mut given = settings_from_sources(own, files);
    given.extend(settings.clone());
    if kind == KUBERNETES {
        settings.extend(kube_backend::complete(run, engine.name, &given)?);
    }
    let host_is_ours = settings.contains_key("host") && !given.contains_key("host");
    if !settings.is_empty() {
        let argument = settings_argument(kind, settings);
        arguments.push(argument.map_err(|error| Ending::invalid(format!("spec.backend: {error}")))?);
    }
    let workspace = cloud::workspace_variable(kind, &given, workspace)?;
    Ok(Choice { kind: kind.into(), arguments, workspace, host_is_ours })
}

/// It sorts after every other override file, so its backend wins.
pub(super) const LEAD_TO_COPY: &str = "~~terrace_copy_override.tf";

/// Gives the module in `folder` a `local` backend, which has the state in the file `copy` as that of `workspace`.
pub(super) fn lead_to_copy(folder: &Path, copy: &Path, workspace: &str) -> Attempt<Choice> {
    let workspaces = Path::new(PRIVATE_DIR).join("workspaces");
    let in_workspace = tree::make_folder(Path::new(PRIVATE_DIR), &Path::new("workspaces").join(workspace))?;
    if copy.exists() {
        fs::copy(copy, in_workspace.join("terraform.tfstate"))?;
    }
    let settings = assignments(&serde_json::json!({"path": copy, "workspace_dir": workspaces}))?;
    tree::write(folder, LEAD_TO_COPY, format!("terraform {{\n  backend \"local\" {{\n{settings}  }}\n}}\n"))?;
    Ok(Choice { kind: "local".into(), arguments: Vec::new(), workspace: workspace.into(), host_is_ours: false })
}

impl Choice {
    /// Whether the backend might plan and apply on its own server.
    pub(crate) fn may_run_remotely(&self) -> bool {
        [CLOUD, REMOTE].contains(&self.kind.as_str())
    }

    /// Reads what `init` made of it.
    pub(crate) fn locate(&self, run: &Run, key: &Key, folder: &Path) -> Attempt<Location> {
        let initialised = fs::read(folder.join(".terraform/terraform.tfstate")).unwrap_or_default();
        let initialised: Value = serde_json::from_slice(&initialised).unwrap_or_default();
        let (kind, config) =
            (initialised["backend"]["type"].as_str().unwrap_or("local"), &initialised["backend"]["config"]);
        if kind != self.kind {
            let wanted = &self.kind;
            return Err(Ending::invalid(format!(
                "The engine took the backend `{kind}`, not `{wanted}`. Look for an override file in the module."
            )));
        }
        let workspace = match self.workspace.as_str() {
            "" => config["workspaces"]["name"].as_str().unwrap_or_default(),
            chosen => chosen,
        };
        let locating = LOCATING.iter().filter(|name| !(self.host_is_ours && **name == "host"));
        let settings = locating.filter_map(|name| Some(format!("{name}={}", without_password(&config[name])?)));
        let digest = key.digest([kind.into(), workspace.into()].into_iter().chain(settings));
        let here = kind == KUBERNETES
            && config["in_cluster_config"] == true
            && config["namespace"] == *run.assignment.namespace;
        let secret = config["secret_suffix"].as_str().filter(|_| here).map(|suffix| state_secret(workspace, suffix));
        Ok(Location { digest, secret })
    }
}

fn without_password(setting: &Value) -> Option<String> {
    match setting {
        Value::Null => None,
        Value::String(text) => Some(match url::Url::parse(text).ok().filter(url::Url::has_host) {
            Some(url) => url[url::Position::BeforeHost..url::Position::AfterPath].into(),
            None => text.split(' ').filter(|word| !word.starts_with("password=")).collect(),
        }),
        other => Some(other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_setting_stays_text_in_hcl() {
        let written = assignments(&json!({"a": "$${x} %{y} \"\n", "b": {"${k}": [1, true]}})).unwrap();
        let lines: Vec<&str> = written.lines().collect();
        assert_eq!(lines, [r#"a = "\u0024\u0024{x} \u0025{y} \"\n""#, r#"b = {"\u0024{k}":[1,true]}"#]);
        assert!(assignments(&json!({"a = 1\nb": 2})).is_err());
    }

    #[test]
    fn a_new_password_is_not_a_new_place() {
        let place = |text: &str| without_password(&text.into());
        assert_eq!(place("postgres://a:old@db/state"), place("postgres://b:new@db/state"));
        assert_eq!(place("host=db password=old"), place("host=db password=new"));
        assert_ne!(place("postgres://db/state"), place("postgres://db/other"));
    }
}
