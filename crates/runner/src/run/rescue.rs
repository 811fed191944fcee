//! Gets a state that the engine could not save out of its file in the Pod, and into Secrets or the backend.

use std::{borrow::Cow, fs};

use terrace_core::{
    api::stack::record::StateIdentity,
    stack::run::{Attempt, Push},
};

use crate::{
    engine::{encryption, output::Output, state::State, state_file::StateFile},
    inputs::workspace::Workspace,
    pod::{Run, host_name, process::OnStop, tree},
    store::rescued,
};

/// Where the engine leaves a state that it could not save.
const FILE: &str = "errored.tfstate";
/// The first is for a state that could not be decrypted: `state push` takes only plain text.
const REFUSALS: [&str; 5] = ["is encrypted", "Too long", "too large", "exceeded quota", "denied request"];

pub(super) struct Unsaved {
    /// The file as it is, so that a copy of an encrypted state stays encrypted.
    bytes: Vec<u8>,
    decrypted: Option<String>,
    last_push: Option<Attempt<Output>>,
}

impl Unsaved {
    pub(super) fn find(workspace: &Workspace) -> Option<Self> {
        let bytes = fs::read(workspace.engine.folder.join(FILE)).ok()?;
        Some(Self { bytes, decrypted: None, last_push: None })
    }

    /// Returns the names of the Secrets, if all of them were written.
    pub(super) async fn copy(&self, run: &Run) -> Option<Vec<String>> {
        let copied = async { rescued::save(run, &tree::gzip(&self.bytes)?).await };
        match copied.await {
            Ok(names) => Some(names),
            Err(error) => {
                run.secrets.log(&format!("The only copy of the state is {FILE} in this Pod: {error:#}"));
                None
            }
        }
    }

    pub(super) async fn remove_copy(&self, run: &Run) -> anyhow::Result<()> {
        rescued::remove(run, &tree::gzip(&self.bytes)?).await
    }

    pub(super) async fn read(&mut self, workspace: &Workspace<'_>) -> StateIdentity {
        if StateFile::parse_encrypted(&self.text()).is_some() {
            self.decrypted = encryption::decrypt(&workspace.engine, FILE).await.ok();
        }
        let state = State::parse(&self.text()).unwrap_or_default();
        state.share_secrets(&workspace.engine.run.secrets);
        state.identity(&workspace.location)
    }

    /// The state's JSON, in plain text if it could be decrypted.
    fn text(&self) -> Cow<'_, str> {
        match &self.decrypted {
            Some(decrypted) => decrypted.into(),
            None => String::from_utf8_lossy(&self.bytes),
        }
    }

    pub(super) async fn push(&mut self, workspace: &Workspace<'_>) -> Push {
        let pushed = self.push_past_own_lock(workspace).await;
        let push = Push {
            was_accepted: pushed.as_ref().is_ok_and(Output::succeeded),
            was_refused: pushed.as_ref().is_ok_and(|output| REFUSALS.iter().any(|words| output.mentions(words))),
        };
        self.last_push = Some(pushed);
        push
    }

    async fn push_past_own_lock(&self, workspace: &Workspace<'_>) -> Attempt<Output> {
        let engine = &workspace.engine;
        let push = async || match &self.decrypted {
            // It goes through a pipe so that it never lies on a disk, and the engine encrypts it again for the backend.
            Some(state) => engine.with_input(&["state", "push", "-no-color", "-"], state, OnStop::Finish).await,
            None => engine.quietly(&["state", "push", "-no-color", FILE], OnStop::Finish).await,
        };
        let output = push().await?;
        match output.lock() {
            // The engine that took it was this Pod's, and has exited.
            Some(lock) if lock.host() == host_name() && engine.force_unlock(&lock).await? => push().await,
            _ => Ok(output),
        }
    }

    pub(crate) fn explain_push(&self, workspace: &Workspace) -> String {
        match &self.last_push {
            Some(Ok(output)) => workspace.engine.failure("saving of the state", output).message,
            Some(Err(ending)) => ending.message.clone(),
            None => String::new(),
        }
    }

    /// Whether the backend has the same resources and outputs. A push may change the serial and the engine's version.
    pub(crate) async fn is_in_backend(&self, workspace: &Workspace<'_>) -> bool {
        let Ok(stored) = State::pull(&workspace.engine).await else { return false };
        match (StateFile::parse(&stored.json), StateFile::parse(&self.text())) {
            (Ok(stored), Ok(own)) => stored.has_contents_of(&own),
            _ => false,
        }
    }
}
