//! Has Git fetch LFS files, and keeps the engine from reading their pointers.
//!
//! Git LFS keeps a large file outside the repository, and commits a pointer of three lines in its place.
//!
//! If the image has git-lfs, every checkout fetches the real files. A pointer that remains, from whatever source, stops
//! the run if the module may read it: the engine would take the three lines for the content, and deploy them.

use std::{
    env, fs,
    io::Write,
    path::{Path, PathBuf},
};

use terrace_core::{
    job::runner_pod::WORK_DIR,
    stack::run::{Attempt, Ending},
    text,
};
use walkdir::WalkDir;

use super::reach::{self, Reach};
use crate::{engine::Engine, pod::PRIVATE_DIR};

/// The specification of pointers sets this limit.
const POINTER_BYTES: u64 = 1024;
/// git-lfs leaves pointers alone when this is set, so Terrace takes it as the user's word that they are wanted.
const SKIP_VARIABLE: &str = "GIT_LFS_SKIP_SMUDGE";

fn is_installed() -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join("git-lfs").is_file())
}

fn pointers_are_wanted() -> bool {
    let value = env::var(SKIP_VARIABLE).unwrap_or_default().to_lowercase();
    ["1", "true", "on", "yes", "t"].contains(&value.as_str())
}

/// Where git-lfs keeps its downloads and its logs, for all the repositories of a run.
fn storage() -> PathBuf {
    Path::new(PRIVATE_DIR).join("lfs")
}

/// Has Git fetch LFS files at each checkout: the runner's own, those of submodules, and those that the engine makes.
pub(super) fn enable(engine: &Engine) -> Attempt<()> {
    let git_config = engine.environment.iter().find(|(name, _)| name == "GIT_CONFIG_GLOBAL");
    let Some((_, git_config)) = git_config.filter(|_| is_installed()) else { return Ok(()) };
    // A download that fails leaves its pointer, so that a file which the module never reads cannot stop the run.
    let settings = format!(
        "[filter \"lfs\"]\nprocess = git-lfs filter-process\nrequired = true\n\
         [lfs]\nskipDownloadErrors = true\nstorage = {}\n",
        storage().display()
    );
    Ok(fs::OpenOptions::new().append(true).open(git_config)?.write_all(settings.as_bytes())?)
}

/// Ends the run if the root module, or one that it is known to call, may read a pointer. `inputs` may name files.
pub(crate) fn refuse_pointers(engine: &Engine, inputs: &[String]) -> Attempt<()> {
    if pointers_are_wanted() {
        return Ok(());
    }
    let top = Path::new(WORK_DIR);
    let pointers = pointers_under(top);
    if pointers.is_empty() {
        return Ok(());
    }
    let values: Vec<String> = inputs.iter().cloned().chain(reach::values_in_environment()).collect();
    let reach = Reach::of(top, &engine.folder, engine.name, &values);
    let (read, unread): (Vec<_>, Vec<_>) = pointers.into_iter().partition(|pointer| reach.includes(&pointer.path));
    if !read.is_empty() {
        return Err(refusal(&read));
    }
    let names = list(&unread);
    engine.run.secrets.log(&format!("These are Git LFS pointers, which the module does not seem to read: {names}."));
    Ok(())
}

/// Ends the run if `file`, which is certain to be read, is a pointer.
pub(crate) fn refuse_pointer(file: &Path) -> Attempt<()> {
    match Pointer::read(file) {
        Some(pointer) => Err(refusal(&[pointer])),
        None => Ok(()),
    }
}

struct Pointer {
    path: PathBuf,
    /// The SHA-256 of the real content.
    object: String,
}

impl Pointer {
    fn read(path: &Path) -> Option<Self> {
        if fs::metadata(path).ok()?.len() >= POINTER_BYTES {
            return None;
        }
        let content = fs::read_to_string(path).ok()?;
        let mut lines = content.lines();
        // The second is what git-lfs wrote before its first release, and still reads.
        let versions = ["version https://git-lfs.github.com/spec/v1", "version https://hawser.github.com/spec/v1"];
        if !versions.contains(&lines.next()?) {
            return None;
        }
        let object = lines.find_map(|line| line.strip_prefix("oid sha256:"))?;
        Some(Self { path: path.into(), object: object.into() })
    }

    fn name(&self) -> String {
        self.path.strip_prefix(WORK_DIR).unwrap_or(&self.path).display().to_string()
    }

    /// What git-lfs logged, if it tried to download this file and failed.
    fn download_error(&self) -> Option<String> {
        for log in fs::read_dir(storage().join("logs")).ok()?.flatten() {
            let log = fs::read_to_string(log.path()).unwrap_or_default();
            if let Some((_, after)) = log.split_once(&format!("({}): ", self.object)) {
                return after.lines().next().map(String::from);
            }
        }
        None
    }
}

fn pointers_under(top: &Path) -> Vec<Pointer> {
    let walk = WalkDir::new(top).sort_by_file_name().into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let mut pointers = Vec::new();
    for entry in walk.flatten() {
        if entry.file_type().is_file() {
            pointers.extend(Pointer::read(entry.path()));
        }
    }
    pointers
}

fn list(pointers: &[Pointer]) -> String {
    let names: Vec<String> = pointers.iter().map(Pointer::name).collect();
    text::first_few(&names, names.len())
}

fn refusal(pointers: &[Pointer]) -> Ending {
    for pointer in pointers {
        if let Some(error) = pointer.download_error() {
            // The server may be back at the next attempt.
            return Ending::failed(format!("Git LFS could not fetch {}: {error}", pointer.name()));
        }
    }
    let cure = if is_installed() {
        "git-lfs fetches only in a Git checkout, and only what .gitattributes marks and .lfsconfig does not exclude. \
         Take such files from a `git` source: an archive or a Flux artifact holds only their pointers."
    } else {
        "Set spec.engine.image to an image that has git-lfs, and take such files from Git, not from an archive or a \
         Flux artifact."
    };
    Ending::invalid(format!(
        "The sources hold a Git LFS pointer in place of the content of {}. {cure} If the module reads no such file, set \
         {SKIP_VARIABLE}=1 in spec.runner.env.",
        list(pointers)
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pod::tree;

    #[test]
    fn only_a_whole_pointer_is_one() {
        let top = tempfile::tempdir().unwrap();
        let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 7\n", "a".repeat(64));
        for (name, content) in [
            ("a/pointer", pointer.clone()),
            ("b/from-windows", pointer.replace('\n', "\r\n")),
            ("quoted", format!("A pointer reads:\n{pointer}")),
            ("long", pointer.repeat(10)),
            ("first-line", "version https://git-lfs.github.com/spec/v1\n".into()),
            (".git/object", pointer.clone()),
        ] {
            tree::write(top.path(), name, content).unwrap();
        }
        let found: Vec<_> = pointers_under(top.path()).into_iter().map(|found| (found.path, found.object)).collect();
        assert_eq!(found, ["a/pointer", "b/from-windows"].map(|name| (top.path().join(name), "a".repeat(64))));
    }
}
