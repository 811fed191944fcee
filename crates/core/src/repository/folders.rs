//! Makes the manifest of a folder's Stack: the template, with the folder's `terrace.yaml` laid over it.

use serde_json::{Value, json};

use crate::{
    api::{
        API_VERSION, names,
        repository::{Folder, Privilege, StackSet},
        settings::Settings,
        stack::StackSpec,
    },
    manifest, stack,
    text::{
        checks::{Checked, check, require},
        json::{self, FieldError},
    },
    wire::kinds::Declared,
};

/// The fields of a spec that a folder may set only if its entry allows that. A hook is a Pod of any account.
const GUARDED: [(&str, Privilege); 5] = [
    ("policy", Privilege::Policy),
    ("runner", Privilege::Runner),
    ("proposals", Privilege::Runner),
    ("hooks", Privilege::Runner),
    ("deletionPolicy", Privilege::DeletionPolicy),
];

/// A folder whose `terrace.yaml` has been read, and so has a name.
#[derive(Clone)]
pub(super) struct Draft<'a> {
    pub name: String,
    pub path: &'a str,
    pub folder: &'a Folder,
    pub set: &'a StackSet,
    /// The file's `metadata` and `spec`.
    pub own: Value,
}

impl<'a> Draft<'a> {
    /// The error is a clause.
    pub(super) fn read(repository: &str, set: &'a StackSet, path: &'a str, folder: &'a Folder) -> Result<Self, String> {
        let own = read_settings(folder, set).map_err(|cause| format!("terrace.yaml: {cause}"))?;
        let usual = default_name(repository, path);
        let of_template = set.template.get("metadata").and_then(|metadata| metadata["name"].as_str());
        let pattern = own["metadata"]["name"].as_str().or(of_template).unwrap_or("{{name}}");
        let name = fill_in(pattern, &usual, path);
        if !names::is_object_name(&name) {
            return Err(
                "its Stack has no legal name, which has lower-case letters, digits, dashes and dots. Give it one, \
                        as metadata.name in terrace.yaml"
                    .into(),
            );
        }
        Ok(Self { name, path, folder, set, own })
    }

    /// Whether the file says what the Stack is called, in a way that stays the same if the folder is moved.
    pub(super) fn pins_name(&self) -> bool {
        self.own["metadata"]["name"] == self.name
    }

    /// Whether the file says what the Stack needs.
    pub(super) fn lists_needs(&self) -> bool {
        self.own["spec"]["needs"].is_array()
    }

    /// The Stack, which also needs the Stacks `upstream`. It has no namespace yet.
    pub(super) fn manifest(
        &self,
        repository: &str,
        upstream: &[&str],
        settings: &Settings,
    ) -> Result<Value, FieldError> {
        let mut made = json!({"metadata": {}, "spec": {}});
        for layer in [&Value::from(self.set.template.clone()), &self.own] {
            for part in ["metadata", "spec"] {
                if layer[part].is_object() {
                    json_patch::merge(&mut made[part], &layer[part]);
                }
            }
        }
        fill_in_values(&mut made, &self.name, self.path);
        (made["apiVersion"], made["kind"]) = (API_VERSION.into(), "Stack".into());
        made["metadata"]["name"] = self.name.as_str().into();

        let spec = &mut made["spec"];
        let mut source = json!({"repository": {"name": repository}});
        if !self.set.reference.is_empty() {
            source["repository"]["ref"] = self.set.reference.as_str().into();
        }
        spec["sources"] = [source].into_iter().chain(json::items(&spec["sources"]).cloned()).collect();
        spec["path"] = self.path.into();
        for need in upstream.iter().map(|name| json!({"stack": name})) {
            match &mut spec["needs"] {
                Value::Array(needs) if !needs.contains(&need) => needs.push(need),
                absent @ Value::Null => *absent = json!([need]),
                _ => {}
            }
        }

        // The API server would drop a misspelt field without a word.
        let typed: StackSpec = json::strictly(spec).map_err(|error| error.within("spec"))?;
        stack::validate::validate(&typed, &self.name, settings)?;
        manifest::drop_idle_nulls(&mut made);
        manifest::clean(&mut made, "", &Declared::any())?;
        made["metadata"]["labels"][names::REPOSITORY_LABEL] = repository.into();
        made["metadata"]["annotations"][names::FOLDER_ANNOTATION] = self.folder.digest().into();
        Ok(made)
    }
}

