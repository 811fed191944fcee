//! Gathers a local module's files, with those of the local modules that it calls. What cannot be sent is refused by
//! name.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, ensure};
use terrace_core::{api::stack::EngineName, text};
use terrace_runner::engine::module::{Module, configuration_files};

use super::search::{self, IGNORE_FILE};
use crate::refusal::Refusal;

/// What a Stack's inline files may take as JSON, well under what Kubernetes stores in one object.
const LIMIT_BYTES: usize = 900 * 1024;

pub(crate) struct Upload {
    /// By their path from the folder that holds them all.
    pub(crate) files: BTreeMap<String, String>,
    /// The root module's folder among them.
    pub(crate) path: String,
    pub(super) module: Module,
    pub(crate) losses: Losses,
}

/// The files that work locally, and will not work in a run.
#[derive(Clone, Debug, Default)]
pub struct Losses {
    /// These scripts are sent, but lose their executable bit.
    pub scripts: Vec<String>,
    /// The engine would load these, but they are left out.
    pub ignored: Vec<String>,
    /// These states have resources in them. A state is never sent, so the Stack may make those again.
    pub states: Vec<String>,
}

pub(crate) fn gather(folder: &Path, includes: &[PathBuf], engine: EngineName) -> anyhow::Result<Upload> {
    let root = real(folder)?;
    ensure!(root.is_dir(), "{} is not a folder", folder.display());
    let modules = search::local_modules(&root, engine)?;
    let mut wanted = modules.clone();
    for include in includes {
        wanted.insert(real(include)?);
    }
    let top = root.ancestors().find(|top| wanted.iter().all(|it| it.starts_with(top))).unwrap_or(&root);

    let paths = search::walk(top, wanted)?;
    let unit_files = terrace_core::terragrunt::choice::UNIT_FILES.map(|file| root.join(file));
    let has_configuration =
        configuration_files(&root, engine)?.iter().chain(&unit_files).any(|file| paths.contains(file));
    ensure!(has_configuration, "{} has no configuration files, or {IGNORE_FILE} lists them all", folder.display());
    check_before_reading(top, &paths)?;
    let (files, scripts) = read_all(top, &paths)?;

    let left_out = loaded_locally(&root, &modules, engine)?.into_iter().filter(|path| !paths.contains(path));
    let ignored = left_out.flat_map(|path| name_within(top, &path)).collect();
    let losses = Losses { scripts, ignored, states: search::states(folder) };
    Ok(Upload { files, path: name_within(top, &root)?, module: Module::read(&root, engine)?, losses })
}

fn real(path: &Path) -> anyhow::Result<PathBuf> {
    path.canonicalize().with_context(|| format!("cannot read {}", path.display()))
}

fn name_within(top: &Path, path: &Path) -> anyhow::Result<String> {
    let name = path.strip_prefix(top).unwrap_or(path).to_str();
    name.map(String::from).with_context(|| format!("the name of {} is not UTF-8", path.display()))
}

/// Refuses a link that leads out of `top`, and files that are too large together.
fn check_before_reading(top: &Path, paths: &[PathBuf]) -> anyhow::Result<()> {
    let mut sizes = Vec::new();
    for path in paths {
        let name = name_within(top, path)?;
        if !real(path)?.starts_with(top) {
            return Err(Refusal::LinkLeadsOut { name }.into());
        }
        sizes.push((usize::try_from(path.metadata()?.len())?, name));
    }
    check_size(sizes)
}

/// The text of each file by its name, and the names of the executable scripts among them.
fn read_all(top: &Path, paths: &[PathBuf]) -> anyhow::Result<(BTreeMap<String, String>, Vec<String>)> {
    let (mut files, mut binary, mut executable) = (BTreeMap::new(), Vec::new(), Vec::new());
    for path in paths {
        let (name, bytes) =
            (name_within(top, path)?, fs::read(path).with_context(|| format!("cannot read {}", path.display()))?);
        if bytes.starts_with(b"#!") && path.metadata()?.permissions().mode() & 0o111 != 0 {
            executable.push(name.clone());
        }
        match String::from_utf8(bytes) {
            Ok(text) if !text.contains('\0') => drop(files.insert(name, text)),
            _ => binary.push(name),
        }
    }
    ensure!(
        binary.is_empty(),
        "a Stack's inline files must be UTF-8 text, and these are not: {}. List them in {IGNORE_FILE}, or use a git or \
         configMap source",
        text::first_few(&binary, binary.len())
    );
    Ok((files, executable))
}

/// The files that the engine would load if it ran here.
fn loaded_locally(root: &Path, modules: &BTreeSet<PathBuf>, engine: EngineName) -> anyhow::Result<Vec<PathBuf>> {
    let mut loaded = configuration_files(root, engine)?;
    for module in modules.iter().filter(|module| *module != root) {
        loaded.extend(configuration_files(module, engine)?);
    }
    loaded.extend(fs::read_dir(root)?.flatten().map(|entry| entry.path()).filter(|path| search::is_auto_loaded(path)));
    Ok(loaded)
}

