//! Gathers a local module's files, with those of the local modules that it calls.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    os::unix::fs::PermissionsExt,
    path::{Component, Path, PathBuf},
};

use anyhow::{Context, ensure};
use ignore::WalkBuilder;
use terrace_core::{api::stack::EngineName, text};
use terrace_runner::engine::module::{Module, configuration_files};

use super::state_file::StateFile;

/// What a Stack's inline files may take as JSON, well under what Kubernetes stores in one object.
const LIMIT_BYTES: usize = 900 * 1024;
const IGNORE_FILE: &str = ".terraformignore";

pub struct Upload {
    /// By their path from the folder that holds them all.
    pub files: BTreeMap<String, String>,
    /// The root module's folder among them.
    pub path: String,
    pub module: Module,
    /// The local states with resources in them, which are left out.
    pub states: Vec<String>,
    pub warnings: Vec<String>,
}

fn is_never_sent(name: &str) -> bool {
    [".git", ".terraform", ".DS_Store", IGNORE_FILE].contains(&name)
        || name.split('.').skip(1).any(|it| it == "tfstate")
}

fn listed(names: &[String]) -> String {
    text::first_few(names, names.len())
}

/// `..` is taken by name, as it will be among the uploaded files, which have no links.
fn join(folder: &Path, relative: &str) -> PathBuf {
    let mut path = folder.to_owned();
    for step in Path::new(relative).components() {
        match step {
            Component::ParentDir => drop(path.pop()),
            Component::Normal(name) => path.push(name),
            _ => {}
        }
    }
    path
}

/// `root` and each folder that it calls, directly or not.
fn local_modules(root: &Path, engine: EngineName) -> anyhow::Result<BTreeSet<PathBuf>> {
    let (mut found, mut due) = (BTreeSet::new(), vec![root.to_owned()]);
    while let Some(folder) = due.pop() {
        if found.insert(folder.clone()) {
            let module = Module::read(&folder, engine);
            let calls = module.with_context(|| format!("cannot read the module in {}", folder.display()))?.calls;
            let local = calls.iter().filter(|call| call.starts_with("./") || call.starts_with("../"));
            due.extend(local.map(|call| join(&folder, call)));
        }
    }
    Ok(found)
}

/// The files in `wanted`, found from `top` so that every ignore file on the way counts.
fn walk(top: &Path, wanted: BTreeSet<PathBuf>) -> anyhow::Result<Vec<PathBuf>> {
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

pub fn gather(folder: &Path, includes: &[PathBuf], engine: EngineName) -> anyhow::Result<Upload> {
    let real = |path: &Path| path.canonicalize().with_context(|| format!("cannot read {}", path.display()));
    let root = real(folder)?;
    ensure!(root.is_dir(), "{} is not a folder", folder.display());
    let modules = local_modules(&root, engine)?;
    let mut wanted = modules.clone();
    for include in includes {
        wanted.insert(real(include)?);
    }
    let top = root.ancestors().find(|top| wanted.iter().all(|it| it.starts_with(top))).unwrap_or(&root);
    let relative = |path: &Path| {
        let name = path.strip_prefix(top).unwrap_or(path).to_str();
        name.map(String::from).with_context(|| format!("the name of {} is not UTF-8", path.display()))
    };

    let paths = walk(top, wanted)?;
    let mut loaded = configuration_files(&root, engine)?;
    let has_configuration = loaded.iter().any(|file| paths.contains(file));
    ensure!(has_configuration, "{} has no configuration files, or {IGNORE_FILE} lists them all", folder.display());
    let mut sizes = Vec::new();
    for path in &paths {
        let name = relative(path)?;
        ensure!(
            real(path)?.starts_with(top),
            "{name} is a link to a file elsewhere. --include that, or list it in {IGNORE_FILE}"
        );
        sizes.push((usize::try_from(path.metadata()?.len())?, name));
    }
    check_size(sizes)?;

    let (mut files, mut binary, mut executable) = (BTreeMap::new(), Vec::new(), Vec::new());
    for path in &paths {
        let (name, bytes) =
            (relative(path)?, fs::read(path).with_context(|| format!("cannot read {}", path.display()))?);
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
        listed(&binary)
    );

    let mut warnings = Vec::new();
    if !executable.is_empty() {
        warnings.push(format!(
            "These will not be executable in the run, so call them through `sh`: {}.",
            listed(&executable)
        ));
    }
    for module in modules.iter().filter(|module| **module != root) {
        loaded.extend(configuration_files(module, engine)?);
    }
    loaded.extend(fs::read_dir(&root)?.flatten().map(|entry| entry.path()).filter(|path| is_auto_loaded(path)));
    let ignored: Vec<String> = loaded.iter().filter(|it| !paths.contains(it)).flat_map(|it| relative(it)).collect();
    if !ignored.is_empty() {
        warnings.push(format!("The engine would load these here, but they are left out: {}.", listed(&ignored)));
    }
    Ok(Upload { files, path: relative(&root)?, module: Module::read(&root, engine)?, states: states(folder), warnings })
}

fn is_auto_loaded(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.trim_end_matches(".json");
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

pub fn check_size(mut sizes: Vec<(usize, String)>) -> anyhow::Result<()> {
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

fn states(folder: &Path) -> Vec<String> {
    let workspaces = fs::read_dir(folder.join("terraform.tfstate.d")).into_iter().flatten().flatten();
    let folders = [folder.to_owned()].into_iter().chain(workspaces.map(|entry| entry.path()));
    let files =
        folders.flat_map(|folder| fs::read_dir(folder).into_iter().flatten().flatten()).map(|entry| entry.path());
    let is_empty = |json: &str| {
        json.trim().is_empty() || StateFile::parse(json).is_ok_and(|it| !it.is_encrypted() && it.deletions().is_empty())
    };
    let states = files.filter(|path| path.extension().is_some_and(|extension| extension == "tfstate"));
    let full = states.filter(|path| fs::read_to_string(path).is_ok_and(|json| !is_empty(&json)));
    full.map(|path| path.display().to_string()).collect()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;
    use terrace_runner::pod::tree::write;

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
        assert_eq!((upload.path.as_str(), upload.states.len()), ("envs/prod", 1));
        assert!(upload.warnings.concat().ends_with("left out: envs/prod/local.auto.tfvars."));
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
