//! Answers the page's questions about a folder of captures or golden files, and notices when those change.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant, SystemTime},
};

use anyhow::Context;
use axum::{
    Json, Router,
    extract::{Query, State},
    routing::get,
};
use serde::{Deserialize, Serialize};
use terrace_core::api::settings::Settings;
use tokio::task::spawn_blocking;
use walkdir::WalkDir;

use super::{
    failure::Answer,
    moment::{Account, Case, Moment},
};

const RESCAN: Duration = Duration::from_secs(1);
const FILES: [&str; 3] = ["request.json", "response.json", "now"];

pub(crate) struct Replay {
    folder: PathBuf,
    settings: Settings,
    read: fn(&Path) -> anyhow::Result<Case>,
    catalog: Mutex<Catalog>,
}

#[derive(Default)]
struct Catalog {
    revision: u64,
    scanned_at: Option<Instant>,
    /// By the case's folder, from the top. The page can ask only for these, and so for no other file.
    cases: BTreeMap<String, Known>,
    /// The folders that could not be read.
    notes: Vec<String>,
}

struct Known {
    request: PathBuf,
    /// When each of [`FILES`] was last written.
    written: [Option<SystemTime>; 3],
    listed: Listed,
}

#[derive(Clone, Serialize)]
struct Listed {
    id: String,
    /// One that cannot be answered has a failure instead.
    moment: Option<Moment>,
    failure: Option<String>,
}

#[derive(Serialize)]
struct ReplayState {
    mode: &'static str,
    folder: String,
    notes: Vec<String>,
    revision: u64,
    /// There are none if the tab has them already.
    cases: Option<Vec<Listed>>,
}

#[derive(Deserialize)]
struct Question {
    #[serde(default)]
    since: u64,
    #[serde(default)]
    id: String,
}

impl Replay {
    /// `read` takes the path of a `request.json`.
    pub(crate) fn new(folder: PathBuf, settings: Settings, read: fn(&Path) -> anyhow::Result<Case>) -> Self {
        Self { folder, settings, read, catalog: Mutex::default() }
    }

    pub(super) fn routes(self) -> Router {
        let replay = Arc::new(self);
        // The first scan answers every request, which it can do while the browser starts.
        let early = Arc::clone(&replay);
        spawn_blocking(move || early.with_catalog(|_| ()));
        Router::new().route("/state", get(state)).route("/case", get(case)).with_state(replay)
    }

    fn account(&self, request: &Path) -> anyhow::Result<Account> {
        Account::of((self.read)(request)?, &self.settings)
    }

    fn with_catalog<T>(&self, look: impl FnOnce(&Catalog) -> T) -> T {
        let mut catalog = self.catalog.lock().unwrap_or_else(PoisonError::into_inner);
        if catalog.scanned_at.is_none_or(|at| at.elapsed() >= RESCAN) {
            self.scan(&mut catalog);
        }
        look(&catalog)
    }

    /// Only what has been written since the last scan is answered again.
    fn scan(&self, catalog: &mut Catalog) {
        let (mut earlier, mut has_changed) = (std::mem::take(&mut catalog.cases), catalog.revision == 0);
        catalog.notes.clear();
        // The server drafts a capture in a hidden folder.
        let is_shown =
            |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
        for entry in WalkDir::new(&self.folder).follow_links(true).into_iter().filter_entry(is_shown) {
            let request = match entry {
                Ok(entry) if entry.file_name() == FILES[0] => entry.into_path(),
                Ok(_) => continue,
                Err(error) => {
                    catalog.notes.push(error.to_string());
                    continue;
                }
            };
            let own = request.parent().and_then(|own| own.strip_prefix(&self.folder).ok()).filter(|own| *own != "");
            let id = own.map_or(".".into(), |own| own.display().to_string());
            let written =
                FILES.map(|file| fs::metadata(request.with_file_name(file)).and_then(|it| it.modified()).ok());
            let known = earlier.remove(&id).filter(|it| it.written == written).unwrap_or_else(|| {
                has_changed = true;
                let (moment, failure) = match self.account(&request) {
                    Ok(account) => (Some(account.moment), None),
                    Err(error) => (None, Some(format!("{error:#}"))),
                };
                Known { request, written, listed: Listed { id: id.clone(), moment, failure } }
            });
            catalog.cases.insert(id, known);
        }
        catalog.revision += u64::from(has_changed || !earlier.is_empty());
        catalog.scanned_at = Some(Instant::now());
    }
}

async fn state(
    State(replay): State<Arc<Replay>>,
    Query(Question { since, .. }): Query<Question>,
) -> Answer<ReplayState> {
    let read = move || {
        replay.with_catalog(|catalog| ReplayState {
            mode: "replay",
            folder: replay.folder.display().to_string(),
            notes: catalog.notes.clone(),
            revision: catalog.revision,
            cases: (since != catalog.revision).then(|| catalog.cases.values().map(|it| it.listed.clone()).collect()),
        })
    };
    Ok(Json(spawn_blocking(read).await.context("the console has failed")?))
}

async fn case(State(replay): State<Arc<Replay>>, Query(Question { id, .. }): Query<Question>) -> Answer<Account> {
    let read = move || {
        let request = replay.with_catalog(|catalog| catalog.cases.get(&id).map(|it| it.request.clone()));
        replay.account(&request.with_context(|| format!("there is no request in {id}"))?)
    };
    Ok(Json(spawn_blocking(read).await.context("the console has failed")??))
}
