//! Lets `init` take providers from the cache that a namespace's runs share, and adds those that it has downloaded.
//!
//! The engines' own cache cannot be shared: they write into it in place, even over a package that is running. So each
//! run has a cache of its own, with links to the shared packages that fit its lock file. The engine still checksums each
//! one. Whatever goes wrong with the shared cache costs a download, and never fails a run.

mod store;

use std::{
    collections::BTreeSet,
    env, fs,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use terrace_core::{
    api::names,
    job::provider_cache::{READ_ONLY_DIR, WRITABLE_DIR},
    stack::run::Attempt,
};

use self::store::{Checksums, Store};
use crate::{
    engine::{
        Engine,
        lock_file::{self, LockFile},
        module,
        output::Output,
        providers::{self, INSTALLED, Package},
    },
    pod::{PRIVATE_DIR, tree},
};

pub(crate) const FOLDER_VARIABLE: &str = "TF_PLUGIN_CACHE_DIR";
/// Without it, the engines pass over their cache for a provider that the lock file does not name.
pub(crate) const UNLOCKED_VARIABLE: &str = "TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE";
/// After this long, a run stops waiting for another's `init`, and downloads for itself.
const PATIENCE: Duration = Duration::from_mins(5);

pub(super) struct ProviderCache<'a> {
    /// With the variables that lead it to `own`.
    pub engine: Engine<'a>,
    store: Store,
    /// The cache that the engine is given.
    own: PathBuf,
    /// Stands for what the module asks of providers.
    module: String,
    /// The lock file as the sources have it.
    lock_file: Option<Vec<u8>>,
    offered: Vec<(Package, Checksums)>,
    damaged: Vec<Package>,
    has_offered: bool,
    /// Other runs wait while this is open.
    turn: Option<fs::File>,
}

impl<'a> ProviderCache<'a> {
    /// There is none unless the Pod has the volume. A Stack that has set up a cache of its own keeps that.
    pub(super) async fn open(engine: &Engine<'a>) -> Attempt<Option<Self>> {
        let of_proposal = engine.environment.iter().rfind(|(name, _)| name == FOLDER_VARIABLE).map(|it| &it.1);
        let has_own_cache = of_proposal.is_none() && env::var_os(FOLDER_VARIABLE).is_some();
        let has_own_folder = engine.variable("TF_CLI_ARGS_init").is_some_and(|it| it.contains("-plugin-dir"));
        if !Path::new(READ_ONLY_DIR).is_dir() || has_own_cache || has_own_folder {
            return Ok(None);
        }
        let own = of_proposal.map_or_else(|| Path::new(PRIVATE_DIR).join("providers"), PathBuf::from);
        fs::create_dir_all(&own)?;
        let mut engine = engine.clone();
        engine.environment.push((FOLDER_VARIABLE.into(), own.display().to_string()));
        engine.environment.push((UNLOCKED_VARIABLE.into(), "true".into()));
        // The number is the version of the layout.
        let part = format!("1-{}", origin(&engine));
        let writable = Some(Path::new(WRITABLE_DIR)).filter(|top| top.is_dir()).map(|top| top.join(&part));
        let store = Store { read_only: Path::new(READ_ONLY_DIR).join(part), writable };
        let lock_file = fs::read(engine.folder.join(lock_file::NAME)).ok();
        let module = lock_file.as_ref().map_or_else(|| digest_of_root_module(&engine), |it| names::digest([it], 32));
        let mut cache = Self {
            engine,
            store,
            own,
            module,
            lock_file,
            offered: Vec::new(),
            damaged: Vec::new(),
            has_offered: false,
            turn: None,
        };
        cache.wait_for_turn().await?;
        Ok(Some(cache))
    }

    /// Runs that may download take turns, so that all but the first find the provider here.
    async fn wait_for_turn(&mut self) -> Attempt<()> {
        let Ok(turn) = self.store.turn() else { return Ok(()) };
        let (start, mut has_said) = (Instant::now(), false);
        while !self.store.is_complete_for(&self.module) && start.elapsed() < PATIENCE {
            if !matches!(turn.try_lock(), Err(fs::TryLockError::WouldBlock)) {
                self.turn = Some(turn).filter(|_| !self.store.is_complete_for(&self.module));
                break;
            }
            if !std::mem::replace(&mut has_said, true) {
                self.log("Waiting for another run, which may be downloading the same providers.");
            }
            self.engine.run.stop.pause(Duration::from_millis(200)).await?;
        }
        Ok(())
    }

    /// Links the packages that the lock file allows. Call it before each `init`.
    pub(super) fn offer(&mut self) -> Attempt<()> {
        for package in Package::all_under(&self.own) {
            let place = package.folder_under(&self.own);
            if fs::read_link(&place).is_ok_and(|target| target.starts_with(READ_ONLY_DIR)) {
                fs::remove_file(place)?;
            } else if self.has_offered {
                // The `init` that downloaded it has failed, and so has not noted its checksum. The next would refuse it.
                fs::remove_dir_all(place)?;
            }
        }
        self.has_offered = true;
        self.offered.clear();
        let lock = LockFile::read(&self.engine.folder);
        for (package, checksums) in self.store.packages() {
            let locked = lock.checksums(&package).unwrap_or_default();
            let place = package.folder_under(&self.own);
            let is_taken = place.symlink_metadata().is_ok() || is_local(&self.engine, &package);
            if is_taken || !fits(&checksums, &locked) || self.damaged.contains(&package) {
                continue;
            }
            if !locked.is_empty() && !locked.contains(&checksums.files) {
                if lock_file::is_read_only(&self.engine) {
                    continue;
                }
                // The engine would add the same after a download. It cannot check unpacked files without it.
                lock_file::add_checksum(&self.engine.folder, &package, &checksums.files)?;
            }
            symlink(self.store.files_of(&package), tree::make_room(&self.own, &package.folder_under(Path::new("")))?)?;
            self.offered.push((package, checksums));
        }
        Ok(())
    }

