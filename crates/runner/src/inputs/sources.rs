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
    pod::{
        PRIVATE_DIR,
        process::{self, OnStop},
        tree,
    },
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
        ("git", Some(clone(engine, &git.url, &git.reference).await?))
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

async fn git(engine: &Engine<'_>, arguments: &[&str]) -> Attempt<String> {
    let (mut stdout, stop) = (String::new(), &engine.run.stop);
    let exit =
        process::run(engine.command("git").args(arguments), stop, OnStop::Kill, |line| stdout.push_str(line)).await?;
    stop.check()?;
    if exit.status.success() {
        return Ok(stdout);
    }
    let said = engine.run.secrets.scrub(&exit.stderr);
    Err(Ending::failed(format!(
        "git {} failed: {}",
        arguments[0],
        said.split_whitespace().collect::<Vec<_>>().join(" ")
    )))
}

/// Checks out `reference`, and returns its commit.
async fn clone(engine: &Engine<'_>, url: &str, reference: &str) -> Attempt<String> {
    let reference = if reference.is_empty() { "HEAD" } else { reference };
    git(engine, &["init", "--quiet"]).await?;
    git(engine, &["remote", "add", "--", "origin", url]).await?;
    let wanted = match git(engine, &["fetch", "--quiet", "--depth=1", "--", "origin", reference]).await {
        Ok(_) => "FETCH_HEAD",
        // Some servers have no shallow fetch, and most give out no commit by an abbreviated hash.
        Err(_) if reference.len() >= 7 && reference.chars().all(|c| c.is_ascii_hexdigit()) => {
            git(engine, &["fetch", "--quiet", "--tags", "origin"]).await.map(|_| reference)?
        }
        Err(shallow) if shallow.message.contains("shallow") => {
            git(engine, &["fetch", "--quiet", "--", "origin", reference]).await.map(|_| "FETCH_HEAD")?
        }
        Err(other) => return Err(other),
    };
    let commit = git(engine, &["rev-parse", "--verify", &format!("{wanted}^{{commit}}")]).await?;
    git(engine, &["checkout", "--quiet", "--detach", &commit]).await?;
    if engine.folder.join(".gitmodules").exists() {
        git(engine, &["submodule", "--quiet", "update", "--init", "--recursive"]).await?;
    }
    engine.run.secrets.log(&format!("Checked out commit {commit}."));
    Ok(commit)
}

/// Has the engine's getter fetch a module, and returns its folder.
async fn download(engine: &Engine<'_>, module: &ModuleSource) -> Attempt<PathBuf> {
    let mut call = json!({"source": module.address});
    if !module.version.is_empty() {
        call["version"] = json!(module.version);
    }
    let arguments = super::backend::assignments(&call)?;
    fs::write(engine.folder.join("main.tf"), format!("module \"source\" {{\n{arguments}}}\n"))?;
    let output = engine.quietly(&["get", "-no-color"], OnStop::Interrupt).await?;
    engine.run.stop.check()?;
    // A root module is often not valid as a child, so `get` may fail after the download. This line says that it is whole.
    let folder =
        output.stdout.lines().find_map(|line| line.strip_prefix("- source in ")).filter(|folder| !folder.is_empty());
    match folder.map(|folder| engine.folder.join(folder).canonicalize()) {
        Some(Ok(folder)) => Ok(folder),
        _ => Err(engine.failure("download", &output)),
    }
}
