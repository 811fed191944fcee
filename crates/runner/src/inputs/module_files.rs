//! Computes digests of the files, other than its configuration, that a module may read: templates, scripts, archives.
//!
//! A plan does not show them where they are read only during the apply, or feed a value that is not yet known. In a
//! monorepo most files are nothing to the module, so only those within its reach count.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use terrace_core::{
    api::{names, stack::EngineName},
    stack::run::ModuleFiles,
};
use walkdir::{DirEntry, WalkDir};

use super::reach::Reach;
use crate::{engine::module, pod::tree};

/// The engine's own files count as configuration or as variables, where it loads them at all.
const ENGINE_ENDINGS: [&str; 7] = [".tf", ".tofu", ".tfvars", ".tf.json", ".tofu.json", ".tfvars.json", ".lock.hcl"];
const DOCUMENT_NAMES: [&str; 4] = ["readme", "license", "changelog", "codeowners"];

/// A digest of each such file among the sources, by path.
pub(super) struct SourceFiles(BTreeMap<PathBuf, String>);

impl SourceFiles {
    /// Call it before anything runs in `root`: what a run generates there may differ each time.
    pub(super) fn read(root: &Path) -> anyhow::Result<Self> {
        Self::read_except(root, &root.join(".git"))
    }

    pub(super) fn read_except(root: &Path, folder: &Path) -> anyhow::Result<Self> {
        let mut digests = BTreeMap::new();
        let is_source = |entry: &DirEntry| entry.file_name() != ".git" && entry.path() != folder;
        for entry in WalkDir::new(root).into_iter().filter_entry(|it| is_source(it) && !tree::is_placeholder(it.path()))
        {
            let entry = entry?;
            if entry.file_type().is_dir() || is_passed_over(&entry.file_name().to_string_lossy().to_lowercase()) {
                continue;
            }
            // A link to a file counts as that file. Any other counts as its target's name.
            let path = entry.path();
            let content = match tree::resolve(root, path).filter(|target| target.is_file()) {
                Some(file) if tree::is_placeholder(&file) => continue,
                Some(file) => fs::read(file)?,
                None => fs::read_link(path)?.as_os_str().as_bytes().to_vec(),
            };
            digests.insert(entry.into_path(), names::digest([content], 64));
        }
        Ok(Self(digests))
    }

    pub(super) fn has(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    pub(super) fn retain(&mut self, keep: impl Fn(&Path) -> bool) {
        self.0.retain(|path, _| keep(path));
    }

    pub(super) fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }
}

fn is_passed_over(name: &str) -> bool {
    let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
    let is_document = extension == "md" || (DOCUMENT_NAMES.contains(&stem) && ["", "txt", "rst"].contains(&extension));
    is_document || ENGINE_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The files of the root module in `folder` under `top`, once `init` has found the modules that it calls.
///
/// `values` are those of variables that no file holds. What is `loaded` is left for the caller to fill in.
pub(super) fn of(
    files: &SourceFiles,
    top: &Path,
    folder: &Path,
    engine: EngineName,
    values: &[String],
) -> anyhow::Result<ModuleFiles> {
    let mut text = String::new();
    for (_, file) in module::loaded_files(folder, engine)? {
        text += &String::from_utf8_lossy(&fs::read(file)?);
    }
    let mut near: Vec<(&PathBuf, &String)> = files.0.iter().collect();
    if !near.is_empty() {
        let reach = Reach::of(top, folder, engine, values);
        near.retain(|(path, _)| reach.includes(path));
    }
    let downloaded = folder.join(".terraform/modules");
    let mut downloaded = if downloaded.is_dir() { SourceFiles::read(&downloaded)?.0 } else { BTreeMap::new() };
    // The engine's own list has its entries in no fixed order.
    downloaded.remove(&folder.join(".terraform/modules/modules.json"));
    let downloaded: Vec<(&PathBuf, &String)> = downloaded.iter().collect();
    near.extend(&downloaded);
    let reads_any = ["file(", "fileset(", "source_dir"].iter().any(|call| text.contains(call));
    let is_named = |path: &Path| path.file_name().is_some_and(|name| text.contains(&*name.to_string_lossy()));
    let named: Vec<_> = near.iter().copied().filter(|(path, _)| reads_any || is_named(path)).collect();
    Ok(ModuleFiles {
        all: digest(&near),
        named: (!named.is_empty()).then(|| digest(&named)),
        has_files: !near.is_empty(),
        reads_clock: text.contains("plantimestamp("),
        downloads: if downloaded.is_empty() { String::new() } else { digest(&downloaded) },
        dynamic_blocks: dynamic_blocks(&text),
        loaded: Vec::new(),
    })
}

fn dynamic_blocks(text: &str) -> BTreeSet<String> {
    let headers = text.lines().filter_map(|line| line.trim_start().strip_prefix("dynamic "));
    headers.filter_map(|rest| Some(rest.split_whitespace().next()?.trim_matches(['"', '{']).into())).collect()
}

fn digest(files: &[(&PathBuf, &String)]) -> String {
    names::digest(files.iter().flat_map(|(path, digest)| [path.as_os_str().as_bytes(), digest.as_bytes()]), 64)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether writing `file` changes the files within reach, and those that an apply without provisioners reads.
    fn notices(module: &str, file: &str) -> (bool, bool) {
        let temporary = tempfile::tempdir().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        let reach =
            || of(&SourceFiles::read(&root).unwrap(), &root, &root.join("app"), EngineName::OpenTofu, &[]).unwrap();
        crate::pod::tree::write(&root, "app/main.tf", module).unwrap();
        let before = reach();
        crate::pod::tree::write(&root, file, "new").unwrap();
        let after = reach();
        (before.all != after.all, before.read_by_apply(false) != after.read_by_apply(false))
    }

    #[test]
    fn only_files_that_the_module_can_reach_count() {
        let (template, outer) = (r#"x = templatefile("a.tpl", {})"#, r#"x = file("../shared/a.json")"#);
        for (module, file, expected) in [
            (template, "app/a.tpl", (true, true)),
            (template, "app/README.md", (false, false)),
            (template, "app/README", (false, false)),
            (template, "app/changelog.sql", (true, true)),
            (template, "app/.terraform/modules/db/a.tpl", (true, true)),
            (template, "other/a.tpl", (false, false)),
            (outer, "shared/a.json", (true, true)),
            (outer, "other/main.tf", (false, false)),
            (r#"  source = "../site/index.html""#, "site/index.html", (true, true)),
            (r#"filename = "code.zip""#, "app/code.zip", (true, true)),
            (r#"filename = "code.zip""#, "app/notes.txt", (true, false)),
        ] {
            assert_eq!(notices(module, file), expected, "{module}, {file}");
        }
    }
}