pub(super) fn check_template(repository: &str, set: &StackSet, settings: &Settings) -> Checked {
    let folder = Folder::default();
    let draft = Draft::read(repository, set, "folder", &folder);
    let draft = draft.map_err(|_| FieldError::new("metadata.name", "gives no legal name for an object"))?;
    draft.manifest(repository, &[], settings).map(drop)
}

/// Checks what a template and a `terrace.yaml` have in common.
pub(super) fn check_shape(layer: &Value) -> Checked {
    check(layer.is_object(), "", "expected the keys metadata and spec")?;
    only_keys(layer, &["apiVersion", "kind", "metadata", "spec"], "a Stack's fields go under `spec`")?;
    check(layer.get("kind").is_none_or(|kind| kind == "Stack"), "kind", "expected Stack, or nothing")?;
    for part in ["metadata", "spec"] {
        check(layer[part].is_object() || layer[part].is_null(), part, "expected a map")?;
    }
    let (metadata, spec) = (&layer["metadata"], &layer["spec"]);
    only_keys(metadata, &["name", "labels", "annotations"], "only name, labels and annotations can be set")
        .map_err(|error| error.within("metadata"))?;
    check(metadata.get("name").is_none_or(Value::is_string), "metadata.name", "expected a string: put it in quotes")?;
    for map in ["labels", "annotations"] {
        for key in metadata[map].as_object().into_iter().flat_map(serde_json::Map::keys) {
            let is_free = !key.starts_with("terrace.dev/") || key == "terrace.dev/run";
            require(is_free, || format!("metadata.{map}[{key}]"), "not allowed: it is Terrace's own")?;
        }
    }
    check(
        spec.get("approvedPlan").is_none(),
        "spec.approvedPlan",
        "not allowed: approve on the Stack, or by a review",
    )?;
    check(spec.get("path").is_none(), "spec.path", "not allowed: it is the folder")?;
    check(spec.get("sources").is_none_or(Value::is_array), "spec.sources", "expected a list")
}

fn only_keys(map: &Value, known: &[&str], advice: &str) -> Checked {
    let unknown =
        map.as_object().into_iter().flat_map(serde_json::Map::keys).find(|key| !known.contains(&key.as_str()));
    unknown.map_or(Ok(()), |key| Err(FieldError::new(key, format!("{}; {advice}", json::UNKNOWN_FIELD))))
}

fn read_settings(folder: &Folder, set: &StackSet) -> Result<Value, String> {
    let own = folder.read_settings()?;
    check_shape(&own).and_then(|()| check_privileges(&own["spec"], set)).map_err(|error| error.to_string())?;
    Ok(own)
}

/// A `null` counts as set, since it would take the template's field away.
fn check_privileges(spec: &Value, set: &StackSet) -> Checked {
    check(spec.get("sources").is_none(), "spec.sources", "not allowed: only the template can add sources")?;
    let given = GUARDED.into_iter().filter(|(field, _)| spec.get(field).is_some());
    given.chain((spec["mode"] == "Destroy").then_some(("mode", Privilege::DeletionPolicy))).try_for_each(
        |(field, privilege)| {
            let is_allowed = set.allow.contains(&privilege);
            let cause = format!("not allowed, unless the Repository's entry of spec.stacks has `allow: [{privilege}]`");
            check(is_allowed, &format!("spec.{field}"), &cause)
        },
    )
}

/// The folder's path in lower case, with a dash for each run of other characters.
fn default_name(repository: &str, path: &str) -> String {
    if path == "." {
        return repository.into();
    }
    let lower = path.to_ascii_lowercase();
    lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-")
}

/// A name has no braces, so what is put in is never replaced again.
fn fill_in(text: &str, name: &str, path: &str) -> String {
    let text = text.replace("{{ name }}", "{{name}}").replace("{{ folder }}", "{{folder}}");
    text.replace("{{name}}", name).replace("{{folder}}", path)
}

fn fill_in_values(value: &mut Value, name: &str, path: &str) {
    match value {
        Value::String(text) if text.contains("{{") => *text = fill_in(text, name, path),
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in_values(item, name, path)),
        Value::Object(fields) => fields.values_mut().for_each(|field| fill_in_values(field, name, path)),
        _ => {}
    }
}
