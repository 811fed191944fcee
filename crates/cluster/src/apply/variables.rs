//! Checks the variables that a person gives against the module, and lays them over those that the Stack has.

use std::path::Path;

use serde_json::{Map, Value, json};
use terrace_runner::{
    engine::module::parse_as_json,
    inputs::variables::{convert, expectation},
};

use super::upload::Upload;
use crate::refusal::Refusal;

/// Where the files of variables go among the sources. The engine gives them their meaning.
const FOLDER: &str = ".terrace-vars";

/// Anyone who can read the Stack sees all of these.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    /// Names and values for `spec.vars`. A value is read as a ConfigMap's is, by the type that the module declares.
    pub values: Vec<(String, String)>,
    /// They replace the files of an earlier apply. Later files win, and `values` win over all.
    pub files: Vec<VariablesFile>,
    /// Drop `spec.vars`, and the files of an earlier apply.
    pub reset: bool,
}

/// A `.tfvars` or `.tfvars.json` file.
#[derive(Clone, Debug)]
pub struct VariablesFile {
    /// Its name, without a folder.
    pub name: String,
    pub text: String,
}

/// The variables, read and checked.
#[derive(Default)]
pub(super) struct Given {
    values: Map<String, Value>,
    files: Map<String, Value>,
    /// The variables that those files set.
    in_files: Vec<String>,
    reset: bool,
}

fn names_in(file: &str, text: &str) -> impl Iterator<Item = String> + use<> {
    parse_as_json(Path::new(file), text).unwrap_or_default().into_iter().map(|(name, _)| name)
}

impl Given {
    pub(super) fn check(variables: Variables, upload: &Upload) -> anyhow::Result<Self> {
        let mut given = Self { reset: variables.reset, ..Self::default() };
        for (name, text) in variables.values {
            let refuse = |cause: String| Refusal::BadVariable { name: name.clone(), cause };
            let kind = match upload.module.variables.get(&name) {
                Some(declared) => &declared.kind,
                None if upload.module.is_whole => {
                    return Err(refuse("the module declares no such variable".into()).into());
                }
                None => "",
            };
            let json = convert(&text, kind).ok_or_else(|| refuse(format!("not {}", expectation(kind))))?;
            given.values.insert(name, serde_json::from_str(&json)?);
        }
        for (index, VariablesFile { name, text }) in variables.files.into_iter().enumerate() {
            let name = format!("{index:02}-{name}");
            given.in_files.extend(names_in(&name, &text));
            given.files.insert(name, text.into());
        }
        Ok(given)
    }

    /// The sensitive variables that get a value from these, or from a file in the upload.
    pub(super) fn exposed(&self, upload: &Upload) -> Vec<String> {
        let mut visible: Vec<String> = self.values.keys().chain(&self.in_files).cloned().collect();
        for (name, text) in upload.files.iter().filter(|(name, _)| name.contains(".tfvars")) {
            visible.extend(names_in(name, text));
        }
        let sensitive = upload.module.variables.iter().filter(|(_, variable)| variable.sensitive);
        sensitive.map(|(name, _)| name).filter(|name| visible.contains(name)).cloned().collect()
    }

    /// Lays the variables over those in `spec`. Returns the source that has the files, and what stays from before.
    pub(super) fn lay_over(&self, spec: &mut Value) -> (Option<Value>, Vec<String>) {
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

pub(super) fn set_unless_empty(spec: &mut Value, field: &str, value: Value) {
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
