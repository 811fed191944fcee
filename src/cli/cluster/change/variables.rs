//! `--var` and `--var-file`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;
use serde_json::{Map, Value, json};
use terrace_core::text;
use terrace_runner::{
    engine::module::read_as_json,
    inputs::variables::{convert, expectation},
};

use super::{terminal, upload::Upload};
use crate::cli::input;

/// Where the files of `--var-file` go among the sources. The engine, not this command, gives them their meaning.
const FOLDER: &str = ".terrace-vars";

#[derive(Args)]
pub struct Variables {
    /// Set a variable in spec.vars, where anyone who can read the Stack sees it.
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = assignment)]
    values: Vec<(String, String)>,
    /// Read variables from a .tfvars or .tfvars.json file. Later files win, and --var wins over all.
    #[arg(long = "var-file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Drop spec.vars, and the files of an earlier --var-file.
    #[arg(long)]
    reset_vars: bool,
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected NAME=VALUE")
}

/// The variables, read and checked.
pub struct Given {
    values: Map<String, Value>,
    files: Map<String, Value>,
    /// The variables that those files set.
    in_files: Vec<String>,
    reset: bool,
}

impl Variables {
    pub fn read(&self, upload: &Upload) -> anyhow::Result<Given> {
        let module = &upload.module;
        let mut given = Given { values: Map::new(), files: Map::new(), in_files: Vec::new(), reset: self.reset_vars };
        for (name, text) in &self.values {
            let declared = module.variables.get(name);
            ensure!(declared.is_some() || !module.is_whole, "--var {name}: the module declares no such variable");
            let kind = declared.map_or("", |variable| &variable.kind);
            let json = convert(text, kind).with_context(|| format!("--var {name}: not {}", expectation(kind)))?;
            given.values.insert(name.clone(), serde_json::from_str(&json)?);
        }
        for (index, file) in self.files.iter().enumerate() {
            let name =
                if file == "-" { "stdin".into() } else { file.file_name().unwrap_or_default().to_string_lossy() };
            let (name, text) = (format!("{index:02}-{name}"), input::read(file)?);
            given.in_files.extend(names_in(&name, &text)?);
            given.files.insert(name, text.into());
        }

        let mut visible: Vec<String> = given.values.keys().chain(&given.in_files).cloned().collect();
        for (name, text) in upload.files.iter().filter(|(name, _)| name.contains(".tfvars")) {
            visible.extend(names_in(name, text)?);
        }
        let exposed = module.variables.iter().filter(|(name, variable)| variable.sensitive && visible.contains(name));
        let exposed: Vec<&String> = exposed.map(|(name, _)| name).collect();
        if !exposed.is_empty() {
            terminal::warn(format!(
                "Anyone who can read the Stack will see the value of {}. A Secret in spec.varsFrom keeps it hidden.",
                text::first_few(&exposed, exposed.len())
            ));
        }
        Ok(given)
    }
}

fn names_in(file: &str, text: &str) -> anyhow::Result<Vec<String>> {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join(file.rsplit('/').next().unwrap_or(file));
    std::fs::write(&path, text)?;
    Ok(read_as_json(&path).into_iter().flatten().map(|(name, _)| name).collect())
}

impl Given {
    /// Lays the variables over those in `spec`. Returns the source that has the files, and what stays from before.
    pub fn lay_over(&self, spec: &mut Value) -> (Option<Value>, Vec<String>) {
        let mut vars = spec["vars"].as_object().filter(|_| !self.reset).cloned().unwrap_or_default();
        // What is in `vars` would win over the file that was just given.
        vars.retain(|name, _| !self.in_files.contains(name) && !self.values.contains_key(name));
        let mut kept: Vec<String> = vars.keys().cloned().collect();
        vars.extend(self.values.clone());
        set_unless_empty(spec, "vars", vars.into());

        let earlier = spec["sources"].as_array().into_iter().flatten().find(|source| source["into"] == FOLDER);
        if let Some(earlier) = earlier.filter(|_| !self.reset && self.files.is_empty()) {
            let files = earlier["files"].as_object().into_iter().flatten();
            kept.extend(files.map(|(name, _)| name.split_once('-').map_or(&**name, |(_, own)| own).to_string()));
            return (Some(earlier.clone()), kept);
        }
        let is_ours =
            |entry: &Value| entry["file"].as_str().is_some_and(|file| file.starts_with(&format!("{FOLDER}/")));
        let others = spec["varsFrom"].as_array().into_iter().flatten().filter(|entry| !is_ours(entry)).cloned();
        let entries = others.chain(self.files.keys().map(|name| json!({"file": format!("{FOLDER}/{name}")}))).collect();
        set_unless_empty(spec, "varsFrom", entries);
        ((!self.files.is_empty()).then(|| json!({"files": self.files, "into": FOLDER})), kept)
    }
}

pub fn set_unless_empty(spec: &mut Value, field: &str, value: Value) {
    if value != json!({}) && value != json!([]) && value != "" {
        spec[field] = value;
    } else if let Some(spec) = spec.as_object_mut() {
        spec.remove(field);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn given(values: &Value, files: &Value, in_files: &[&str], reset: bool) -> Given {
        let map = |value: &Value| value.as_object().unwrap().clone();
        Given {
            values: map(values),
            files: map(files),
            in_files: in_files.iter().map(|it| (*it).into()).collect(),
            reset,
        }
    }

    #[test]
    fn variables_stay_until_they_are_given_again_or_reset() {
        let (secret, none) = (json!({"secret": {"name": "s"}}), json!({}));
        let mut spec = json!({"vars": {"a": {"x": 1}, "b": 2, "c": 3}, "varsFrom": [secret]});
        let (source, kept) =
            given(&json!({"a": {"y": 1}}), &json!({"00-p.tfvars": "b = 5"}), &["b"], false).lay_over(&mut spec);
        let from = json!([secret, {"file": ".terrace-vars/00-p.tfvars"}]);
        assert_eq!((&spec, kept), (&json!({"vars": {"a": {"y": 1}, "c": 3}, "varsFrom": from}), vec!["c".into()]));

        spec["sources"] = json!([source]);
        let before = spec.clone();
        assert_eq!(
            given(&none, &none, &[], false).lay_over(&mut spec),
            (source, ["a", "c", "p.tfvars"].map(String::from).into())
        );
        assert_eq!(spec, before);
        assert_eq!(given(&none, &none, &[], true).lay_over(&mut spec), (None, vec![]));
        assert_eq!((spec.get("vars"), &spec["varsFrom"]), (None, &json!([secret])));
    }
}
