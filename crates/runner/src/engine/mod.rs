//! Calls `tofu` or `terraform`, and lets through to the log only what is known to be safe.

pub(crate) mod cloud;
pub mod diagnostics;
pub(crate) mod encryption;
pub(crate) mod failed_creates;
pub mod kube_state;
pub(crate) mod lock_file;
pub mod module;
pub(crate) mod objects;
pub(crate) mod output;
mod progress;
pub(crate) mod providers;
pub(crate) mod schemas;
pub(crate) mod state;
pub mod state_file;
pub(crate) mod warnings;

use std::{collections::BTreeMap, path::PathBuf, rc::Rc};

use terrace_core::{
    api::stack::{
        EngineName,
        record::{MetLock, Outcome},
    },
    stack::run::{Attempt, Ending},
    text,
};
use tokio::process::Command;

pub use self::output::json_in;
use self::{
    diagnostics::{Diagnostic, Lock},
    output::Output,
    progress::Event,
    schemas::Schemas,
};
use crate::pod::{
    Assignment, Run,
    process::{self, OnStop},
    shell::{Environment, Shell},
};

const UNNAMED_HOLDER: &str = "The state is locked, and the backend does not say by whom. The Stack waits for it. In \
    PostgreSQL, the holder is a session with an advisory lock in pg_locks, and the lock ends with that session.";
/// The engines send `user@host`, and some servers, such as GitLab, put the name of the account in its place.
const HOLDER_WITHOUT_HOST: &str = "The backend does not name the holder's host, so it may be a run of this Stack that \
    crashed, and Terrace cannot tell. ";

#[derive(Clone)]
pub(crate) struct Engine<'a> {
    pub run: &'a Run,
    pub name: EngineName,
    pub folder: PathBuf,
    pub environment: Environment,
    /// What the user would call each file that the runner made.
    pub file_names: BTreeMap<String, String>,
    /// The state's Secret, once `init` has shown it to be in the Stack's namespace.
    pub state_secret: Option<String>,
    pub schemas: Rc<Schemas>,
}

pub fn program(engine: EngineName) -> &'static str {
    match engine {
        EngineName::OpenTofu => "tofu",
        EngineName::Terraform => "terraform",
    }
}

