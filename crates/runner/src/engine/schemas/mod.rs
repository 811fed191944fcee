//! Spares the engine from loading a provider's schemas again for each command.
//!
//! For every command, the engine checksums each provider, starts it, and decodes the schemas of all its types. For the
//! AWS provider that is most of a plan, and all of a `show`. So the runner asks each provider once, keeps the
//! schemas of the types in use, and has the engine attach to a stand-in that repeats them. During a plan, the stand-in
//! passes every other call on to the real provider.
//!
//! A command that fails this way is made again in the usual way, so an error is always the engine's own. An apply never
//! has a stand-in.

mod launcher;
mod recording;
mod relay;
mod stand_in;

use std::{cell::Cell, collections::BTreeSet, fs, path::PathBuf, sync::Arc};

use serde::Deserialize;
use serde_json::{Map, Value, json};
use terrace_core::stack::run::Attempt;
use tokio::sync::OnceCell;

use self::{
    launcher::Launcher,
    recording::Recording,
    relay::{ATTACH_VARIABLE, Relay},
    stand_in::StandIn,
};
use super::{
    Engine,
    lock_file::{self, LockFile},
    module,
    output::Output,
    providers::{self, INSTALLED, Package},
};
use crate::pod::{self, process::OnStop};

/// A Stack sets it in `spec.runner.env`.
const DIRECT_VARIABLE: &str = "PLAN_WITHOUT_RELAY";

#[derive(Default)]
pub(crate) struct Schemas {
    /// Those of the providers that could be asked, from the first command that needs them.
    recorded: OnceCell<Vec<Recorded>>,
    plans_directly: Cell<bool>,
}

impl Schemas {
    pub(crate) fn plan_directly_from_now(&self) {
        self.plans_directly.set(true);
    }
}

/// One call of `plan`.
pub(crate) struct Trial {
    pub output: Output,
    /// A relay may have caused its result, so it must be made again.
    pub is_doubted: bool,
}

/// What a command has given with stand-ins.
struct Attached {
    output: Output,
    /// What has gone wrong in a relay.
    fault: Option<String>,
}

struct Recorded {
    source: String,
    program: PathBuf,
    recording: Arc<Recording>,
}

