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

fn objects(request: &mut Value) -> impl Iterator<Item = &mut Value> {
    let sections = request.as_object_mut().into_iter().flatten();
    let sections = sections.filter(|(key, _)| *key == "children" || *key == "related").map(|(_, kinds)| kinds);
    let kinds = sections.filter_map(Value::as_object_mut).flat_map(|kinds| kinds.values_mut());
    kinds.filter_map(Value::as_object_mut).flat_map(|objects| objects.values_mut())
}

fn retain(value: Option<&mut Value>, keeps: impl Fn(&str) -> bool) {
    if let Some(fields) = value.and_then(Value::as_object_mut) {
        fields.retain(|key, _| keeps(key));
    }
}

/// A Release with a runner may have Secrets among its resources, and an Environment may have such a Release.
fn blank_written_secrets(parent: &mut Value) {
    fn blank(value: &mut Value) -> bool {
        let is_secret = value["kind"] == "Secret";
        for field in ["data", "stringData"].into_iter().filter(|_| is_secret) {
            let entries = value.get_mut(field).and_then(Value::as_object_mut).into_iter().flatten();
            entries.for_each(|(_, entry)| *entry = "".into());
        }
        let resources = value.pointer_mut("/spec/resources").and_then(Value::as_array_mut).into_iter().flatten();
        resources.fold(is_secret, |has_any, resource| blank(resource) | has_any)
    }
    if blank(parent) {
        // kubectl and Metacontroller each keep a copy of the spec in an annotation.
        retain(parent.pointer_mut("/metadata/annotations"), |key| !key.ends_with("/last-applied-configuration"));
    }
}

fn redacted(mut request: Value, route: Route) -> Value {
    for secret in objects(&mut request).filter(|object| object["kind"] == "Secret") {
        retain(Some(secret), |key| ["apiVersion", "kind", "metadata", "type", "data"].contains(&key));
        // Many tools copy a Secret into an annotation of their own, so only Terrace's stay.
        retain(secret.pointer_mut("/metadata/annotations"), |key| key.starts_with("terrace.dev/"));
        if let Some(data) = secret.get_mut("data") {
            *data = data.as_object().into_iter().flatten().map(|(key, _)| (key.clone(), Value::from(""))).collect();
        }
    }
    blank_written_secrets(&mut request["parent"]);
    objects(&mut request).filter(|object| object["kind"] == "Release").for_each(blank_written_secrets);
    // The URLs at which the controller calls the server may have credentials in them.
    retain(request.get_mut("controller"), |key| key == "spec");
    retain(request.pointer_mut("/controller/spec"), |key| key == "childResources");
    // A golden file says by its shape which route it is for.
    match route {
        Route::Customize => retain(Some(&mut request), |key| key == "controller" || key == "parent"),
        _ if request["children"].is_null() => request["children"] = json!({}),
        _ => {}
    }
    if route == Route::Finalize {
        request["finalizing"] = true.into();
    }
    request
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
