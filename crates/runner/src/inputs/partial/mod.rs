//! Fetches from a large Git source only the files that the module may read.
//!
//! Every other file is a *placeholder*: it is there, so `fileset` and `fileexists` say what they would of the whole
//! source, but nobody may open it. A file that the estimate has missed therefore fails the plan, and cannot change it.
//! The run then fetches the rest, and plans again.

mod checkout;

use std::{
    cell::RefCell,
    env, fs,
    path::{Path, PathBuf},
};

use terrace_core::{api::stack::StackSpec, job::runner_pod::WORK_DIR, stack::run::Attempt};

pub(super) use self::checkout::Checkout;
use super::{
    loaded::{self, Directory},
    reach::{self, Reach},
    terragrunt,
};
use crate::{
    engine::{Engine, lock_file, module, output::Output},
    pod::{PRIVATE_DIR, tree},
    store::saved::Inputs,
};

/// A Stack sets it in `spec.runner.env`.
const WHOLE_VARIABLE: &str = "FETCH_WHOLE_SOURCES";
/// These providers run commands.
const RUNNING_PROVIDERS: [&str; 2] = ["/external=", "/shell="];
const FILE_FUNCTIONS: [&str; 4] = ["file(", "filebase64", "filemd5(", "filesha"];

/// Whether a source that goes `into` this folder may be fetched in part, for the root module in `path`.
pub(super) fn is_possible(spec: &StackSpec, path: &str, into: &str) -> bool {
    let is_the_module = Path::new(WORK_DIR).join(into).starts_with(Path::new(WORK_DIR).join(path));
    // Nobody can tell what a command or Terragrunt will read before it has run.
    let runs_first = !spec.runner.prepare.is_empty() || terragrunt::is_on_path();
    let wants_whole = !["", "0", "false"].contains(&env::var(WHOLE_VARIABLE).unwrap_or_default().to_lowercase().trim());
    !is_the_module && !runs_first && !wants_whole && placeholders_refuse_readers()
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
        let values: Vec<String> = given.chain(reach::values_in_environment()).collect();
        let variable_files = layers.iter().filter_map(|layer| layer.file.as_deref());
        let files = variable_files.chain(inputs.backend.config_files.iter().map(String::as_str)).collect();
        let directory = Directory { top, path: &inputs.path, folder: &folder, files, unit: None };
        loop {
            // The digests cover the first of these estimates, so all of it must be there.
            let reach = Reach::of(top, &folder, engine.name, &values);
            let loaded: Vec<PathBuf> = loaded::of(&directory, spec).iter().map(|path| top.join(path)).collect();
            let is_needed = |file: &Path| loaded.iter().any(|place| file.starts_with(place)) || reach.includes(file);
            if !self.fetch_for_module(engine, &is_needed).await? {
                return Ok(());
            }
        }
    }

    /// Only `init` finds all the modules and providers.
    pub(super) async fn fetch_after_init(&self, engine: &Engine<'_>, spec: &StackSpec, inputs: &Inputs) -> Attempt<()> {
        if self.checkouts.is_empty() {
            return Ok(());
        }
        match unforeseeable_reader(engine)? {
            Some(reader) => self.fetch_rest(engine, &format!("The module has {reader}")).await.map(drop),
            None => self.fetch_needed(engine, spec, inputs).await,
        }
    }

    /// Returns whether the command that gave `output` may have failed on a placeholder, and is worth another try.
    pub(crate) async fn fetch_if_missed(&self, engine: &Engine<'_>, output: &Output) -> Attempt<bool> {
        let is_refused = output.mentions("permission denied") || output.mentions("Permission denied");
        // The engine leaves the cause out when it cannot read a module's or a variable's file.
        let has_missed = is_refused || output.mentions("could not be read");
        if self.checkouts.is_empty() || !has_missed || output.may_leave_lock() {
            return Ok(false);
        }
        self.fetch_rest(engine, "The engine wants a file that the module does not name").await
    }

    /// A provider may open a file only during the apply, so whatever the `plan`'s JSON names must be there by then.
    pub(crate) async fn fetch_named_in(&self, engine: &Engine<'_>, plan: &str) -> Attempt<()> {
        if self.checkouts.is_empty() {
            return Ok(());
        }
        let paths = plan.split('"').filter(|text| text.contains("../") || text.contains(WORK_DIR));
        let paths: Vec<String> = paths.map(String::from).collect();
        let reach = Reach::of(Path::new(WORK_DIR), &engine.folder, engine.name, &paths);
        self.fetch_for_module(engine, &|file| reach.includes(file)).await.map(drop)
    }

    /// A check that could not read its policy would object to the plan. No destroy needs these files.
    pub(crate) async fn fetch_for_checks(&self, engine: &Engine<'_>) -> Attempt<()> {
        self.fetch(engine, &|_| true).await.map(drop)
    }

    async fn fetch_rest(&self, engine: &Engine<'_>, cause: &str) -> Attempt<bool> {
        let has_fetched = self.fetch_for_module(engine, &|_| true).await?;
        if has_fetched {
            engine.run.secrets.log(&format!("{cause}, so the sources were fetched whole."));
        }
        Ok(has_fetched)
    }

    /// Returns whether any file was new.
    async fn fetch_for_module(&self, engine: &Engine<'_>, is_wanted: &dyn Fn(&Path) -> bool) -> Attempt<bool> {
        let new = self.fetch(engine, is_wanted).await?;
        self.fetched.borrow_mut().extend_from_slice(&new);
        Ok(!new.is_empty())
    }

    async fn fetch(&self, engine: &Engine<'_>, is_wanted: &dyn Fn(&Path) -> bool) -> Attempt<Vec<PathBuf>> {
        let mut new = Vec::new();
        // Where two sources have the same file, the later one's counts.
        for checkout in self.checkouts.iter().rev() {
            new.extend(checkout.fill(&engine.shell(), is_wanted).await?);
        }
        Ok(new)
    }
}

/// What in the module could meet a placeholder in mid-apply, or without failing.
fn unforeseeable_reader(engine: &Engine) -> Attempt<Option<&'static str>> {
    let providers = lock_file::versions(&engine.folder);
    if RUNNING_PROVIDERS.iter().any(|name| providers.contains(name)) {
        return Ok(Some("a provider that runs commands"));
    }
    for (_, file) in module::loaded_files(&engine.folder, engine.name)? {
        let text = String::from_utf8_lossy(&fs::read(&file)?).into_owned();
        if text.contains("provisioner\"") || text.lines().any(|line| line.trim_start().starts_with("provisioner")) {
            return Ok(Some("a provisioner"));
        }
        let forgives_a_file = |expression: &String| {
            ["try(", "can("].iter().any(|call| expression.contains(call))
                && FILE_FUNCTIONS.iter().any(|call| expression.contains(call))
        };
        if reach::strings_of_file(&file).iter().any(forgives_a_file) {
            return Ok(Some("a file function inside `try` or `can`"));
        }
    }
    Ok(None)
}