/// `sizes` has each file's bytes and name.
pub(super) fn check_size(mut sizes: Vec<(usize, String)>) -> anyhow::Result<()> {
    let total: usize = sizes.iter().map(|(size, name)| size + name.len()).sum();
    sizes.sort_by(|a, b| b.cmp(a));
    let largest: Vec<String> =
        sizes.iter().take(5).map(|(size, name)| format!("{name} ({} KiB)", size / 1024)).collect();
    ensure!(
        total <= LIMIT_BYTES,
        "the files take {} KiB, and a Stack holds {} KiB. The largest: {}. List what the module does not need in \
         {IGNORE_FILE}, or use a git source",
        total.div_ceil(1024),
        LIMIT_BYTES / 1024,
        largest.join(", ")
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use terrace_runner::pod::tree::write;

    use super::*;

    fn tree(files: &[(&str, &str)]) -> tempfile::TempDir {
        let top = tempfile::tempdir().unwrap();
        for (name, text) in files {
            write(top.path(), name, text).unwrap();
        }
        top
    }

    fn refusal(folder: &Path) -> String {
        format!("{:#}", gather(folder, &[], EngineName::OpenTofu).err().unwrap())
    }

    #[test]
    fn called_modules_come_along_and_states_and_ignored_files_do_not() {
        let state =
            r#"{"version": 4, "lineage": "a", "serial": 1, "resources": [{"mode": "managed", "instances": [{}]}]}"#;
        let top = tree(&[
            (".terraformignore", "*.log\r\n!keep.log\n"),
            ("envs/prod/main.tf", "module \"a\" { source = \"../../modules/a\" }\nmodule \"r\" { source = \"x/y/z\" }"),
            ("envs/prod/.terraformignore", "/notes/\nlocal.auto.tfvars"),
            ("envs/prod/.gitignore", "*.tfvars"),
            ("envs/prod/.terraform.lock.hcl", ""),
            ("envs/prod/.terraform/x", ""),
            ("envs/prod/.git/config", ""),
            ("envs/prod/a.auto.tfvars", ""),
            ("envs/prod/local.auto.tfvars", ""),
            ("envs/prod/a.log", ""),
            ("envs/prod/keep.log", ""),
            ("envs/prod/notes/a", ""),
            ("envs/prod/tfstate.tf", ""),
            ("envs/prod/terraform.tfstate.backup", state),
            ("envs/prod/terraform.tfstate.d/blue/terraform.tfstate", state),
            ("envs/test/main.tf", ""),
            ("modules/a/main.tf.json", r#"{"module": {"b": {"source": "../b"}}}"#),
            ("modules/b/main.tf", ""),
            ("modules/unused/main.tf", ""),
            ("data/a.csv", ""),
        ]);
        let root = top.path().join("envs/prod");
        symlink("../../data/a.csv", root.join("linked.csv")).unwrap();
        symlink("nowhere", root.join(".#main.tf")).unwrap();
        let upload = gather(&root, &[top.path().join("data")], EngineName::OpenTofu).unwrap();
        let names: Vec<&str> = upload.files.keys().map(|name| name.trim_start_matches("envs/prod/")).collect();
        assert_eq!(
            names.join(" "),
            "data/a.csv .gitignore .terraform.lock.hcl a.auto.tfvars keep.log linked.csv main.tf tfstate.tf \
             modules/a/main.tf.json modules/b/main.tf"
        );
        assert_eq!((upload.path.as_str(), upload.losses.states.len()), ("envs/prod", 1));
        assert_eq!(upload.losses.ignored, ["envs/prod/local.auto.tfvars"]);
    }

    #[test]
    fn what_cannot_be_sent_is_refused_by_name() {
        assert!(refusal(tree(&[("main.tf", ""), ("a.zip", "PK\0")]).path()).contains("are not: a.zip."));
        assert!(refusal(tree(&[("main.tf", ""), ("big", &"x".repeat(LIMIT_BYTES))]).path()).contains("big (900 KiB)"));
        let size = |bytes: usize| check_size(vec![(bytes - 1, "a".into())]).is_ok();
        assert_eq!([900 << 10, (900 << 10) + 1].map(size), [true, false]);
        assert!(refusal(tree(&[("README.md", "")]).path()).contains("no configuration files"));
        assert!(refusal(tree(&[("main.tf", "module \"a\" { source = \"./gone\" }")]).path()).contains("/gone: "));
        let (top, outside) = (tree(&[("main.tf", "")]), tree(&[("key", "")]));
        symlink(outside.path(), top.path().join("link")).unwrap();
        assert!(refusal(top.path()).starts_with("link/key is a link"));
    }
}
