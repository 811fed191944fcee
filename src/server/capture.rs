//! Saves requests and their responses as golden files.

use std::{
    collections::VecDeque,
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
};

use anyhow::{Context, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use terrace_core::{
    api::{names, settings::Settings},
    hook::{self, Route},
};

use crate::redaction::{objects, redacted, retain};

/// Marks a folder as a capture, which may be removed to make room, and holds the digest that tells a repeat.
const MARKER: &str = "captured";
/// A request takes about ten times its size while it is rewritten.
const MOST_REQUEST_BYTES: usize = 8 << 20;

pub(super) struct Capture {
    folder: PathBuf,
    limit: u64,
    /// Oldest first.
    saved: Mutex<VecDeque<Saved>>,
}

struct Saved {
    path: PathBuf,
    digest: String,
    bytes: u64,
}

impl Capture {
    pub(super) fn open(folder: PathBuf, limit: u64) -> anyhow::Result<Self> {
        let prepared = create_private(&folder).and_then(|()| tempfile::tempfile_in(&folder));
        prepared.with_context(|| format!("cannot write captures to {}", folder.display()))?;
        let markers = walkdir::WalkDir::new(&folder).min_depth(3).max_depth(3).into_iter().flatten();
        let read = |marker: walkdir::DirEntry| {
            let path = marker.path().parent().filter(|_| marker.file_name() == MARKER)?.to_owned();
            let bytes =
                fs::read_dir(&path).ok()?.flatten().filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum();
            let digest = fs::read_to_string(marker.path()).ok()?.trim().into();
            Some((marker.metadata().ok()?.modified().ok()?, Saved { path, digest, bytes }))
        };
        let mut saved: Vec<_> = markers.filter_map(read).collect();
        saved.sort_by_key(|(at, _)| *at);
        Ok(Self { folder, limit, saved: Mutex::new(saved.into_iter().map(|(_, saved)| saved).collect()) })
    }

    /// A failure is logged, and never reaches the answer.
    pub(super) fn save(&self, route: Route, body: &[u8], settings: &Settings, now: Timestamp) {
        if let Err(error) = self.try_save(route, body, settings, now) {
            tracing::warn!(cause = format!("{error:#}"), "not captured");
        }
    }

    fn try_save(&self, route: Route, body: &[u8], settings: &Settings, now: Timestamp) -> anyhow::Result<()> {
        ensure!(body.len() <= MOST_REQUEST_BYTES, "the request is larger than 8 MiB");
        let mut saved = self.saved.lock().unwrap_or_else(PoisonError::into_inner);
        let request = redacted(serde_json::from_slice(body).ok().context("the request is nested too deeply")?, route);
        // The response is that to what is saved, so the two always match.
        let answer = hook::answer(route, request.to_string().as_bytes(), settings, now)?;
        let digest = names::digest([&without_noise(request.clone()).to_string(), answer.decision, answer.reason], 16);
        if saved.iter().any(|earlier| earlier.digest == digest) {
            return Ok(());
        }
        let response: Value = serde_json::from_str(&answer.body)?;
        let files = [
            ("request.json", format!("{request:#}\n")),
            ("response.json", format!("{response:#}\n")),
            ("now", format!("{now}\n")),
            (MARKER, format!("{digest}\n")),
        ];
        let bytes = files.iter().map(|(_, text)| text.len() as u64).sum();
        ensure!(bytes <= self.limit, "it alone is larger than --capture-limit");
        while saved.iter().map(|earlier| earlier.bytes).sum::<u64>() + bytes > self.limit
            && let Some(oldest) = saved.pop_front()
        {
            if oldest.path.join(MARKER).exists() {
                fs::remove_dir_all(&oldest.path)?;
            }
        }

        let (kind, time) = (self.folder.join(answer.kind.to_lowercase()), now.strftime("%Y%m%dT%H%M%S").to_string());
        let words = [&time, &answer.namespace, &names::label_value(&answer.name), answer.decision, &digest[..8]];
        let path = kind.join(words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-"));
        create_private(&kind)?;
        // A reader never sees half of one.
        let draft = tempfile::Builder::new().prefix(".").tempdir_in(&kind)?;
        files.iter().try_for_each(|(name, text)| fs::write(draft.path().join(name), text))?;
        fs::rename(draft.path(), &path)?;
        saved.push_back(Saved { path, digest, bytes });
        Ok(())
    }
}

fn create_private(folder: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

/// Without what changes between two requests that say the same.
fn without_noise(mut request: Value) -> Value {
    let quieten = |object: &mut Value| {
        retain(object.get_mut("metadata"), |key| key != "resourceVersion" && key != "managedFields");
    };
    objects(&mut request).for_each(quieten);
    quieten(&mut request["parent"]);
    retain(request.pointer_mut("/parent/status"), |key| key == "released");
    retain(request.get_mut("parent").filter(|parent| parent["status"] == json!({})), |key| key != "status");
    request
}
