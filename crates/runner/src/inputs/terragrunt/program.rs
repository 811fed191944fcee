//! Calls Terragrunt. None of what it prints is logged, because that may hold a dependency's sensitive outputs.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use serde_json::Value;
use terrace_core::{
    job::runner_pod::WORK_DIR,
    stack::run::{Attempt, Ending},
    terragrunt::{choice, complaint, unit::CREDENTIAL_VARIABLES, upstream},
    text,
};

use super::calls::{self, Call};
use crate::{
    engine::{self, Engine, diagnostics},
    pod::{
        PRIVATE_DIR,
        process::{self, Exit, OnStop},
    },
};

const PROGRAM: &str = "terragrunt";
/// These win over the Pod's. An empty one is unset.
const SETTINGS: [(&str, &str); 17] = [
    // Nothing may be created that no plan has shown, and so no bucket or table for a backend.
    ("TG_BACKEND_BOOTSTRAP", "false"),
    ("TG_NON_INTERACTIVE", "true"),
    ("TG_NO_COLOR", "true"),
    ("TG_LOG_FORMAT", "json"),
    ("TG_LOG_LEVEL", "error"),
    ("TG_LOG_CUSTOM_FORMAT", ""),
    ("TG_LOG_DISABLE", ""),
    // The stand-in must be called for the `init` and the `plan` of this one unit, in its own cache.
    ("TG_NO_AUTO_INIT", "false"),
    ("TG_ALL", ""),
    ("TG_GRAPH", ""),
    ("TG_DOWNLOAD_DIR", ""),
    ("TG_WORKING_DIR", ""),
    // Outputs that do not pass through the stand-in would not be known to be sensitive.
    ("TG_NO_DEPENDENCY_FETCH_OUTPUT_FROM_STATE", "true"),
    ("TG_DEPENDENCY_FETCH_OUTPUT_FROM_STATE", ""),
    // The engine gets its providers after Terragrunt has ended, and must be able to write in its folder.
    ("TG_PROVIDER_CACHE", "false"),
    ("TG_NO_AUTO_PROVIDER_CACHE_DIR", "true"),
    ("TG_NO_CAS", "true"),
];

pub(crate) fn is_on_path() -> bool {
    env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|folder| folder.join(PROGRAM).is_file())
}

pub(super) struct Terragrunt<'a> {
    /// The engine's folder and environment, with what Terragrunt needs on top.
    engine: Engine<'a>,
    /// A private folder for the stand-in and its notes.
    place: PathBuf,
}

impl<'a> Terragrunt<'a> {
    /// Makes ready to run the unit in the engine's folder.
    pub(super) async fn new(engine: &Engine<'a>) -> Attempt<Self> {
        if let Some(name) =
            CREDENTIAL_VARIABLES.iter().find(|name| engine.variable(name).is_some_and(|it| !it.is_empty()))
        {
            return Err(Ending::invalid(format!(
                "Terrace cannot honour {name}: the engine would not get those credentials. Give them to the runner's Pod."
            )));
        }
        if !Path::new("/bin/sh").exists() {
            return Err(Ending::invalid(
                "The image has no /bin/sh, which a Terragrunt unit needs. Check spec.engine.image.",
            ));
        }
        let place = tempfile::tempdir_in(PRIVATE_DIR)?.keep();
        let mut engine = engine.clone();
        engine.environment.extend(SETTINGS.map(|(name, value)| (name.into(), value.into())));
        engine.environment.extend(calls::install(&place, &engine.folder, engine::program(engine.name))?);
        let mut version = String::new();
        process::run(engine.command(PROGRAM).arg("--version"), &engine.run.stop, OnStop::Kill, |line| version += line)
            .await?;
        choice::check_version(&version)?;
        Ok(Self { engine, place })
    }

    /// Gives Terragrunt `outputs` for the dependency in `folder`, in place of those in its state.
    pub(super) fn answer(&self, folder: &Path, outputs: &str) -> Attempt<()> {
        Ok(calls::answer(&self.place, folder, outputs)?)
    }

    /// The unit's configuration, as JSON.
    pub(super) async fn render(&self) -> Attempt<String> {
        // Standard output also has whatever `run_cmd` prints.
        let file = self.place.join("rendered.json");
        if let Err(ending) = self.run(&["render", "--json", "--write", "--out", &file.to_string_lossy()]).await {
            // `render` goes on without a dependency's outputs, and then trips over something else. `exec` names the cause.
            self.run(&["exec", "--", "/bin/sh", "-c", ":"]).await?;
            return Err(ending);
        }
        Ok(fs::read_to_string(file)?)
    }

    /// Has Terragrunt do all that it does for a plan. Returns its calls of the engine's `init` and `plan`.
    pub(super) async fn rehearse(&self) -> Attempt<(Call, Call)> {
        self.run(&["run", "--", "plan"]).await?;
        let mut calls = calls::read(&self.place)?;
        let mut take = |command: &str| {
            let index = calls.iter().position(|call| call.command == command && call.unit() == self.engine.folder);
            index.map(|index| calls.swap_remove(index)).ok_or_else(|| {
                Ending::invalid(format!(
                    "Terragrunt did not run `{command}` for the unit. Look for an `exclude` block, a .terraform folder \
                     among the copied files, and TG_ variables in spec.runner."
                ))
            })
        };
        Ok((take("init")?, take("plan")?))
    }

    /// The sensitive outputs of the dependencies that Terragrunt has read so far.
    pub(super) fn secret_outputs(&self) -> Attempt<Vec<Value>> {
        let calls = calls::read(&self.place)?;
        let readings = calls.iter().filter(|call| call.command == "output");
        Ok(readings.flat_map(|call| upstream::sensitive_values(&call.stdout())).collect())
    }

    async fn run(&self, arguments: &[&str]) -> Attempt<()> {
        let run = self.engine.run;
        // It would hold a signal back for a long while, and it changes nothing that a kill could damage.
        let Exit { status, stderr, .. } =
            process::run(self.engine.command(PROGRAM).args(arguments), &run.stop, OnStop::Kill, |_| ()).await?;
        self.secret_outputs()?.iter().for_each(|value| run.secrets.add(value));
        run.stop.check()?;
        self.refuse_unread_dependency()?;
        if status.success() {
            return Ok(());
        }
        let log = if stderr.trim().is_empty() { status.to_string() } else { stderr };
        Err(complaint::ending(&log, |text| run.secrets.scrub(text).replace(&format!("{WORK_DIR}/"), "")))
    }

    /// Terragrunt goes on after some failures to read a state, as if that state had no outputs.
    fn refuse_unread_dependency(&self) -> Attempt<()> {
        let calls = calls::read(&self.place)?;
        let Some(reading) = calls.iter().find(|call| call.command == "output" && call.failure().is_some()) else {
            return Ok(());
        };
        // If `init` has failed, `output` only says that it is needed.
        let init = calls.iter().find(|call| call.command == "init" && call.folder == reading.folder);
        let complaint = init.and_then(Call::failure).or_else(|| reading.failure()).unwrap_or_default();
        let errors = diagnostics::from_text(&complaint);
        let said = match errors.iter().find(|error| error.is_error()) {
            Some(error) => self.engine.describe(error),
            None => self.engine.run.secrets.scrub(&complaint),
        };
        let unit = reading.unit();
        Err(Ending::failed(format!(
            "The state of the dependency in {} cannot be read. If a Stack applies it, add that to spec.needs. {}",
            unit.strip_prefix(WORK_DIR).unwrap_or(&unit).display(),
            text::shorten(&said.split_whitespace().collect::<Vec<_>>().join(" "), 900)
        )))
    }
}
