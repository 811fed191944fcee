//! Saves a state that the engine could not: to the backend once that is back, or else into Secrets.

use std::{collections::BTreeMap, fs, time::Duration};

use k8s_openapi::api::core::v1::Secret;
use tokio::time::{Instant, sleep, timeout};

use super::{
    Attempt, Ending, Run,
    cluster::OwnSecret,
    encryption::{self, Envelope},
    engine::Output,
    ledger::{Ledger, host_name},
    process::OnStop,
    saved::Inputs,
    state::State,
    tree,
    workspace::Workspace,
};
use crate::{
    api::stack::{StackSpec, record::Outcome},
    names,
};

/// Where the engine leaves a state that it could not save.
const FILE: &str = "errored.tfstate";
const ROLE: &str = names::RESCUE_ROLE;
pub const PART_KEY: &str = "part";
/// The annotation with the format's version.
pub const FORMAT: (&str, &str) = ("terrace.dev/format", "1");
pub const PART_BYTES: usize = 900 * 1024;
/// How long the backend is tried once a copy is safe. Until then, it is tried for as long as the Pod lives.
const PATIENCE: Duration = Duration::from_mins(5);
/// The first is for a state that could not be decrypted: `state push` takes only plain text.
const REFUSALS: [&str; 5] = ["is encrypted", "Too long", "too large", "exceeded quota", "denied request"];

/// Returns whether there was a state to save. If the backend will not take it, the run ends as `Rescued`.
pub async fn save_errored_state(workspace: &Workspace<'_>, ledger: &mut Ledger<'_>) -> Attempt<bool> {
    let (engine, started) = (&workspace.engine, Instant::now());
    let run = engine.run;
    let Ok(unsaved) = fs::read(engine.folder.join(FILE)) else { return Ok(false) };
    run.secrets.log("The engine could not save the state. Keeping it, and trying again.");
    let text = String::from_utf8_lossy(&unsaved);
    let decrypted = if Envelope::parse(&text).is_some() { encryption::decrypt(engine, FILE).await.ok() } else { None };
    let state = State::parse(decrypted.as_deref().unwrap_or(&text)).unwrap_or_default();
    state.share_secrets(&run.secrets);
    // The copy is of the file as it is, so an encrypted state stays encrypted.
    let packed = tree::gzip(&unsaved)?;
    let known = ledger.record.state.clone();
    loop {
        let pushed = push(workspace, decrypted.as_deref()).await;
        if pushed.as_ref().is_ok_and(Output::succeeded) {
            (ledger.record.rescued, ledger.record.state) = (Vec::new(), known);
            for copy in run.cluster.own_secrets(ROLE).await? {
                run.cluster.delete(&copy).await?;
            }
            return Ok(true);
        }
        if ledger.record.rescued.is_empty() {
            // Bounded, so that the backend is tried again soon if only the API server is away.
            let copied = timeout(Duration::from_secs(10), copy_to_secrets(run, &packed)).await;
            if let Ok(Err(error)) = &copied {
                run.secrets.log(&format!("The only copy of the state is {FILE} in this Pod: {error:#}"));
            }
            if let Ok(Ok(names)) = copied {
                ledger.record.rescued = names;
                // Whatever is in the backend now is older than this, and will raise a doubt.
                ledger.record.state = Some(state.identity(&workspace.location.digest));
                let _ = ledger.save().await;
            }
        }
        let refused = pushed.as_ref().is_ok_and(|output| REFUSALS.iter().any(|words| output.mentions(words)));
        if !ledger.record.rescued.is_empty() && (refused || started.elapsed() > PATIENCE || run.stop.cause().is_some())
        {
            let cause = pushed
                .map_or_else(|ending| ending.message, |output| engine.failure("saving of the state", &output).message);
            return Err(ending(run, &cause));
        }
        sleep(Duration::from_secs(2)).await;
    }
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

async fn copy_to_secrets(run: &Run, packed: &[u8]) -> anyhow::Result<Vec<String>> {
    let mut written = Vec::new();
    for (index, part) in packed.chunks(PART_BYTES).enumerate() {
        let name = names::rescue_secret(&run.assignment.stack, run.assignment.number, index);
        let annotations = BTreeMap::from([(FORMAT.0.into(), FORMAT.1.into())]);
        run.cluster
            .put(OwnSecret { name: &name, role: ROLE, data: [(PART_KEY.into(), part.into())].into(), annotations })
            .await?;
        written.push(name);
    }
    Ok(written)
}

/// Stops every run for as long as a rescued state is waiting to be recovered.
pub async fn check(run: &Run, spec: &StackSpec, ledger: &mut Ledger<'_>) -> Attempt<()> {
    for name in &ledger.record.rescued {
        if run.cluster.get::<Secret>(name).await?.is_some() {
            return Err(ending(run, ""));
        }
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