impl Engine<'_> {
    /// Runs `show` with `flag` on the plan in `file`.
    pub(crate) async fn show(&self, flag: &str, file: &str) -> Attempt<Output> {
        let show = async |engine: &Self| engine.quietly(&["show", flag, file], OnStop::Kill).await;
        let all = self.recorded().await.iter().map(|provider| (provider, None));
        if let Some(Attached { output: shown, .. }) = self.with_stand_ins(all.collect(), show).await? {
            if shown.succeeded() {
                return Ok(shown);
            }
            self.run.stop.check()?;
            self.run.secrets.log("The providers are loaded again, to show the plan.");
        }
        let shown = show(self).await?;
        if shown.succeeded() { Ok(shown) } else { Err(self.failure("reading of the plan", &shown)) }
    }

    /// Has `call` make a plan, with relays for the large providers unless a plan with them has been doubted.
    pub(crate) async fn plan(&self, call: impl AsyncFn(&Self) -> Attempt<Output>) -> Attempt<Trial> {
        let mut relayed = Vec::new();
        if self.may_relay() {
            let large = self.recorded().await.iter().filter(|it| it.recording.is_large && it.recording.may_be_cached);
            relayed.extend(large.map(|provider| (provider, Some(Relay::new(provider.program.clone())))));
        }
        let Some(Attached { output, fault }) = self.with_stand_ins(relayed, &call).await? else {
            return Ok(Trial { output: call(self).await?, is_doubted: false });
        };
        // A plan that has met or left a lock has failed for that reason.
        let is_about_lock = output.lock().is_some() || output.may_leave_lock();
        let cause = match fault {
            Some(fault) if !is_about_lock => fault,
            None if self.may_repeat(&output) => "The plan has failed".into(),
            _ => return Ok(Trial { output, is_doubted: false }),
        };
        self.run.stop.check()?;
        self.run.secrets.log(&format!("{cause}. The engine now loads the providers itself, and plans again."));
        self.schemas.plan_directly_from_now();
        Ok(Trial { output, is_doubted: true })
    }

    fn may_relay(&self) -> bool {
        // The engine logs what a provider says only if it has started that provider itself.
        let has_debug_log = self.variable("TF_LOG_PATH").is_some_and(|path| !path.is_empty());
        // With such a lock file, `init` accepts a package that the engine then refuses to start.
        let is_unverified = lock_file::is_read_only(self);
        !(self.schemas.plans_directly.get() || pod::is_switched_on(DIRECT_VARIABLE) || has_debug_log || is_unverified)
    }

    /// For a command that calls no provider, and would still checksum them all.
    pub(crate) fn without_providers(&self) -> Self {
        self.attached_to(self.installed().into_iter().map(|package| (package.source, stand_in::nowhere())))
    }

    /// There is no output if there are no `providers`.
    async fn with_stand_ins(
        &self,
        providers: Vec<(&Recorded, Option<Relay>)>,
        call: impl AsyncFnOnce(&Self) -> Attempt<Output>,
    ) -> Attempt<Option<Attached>> {
        let mut stand_ins = Vec::new();
        for (Recorded { source, recording, .. }, relay) in providers {
            match StandIn::start(recording.clone(), relay) {
                Ok(stand_in) => stand_ins.push((source, stand_in)),
                Err(error) => self.leave_to_engine(source, &error),
            }
        }
        if stand_ins.is_empty() {
            return Ok(None);
        }
        let output =
            call(&self.attached_to(stand_ins.iter().map(|(source, it)| ((*source).clone(), it.address())))).await;
        let mut fault = None;
        for (source, stand_in) in stand_ins {
            if let Err(error) = stand_in.stop().await {
                fault.get_or_insert(format!("A call could not be passed on to {source}: {error:#}"));
            }
        }
        Ok(Some(Attached { output: output?, fault }))
    }

    /// The packages that the engine would start. None is replaced if the Stack has the engine take others in their place.
    fn installed(&self) -> Vec<Package> {
        let has_own = self.variable(ATTACH_VARIABLE).is_some_and(|value| !value.is_empty());
        if has_own || providers::installation(self).is_some_and(|it| it.to_string().contains("dev_overrides")) {
            return Vec::new();
        }
        let (packages, lock_file) = (Package::all_under(&self.folder.join(INSTALLED)), LockFile::read(&self.folder));
        packages.into_iter().filter(|package| lock_file.checksums(package).is_some()).collect()
    }

    fn attached_to(&self, addresses: impl Iterator<Item = (String, Value)>) -> Self {
        let (mut engine, addresses) = (self.clone(), addresses.collect::<Map<_, _>>());
        if !addresses.is_empty() {
            engine.environment.push((ATTACH_VARIABLE.into(), json!(addresses).to_string()));
        }
        engine
    }

    async fn recorded(&self) -> &[Recorded] {
        self.schemas.recorded.get_or_init(|| self.record_all()).await
    }

    async fn record_all(&self) -> Vec<Recorded> {
        let (types, mut all) = (OnceCell::new(), Vec::new());
        for package in self.installed() {
            let Some(program) = package.program_under(&self.folder.join(INSTALLED)) else { continue };
            let launcher = Launcher::new(self.command(&program.to_string_lossy()));
            let recording = tokio::select! {
                recording = Recording::of(&launcher) => recording,
                () = self.run.stop.requested() => break,
            };
            let trimmed = async {
                let mut recording = recording?;
                if recording.is_large {
                    recording.keep_only(types.get_or_init(|| self.possible_types()).await)?;
                }
                anyhow::Ok(Arc::new(recording))
            };
            match trimmed.await {
                Ok(recording) => all.push(Recorded { source: package.source, program, recording }),
                Err(error) => self.leave_to_engine(&package.source, &error),
            }
        }
        all
    }

    fn leave_to_engine(&self, source: &str, error: &anyhow::Error) {
        let line = format!("The engine will load {source} again, since its schemas could not be kept: {error:#}");
        self.run.secrets.log(&line);
    }

    /// Every word in the configuration, and the types in the state, which the module may no longer name.
    async fn possible_types(&self) -> BTreeSet<String> {
        // A state that cannot be read fails the plan too, which then says why.
        let mut words = self.types_in_state().await.unwrap_or_default();
        for (_, file) in module::loaded_files(&self.folder, self.name).unwrap_or_default() {
            let bytes = fs::read(file).unwrap_or_default();
            let is_separator = |character: char| !character.is_alphanumeric() && !"_-".contains(character);
            words.extend(String::from_utf8_lossy(&bytes).split(is_separator).map(String::from));
        }
        words
    }

    async fn types_in_state(&self) -> Option<BTreeSet<String>> {
        #[derive(Deserialize)]
        struct State {
            resources: Vec<Resource>,
        }
        #[derive(Deserialize)]
        struct Resource {
            r#type: String,
        }
        let pulled = self.without_providers().quietly(&["state", "pull", "-no-color"], OnStop::Kill).await.ok()?;
        let state: State = serde_json::from_str(pulled.json()).ok()?;
        Some(state.resources.into_iter().map(|resource| resource.r#type).collect())
    }
}
