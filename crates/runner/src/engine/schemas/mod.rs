//! Spares the engine's commands that only read from loading the providers again.
//!
//! To show a plan, the engine checksums each provider, starts it, and decodes the schemas of all its types. For the AWS
//! provider that takes as long as a plan, and a run shows up to three. So the runner asks each provider once, keeps the
//! schemas of the types in use, and has the engine attach to a stand-in that repeats them. The engine fails on a type
//! whose schema it lacks, and is then called in the usual way. Plans and applies always have the real providers.

mod recording;
mod stand_in;

use std::{cell::RefCell, collections::BTreeSet, fs};

use serde_json::{Map, Value, json};
use terrace_core::stack::run::Attempt;
use tokio::sync::OnceCell;

use self::stand_in::StandIn;
use super::{
    Engine, lock_file, module,
    output::Output,
    providers::{self, INSTALLED, Package},
};
use crate::pod::process::OnStop;

/// It names providers that run already. The engine neither checksums nor starts those.
const ATTACH_VARIABLE: &str = "TF_REATTACH_PROVIDERS";

#[derive(Default)]
pub(crate) struct Schemas {
    /// The state may hold types that the module no longer names.
    types_in_state: RefCell<BTreeSet<String>>,
    /// By the provider's source.
    stand_ins: OnceCell<Vec<(String, StandIn)>>,
}

impl Schemas {
    pub(crate) fn note_types_in_state<'a>(&self, types: impl Iterator<Item = &'a str>) {
        self.types_in_state.borrow_mut().extend(types.map(String::from));
    }
}

impl Engine<'_> {
    /// Runs `show` with `flag` on the plan in `file`.
    pub(crate) async fn show(&self, flag: &str, file: &str) -> Attempt<Output> {
        let arguments = ["show", flag, file];
        let stand_ins = self.schemas.stand_ins.get_or_init(|| self.start_stand_ins()).await;
        if !stand_ins.is_empty() {
            let attached = self.attached_to(stand_ins.iter().map(|(source, it)| (source.clone(), it.address())));
            let shown = attached.quietly(&arguments, OnStop::Kill).await?;
            if shown.succeeded() {
                return Ok(shown);
            }
            self.run.stop.check()?;
            self.run.secrets.log("The providers are loaded again, to show the plan.");
        }
        let shown = self.quietly(&arguments, OnStop::Kill).await?;
        if shown.succeeded() { Ok(shown) } else { Err(self.failure("reading of the plan", &shown)) }
    }

    /// For a command that calls no provider, and would still checksum them all.
    pub(crate) fn without_providers(&self) -> Self {
        self.attached_to(self.installed().into_iter().map(|package| (package.source, stand_in::nowhere())))
    }

    /// The packages that the engine would start. None is replaced if the Stack has the engine take others in their place.
    fn installed(&self) -> Vec<Package> {
        let has_own = self.variable(ATTACH_VARIABLE).is_some_and(|value| !value.is_empty());
        if has_own || providers::installation(self).is_some_and(|it| it.to_string().contains("dev_overrides")) {
            return Vec::new();
        }
        let packages = Package::all_under(&self.folder.join(INSTALLED)).into_iter();
        packages.filter(|package| lock_file::checksums(&self.folder, package).is_some()).collect()
    }

    fn attached_to(&self, addresses: impl Iterator<Item = (String, Value)>) -> Self {
        let (mut engine, addresses) = (self.clone(), addresses.collect::<Map<_, _>>());
        if !addresses.is_empty() {
            engine.environment.push((ATTACH_VARIABLE.into(), json!(addresses).to_string()));
        }
        engine
    }

    /// A provider that cannot be asked is left to the engine.
    async fn start_stand_ins(&self) -> Vec<(String, StandIn)> {
        let (packages, mut stand_ins) = (self.installed(), Vec::new());
        let wanted = if packages.is_empty() { BTreeSet::new() } else { self.possible_types() };
        for package in packages {
            let Some(program) = package.program_under(&self.folder.join(INSTALLED)) else { continue };
            let recorded = tokio::select! {
                recorded = recording::record(self.command(&program.to_string_lossy()), &wanted) => recorded,
                () = self.run.stop.requested() => break,
            };
            match recorded.and_then(StandIn::start) {
                Ok(stand_in) => stand_ins.push((package.source, stand_in)),
                Err(error) => self.run.secrets.log(&format!(
                    "The engine will load {} again, since its schemas could not be kept: {error:#}",
                    package.source
                )),
            }
        }
        stand_ins
    }

    /// The types in the state, and every word in the configuration.
    fn possible_types(&self) -> BTreeSet<String> {
        let mut words = self.schemas.types_in_state.borrow().clone();
        for (_, file) in module::loaded_files(&self.folder, self.name).unwrap_or_default() {
            let bytes = fs::read(file).unwrap_or_default();
            let is_separator = |character: char| !character.is_alphanumeric() && !"_-".contains(character);
            words.extend(String::from_utf8_lossy(&bytes).split(is_separator).map(String::from));
        }
        words
    }
}
