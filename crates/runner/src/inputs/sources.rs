//! Fetches the sources and lays them over one another.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::json;
use terrace_core::{
    api::stack::{ModuleSource, Source, SourceStatus},
    job::runner_pod::WORK_DIR,
    stack::run::{Attempt, Ending},
};

use super::flux;
use crate::{
    engine::Engine,
    pod::{PRIVATE_DIR, process::OnStop, tree},
};

pub(crate) async fn fetch_all(engine: &Engine<'_>, sources: &[Source]) -> Attempt<Vec<SourceStatus>> {
    let mut statuses = Vec::new();
    for (index, source) in sources.iter().enumerate() {
        let scratch = tempfile::tempdir_in(PRIVATE_DIR)?;
        let engine = Engine { folder: scratch.path().into(), ..engine.clone() };
        statuses.push(fetch(&engine, source).await.map_err(|ending| ending.within(&format!("spec.sources[{index}]")))?);
    }
    Ok(statuses)
}

async fn fetch(engine: &Engine<'_>, source: &Source) -> Attempt<SourceStatus> {
    let clash = |error: anyhow::Error| Ending::invalid(format!("{error:#}"));
    let mut layer = engine.folder.clone();
    let mut revision = None;
    let (kind, commit) = if let Some(git) = &source.git {
        let commit = super::git::check_out(&engine.shell(), git).await?;
        engine.run.secrets.log(&format!("Checked out commit {commit}."));
        ("git", Some(commit))
    } else if source.repository.is_some() {
        // With an index, it would have become a Git source.
        let missing = engine.run.indexes.borrow().missing(std::slice::from_ref(source));
        return Err(Ending::failed(missing.unwrap_or_else(|| "Its Repository has not been read yet.".into())));
    } else if let Some(module) = &source.module {
        layer = download(engine, module).await?;
        ("module", None)
    } else if let Some(source) = &source.flux {
        revision = Some(flux::fetch(engine.run, source, &layer).await?);
        ("flux", None)
    } else if let Some(map) = &source.config_map {
        let data = engine.run.cluster.config_map_data(&map.name).await?;
        data.iter().try_for_each(|(name, content)| tree::write(&layer, name, content)).map_err(clash)?;
        ("configMap", None)
    } else {
        source
            .files
            .iter()
            .flatten()
            .try_for_each(|(name, content)| tree::write(&layer, name, content))
            .map_err(clash)?;
        ("files", None)
    };
    tree::lay_over(&layer, Path::new(WORK_DIR), Path::new(&source.into)).map_err(clash)?;
    Ok(SourceStatus { kind: kind.into(), commit, revision, hash: tree::hash(&layer)? })
}

/// Has the engine's getter fetch a module, and returns its folder.
async fn download(engine: &Engine<'_>, module: &ModuleSource) -> Attempt<PathBuf> {
    write_call(&engine.folder, module)?;
    let output = engine.quietly(&["get", "-no-color"], OnStop::Interrupt).await?;
    engine.run.stop.check()?;
    downloaded(&engine.folder, &output.stdout).ok_or_else(|| engine.failure("download", &output))
}

/// Makes `folder` a root module that only calls `module`, so that the engine's `get` fetches it.
pub(crate) fn write_call(folder: &Path, module: &ModuleSource) -> Attempt<()> {
    let mut call = json!({"source": module.address});
    if !module.version.is_empty() {
        call["version"] = json!(module.version);
    }
    let arguments = super::backend::assignments(&call)?;
    Ok(fs::write(folder.join("main.tf"), format!("module \"source\" {{\n{arguments}}}\n"))?)
}

/// Where `get` has put the module, going by what it has printed.
pub(crate) fn downloaded(folder: &Path, printed: &str) -> Option<PathBuf> {
    // A root module is often not valid as a child, so `get` may fail after the download. This line says that it is whole.
    let place = printed.lines().find_map(|line| line.strip_prefix("- source in ")).filter(|place| !place.is_empty())?;
    folder.join(place).canonicalize().ok()
}
