//! Reads what a module's files declare.
//!
//! The engine remains the judge of them, so a file that cannot be read here is passed over.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs, io,
    path::{Path, PathBuf},
};

use serde::Deserialize;
use serde_json::{Map, Value};
use terrace_core::api::{names, stack::EngineName};

use crate::pod::hcl_blocks::bodies;

#[derive(Debug, Default)]
pub struct Module {
    pub has_files: bool,
    /// Whether every file could be read, so that what is not listed here is not declared.
    pub is_whole: bool,
    pub backend: Option<DeclaredBackend>,
    pub variables: BTreeMap<String, Variable>,
    pub outputs: BTreeSet<String>,
    /// The `source` of each `module` block.
    pub calls: BTreeSet<String>,
}

#[derive(Debug, PartialEq, Eq)]
pub struct DeclaredBackend {
    pub kind: String,
    pub settings: Map<String, Value>,
}

#[derive(Debug, Default)]
pub struct Variable {
    /// The type's first word, such as `string` or `list`; empty if it has none.
    pub kind: String,
    pub sensitive: bool,
    pub default: Value,
}

/// A file of HCL or of JSON, as the JSON that means the same.
pub fn read_as_json(path: &Path) -> Option<Map<String, Value>> {
    let bytes = fs::read(path).ok()?;
    // The engines take any bytes in a comment, such as the accents of a file that was saved as Latin-1.
    parse_as_json(path, &String::from_utf8_lossy(&bytes))
}

/// As [`read_as_json`], for a file's text. Its `path` only says which of the two syntaxes it has.
pub fn parse_as_json(path: &Path, text: &str) -> Option<Map<String, Value>> {
    let text = as_the_engines_read(text);
    if path.extension().is_some_and(|extension| extension == "json") {
        serde_json::from_str(&text).ok()
    } else {
        hcl::from_str(&text).ok()
    }
}

/// The engines pass over what an editor on Windows adds to a file.
pub(super) fn as_the_engines_read(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n")
}

fn labelled(value: Option<&Value>) -> impl Iterator<Item = (&String, &Map<String, Value>)> {
    bodies(value)
        .into_iter()
        .flatten()
        .flat_map(|(label, inner)| bodies(Some(inner)).into_iter().map(move |body| (label, body)))
}

/// The files that the engine loads from `folder`, overrides last.
pub fn configuration_files(folder: &Path, engine: EngineName) -> io::Result<Vec<PathBuf>> {
    let mut by_stem = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let (native, is_json) = name.strip_suffix(".json").map_or((name.as_str(), false), |native| (native, true));
        let Some((stem, extension)) = native.rsplit_once('.').filter(|_| !name.starts_with('.') && path.is_file())
        else {
            continue;
        };
        let key = (stem == "override" || stem.ends_with("_override"), stem.to_string(), is_json);
        match extension {
            "tofu" if engine == EngineName::OpenTofu => drop(by_stem.insert(key, path)),
            "tf" => drop(by_stem.entry(key).or_insert(path)),
            _ => {}
        }
    }
    Ok(by_stem.into_values().collect())
}

impl Module {
    pub fn read(folder: &Path, engine: EngineName) -> io::Result<Self> {
        let files = configuration_files(folder, engine)?;
        let mut module = Self { has_files: !files.is_empty(), is_whole: true, ..Self::default() };
        for file in files {
            match read_as_json(&file) {
                Some(body) => module.add(&body),
                None => module.is_whole = false,
            }
        }
        Ok(module)
    }

    fn add(&mut self, file: &Map<String, Value>) {
        for terraform in bodies(file.get("terraform")) {
            let cloud = bodies(terraform.get("cloud")).into_iter().map(|body| ("cloud", body));
            for (kind, body) in
                labelled(terraform.get("backend")).map(|(kind, body)| (kind.as_str(), body)).chain(cloud)
            {
                self.backend = Some(DeclaredBackend { kind: kind.into(), settings: body.clone() });
            }
        }
        for (name, body) in labelled(file.get("variable")) {
            let variable = self.variables.entry(name.clone()).or_default();
            if let Some(kind) = body.get("type").and_then(Value::as_str) {
                variable.kind =
                    kind.trim_start_matches(['$', '{', ' ']).chars().take_while(char::is_ascii_alphabetic).collect();
            }
            variable.sensitive |=
                ["sensitive", "ephemeral"].iter().any(|flag| body.get(*flag) == Some(&Value::Bool(true)));
            if let Some(default) = body.get("default") {
                variable.default = default.clone();
            }
        }
        self.calls
            .extend(labelled(file.get("module")).filter_map(|(_, body)| Some(body.get("source")?.as_str()?.into())));
        self.outputs.extend(labelled(file.get("output")).map(|(name, _)| name.clone()));
    }
}

