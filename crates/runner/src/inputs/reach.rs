//! Works out which files among the sources a module may read.
//!
//! A path can be computed, so this is an estimate, which errs towards yes. It takes in the folder of every module that
//! is called, each path that their strings and the variables spell out, and wherever a link in any of those leads.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use terrace_core::api::stack::EngineName;
use walkdir::WalkDir;

use crate::{
    engine::module::{self, Module},
    pod::tree,
};

/// A module is not taken to read these folders just because they lie beside it. Called modules count on their own.
const SET_ASIDE: [&str; 4] = [".terraform", ".github", "doc", "docs"];
/// What ends a path in an expression, a template, a pattern or a shell command.
pub(super) const DELIMITERS: &str = "\"'{}()[],=:;$%*?\\<>|&\n";

pub(super) struct Reach {
    /// The top of the sources.
    top: PathBuf,
    modules: BTreeSet<PathBuf>,
    /// Files and folders that are named, or linked to.
    named: BTreeSet<PathBuf>,
}

impl Reach {
    /// The reach of the root module in `root`. `values` are those of variables that no file holds.
    pub(super) fn of(top: &Path, root: &Path, engine: EngineName, values: &[String]) -> Self {
        let mut reach = Self { top: top.into(), modules: BTreeSet::new(), named: BTreeSet::new() };
        reach.add_module(root, engine);
        for folder in installed_modules(root) {
            reach.add_module(&folder, engine);
        }
        for folder in reach.modules.clone() {
            for text in strings_of_module(&folder, engine) {
                // A path is relative either to `path.module` or to the engine's working directory.
                reach.add_paths_in(&text, &folder);
                reach.add_paths_in(&text, root);
            }
        }
        for text in strings_of_variables(root).iter().chain(values) {
            reach.add_paths_in(text, root);
        }
        reach.follow_links();
        reach
    }

    pub(super) fn includes(&self, file: &Path) -> bool {
        for place in self.modules.iter().chain(&self.named) {
            let Ok(below) = file.strip_prefix(place) else { continue };
            let holds_a_module = self.modules.iter().any(|module| module.starts_with(place));
            let is_set_aside = below.iter().any(|part| SET_ASIDE.iter().any(|name| part == *name));
            if !(holds_a_module && is_set_aside) {
                return true;
            }
        }
        false
    }

    /// Adds the local modules that it calls too, which the engine lists only after `init`.
    fn add_module(&mut self, folder: &Path, engine: EngineName) {
        let Some(folder) = tree::resolve(&self.top, folder) else { return };
        if !self.modules.insert(folder.clone()) {
            return;
        }
        for source in Module::read(&folder, engine).unwrap_or_default().calls {
            if source.starts_with("./") || source.starts_with("../") {
                self.add_module(&folder.join(source), engine);
            }
        }
    }

    fn add_paths_in(&mut self, text: &str, base: &Path) {
        for piece in text.split_inclusive(|character| DELIMITERS.contains(character)) {
            let path = piece.trim_end_matches(|character| DELIMITERS.contains(character));
            self.add_path(path, base);
            if piece.ends_with(['$', '%', '*', '?']) {
                self.add_completions(path, base);
            }
            // The words of a command may be paths too.
            for word in path.split(' ').filter(|word| word.contains('/')) {
                self.add_path(word, base);
            }
        }
    }

    fn add_path(&mut self, path: &str, base: &Path) {
        // What follows `${path.module}` begins with a slash, as an absolute path does.
        let relative = path.trim_start_matches('/');
        for candidate in [base.join(path), base.join(relative)] {
            if let Some(found) = tree::resolve(&self.top, &candidate) {
                self.named.insert(found);
                return;
            }
        }
        // It may follow a folder that was computed, as in `${dirname(path.cwd)}/assets/code.zip`.
        if path.starts_with('/') {
            for above in base.ancestors() {
                self.named.extend(tree::resolve(&self.top, &above.join(relative)).filter(|found| found.is_file()));
            }
        }
    }

    /// Adds all that a path may become when its end is computed, as in `../builds/api-${var.version}.zip`.
    fn add_completions(&mut self, start: &str, base: &Path) {
        let Some((folder, name_start)) = start.trim_start_matches('/').rsplit_once('/') else { return };
        if name_start.is_empty() {
            return;
        }
        for entry in fs::read_dir(base.join(folder)).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(name_start) {
                self.named.extend(tree::resolve(&self.top, &entry.path()));
            }
        }
    }

    fn follow_links(&mut self) {
        let mut links: Vec<PathBuf> = Vec::new();
        for entry in WalkDir::new(&self.top).into_iter().flatten() {
            if entry.file_type().is_symlink() {
                links.push(entry.path().into());
            }
        }
        // A link may lead to a folder with more links.
        while let Some(index) = links.iter().position(|link| self.includes(link)) {
            self.named.extend(tree::resolve(&self.top, &links.swap_remove(index)));
        }
    }
}

/// The folders of the modules that `init` has found, if it has run.
pub(super) fn installed_modules(root: &Path) -> Vec<PathBuf> {
    let manifest = Value::from(module::read_as_json(&root.join(".terraform/modules/modules.json")).unwrap_or_default());
    let mut folders = Vec::new();
    for installed in manifest["Modules"].as_array().into_iter().flatten() {
        folders.push(root.join(installed["Dir"].as_str().unwrap_or_default()));
    }
    folders
}

