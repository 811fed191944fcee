//! Fetches the sources and lays them over one another.

use std::{
    fs,
    path::{Path, PathBuf},
};

use serde_json::json;
use terrace_core::{
    api::stack::{GitSource, ModuleSource, Source, SourceStatus},
    job::runner_pod::WORK_DIR,
    stack::run::{Attempt, Ending},
};

use super::{
    flux, git,
    partial::{self, Checkout, Withheld},
};
use crate::{
    engine::Engine,
    pod::{PRIVATE_DIR, process::OnStop, tree},
};

/// Of a large Git source that `may_be_partial`, only the names are laid out.
pub(super) async fn fetch_all(
    engine: &Engine<'_>,
    sources: &[Source],
    may_be_partial: impl Fn(&Source) -> bool,
) -> Attempt<(Vec<SourceStatus>, Withheld)> {
    let (mut statuses, mut withheld) = (Vec::new(), Withheld::default());
    for (index, source) in sources.iter().enumerate() {
        let scratch = tempfile::tempdir_in(PRIVATE_DIR)?;
        let engine = Engine { folder: scratch.path().into(), ..engine.clone() };
        let fetched = fetch(&engine, source, source.git.is_some() && may_be_partial(source)).await;
        let (status, checkout) = fetched.map_err(|ending| ending.within(&format!("spec.sources[{index}]")))?;
        statuses.push(status);
        if let Some(checkout) = checkout {
            // Its files will come through the repository in there.
            let _ = scratch.keep();
            withheld.checkouts.push(checkout);
        }
    }
    Ok((statuses, withheld))
}

/// Returns the commit, and either has its files in the engine's folder or returns a checkout that can fetch them.
async fn fetch_lazily(engine: &Engine<'_>, source: &GitSource) -> Attempt<(String, Option<Checkout>)> {
    let shell = &engine.shell();
    let fetched = match git::fetch(shell, source, &[git::ONLY_NAMES]).await {
        Err(failure) if !failure.message.contains("filter") => return Err(failure),
        Err(failure) => Err(failure),
        Ok(base) => match Checkout::list(shell, source, &base).await {
            Some(checkout) => {
                checkout.fetch_basics(shell).await.map(|()| (git::commit_of(source, &base), Some(checkout)))
            }
            None => git::check_out_fetched(shell, source, &base).await.map(|commit| (commit, None)),
        },
    };
    if fetched.is_ok() {
        return fetched;
    }
    // A server may refuse to leave files out, or agree and then refuse to give them out one by one.
    fs::remove_dir_all(&engine.folder)?;
    fs::create_dir(&engine.folder)?;
    Ok((git::check_out(shell, source).await?, None))
}

async fn fetch(engine: &Engine<'_>, source: &Source, is_lazy: bool) -> Attempt<(SourceStatus, Option<Checkout>)> {
    let clash = |error: anyhow::Error| Ending::invalid(format!("{error:#}"));
    let mut layer = engine.folder.clone();
    let (mut revision, mut hash) = (None, None);
    let (kind, commit) = if let Some(git) = &source.git {
        let (commit, checkout) = if is_lazy {
            fetch_lazily(engine, git).await?
        } else {
            (git::check_out(&engine.shell(), git).await?, None)
        };
        engine.run.secrets.log(&format!("Checked out commit {commit}."));
        if let Some(mut checkout) = checkout {
            checkout.lay_out(&engine.shell(), &source.into).await?;
            let hash = partial::hash_of(&checkout.tree);
            return Ok((SourceStatus { kind: "git".into(), commit: Some(commit), revision, hash }, Some(checkout)));
        }
        hash = partial::hash_if_large(&engine.shell()).await?;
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
    Ok((SourceStatus { kind: kind.into(), commit, revision, hash: hash.map_or_else(|| tree::hash(&layer), Ok)? }, None))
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
