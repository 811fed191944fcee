//! Answers the watcher's questions with the `git` program, in a bare clone that has the history and no files.
//!
//! Nothing is ever checked out, so nothing of a pull request runs or lands beside the forge's token.

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};

use terrace_core::{
    api::names,
    text,
    watcher::world::{File, Git, MergedTree, Outcome},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, BufReader},
    time::timeout,
};

use crate::pod::{
    process,
    secrets::Secrets,
    shell::{Environment, Shell},
    stop::Stop,
};

const LISTING_LIMIT: Duration = Duration::from_mins(1);
/// That one takes the whole history.
const FIRST_FETCH_LIMIT: Duration = Duration::from_mins(30);
const LIMIT: Duration = Duration::from_mins(3);
const MOST_CHANGED_PATHS: usize = 50_000;
/// Of all the files that are read for one commit.
const CONTENT_MIB: usize = 16;

/// What lasts from one look to the next.
pub(super) struct Mirror {
    pub url: String,
    folder: PathBuf,
    /// The commit that is kept under each name.
    commits: RefCell<BTreeMap<String, String>>,
    blobs: RefCell<BTreeSet<String>>,
}

/// The clone, with the credentials of one look.
pub(super) struct RealGit<'a> {
    pub mirror: &'a Mirror,
    pub environment: Environment,
    pub secrets: Secrets,
}

/// One call of Git.
struct Call<'a> {
    arguments: &'a [&'a str],
    input: &'a str,
    /// What ends each record that it prints.
    end: u8,
    limit: Duration,
    /// The exit code that is an answer, and no failure.
    answers_with: i32,
}

impl<'a> Call<'a> {
    fn new(arguments: &'a [&'a str], end: u8) -> Self {
        Self { arguments, input: "", end, limit: LIMIT, answers_with: 0 }
    }
}

impl Mirror {
    /// Whatever was in `folder` is removed.
    pub(super) async fn create(folder: &Path, url: &str) -> Outcome<Self> {
        let _ = fs::remove_dir_all(folder);
        fs::create_dir_all(folder).map_err(|error| format!("The watcher cannot make its clone: {error}."))?;
        let mirror =
            Self { url: url.into(), folder: folder.into(), commits: RefCell::default(), blobs: RefCell::default() };
        let git = RealGit { mirror: &mirror, environment: Environment::new(), secrets: Secrets::default() };
        for arguments in [
            &["init", "--quiet", "--bare"][..],
            &["remote", "add", "--", "origin", url],
            // A process in the background would be left to a container that reaps none.
            &["config", "gc.autoDetach", "false"],
            &["config", "maintenance.autoDetach", "false"],
            &["config", "pack.threads", "1"],
        ] {
            git.lines(Call::new(arguments, b'\n')).await?;
        }
        Ok(mirror)
    }
}

impl RealGit<'_> {
    /// Hands over each record as it comes, and returns whether the exit code was 0.
    async fn run(&self, call: Call<'_>, mut on_record: impl FnMut(Vec<u8>)) -> Outcome<bool> {
        let verb = call.arguments.iter().find(|word| !word.starts_with('-') && !word.contains('=')).unwrap_or(&"");
        let work = async {
            let (folder, stop) = (self.mirror.folder.clone(), Stop::never());
            let mut command =
                Shell { secrets: &self.secrets, stop: &stop, folder, environment: &self.environment }.command("git");
            command
                .args(call.arguments)
                .stdin(process::piped(call.input)?)
                .stdout(Stdio::piped())
                .stderr(Stdio::piped());
            let mut child = command.kill_on_drop(true).spawn()?;
            let (out, err) = child.stdout.take().zip(child.stderr.take()).ok_or(std::io::ErrorKind::BrokenPipe)?;
            let read = async {
                let mut records = BufReader::new(out).split(call.end);
                while let Some(record) = records.next_segment().await? {
                    on_record(record);
                }
                Ok(())
            };
            let (mut said, mut err) = (Vec::new(), err.take(64 << 10));
            tokio::try_join!(read, err.read_to_end(&mut said))?;
            std::io::Result::Ok((child.wait().await?, said))
        };
        match timeout(call.limit, work).await {
            Err(_) => Err(format!("git {verb} did not end within {} seconds.", call.limit.as_secs())),
            Ok(Err(error)) => Err(format!("Git cannot be run: {error}. Check spec.watcher.image.")),
            Ok(Ok((status, _))) if status.success() || status.code() == Some(call.answers_with) => Ok(status.success()),
            Ok(Ok((_, said))) => {
                let said = self.secrets.scrub(&String::from_utf8_lossy(&said));
                let said = said.split_whitespace().collect::<Vec<_>>().join(" ");
                Err(text::sentence(&format!("git {verb} failed: {}", text::shorten(&said, 600))))
            }
        }
    }

    async fn lines(&self, call: Call<'_>) -> Outcome<Vec<String>> {
        let mut lines = Vec::new();
        self.run(call, |line| lines.push(String::from_utf8_lossy(&line).into_owned())).await?;
        Ok(lines)
    }

    async fn ask_server(&self, arguments: &[&str]) -> Outcome<Vec<String>> {
        let listed = self.lines(Call { limit: LISTING_LIMIT, ..Call::new(arguments, b'\n') }).await;
        listed.map_err(|cause| format!("{cause} Check spec.url, and the Secret in spec.secretName."))
    }

    /// Git would fetch each missing blob by itself, with a request of its own.
    async fn fetch_blobs(&self, blobs: &[&str]) -> Outcome<()> {
        let missing: Vec<&str> =
            blobs.iter().copied().filter(|blob| !self.mirror.blobs.borrow().contains(*blob)).collect();
        if !missing.is_empty() {
            let arguments = [
                "-c",
                "fetch.negotiationAlgorithm=noop",
                "fetch",
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--filter=blob:none",
                "--stdin",
                "origin",
            ];
            self.lines(Call { input: &missing.join("\n"), ..Call::new(&arguments, b'\n') }).await?;
            self.mirror.blobs.borrow_mut().extend(missing.into_iter().map(String::from));
        }
        Ok(())
    }
}

