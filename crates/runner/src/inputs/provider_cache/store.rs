//! Keeps providers on the volume that a namespace's runs share.
//!
//! A package appears by one rename and never changes, so readers need no lock. The folder's layout is a stored format,
//! but all that is in it can be downloaded again.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::{engine::providers::Package, pod::tree};

const PACKAGE: &str = "package";
const CHECKSUMS: &str = "checksums.json";
/// Its time says when a run last used the package.
const USED: &str = "used";
/// It has a file for each module whose providers were all here after its `init`.
const COMPLETE: &str = "complete";
/// For packages on their way in or out.
const MOVING: &str = "moving";
const DAY: Duration = Duration::from_hours(24);
const KEPT_DAYS: u32 = 14;

/// What was known of a package when an engine had downloaded and verified it.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Serialize)]
pub(super) struct Checksums {
    /// The `h1:` checksum of its files.
    pub files: String,
    /// The `zh:` checksums of the release's archives, one of which it came from. A mirror may have given none.
    pub archives: BTreeSet<String>,
}

pub(super) struct Store {
    /// The engine is only ever pointed here, so that it cannot write into a package that another run is using.
    pub read_only: PathBuf,
    /// The same folder. A Proposal has no way to write.
    pub writable: Option<PathBuf>,
}

impl Store {
    pub(super) fn packages(&self) -> Vec<(Package, Checksums)> {
        let packages = Package::all_under(&self.read_only).into_iter();
        packages.filter_map(|package| self.checksums(&package).map(|checksums| (package, checksums))).collect()
    }

    fn checksums(&self, package: &Package) -> Option<Checksums> {
        serde_json::from_slice(&fs::read(package.folder_under(&self.read_only).join(CHECKSUMS)).ok()?).ok()
    }

    pub(super) fn files_of(&self, package: &Package) -> PathBuf {
        package.folder_under(&self.read_only).join(PACKAGE)
    }

    /// The file on which runs take turns to download.
    pub(super) fn turn(&self) -> anyhow::Result<File> {
        let path = self.folder(Path::new(""))?.join("turn");
        let file = File::options().create(true).append(true).open(&path)?;
        share(&path, 0o664);
        Ok(file)
    }

    pub(super) fn is_complete_for(&self, module: &str) -> bool {
        self.read_only.join(COMPLETE).join(module).exists()
    }

    pub(super) fn note_complete_for(&self, module: &str) -> anyhow::Result<()> {
        touch(&self.folder(Path::new(COMPLETE))?.join(module))
    }

    pub(super) fn note_use(&self, package: &Package) -> anyhow::Result<()> {
        touch(&package.folder_under(self.top()?).join(USED))
    }

    /// Copies the package in `downloaded`, if the engine's lock file vouches for those very files by one of `locked`.
    /// `committed` is the text that the lock file had before `init`.
    pub(super) fn add(
        &self,
        package: &Package,
        downloaded: &Path,
        locked: &BTreeSet<String>,
        committed: &str,
    ) -> anyhow::Result<()> {
        let files = checksum_of(downloaded)?;
        // A download that had the right files was accepted for those, and says nothing about the archives.
        let is_of_archive = |checksum: &&String| checksum.starts_with("zh:") && !committed.contains(&files);
        let checksums = Checksums { archives: locked.iter().filter(is_of_archive).cloned().collect(), files };
        ensure!(locked.contains(&checksums.files), "the lock file has no checksum of its files");
        let place = package.folder_under(self.top()?);
        let moving = tempfile::tempdir_in(self.folder(Path::new(MOVING))?)?;
        let entry = tree::make_folder(moving.path(), Path::new("entry"))?;
        fs::write(entry.join(CHECKSUMS), serde_json::to_vec(&checksums)?)?;
        match self.checksums(package) {
            // The module's lock file had no checksum in common with those that were known. The next one will have.
            Some(known) if known.files == checksums.files => {
                if !checksums.archives.is_empty() {
                    fs::rename(entry.join(CHECKSUMS), place.join(CHECKSUMS))?;
                }
                return self.note_use(package);
            }
            // Runs may be using that one, so it stays until it has not been used for long.
            Some(_) => anyhow::bail!("the cache has other files under the same version"),
            None if place.exists() => self.remove(package)?,
            None => {}
        }
        self.remove_unused()?;
        tree::lay_over(downloaded, &entry, Path::new(PACKAGE))?;
        touch(&entry.join(USED))?;
        for inner in WalkDir::new(&entry).into_iter().flatten().filter(|inner| inner.file_type().is_dir()) {
            share(inner.path(), 0o2775);
        }
        self.folder(&Path::new(&package.source).join(&package.version))?;
        // If another run was quicker, its package serves as well.
        fs::rename(entry, &place).or_else(|error| if place.exists() { Ok(()) } else { Err(error.into()) })
    }

    pub(super) fn remove(&self, package: &Package) -> anyhow::Result<()> {
        let bin = tempfile::tempdir_in(self.folder(Path::new(MOVING))?)?;
        fs::rename(package.folder_under(self.top()?), bin.path().join("entry"))?;
        // Any module may have needed it. There is no such folder until an `init` has succeeded.
        let _ = fs::rename(self.top()?.join(COMPLETE), bin.path().join(COMPLETE));
        Ok(())
    }

    /// This also removes what a killed run has left half copied.
    fn remove_unused(&self) -> anyhow::Result<()> {
        for package in Package::all_under(self.top()?) {
            if is_older(&package.folder_under(self.top()?).join(USED), DAY * KEPT_DAYS) {
                self.remove(&package)?;
            }
        }
        for leftover in fs::read_dir(self.top()?.join(MOVING))?.flatten().filter(|it| is_older(&it.path(), DAY)) {
            let _ = fs::remove_dir_all(leftover.path());
        }
        Ok(())
    }