    /// Finds the packages that are not what was once downloaded. If there are any, it undoes `init`, and returns true.
    pub(super) fn withdraw_damaged(&mut self, init: &Output) -> Attempt<bool> {
        let folder = &self.engine.folder;
        let lock = LockFile::read(folder);
        let is_damaged = |(package, Checksums { files, .. }): &&(Package, Checksums)| {
            if init.succeeded() {
                // The engine has just computed the checksum of what it has taken.
                lock.checksums(package).is_some_and(|locked| !locked.contains(files))
            } else {
                init.mentions(package.name())
                    && store::checksum_of(&self.store.files_of(package)).ok().as_ref() != Some(files)
            }
        };
        let damaged: Vec<Package> = self.offered.iter().filter(is_damaged).map(|it| it.0.clone()).collect();
        if damaged.is_empty() {
            return Ok(false);
        }
        for package in damaged {
            self.log(&format!("The provider cache has a damaged copy of {package}, which is not used."));
            // A Proposal cannot remove it, and another run may have done so already.
            let _ = self.store.remove(&package);
            self.damaged.push(package);
        }
        let _ = fs::remove_dir_all(folder.join(INSTALLED));
        let place = tree::make_room(folder, Path::new(lock_file::NAME))?;
        self.lock_file.as_ref().map(|content| fs::write(place, content)).transpose()?;
        Ok(true)
    }

    /// Adds what an `init` that has succeeded has downloaded, and ends this run's turn.
    pub(super) fn keep_downloads(self) {
        if self.store.writable.is_some()
            && let Err(error) = self.try_to_keep()
        {
            self.log(&format!("The provider cache was not updated: {error:#}."));
        }
    }

    fn try_to_keep(&self) -> anyhow::Result<()> {
        let (lock, mut outcomes) = (LockFile::read(&self.engine.folder), Vec::new());
        for package in Package::all_under(&self.own) {
            let Some(locked) = lock.checksums(&package) else { continue };
            let place = package.folder_under(&self.own);
            if self.offered.iter().any(|(offered, _)| *offered == package) {
                outcomes.push(self.store.note_use(&package));
            } else if !place.is_symlink() && !is_local(&self.engine, &package) {
                // A link would lead to a mirror on the disk, which needs no cache.
                let committed = String::from_utf8_lossy(self.lock_file.as_deref().unwrap_or_default());
                let added = self.store.add(&package, &place, &locked, &committed);
                outcomes.push(added.map_err(|it| it.context(package.to_string())));
            }
        }
        outcomes.into_iter().collect::<anyhow::Result<()>>()?;
        self.store.note_complete_for(&self.module)
    }

    fn log(&self, line: &str) {
        self.engine.run.secrets.log(line);
    }
}

/// Whether a lock file with these checksums would accept the package if it were downloaded again.
fn fits(Checksums { files, archives }: &Checksums, locked: &BTreeSet<String>) -> bool {
    locked.is_empty() || locked.contains(files) || (!archives.is_empty() && archives.is_subset(locked))
}

/// Stands for where the engine gets providers. A mirror may have another build under the same name and version.
fn origin(engine: &Engine) -> String {
    providers::installation(engine).map_or_else(|| "direct".into(), |it| names::digest([it.to_string()], 16))
}

/// Whether the sources or the image have this provider where the engines look first. It may be a patched one.
fn is_local(engine: &Engine, package: &Package) -> bool {
    let home = engine.variable("HOME").unwrap_or_default();
    let shared =
        [&format!("{home}/.local/share"), "/usr/local/share", "/usr/share"].map(|top| format!("{top}/terraform"));
    let mut tops = ["terraform.d".into(), format!("{home}/.terraform.d")].into_iter().chain(shared);
    tops.any(|top| engine.folder.join(top).join("plugins").join(&package.source).exists())
}

/// The runner's own files are left out, since they differ from Stack to Stack.
fn digest_of_root_module(engine: &Engine) -> String {
    let files = module::configuration_files(&engine.folder, engine.name).unwrap_or_default().into_iter();
    let theirs = files.filter(|file| !file.file_name().unwrap_or_default().to_string_lossy().starts_with('~'));
    names::digest(theirs.map(|file| fs::read(file).unwrap_or_default()), 32)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_fits_a_lock_file_that_would_accept_its_download() {
        let set = |checksums: &str| checksums.split_whitespace().map(String::from).collect::<BTreeSet<_>>();
        for (archives, locked, expected) in [
            ("zh:linux zh:mac", "", true),
            ("", "h1:linux", true),
            ("zh:linux zh:mac", "h1:mac zh:linux zh:mac", true),
            ("zh:linux zh:mac", "h1:mac zh:mac", false),
            ("zh:linux zh:mac", "h1:forged zh:forged", false),
            ("", "h1:mac zh:linux zh:mac", false),
        ] {
            let checksums = Checksums { files: "h1:linux".into(), archives: set(archives) };
            assert_eq!(fits(&checksums, &set(locked)), expected, "{archives} under {locked}");
        }
    }
}