impl Git for RealGit<'_> {
    async fn default_branch(&self) -> Outcome<Option<String>> {
        let lines = self.ask_server(&["ls-remote", "--symref", "origin", "HEAD"]).await?;
        Ok(lines.iter().find_map(|line| Some(line.strip_prefix("ref: refs/heads/")?.strip_suffix("\tHEAD")?.into())))
    }

    async fn refs(&self) -> Outcome<BTreeMap<String, String>> {
        let lines = self.ask_server(&["ls-remote", "--heads", "--tags", "origin"]).await?;
        // An annotated tag is followed by its commit, under its name with `^{}`.
        let entry = |(commit, name): (&str, &str)| (name.trim_end_matches("^{}").to_string(), commit.to_string());
        Ok(lines.iter().filter_map(|line| line.split_once('\t')).map(entry).collect())
    }

    async fn fetch(&self, name: &str, commit: &str) -> Outcome<()> {
        if self.mirror.commits.borrow().values().all(|known| known != commit) {
            let wanted = format!("+{commit}:refs/terrace/{}", names::digest([name], 16));
            let arguments = ["fetch", "--quiet", "--no-tags", "--filter=blob:none", "--", "origin", &wanted];
            let limit = if self.mirror.commits.borrow().is_empty() { FIRST_FETCH_LIMIT } else { LIMIT };
            self.lines(Call { limit, ..Call::new(&arguments, b'\n') }).await?;
            self.mirror.commits.borrow_mut().insert(name.into(), commit.into());
        }
        Ok(())
    }

    async fn changed_paths(&self, from_tree: &str, to_tree: &str) -> Outcome<Vec<String>> {
        let mut paths = Vec::new();
        let add = |path: Vec<u8>| {
            paths.extend((paths.len() <= MOST_CHANGED_PATHS).then(|| String::from_utf8_lossy(&path).into()))
        };
        self.run(Call::new(&["diff-tree", "-r", "-z", "--name-only", "--no-renames", from_tree, to_tree], 0), add)
            .await?;
        Ok(if paths.len() > MOST_CHANGED_PATHS { vec![String::new()] } else { paths })
    }

    async fn merge(&self, base: &str, head: &str) -> Outcome<MergedTree> {
        let (arguments, mut tree) = (["merge-tree", "--write-tree", "--no-messages", base, head], None);
        let first = |line: Vec<u8>| _ = tree.get_or_insert_with(|| String::from_utf8_lossy(&line).into_owned());
        let is_clean = self.run(Call { answers_with: 1, ..Call::new(&arguments, b'\n') }, first).await?;
        Ok(MergedTree { tree: tree.ok_or("Git cannot merge it into its base.")?, has_conflict: !is_clean })
    }

    async fn files(&self, tree: &str, is_wanted: &dyn Fn(&str) -> bool) -> Outcome<BTreeMap<String, File>> {
        let mut files = BTreeMap::new();
        let add = |record: Vec<u8>| {
            let record = String::from_utf8_lossy(&record);
            if let Some((about, path)) = record.split_once('\t').filter(|(_, path)| is_wanted(path))
                && let [mode, "blob", blob] = about.split(' ').collect::<Vec<_>>()[..]
            {
                files.insert(path.into(), File { blob: blob.into(), is_link: mode == "120000" });
            }
        };
        self.run(Call::new(&["ls-tree", "-r", "-z", tree], 0), add).await?;
        Ok(files)
    }

    async fn read(&self, blobs: &[&str], most_bytes: usize) -> Outcome<BTreeMap<String, Vec<u8>>> {
        if blobs.is_empty() {
            return Ok(BTreeMap::new());
        }
        self.fetch_blobs(blobs).await?;
        let arguments = ["cat-file", "--batch-check=%(objectname) %(objectsize)"];
        let mut sizes = BTreeMap::new();
        for line in self.lines(Call { input: &blobs.join("\n"), ..Call::new(&arguments, b'\n') }).await? {
            let entry =
                line.split_once(' ').and_then(|(blob, size)| Some((blob.to_string(), size.parse::<usize>().ok()?)));
            sizes.extend(
                Some(entry.ok_or("Git has not fetched one of the files.")?).filter(|(_, size)| *size <= most_bytes),
            );
        }
        if sizes.values().sum::<usize>() > CONTENT_MIB << 20 {
            return Err(format!("Its terrace.yaml or Terragrunt files together are larger than {CONTENT_MIB} MiB."));
        }

        // Each content comes after a line with its hash, and is followed by a line feed.
        let (input, mut printed) = (sizes.keys().cloned().collect::<Vec<_>>().join("\n"), Vec::new());
        let keep = |line: Vec<u8>| printed.extend(line.into_iter().chain([b'\n']));
        self.run(Call { input: &input, ..Call::new(&["cat-file", "--batch=%(objectname)"], b'\n') }, keep).await?;
        let (mut contents, mut start) = (BTreeMap::new(), 0);
        for (blob, size) in sizes {
            start += blob.len() + 1;
            contents.insert(blob, printed.get(start..start + size).ok_or("Git has cut a file short.")?.to_vec());
            start += size + 1;
        }
        Ok(contents)
    }
}