/// The configuration files of the root module in `folder` and of every module that `init` found it to call, each with the
/// key of its module.
pub(crate) fn loaded_files(folder: &Path, engine: EngineName) -> io::Result<Vec<(String, PathBuf)>> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Manifest {
        modules: Vec<Installed>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Installed {
        key: String,
        dir: String,
    }
    let manifest = fs::read(folder.join(".terraform/modules/modules.json")).ok();
    let manifest: Manifest = manifest.map(|json| serde_json::from_slice(&json)).transpose()?.unwrap_or_default();
    let mut folders: BTreeMap<String, String> =
        manifest.modules.into_iter().map(|module| (module.key, module.dir)).collect();
    folders.insert(String::new(), ".".into());
    let mut files = Vec::new();
    for (key, relative) in folders {
        for file in configuration_files(&folder.join(relative), engine)? {
            files.push((key.clone(), file));
        }
    }
    Ok(files)
}

/// A digest of the [`loaded_files`].
pub(crate) fn configuration_digest(folder: &Path, engine: EngineName) -> io::Result<String> {
    let mut parts = Vec::new();
    for (key, file) in loaded_files(folder, engine)? {
        parts.push(format!("{key}/{}", file.file_name().unwrap_or_default().display()).into_bytes());
        parts.push(fs::read(file)?);
    }
    Ok(names::digest(parts, 64))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(engine: EngineName, files: &[(&str, &str)]) -> Module {
        let folder = tempfile::tempdir().unwrap();
        for (name, content) in files {
            fs::write(folder.path().join(name), content).unwrap();
        }
        Module::read(folder.path(), engine).unwrap()
    }

    fn backend(engine: EngineName, files: &[(&str, &str)]) -> Option<String> {
        read(engine, files).backend.map(|backend| backend.kind)
    }

    #[test]
    fn the_backend_is_the_one_that_the_engine_would_take() {
        let s3 =
            "\u{feff}terraform {\r\n  required_version = \">= 1\"\r\n}\r\nterraform {\r\n  backend \"s3\" {}\r\n}\r\n";
        let pg = r#"{"terraform": [{"backend": {"pg": {}}}]}"#;
        let (tofu, terraform) = (EngineName::OpenTofu, EngineName::Terraform);
        assert_eq!(backend(tofu, &[("main.tf", s3)]).unwrap(), "s3");
        assert_eq!(backend(tofu, &[("z.tf", s3), ("a_override.tf.json", pg)]).unwrap(), "pg");
        assert_eq!(backend(tofu, &[("main.tf", "terraform {\n cloud {}\n}")]).unwrap(), "cloud");
        assert_eq!(backend(tofu, &[("main.tf", s3), ("main.tofu", "")]), None);
        assert_eq!(backend(terraform, &[("main.tf", s3), ("main.tofu", "")]).unwrap(), "s3");
        assert_eq!(backend(tofu, &[("main.tf", "# backend \"s3\" {}"), (".hidden.tf", s3), ("old.tf.bak", s3)]), None);
    }

    #[test]
    fn a_comment_in_another_encoding_hides_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let text = b"# R\xe9seau\nterraform {\n backend \"s3\" {}\n}\nvariable \"key\" { sensitive = true }\n";
        fs::write(folder.path().join("main.tf"), text).unwrap();
        let module = Module::read(folder.path(), EngineName::OpenTofu).unwrap();
        assert_eq!(module.backend.unwrap().kind, "s3");
        assert!(module.variables["key"].sensitive);
    }

    #[test]
    fn variables_have_the_first_word_of_their_type() {
        let text = "variable \"a\" {\n type = map(object({x = optional(string, \"y\")}))\n sensitive = true\n}\nvariable \"b\" {}\n\
                    output \"o\" { value = provider::x::f([for v in var.a : v.x if v.x != null]...) }";
        let module = read(EngineName::OpenTofu, &[("main.tf", text)]);
        let found: Vec<_> =
            module.variables.values().map(|variable| (variable.kind.as_str(), variable.sensitive)).collect();
        assert_eq!(found, [("map", true), ("", false)]);
        assert!(module.is_whole && module.outputs.contains("o"));
    }
}
