//! Tells a run's scrubber of the Secrets that the Stack uses, before anything can print their values.

use std::{env, path::Path};

use k8s_openapi::api::core::v1::Secret;
use terrace_core::{
    api::stack::{EngineName, StackSpec},
    inputs::references::Kind,
    stack::{references, run::Attempt},
};

use super::{credentials, variables::convert};
use crate::{
    engine::{
        Engine, encryption,
        module::{self, Module},
    },
    pod::{Run, cluster::data_of, secrets::Spelling},
};

pub(crate) async fn learn_from_spec(run: &Run, spec: &StackSpec) -> Attempt<()> {
    run.secrets.list_as_public(&spec.public_keys);
    for used in references::of(spec).into_iter().filter(|used| used.kind == Kind::Secret) {
        let Some(secret) = run.cluster.get::<Secret>(used.name).await? else { continue };
        let signs_in = spec.credentials.iter().any(|credential| credential.secret_name == used.name);
        for (key, value) in data_of(&secret) {
            let text = String::from_utf8_lossy(&value);
            if signs_in && credentials::SECRET_KEYS.contains(&key.as_str()) {
                run.secrets.add_text(&text);
            } else if !(signs_in && credentials::PUBLIC_KEYS.contains(&key.as_str())) {
                let variables = variables_from(spec, used.name, &key);
                let mut names: Vec<&str> = variables.iter().map(String::as_str).collect();
                names.push(&key);
                run.secrets.add_entry(&names, text);
            }
        }
    }
    // The Pod has the values that its Secrets had when it started.
    for entry in &spec.runner.env {
        let from_secret = entry.value_from.as_ref().and_then(|from| from.secret_key_ref.as_ref());
        if let (Some(from), Ok(value)) = (from_secret, env::var(&entry.name)) {
            run.secrets.add_entry(&[&entry.name, &from.key], value);
        }
    }
    encryption::share_keys(&env::var(encryption::VARIABLE).unwrap_or_default(), &run.secrets);
    Ok(())
}

/// The variables of the environment that receive this key under another name, which may say more than the key does.
fn variables_from(spec: &StackSpec, secret: &str, key: &str) -> Vec<String> {
    let mut names = Vec::new();
    for entry in &spec.runner.env {
        let from_secret = entry.value_from.as_ref().and_then(|from| from.secret_key_ref.as_ref());
        if from_secret.is_some_and(|from| from.name == secret && from.key == key) {
            names.push(entry.name.clone());
        }
    }
    for from in &spec.runner.env_from {
        if let (Some(source), Some(prefix)) = (&from.secret_ref, &from.prefix)
            && source.name == secret
        {
            names.push(format!("{prefix}{key}"));
        }
    }
    names
}

/// A variable that is declared sensitive is secret, wherever its value comes from.
pub(crate) fn learn_from_environment(engine: &Engine, module: &Module) {
    let run = engine.run;
    for (name, variable) in module.variables.iter().filter(|(_, variable)| variable.sensitive) {
        let Some(text) = engine.variable(&format!("TF_VAR_{name}")) else { continue };
        run.secrets.add_text(&text);
        if let Some(json) = convert(&text, &variable.kind) {
            run.secrets.add(&serde_json::from_str(&json).unwrap_or_default());
        }
    }
}

/// Call it after `init`: a word counts only once every module has had the chance to call it a secret.
pub(crate) fn learn_spelling(run: &Run, folder: &Path, engine: EngineName) -> Attempt<()> {
    if run.secrets.is_empty() {
        return Ok(());
    }
    let mut spelling = Spelling::default();
    for (_, path) in module::loaded_files(folder, engine)? {
        if let Some(file) = module::read_as_json(&path) {
            spelling.add_file(&file);
        }
    }
    run.secrets.learn_spelling(spelling);
    Ok(())
}
