//! Saves a state that the engine could not: to the backend once that is back, or else into Secrets.

use std::{collections::BTreeMap, fs, time::Duration};

use kube::ResourceExt;
use serde_json::Value;
use terrace_core::api::{
    names,
    stack::{StackSpec, record::Outcome},
};
use tokio::time::{Instant, sleep, timeout};

use crate::{
    engine::{
        encryption::{self, Envelope},
        output::Output,
        state::State,
    },
    inputs::workspace::Workspace,
    pod::{
        Run,
        cluster::OwnSecret,
        ending::{Attempt, Ending},
        process::OnStop,
        tree,
    },
    store::{
        ledger::{Ledger, host_name},
        rescued::{FORMAT, PART_BYTES, PART_KEY},
        saved::Inputs,
    },
};

/// Where the engine leaves a state that it could not save.
const FILE: &str = "errored.tfstate";
const ROLE: &str = names::RESCUE_ROLE;
/// How long the backend is tried once a copy is safe. Until then, it is tried for as long as the Pod lives.
const PATIENCE: Duration = Duration::from_mins(5);
/// How long one write to the API server may take, so that the backend is tried soon if only the API server is away.
const COPYING_LIMIT: Duration = Duration::from_secs(10);
/// The first is for a state that could not be decrypted: `state push` takes only plain text.
const REFUSALS: [&str; 5] = ["is encrypted", "Too long", "too large", "exceeded quota", "denied request"];

/// Returns whether there was a state to save. If the backend will not take it, the run ends as `Rescued`.
pub async fn save_errored_state(workspace: &Workspace<'_>, ledger: &mut Ledger<'_>) -> Attempt<bool> {
    let (engine, started) = (&workspace.engine, Instant::now());
    let run = engine.run;
    let Ok(unsaved) = fs::read(engine.folder.join(FILE)) else { return Ok(false) };
    run.secrets.log("The engine could not save the state. Keeping it, and trying again.");
    // The copy is of the file as it is, so an encrypted state stays encrypted. It comes before any call of the engine,
    // which may hang for longer than this Pod has left.
    let packed = tree::gzip(&unsaved)?;
    let mut copy = try_to_copy(run, &packed).await;

    let text = String::from_utf8_lossy(&unsaved);
    let decrypted = if Envelope::parse(&text).is_some() { encryption::decrypt(engine, FILE).await.ok() } else { None };
    let readable = decrypted.as_deref().unwrap_or(&text);
    let state = State::parse(readable).unwrap_or_default();
    state.share_secrets(&run.secrets);
    let known = ledger.record.state.clone();
    let mut was_accepted = false;
    loop {
        if let Some(names) = copy.take() {
            ledger.record.rescued = names;
            // Whatever is in the backend now is older than this, and will raise a doubt.
            ledger.record.state = Some(state.identity(&workspace.location.digest));
            let _ = timeout(COPYING_LIMIT, ledger.save()).await;
        }
        let pushed = push(workspace, decrypted.as_deref()).await;
        was_accepted |= pushed.as_ref().is_ok_and(Output::succeeded);
        if was_accepted && State::pull(engine).await.is_ok_and(|stored| has_same_content(&stored.json, readable)) {
            (ledger.record.rescued, ledger.record.state) = (Vec::new(), known);
            remove_copy(run, &packed).await?;
            return Ok(true);
        }
        let is_safe = !ledger.record.rescued.is_empty();
        let refused = pushed.as_ref().is_ok_and(|output| REFUSALS.iter().any(|words| output.mentions(words)));
        if is_safe && (refused || started.elapsed() > PATIENCE || run.stop.cause().is_some()) {
            let cause = match pushed {
                _ if was_accepted => "The backend accepted it, but does not give it back.".into(),
                Ok(output) => engine.failure("saving of the state", &output).message,
                Err(ending) => ending.message,
            };
            return Err(ending(run, &cause));
        }
        if !is_safe {
            copy = try_to_copy(run, &packed).await;
        }
        sleep(Duration::from_secs(2)).await;
    }
}

/// Whether two states have the same resources and outputs. A push may change the serial and the engine's version.
fn has_same_content(one: &str, other: &str) -> bool {
    let read = |json: &str| serde_json::from_str::<Value>(json).ok();
    read(one)
        .zip(read(other))
        .is_some_and(|(one, other)| ["resources", "outputs"].iter().all(|it| one[it] == other[it]))
}

async fn push(workspace: &Workspace<'_>, decrypted: Option<&str>) -> Attempt<Output> {
    let engine = &workspace.engine;
    let push = async || match decrypted {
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

/// The names of the Secrets of this run's copy, each with its part.
fn parts<'a>(run: &Run, packed: &'a [u8]) -> Vec<(String, &'a [u8])> {
    let name = |index: usize| names::rescue_secret(&run.assignment.stack, run.assignment.number, index);
    packed.chunks(PART_BYTES).enumerate().map(|(index, part)| (name(index), part)).collect()
}

/// Returns the names of the Secrets, if all of them were written.
async fn try_to_copy(run: &Run, packed: &[u8]) -> Option<Vec<String>> {
    let mut written = Vec::new();
    for (name, part) in parts(run, packed) {
        let annotations = BTreeMap::from([(FORMAT.0.into(), FORMAT.1.into())]);
        let secret = OwnSecret { name: &name, role: ROLE, data: [(PART_KEY.into(), part.into())].into(), annotations };
        if let Err(error) = timeout(COPYING_LIMIT, run.cluster.put(secret)).await.ok()? {
            run.secrets.log(&format!("The only copy of the state is {FILE} in this Pod: {error:#}"));
            return None;
        }
        written.push(name);
    }
    Some(written)
}

/// Removes this run's copy, and no other: each holds a state that the backend has never had.
async fn remove_copy(run: &Run, packed: &[u8]) -> anyhow::Result<()> {
    for (name, _) in parts(run, packed) {
        if let Some(secret) = run.cluster.own_secret(&name).await? {
            run.cluster.delete(&secret).await?;
        }
    }
    Ok(())
}

/// Stops every run for as long as a rescued state is waiting to be recovered, whether the record knows of it or not.
pub async fn check(run: &Run, spec: &StackSpec, ledger: &mut Ledger<'_>) -> Attempt<()> {
    let waiting: Vec<String> = run.cluster.own_secrets(ROLE).await?.iter().map(ResourceExt::name_any).collect();
    if !waiting.is_empty() {
        ledger.record.rescued = waiting;
        return Err(ending(run, ""));
    }
    // The recovery may have moved the state, and a destroy must follow it.
    if !ledger.record.rescued.is_empty()
        && let Some(saved) = Inputs::load(run).await?
    {
        Inputs { backend: spec.backend.clone(), workspace: spec.workspace.clone(), ..saved }.save(run).await?;
    }
    ledger.record.rescued.clear();
    Ok(())
}

fn ending(run: &Run, cause: &str) -> Ending {
    let stack = format!("{} -n {}", run.assignment.stack, run.assignment.namespace);
    let message = format!(
        "The backend would not take the new state, so it is in Secrets, and nothing runs while they exist. To recover it: \
         `terrace state pull {stack} > rescued.tfstate`, mend spec.backend or point it at one that can hold the state, and \
         `terrace state push {stack} rescued.tfstate`. {cause}"
    );
    Ending::new(Outcome::Rescued, message.trim_end())
}
