//! Fetches from a large Git source only the files that the module may read.
//!
//! Every other file is a *placeholder*: it is there, so `fileset` and `fileexists` say what they would of the whole
//! source, but nobody may open it. A file that the estimate has missed therefore fails the plan, and cannot change it.
//! The run then fetches the rest, and plans again.

mod checkout;
mod readers;

use std::{
    cell::RefCell,
    env, fs,
    path::{Path, PathBuf},
};

use terrace_core::{api::stack::StackSpec, job::runner_pod::WORK_DIR, stack::run::Attempt};

pub(super) use self::checkout::{Checkout, hash_if_large, hash_of};
use super::{
    loaded::{self, Directory},
    reach::{self, Reach},
    terragrunt,
};
use crate::{
    engine::{Engine, module, output::Output},
    pod::{self, PRIVATE_DIR, tree},
    store::saved::Inputs,
};

/// A Stack sets it in `spec.runner.env`.
const WHOLE_VARIABLE: &str = "FETCH_WHOLE_SOURCES";

/// Whether a source that goes `into` this folder may be fetched in part, for the root module in `path`.
pub(super) fn is_possible(spec: &StackSpec, path: &str, into: &str) -> bool {
    let is_the_module = Path::new(WORK_DIR).join(into).starts_with(Path::new(WORK_DIR).join(path));
    // Nobody can tell what a command or Terragrunt will read.
    let runs_commands = !spec.runner.prepare.is_empty() || !spec.policy.checks.is_empty() || terragrunt::is_on_path();
    !is_the_module && !runs_commands && !pod::is_switched_on(WHOLE_VARIABLE) && placeholders_refuse_readers()
}

/// They do not in a container that may override permissions.
fn placeholders_refuse_readers() -> bool {
    let (folder, name) = (Path::new(PRIVATE_DIR), Path::new("placeholder"));
    tree::write_placeholder(folder, name).is_ok() && fs::read(folder.join(name)).is_err()
}

/// The sources that still have placeholders, in their order.
#[derive(Default)]
pub(crate) struct Withheld {
    pub(super) checkouts: Vec<Checkout>,
    /// The files that were fetched for the module since [`Self::take_fetched`].
    fetched: RefCell<Vec<PathBuf>>,
}

impl Withheld {
    pub(super) fn take_fetched(&self) -> Vec<PathBuf> {
        self.fetched.take()
    }

    pub(super) fn fetched(&self) -> Vec<PathBuf> {
        self.fetched.borrow().clone()
    }

    /// Fetches the root module, and then what each new file names, until nothing is new.
    pub(super) async fn fetch_needed(&self, engine: &Engine<'_>, spec: &StackSpec, inputs: &Inputs) -> Attempt<()> {
        let top = Path::new(WORK_DIR);
        let Some(folder) = tree::resolve(top, &top.join(&inputs.path)).filter(|_| !self.checkouts.is_empty()) else {
            return Ok(());
        };
        let layers = inputs.layers.as_deref().unwrap_or_default();
        let given = layers.iter().flat_map(|layer| layer.texts.values().chain(layer.typed.values())).cloned();
        // A provider may pass over a file of settings that it cannot open, such as the one in `AWS_CONFIG_FILE`.
        let settings =
            env::vars_os().map(|(_, value)| value.to_string_lossy().into_owned()).filter(|it| may_be_path(it));
        let values: Vec<String> = given.chain(reach::values_in_environment()).chain(settings).collect();
        let variable_files = layers.iter().filter_map(|layer| layer.file.as_deref());
        let files = variable_files.chain(inputs.backend.config_files.iter().map(String::as_str)).collect();
        let directory = Directory { top, path: &inputs.path, folder: &folder, files, unit: None };
        loop {
            // The digests cover the first of these estimates, so all of it must be there.
            let reach = Reach::of(top, &folder, engine.name, &values);
            let loaded: Vec<PathBuf> = loaded::of(&directory, spec).iter().map(|path| top.join(path)).collect();
            let is_needed = |file: &Path| loaded.iter().any(|place| file.starts_with(place)) || reach.includes(file);
            if !self.fetch(engine, &is_needed).await? {
                return Ok(());
            }
        }
    }

    /// Only `init` finds all the modules and providers.
    pub(super) async fn fetch_after_init(&self, engine: &Engine<'_>, spec: &StackSpec, inputs: &Inputs) -> Attempt<()> {
        if self.checkouts.is_empty() {
            return Ok(());
        }
        let calls_modules = module::loaded_files(&engine.folder, engine.name)?.iter().any(|(key, _)| !key.is_empty());
        match readers::unforeseeable(engine)? {
            Some(reader) => self.fetch_rest(engine, &format!("The module has {reader}")).await.map(drop),
            None if calls_modules => self.fetch_needed(engine, spec, inputs).await,
            None => Ok(()),
        }
    }

    /// Returns whether the command that gave `output` may have failed on a placeholder, and is worth another try.
    ///
    /// Any error may be such, since a provider can report a file that it could not open in any words.
    pub(crate) async fn fetch_if_missed(&self, engine: &Engine<'_>, output: &Output) -> Attempt<bool> {
        if !engine.may_repeat(output) {
            return Ok(false);
        }
        self.fetch_rest(engine, "The engine has failed, perhaps for want of a file that the module does not name").await
    }

    /// A provider may open a file only during the apply, so whatever the `plan`'s JSON names must be there by then.
    pub(crate) async fn fetch_named_in(&self, engine: &Engine<'_>, plan: &str) -> Attempt<()> {
        if self.checkouts.is_empty() {
            return Ok(());
        }
        let paths = plan.split('"').filter(|text| may_be_path(text));
        let paths: Vec<String> = paths.map(String::from).collect();
        let reach = Reach::of(Path::new(WORK_DIR), &engine.folder, engine.name, &paths);
        self.fetch(engine, &|file| reach.includes(file)).await.map(drop)
    }

    /// Returns whether any file was new.
    pub(crate) async fn fetch_rest(&self, engine: &Engine<'_>, cause: &str) -> Attempt<bool> {
        let has_fetched = self.fetch(engine, &|_| true).await?;
        if has_fetched {
            engine.run.secrets.log(&format!("{cause}, so the sources were fetched whole."));
        }
        Ok(has_fetched)
    }

    /// Returns whether any file was new.
    async fn fetch(&self, engine: &Engine<'_>, is_wanted: &dyn Fn(&Path) -> bool) -> Attempt<bool> {
        let before = self.fetched.borrow().len();
        // Where two sources have the same file, the later one's counts.
        for checkout in self.checkouts.iter().rev() {
            let new = checkout.fill(&engine.shell(), is_wanted).await?;
            self.fetched.borrow_mut().extend(new);
        }
        Ok(self.fetched.borrow().len() > before)
    }
}

fn may_be_path(text: &str) -> bool {
    text.contains("../") || text.contains(WORK_DIR)
}