pub(super) fn strings_of_module(folder: &Path, engine: EngineName) -> BTreeSet<String> {
    let mut strings = BTreeSet::new();
    for file in module::configuration_files(folder, engine).unwrap_or_default() {
        add_strings_of_file(&file, &mut strings);
    }
    strings
}

pub(super) fn strings_of_variables(root: &Path) -> BTreeSet<String> {
    let mut strings = BTreeSet::new();
    for entry in fs::read_dir(root).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().contains(".tfvars") {
            add_strings_of_file(&entry.path(), &mut strings);
        }
    }
    strings
}

/// The values that the Pod's environment gives to variables.
pub(super) fn values_in_environment() -> impl Iterator<Item = String> {
    let variables = std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("TF_VAR_"));
    variables.map(|(_, value)| value.to_string_lossy().into_owned())
}

pub(super) fn strings_of_file(file: &Path) -> BTreeSet<String> {
    let mut strings = BTreeSet::new();
    add_strings_of_file(file, &mut strings);
    strings
}

fn add_strings_of_file(file: &Path, strings: &mut BTreeSet<String>) {
    match module::read_as_json(file) {
        Some(body) => add_strings(&Value::Object(body), strings),
        // The engine may well be able to read it, so all of its text counts, comments too.
        None => strings.extend(fs::read_to_string(file)),
    }
}

fn add_strings(value: &Value, strings: &mut BTreeSet<String>) {
    match value {
        Value::String(text) => _ = strings.insert(text.clone()),
        Value::Array(items) => items.iter().for_each(|item| add_strings(item, strings)),
        Value::Object(fields) => {
            for (name, field) in fields {
                let is_prose = name == "description" && field.as_str().is_some_and(|text| !text.contains("${"));
                if !is_prose {
                    add_strings(field, strings);
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    const FILES: [&str; 8] = [
        "app/code.zip",
        "app/docs/own.png",
        "app/.terraform/modules/remote/docs/remote.png",
        "assets/api-1.zip",
        "assets/web site.zip",
        "docs/logo.png",
        "library/code.zip",
        "other/code.zip",
    ];

    fn sources(more: &[(&str, &str)]) -> tempfile::TempDir {
        let top = tempfile::tempdir().unwrap();
        for (name, content) in FILES.iter().map(|name| (*name, "")).chain(more.iter().copied()) {
            tree::write(top.path(), name, content).unwrap();
        }
        top
    }

    /// Which of `FILES` the module in `app` reaches, besides its own `code.zip`.
    fn reached(top: &tempfile::TempDir) -> Vec<&'static str> {
        let top = top.path().canonicalize().unwrap();
        let reach = Reach::of(&top, &top.join("app"), EngineName::OpenTofu, &[]);
        assert!(reach.includes(&top.join(FILES[0])));
        FILES[1..].iter().copied().filter(|file| reach.includes(&top.join(file))).collect()
    }

    #[test]
    fn a_module_reaches_its_folder_and_what_it_names() {
        let (api, site) = ("assets/api-1.zip", "assets/web site.zip");
        let cases: [(&str, &[&str]); 11] = [
            (r#"file("${path.module}/code.zip") # See ../docs/logo.png"#, &[]),
            (r#"["/docs-${var.a}", "https://example.com/docs", "read the docs", "${var.a}/${var.b}"]"#, &[]),
            (r#"filesha256("${path.module}/../assets/api-1.zip")"#, &[api]),
            (r#"file("../assets/web site.zip")"#, &[site]),
            (r#""${path.root}/../assets/api-${var.version}.zip""#, &[api]),
            (r#""../assets/${var.name}""#, &[api, site]),
            (r#"fileset(path.module, "../assets/*.zip")"#, &[api, site]),
            (r#""${dirname(path.cwd)}/assets/api-1.zip""#, &[api]),
            (r#""unzip ../assets/api-1.zip -d /tmp""#, &[api]),
            (r#"filebase64("docs/own.png")"#, &["app/docs/own.png"]),
            (r#""../${var.folder}/a""#, &[api, site, "library/code.zip", "other/code.zip"]),
        ];
        for (expression, expected) in cases {
            let module = format!("output \"a\" {{\n description = \"../docs\"\n value = {expression}\n}}");
            assert_eq!(reached(&sources(&[("app/main.tf", &module)])), expected, "{expression}");
        }
    }

    #[test]
    fn calls_variables_and_links_lead_further() {
        let call = ("app/main.tf", "module \"a\" { source = \"../library\" }");
        let naming = ("library/main.tf", "locals { a = \"${path.module}/../docs/logo.png\" }");
        assert_eq!(reached(&sources(&[call, naming])), ["docs/logo.png", "library/code.zip"]);
        assert_eq!(reached(&sources(&[("app/a.auto.tfvars.json", r#"{"a": ["../other"]}"#)])), ["other/code.zip"]);

        let linked = sources(&[]);
        symlink("../library", linked.path().join("app/first")).unwrap();
        symlink("../other/code.zip", linked.path().join("library/second")).unwrap();
        assert_eq!(reached(&linked), ["library/code.zip", "other/code.zip"]);
    }
}
