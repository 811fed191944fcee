//! Has OpenTofu decrypt or encrypt a state, and tells the scrubber of the keys in `TF_ENCRYPTION`.
//!
//! The runner decrypts nothing itself, so whatever must be read is read by the engine.

use std::{fs, os::unix::fs::symlink};

use serde_json::{Value, json};
use terrace_core::{api::stack::EngineName, stack::run::Attempt};

use super::{Engine, module, output::Output};
use crate::pod::{
    PRIVATE_DIR,
    hcl_blocks::bodies,
    process::OnStop,
    secrets::{Secrets, names_a_secret},
    tree,
};

/// It holds what an `encryption` block would, in HCL or JSON.
pub(crate) const VARIABLE: &str = "TF_ENCRYPTION";
/// It sorts after every other override file, so its backend wins.
const OVERRIDE_FILE: &str = "~~terrace_override.tf";

/// Tells the scrubber of the passphrases and keys in the text of [`VARIABLE`], which errors can quote on their own.
pub(crate) fn share_keys(configuration: &str, secrets: &Secrets) {
    fn share(value: &Value, secrets: &Secrets) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| share(item, secrets)),
            Value::Object(fields) => {
                for (name, field) in fields {
                    match field {
                        Value::String(text) if names_a_secret(name) => secrets.add_text(text),
                        _ => share(field, secrets),
                    }
                }
            }
            _ => {}
        }
    }
    let parsed = serde_json::from_str(configuration).or_else(|_| hcl::from_str(configuration));
    share(&parsed.unwrap_or_default(), secrets);
}

/// The plain text of the encrypted state in `file`, which is relative to the root module.
pub(crate) async fn decrypt(engine: &Engine<'_>, file: &str) -> Attempt<String> {
    let output = on_file(engine, file, &["state", "pull", "-no-color"], "").await?;
    if !output.succeeded() || output.json().is_empty() {
        return Err(engine.failure("decryption of the state", &output));
    }
    Ok(output.json().into())
}

/// The state `json` as the backend would store it, so that a copy of an encrypted state is encrypted too.
pub(crate) async fn as_stored(engine: &Engine<'_>, json: &str) -> Attempt<Vec<u8>> {
    if !is_configured(engine)? {
        return Ok(json.into());
    }
    let folder = tempfile::tempdir_in(PRIVATE_DIR)?;
    let file = folder.path().join("state").display().to_string();
    let output = on_file(engine, &file, &["state", "push", "-no-color", "-"], json).await?;
    if !output.succeeded() {
        return Err(engine.failure("encryption of the state's copy", &output));
    }
    Ok(fs::read(file)?)
}

fn is_configured(engine: &Engine<'_>) -> std::io::Result<bool> {
    let files = module::configuration_files(&engine.folder, engine.name)?;
    let has_block = files
        .iter()
        .filter_map(|file| module::read_as_json(file))
        .any(|file| bodies(file.get("terraform")).iter().any(|terraform| terraform.contains_key("encryption")));
    Ok(engine.name == EngineName::OpenTofu && (has_block || std::env::var_os(VARIABLE).is_some()))
}

/// No command encrypts or decrypts a file, but the commands on a backend do. So the module gets a `local` backend at
/// `file` for one command, with a data folder of its own that spares it an `init` and leaves the real backend's alone.
async fn on_file(engine: &Engine<'_>, file: &str, arguments: &[&str], input: &str) -> Attempt<Output> {
    let data_folder = tempfile::tempdir_in(PRIVATE_DIR)?;
    for installed in ["modules", "providers"] {
        let real = engine.folder.join(".terraform").join(installed);
        if real.exists() {
            symlink(real, data_folder.path().join(installed))?;
        }
    }
    let initialised = json!({"version": 3, "backend": {"type": "local", "config": {"path": file}}});
    fs::write(data_folder.path().join("terraform.tfstate"), initialised.to_string())?;
    let mut local = engine.clone();
    local.environment.extend([
        ("TF_DATA_DIR".into(), data_folder.path().display().to_string()),
        ("TF_WORKSPACE".into(), "default".into()),
    ]);

    let backend = format!("terraform {{\n  backend \"local\" {{\n    path = {file:?}\n  }}\n}}\n");
    tree::write(&engine.folder, OVERRIDE_FILE, backend)?;
    let output = local.with_input(arguments, input, OnStop::Finish).await;
    fs::remove_file(engine.folder.join(OVERRIDE_FILE))?;
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_passphrase_is_hidden_apart_from_its_configuration() {
        for configuration in [
            "key_provider \"pbkdf2\" \"main\" {\n passphrase = \"made-up words\"\n}",
            r#"{"key_provider": {"pbkdf2": {"main": {"passphrase": "made-up words"}}}}"#,
        ] {
            let secrets = Secrets::default();
            share_keys(configuration, &secrets);
            assert_eq!(secrets.scrub("pbkdf2 main: made-up words"), "pbkdf2 main: ***");
        }
    }
}
