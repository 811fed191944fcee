//! Lays a large Git source out as placeholders, and fetches the files that are asked for.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
};

use terrace_core::{
    api::{names, stack::GitSource},
    job::runner_pod::WORK_DIR,
    stack::run::{Attempt, Ending},
};

use crate::{
    inputs::git::{self, git, git_with_input},
    pod::{shell::Shell, tree},
};

/// With fewer files, the further calls to the server would cost more than they spare.
const LEAST_FILES: usize = 500;
const LINK_MODE: &str = "120000";
const SUBMODULE_MODE: &str = "160000";

struct File {
    /// In the repository.
    path: String,
    /// The id of its content, unless Git has that already.
    missing: Option<String>,
    is_link: bool,
}

pub(in crate::inputs) struct Checkout {
    /// It holds `.git`.
    repository: PathBuf,
    /// Where the files go.
    top: PathBuf,
    /// Git's digest of all the names and contents.
    pub tree: String,
    files: Vec<File>,
}

/// The hash of a large source, which is the same however much of it was fetched.
pub(in crate::inputs) fn hash_of(tree: &str) -> String {
    format!("sha256:{}", names::digest([tree], 64))
}

/// The same for a source that was checked out whole in the shell's folder. A small one has none of this kind.
pub(in crate::inputs) async fn hash_if_large(shell: &Shell<'_>) -> Attempt<Option<String>> {
    if git(shell, &["ls-files", "-z"]).await?.matches('\0').count() < LEAST_FILES {
        return Ok(None);
    }
    Ok(Some(hash_of(&git(shell, &["write-tree"]).await?)))
}

impl Checkout {
    /// Lists the source whose `base` commit was fetched without its files. There is none if it is better taken whole.
    pub(in crate::inputs) async fn list(shell: &Shell<'_>, source: &GitSource, base: &str) -> Option<Self> {
        let tree = if source.merge.is_empty() {
            git(shell, &["rev-parse", &format!("{base}^{{tree}}")]).await
        } else {
            // This fails on a conflict, which the usual merge then reports.
            git(shell, &["merge-tree", "--write-tree", "--no-messages", base, &source.merge]).await
        };
        let tree = tree.ok()?;
        let listing = git(shell, &["ls-tree", "-r", "-z", &tree]).await.ok()?;
        if listing.matches('\0').count() < LEAST_FILES || listing.contains(char::REPLACEMENT_CHARACTER) {
            return None;
        }
        let objects = git(shell, &["rev-list", "--objects", "--missing=print", &tree]).await.ok()?;
        let missing: BTreeSet<&str> = objects.lines().filter_map(|line| line.strip_prefix('?')).collect();
        let read = |entry: &str| {
            let (about, path) = entry.split_once('\t')?;
            let [mode, _, id] = about.split(' ').collect::<Vec<_>>()[..] else { return None };
            let file = File {
                path: path.into(),
                missing: missing.contains(id).then(|| id.into()),
                is_link: mode == LINK_MODE,
            };
            (mode != SUBMODULE_MODE).then_some(file)
        };
        let files = listing.split_terminator('\0').map(read).collect::<Option<_>>()?;
        (!missing.is_empty()).then(|| Self { repository: shell.folder.clone(), top: PathBuf::new(), tree, files })
    }

    /// Fetches what must be there from the start. That also shows whether the server gives out single files.
    pub(in crate::inputs) async fn fetch_basics(&self, shell: &Shell<'_>) -> Attempt<()> {
        // This also refuses a path that would leave the folder.
        git(shell, &["read-tree", &self.tree]).await?;
        let is_setting = |file: &File| [".gitattributes", ".lfsconfig"].iter().any(|name| file.path.ends_with(name));
        let sample = self.files.iter().find(|file| file.missing.is_some());
        self.download(shell, self.files.iter().filter(|file| file.is_link || is_setting(file)).chain(sample)).await
    }

    /// Lays the placeholders and the links over the earlier sources.
    pub(in crate::inputs) async fn lay_out(&mut self, shell: &Shell<'_>, into: &str) -> Attempt<()> {
        let clash = |error: anyhow::Error| Ending::invalid(format!("{error:#}"));
        self.top = tree::make_folder(Path::new(WORK_DIR), Path::new(into)).map_err(clash)?;
        for file in &self.files {
            tree::write_placeholder(Path::new(WORK_DIR), &Path::new(into).join(&file.path)).map_err(clash)?;
        }
        self.write(shell, &self.files.iter().filter(|file| file.is_link).collect::<Vec<_>>()).await
    }

    /// Puts the real file in the place of each placeholder that `is_wanted`, and returns those places.
    pub(super) async fn fill(&self, shell: &Shell<'_>, is_wanted: &dyn Fn(&Path) -> bool) -> Attempt<Vec<PathBuf>> {
        let shell = Shell { folder: self.repository.clone(), ..shell.clone() };
        // A later source may have put a file of its own there.
        let is_due = |place: &Path| is_wanted(place) && tree::is_placeholder(place);
        let wanted: Vec<&File> = self.files.iter().filter(|file| is_due(&self.top.join(&file.path))).collect();
        self.download(&shell, wanted.iter().copied()).await?;
        self.write(&shell, &wanted).await?;
        Ok(wanted.iter().map(|file| self.top.join(&file.path)).collect())
    }

    /// Git would otherwise call the server once for each file.
    async fn download(&self, shell: &Shell<'_>, files: impl Iterator<Item = &File>) -> Attempt<()> {
        let ids: BTreeSet<&str> = files.filter_map(|file| file.missing.as_deref()).collect();
        if ids.is_empty() {
            return Ok(());
        }
        // To say which commits are here would make the server leave out their files.
        git(shell, &["config", "fetch.negotiationAlgorithm", "noop"]).await?;
        let flags = ["--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", git::ONLY_NAMES, "--stdin"];
        let ids = Vec::from_iter(ids).join("\n");
        git_with_input(shell, &[&["fetch"][..], &flags, &["origin"]].concat(), Some(&ids)).await.map(drop)
    }

    /// Git writes them, so that line ends and LFS files come out as in a whole checkout.
    async fn write(&self, shell: &Shell<'_>, files: &[&File]) -> Attempt<()> {
        let prefix = format!("--prefix={}/", self.top.display());
        // A command line has room for this many of the longest paths.
        for batch in files.chunks(200) {
            let mut arguments = vec!["checkout-index", "--force", &prefix, "--"];
            arguments.extend(batch.iter().map(|file| file.path.as_str()));
            git(shell, &arguments).await?;
        }
        Ok(())
    }
}
