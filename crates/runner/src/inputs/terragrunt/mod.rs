//! Has Terragrunt prepare a unit, so that the runner can drive the engine there as for any module.
//!
//! Terragrunt is asked for a plan, but is given a script in place of the engine. So it fetches the source, generates
//! files and evaluates the inputs as it always does, and the script notes where and how it would have run the engine.
//! The decisions are in [`terrace_core::terragrunt`].

mod calls;
mod mocks;
mod program;
mod unit;
mod upstreams;

use std::{fs, path::Path};

use terrace_core::{
    api::stack::StackSpec,
    job::runner_pod::WORK_DIR,
    stack::run::Attempt,
    terragrunt::{
        choice::{self, Folder, STACK_FILE, SWITCH, Saved, Signs, UNIT_FILES, Way},
        repository,
        unit::judge,
    },
};

use self::program::Terragrunt;
pub(crate) use self::program::is_on_path;
pub(super) use self::unit::Unit;
use crate::{
    engine::{Engine, module},
    pod::tree,
    store::saved::Inputs,
};

/// The folder beside a unit's file in which Terragrunt runs the engine.
const CACHE: &str = ".terragrunt-cache";

/// What a run knows of its Stack's past and of its own purpose.
pub(super) struct Occasion<'a> {
    /// The unit's folder among the sources.
    pub path: &'a str,
    /// The inputs that were last saved, if they are of the same `path`.
    pub earlier: Option<&'a Inputs>,
    pub is_from_saved: bool,
    pub is_destroying: bool,
}

/// If the engine's folder is to be run as a unit, prepares it and moves the engine to where the unit runs.
pub(super) async fn prepare(
    engine: &mut Engine<'_>,
    spec: &StackSpec,
    occasion: Occasion<'_>,
) -> Attempt<Option<Unit>> {
    if choose(engine, &occasion)? == Way::Plain {
        return Ok(None);
    }
    let run = engine.run;
    run.secrets.log("Preparing the unit with Terragrunt.");
    for earlier in occasion.earlier.iter().filter_map(|inputs| inputs.terragrunt.as_ref()) {
        earlier.secret_outputs.iter().for_each(|value| run.secrets.add(value));
    }
    // Terragrunt would trust a cache that came with the sources.
    if engine.folder.join(CACHE).exists() {
        fs::remove_dir_all(engine.folder.join(CACHE))?;
    }
    mocks::remove_all(Path::new(WORK_DIR))?;
    mark_repository(&repository::root(&spec.sources, occasion.path))?;

    let terragrunt = Terragrunt::new(engine).await?;
    upstreams::answer(run, spec, &terragrunt).await?;
    let wishes = judge(&terragrunt.render().await?, engine.name, occasion.is_destroying)?;
    wishes.remarks.iter().for_each(|remark| run.secrets.log(remark));
    let (init, plan) = terragrunt.rehearse().await?;
    Unit::enter(engine, wishes, &init, &plan, Saved::new(terragrunt.secret_outputs()?)).map(Some)
}

/// The sources have no `.git`. An empty repository in the folder `root` lets Git tell Terragrunt where their top is.
fn mark_repository(root: &Path) -> anyhow::Result<()> {
    let git = tree::make_folder(Path::new(WORK_DIR), &root.join(".git"))?;
    for folder in ["objects", "refs"] {
        tree::make_folder(&git, Path::new(folder))?;
    }
    tree::write(&git, "HEAD", "ref: refs/heads/main\n")
}

fn choose(engine: &Engine, occasion: &Occasion) -> Attempt<Way> {
    let has = |name: &str| engine.folder.join(name).is_file();
    let is_module = !module::configuration_files(&engine.folder, engine.name)?.is_empty();
    let folder = match (UNIT_FILES.into_iter().any(has), is_module) {
        (true, true) => Folder::Both,
        (true, false) => Folder::Unit,
        (false, false) if has(STACK_FILE) => Folder::Stack,
        (false, _) => Folder::Module,
    };
    let way = choice::choose(Signs {
        folder,
        is_installed: is_on_path(),
        switch: &engine.variable(SWITCH).unwrap_or_default(),
        earlier: occasion.earlier.map(|inputs| if inputs.terragrunt.is_some() { Way::Terragrunt } else { Way::Plain }),
        is_from_saved: occasion.is_from_saved,
    })?;
    if folder == Folder::Both && way == Way::Plain {
        engine.run.secrets.log(&format!(
            "The folder is run as a plain module, without its Terragrunt file. To use that, give spec.engine.image \
             Terragrunt, and set {SWITCH}=true in spec.runner.env."
        ));
    }
    Ok(way)
}