    fn top(&self) -> anyhow::Result<&Path> {
        self.writable.as_deref().context("the cache is read-only here")
    }

    /// Makes a folder that another run may be making too.
    fn folder(&self, relative: &Path) -> anyhow::Result<PathBuf> {
        let folder = self.top()?.join(relative);
        fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        folder.ancestors().take(relative.components().count() + 1).for_each(|level| share(level, 0o2775));
        Ok(folder)
    }
}

/// Runs may have different users, but share the volume's group. This fails only on what another has made, and shared.
fn share(path: &Path, mode: u32) {
    let _ = fs::set_permissions(path, fs::Permissions::from_mode(mode));
}

fn touch(path: &Path) -> anyhow::Result<()> {
    fs::write(path, "\n")?;
    share(path, 0o664);
    Ok(())
}

fn is_older(path: &Path, age: Duration) -> bool {
    path.metadata().and_then(|found| found.modified()).is_ok_and(|at| at.elapsed().is_ok_and(|since| since > age))
}

/// The engines' `h1:` checksum: that of a list of each file's checksum and name, as `sha256sum` prints it.
pub(super) fn checksum_of(folder: &Path) -> anyhow::Result<String> {
    let mut lines = BTreeMap::new();
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if !entry.path().is_dir() {
            let name = entry.path().strip_prefix(folder)?.to_string_lossy().into_owned();
            lines.insert(name.clone(), format!("{}  {name}\n", sha256_of(entry.path())?));
        }
    }
    Ok(format!("h1:{}", BASE64_STANDARD.encode(Sha256::digest(lines.into_values().collect::<String>()))))
}

/// A provider can be larger than the runner's memory.
fn sha256_of(file: &Path) -> std::io::Result<String> {
    let (mut reader, mut hasher) = (BufReader::with_capacity(1 << 18, File::open(file)?), Sha256::new());
    while let piece @ [_, ..] = reader.fill_buf()? {
        hasher.update(piece);
        let length = piece.len();
        reader.consume(length);
    }
    Ok(hex::encode(hasher.finalize()))
}

#[cfg(test)]
mod tests {
    use std::time::SystemTime;

    use super::*;
    use crate::engine::providers::own_platform;

    struct Bench {
        folder: tempfile::TempDir,
        store: Store,
    }

    fn package(version: &str) -> Package {
        Package { source: "example.com/acme/null".into(), version: version.into(), platform: own_platform() }
    }

    impl Bench {
        fn new() -> Self {
            let folder = tempfile::tempdir().unwrap();
            let top = folder.path().join("store");
            Self { folder, store: Store { read_only: top.clone(), writable: Some(top) } }
        }

        /// Adds a download whose lock file has its true checksum, and `more`.
        fn add(&self, version: &str, content: &str, more: &[&str]) -> anyhow::Result<()> {
            let downloaded = tempfile::tempdir_in(self.folder.path()).unwrap();
            tree::write(downloaded.path(), "terraform-provider-null", content).unwrap();
            let locked = more.iter().map(ToString::to_string).chain(checksum_of(downloaded.path())).collect();
            self.store.add(&package(version), downloaded.path(), &locked, "")
        }

        fn versions(&self) -> Vec<String> {
            self.store.packages().into_iter().map(|(package, _)| package.version).collect()
        }
    }

    #[test]
    fn only_what_the_lock_file_vouches_for_is_kept_and_it_never_changes() {
        let bench = Bench::new();
        tree::write(bench.folder.path(), "other/terraform-provider-null", "other").unwrap();
        let unvouched =
            bench.store.add(&package("1.0.0"), &bench.folder.path().join("other"), &["h1:x".into()].into(), "");
        assert!(unvouched.is_err() && bench.versions().is_empty());

        tree::write(bench.folder.path(), "first/terraform-provider-null", "first").unwrap();
        let (first, own) =
            (bench.folder.path().join("first"), checksum_of(&bench.folder.path().join("first")).unwrap());
        bench.store.add(&package("1.0.0"), &first, &[own.clone(), "zh:unproven".into()].into(), &own).unwrap();
        assert_eq!(bench.store.packages()[0].1.archives, BTreeSet::new());
        assert!(bench.add("1.0.0", "second", &["zh:b"]).unwrap_err().to_string().contains("other files"));
        bench.add("1.0.0", "first", &["zh:a", "h1:of-a-laptop"]).unwrap();
        let files = bench.store.files_of(&package("1.0.0"));
        let expected = Checksums { files: checksum_of(&files).unwrap(), archives: ["zh:a".into()].into() };
        assert_eq!(bench.store.packages(), [(package("1.0.0"), expected)]);
        assert_eq!(fs::read_to_string(files.join("terraform-provider-null")).unwrap(), "first");
    }

    #[test]
    fn a_new_package_displaces_those_that_no_run_has_used_for_two_weeks() {
        let bench = Bench::new();
        for (version, days) in [("1.0.0", 13), ("1.1.0", 15)] {
            bench.add(version, version, &[]).unwrap();
            let used = File::open(package(version).folder_under(&bench.store.read_only).join(USED)).unwrap();
            used.set_modified(SystemTime::now() - DAY * days).unwrap();
        }
        bench.store.note_complete_for("module").unwrap();
        bench.add("2.0.0", "new", &[]).unwrap();
        assert_eq!(bench.versions(), ["1.0.0", "2.0.0"]);
        assert!(!bench.store.is_complete_for("module"));
    }
}