impl Engine<'_> {
    pub(crate) fn shell(&self) -> Shell<'_> {
        Shell {
            secrets: &self.run.secrets,
            stop: &self.run.stop,
            folder: self.folder.clone(),
            environment: &self.environment,
        }
    }

    /// Any program, in the engine's folder and environment.
    pub(crate) fn command(&self, program: &str) -> Command {
        let mut command = self.shell().command(program);
        // OpenTofu panics on a lower value, sometimes after it has applied.
        let interval = std::env::var("TF_STATE_PERSIST_INTERVAL").ok().and_then(|seconds| seconds.parse::<u32>().ok());
        if interval.is_none_or(|seconds| seconds < 20) {
            command.env_remove("TF_STATE_PERSIST_INTERVAL");
        }
        // An empty text is a value like any other for a module's variable, so it does not unset one.
        for (name, value) in self.environment.iter().filter(|(name, _)| name.starts_with("TF_VAR_")) {
            command.env(name, value);
        }
        command
    }

    /// What the engine's commands are given for the variable `name`, by the runner or else by the Pod.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let given = self.environment.iter().rfind(|(given, _)| given == name);
        given.map(|(_, value)| value.clone()).or_else(|| std::env::var(name).ok())
    }

    /// Runs a command whose output is data, and logs none of it.
    pub(crate) async fn quietly(&self, arguments: &[&str], on_stop: OnStop) -> Attempt<Output> {
        self.capture(self.command(program(self.name)).args(arguments), on_stop).await
    }

    /// Runs a command that reads `input`, such as the answer to a question.
    pub(crate) async fn with_input(&self, arguments: &[&str], input: &str, on_stop: OnStop) -> Attempt<Output> {
        self.capture(self.command(program(self.name)).args(arguments).stdin(process::piped(input)?), on_stop).await
    }

    async fn capture(&self, command: &mut Command, on_stop: OnStop) -> Attempt<Output> {
        let mut stdout = String::new();
        let exit = process::run(command, &self.run.stop, on_stop, |line| stdout.extend([line, "\n"])).await?;
        Ok(Output { diagnostics: diagnostics::from_text(&exit.stderr), exit, stdout, created: 0 })
    }

    /// Runs `plan` or `apply` with `-json`, and logs its progress.
    pub(crate) async fn with_progress(&self, arguments: &[&str]) -> Attempt<Output> {
        let (mut diagnostics, mut suppressed, mut created) = (Vec::new(), false, 0);
        let on_line = |line: &str| {
            let event: Event = serde_json::from_str(line).unwrap_or_default();
            suppressed |= event.is_suppressed();
            created += u64::from(event.completes_create());
            if let Some(line) = event.log_line(&self.run.secrets) {
                self.run.secrets.log(&line);
            }
            diagnostics.extend(event.diagnostic);
        };
        let mut command = self.command(program(self.name));
        let exit = process::run(command.args(arguments), &self.run.stop, OnStop::Interrupt, on_line).await?;
        // The engine hides the output of a provisioner that was given a sensitive value, and then quotes it in the error.
        for diagnostic in
            diagnostics.iter_mut().filter(|diagnostic| suppressed && diagnostic.summary.contains("provisioner"))
        {
            diagnostic.detail = "Its command and output are withheld, because it was given a sensitive value.".into();
        }
        diagnostics.extend(diagnostics::from_text(&exit.stderr));
        Ok(Output { exit, stdout: String::new(), diagnostics, created })
    }

    pub(crate) async fn force_unlock(&self, lock: &Lock) -> Attempt<bool> {
        self.run.secrets.log(&format!("Releasing the state lock that {} left behind.", lock.host()));
        Ok(!lock.id.starts_with('-')
            && self.quietly(&["force-unlock", "-force", &lock.id], OnStop::Finish).await?.succeeded())
    }

    /// Releases the lock that `output` met, if its holder is among `dead_hosts`. Returns whether to try again.
    pub(crate) async fn release_abandoned(&self, output: &Output, dead_hosts: &[String]) -> Attempt<bool> {
        match output.lock().filter(|lock| dead_hosts.iter().any(|host| host == lock.host())) {
            Some(lock) => self.force_unlock(&lock).await,
            None => Ok(false),
        }
    }

    /// Whether the call that gave `output` has failed with an error that another call need not meet.
    pub(crate) fn may_repeat(&self, output: &Output) -> bool {
        let has_failed = output.exit.status.code() == Some(1) && output.lock().is_none() && !output.may_leave_lock();
        has_failed && self.run.stop.cause().is_none()
    }

    pub(crate) fn log_diagnostics(&self, output: &Output) {
        for diagnostic in output.diagnostics.iter().filter(|diagnostic| !diagnostic.is_about_spare_variable()) {
            self.run.secrets.log(&format!("{}: {}", diagnostic.severity, self.describe(diagnostic)));
        }
    }

    pub(crate) fn describe(&self, diagnostic: &Diagnostic) -> String {
        // It is scrubbed before it is changed or cut, either of which could break a secret's match.
        let scrubbed = self.run.secrets.scrub(&diagnostic.to_string());
        self.file_names.iter().fold(scrubbed, |text, (ours, theirs)| text.replace(ours, theirs))
    }

    /// How the run ends after `step` has failed.
    pub(crate) fn failure(&self, step: &str, output: &Output) -> Ending {
        if let Some(refusal) = cloud::refusal(output) {
            return refusal;
        }
        self.log_diagnostics(output);
        if let Some(id) = cloud::lock_id(output) {
            let message = format!(
                "The workspace is locked (lock {id}). The Stack waits for it. The server shows who holds it, and can \
                 release it."
            );
            return Ending::locked(MetLock { id: self.run.secrets.scrub(id), who: None, since: None }, message);
        }
        if let Some(lock) = output.lock() {
            // A backend that keeps no record of the holder, as `pg`, describes the lock that was asked for instead.
            if lock.host().as_bytes() == rustix::system::uname().nodename().to_bytes() {
                return Ending::new(Outcome::Locked, UNNAMED_HOLDER);
            }
            let doubt = if lock.who.contains('@') { "" } else { HOLDER_WITHOUT_HOST };
            let Assignment { stack, namespace, .. } = &self.run.assignment;
            let message = format!(
                "The state is {lock}. {doubt}The Stack waits for it. If that holder is dead, \
                 run `terrace unlock {stack} -n {namespace}`."
            );
            let Lock { id, who, created } = lock;
            let [id, who, since] = [id, who, created].map(|text| text::shorten(&self.run.secrets.scrub(&text), 300));
            return Ending::locked(MetLock { id, who: Some(who), since: Some(since) }, message);
        }
        let abrupt = output.abrupt_end().map(|how| format!("The engine's {step} did not finish: {how}."));
        if let Some(cause) = [self.run.stop.cause(), abrupt].into_iter().flatten().reduce(|a, b| format!("{a} {b}")) {
            return Ending::failed(cause);
        }
        // An error with a place says more than the ones that only announce it.
        let mut errors: Vec<&Diagnostic> = output.errors().collect();
        errors.retain(|error| !error.summary.contains("encountered problems during initiali"));
        errors.sort_by_key(|error| error.range.is_none());
        let mut said: Vec<String> = errors.iter().take(3).map(|error| self.describe(error)).collect();
        if said.is_empty() {
            said.push(format!("{} {}", self.run.secrets.scrub(&output.exit.stderr), output.exit.status));
        }
        let said = said.iter().map(|text| text::shorten(&text.split_whitespace().collect::<Vec<_>>().join(" "), 900));
        let more =
            if errors.len() > 3 { format!(" The Job's log has all {} errors.", errors.len()) } else { String::new() };
        Ending::failed(format!(
            "The {step} failed: {}{more}",
            said.map(|text| text::sentence(&text)).collect::<Vec<_>>().join(" ")
        ))
    }
}
