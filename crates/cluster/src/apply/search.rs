//! Finds the files that belong to a local module, and the local states that lie among them.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use anyhow::Context;
use ignore::WalkBuilder;
use relative_path::RelativePath;
use terrace_core::api::stack::EngineName;
use terrace_runner::engine::{
    module::{Module, configuration_files},
    state_file::{self, StateFile},
};

/// The name of the files that list what is not sent, in the syntax of `.gitignore`.
pub const IGNORE_FILE: &str = ".terraformignore";

fn is_never_sent(name: &str) -> bool {
    [".git", ".terraform", ".terragrunt-cache", ".DS_Store", IGNORE_FILE].contains(&name)
        || name.split('.').skip(1).any(|it| it == "tfstate")
}

/// `root` and each folder that it calls, directly or not.
pub(super) fn local_modules(root: &Path, engine: EngineName) -> anyhow::Result<BTreeSet<PathBuf>> {
    let (mut found, mut due) = (BTreeSet::new(), vec![root.to_owned()]);
    while let Some(folder) = due.pop() {
        if found.insert(folder.clone()) {
            let module = Module::read(&folder, engine);
            let calls = module.with_context(|| format!("cannot read the module in {}", folder.display()))?.calls;
            let local = calls.iter().filter(|call| call.starts_with("./") || call.starts_with("../"));
            // `..` is taken by name, as it will be among the uploaded files, which have no links.
            due.extend(local.map(|call| RelativePath::new(call).to_logical_path(&folder)));
        }
    }
    Ok(found)
}

/// The HCL files and the modules' folders below `top`.
///
/// Only Terragrunt can tell which of them a unit includes or depends on. Other files stay, since they may be private.
pub(crate) fn terragrunt_tree(top: &Path, engine: EngineName) -> anyhow::Result<Vec<PathBuf>> {
    let files = walk(top, [top.to_owned()].into())?;
    let folders: BTreeSet<&Path> = files.iter().filter_map(|file| file.parent()).collect();
    let is_module = |folder: &&Path| configuration_files(folder, engine).is_ok_and(|found| !found.is_empty());
    let modules = folders.into_iter().filter(|folder| *folder != top).filter(is_module);
    let hcl = files.iter().map(PathBuf::as_path).filter(|file| file.extension().is_some_and(|it| it == "hcl"));
    Ok(modules.chain(hcl).map(Path::to_owned).collect())
}

/// The files in `wanted`, found from `top` so that every ignore file on the way counts.
pub(super) fn walk(top: &Path, wanted: BTreeSet<PathBuf>) -> anyhow::Result<Vec<PathBuf>> {
    let mut walk = WalkBuilder::new(top);
    walk.standard_filters(false).add_custom_ignore_filename(IGNORE_FILE).follow_links(true).filter_entry(
        move |entry| {
            let is_on_way = wanted.iter().any(|it| entry.path().starts_with(it) || it.starts_with(entry.path()));
            is_on_way && !is_never_sent(&entry.file_name().to_string_lossy())
        },
    );
    let mut files = Vec::new();
    for entry in walk.build() {
        let entry = match entry {
            Ok(entry) => entry,
            // A link that leads nowhere is no file to the engine either. Editors use such links as locks.
            Err(error) if error.io_error().is_some_and(|it| it.kind() == std::io::ErrorKind::NotFound) => continue,
            Err(error) => return Err(error.into()),
        };
        if let Some(error) = entry.error() {
            anyhow::bail!("{error}");
        }
        if entry.file_type().is_some_and(|kind| kind.is_file()) {
            files.push(entry.into_path());
        }
    }
    files.sort();
    Ok(files)
}

/// Whether the engine reads variables from this file unasked.
pub(super) fn is_auto_loaded(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(".json");
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// The local states in `folder` that have resources in them.
pub(super) fn states(folder: &Path) -> Vec<String> {
    let workspaces = fs::read_dir(folder.join("terraform.tfstate.d")).into_iter().flatten().flatten();
    let folders = [folder.to_owned()].into_iter().chain(workspaces.map(|entry| entry.path()));
    let files =
        folders.flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten()).map(|entry| entry.path());
    let is_empty = |json: &str| {
        json.trim().is_empty()
            || StateFile::parse(json).is_ok_and(|it| !it.is_encrypted() && state_file::deletions(json).is_empty())
    };
    let states = files.filter(|path| path.extension().is_some_and(|extension| extension == "tfstate"));
    let full = states.filter(|path| fs::read_to_string(path).is_ok_and(|json| !is_empty(&json)));
    full.map(|path| path.display().to_string()).collect()
}
