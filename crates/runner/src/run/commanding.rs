//! Has the engine carry out the command of `terrace exec`. Nothing that it prints is logged.

use std::{fs, time::Duration};

use anyhow::Context;
use jiff::Timestamp;
use serde::Deserialize;
use terrace_core::{
    api::names,
    plan::document::text,
    stack::{
        command::{self, Command, Input, Instance, Operation, Reply},
        run::{Attempt, CommandCall, Ending, StateContents},
    },
};
use tokio::time::timeout;

use crate::{
    engine::{self, diagnostics, encryption, objects, output::Output, state::State, state_file::StateFile},
    inputs::workspace::Workspace,
    pod::{
        PRIVATE_DIR, Run,
        cluster::{OwnSecret, patiently, plain},
        process::{self, OnStop},
        tree,
    },
    store::{
        parcel::Parcel,
        rescued::{self, Part},
    },
};

/// How long a reply waits for a command line that may have died.
const REPLY_LIFE: Duration = Duration::from_mins(1);

fn parcel<'a>(run: &'a Run, role: &'static str) -> Parcel<'a> {
    let own = &run.assignment;
    Parcel { api: run.cluster.api(), stack: &own.stack, stack_uid: &own.stack_uid, role, request: &own.order.request }
}

pub(super) async fn receive(run: &Run) -> Attempt<Input> {
    let parcel = parcel(run, command::INPUT_ROLE);
    let parts = patiently(async || parcel.parts().await).await.map_err(plain)?;
    if parts.is_empty() {
        return Err(Ending::invalid("The command was taken back before it could run."));
    }
    patiently(async || parcel.delete().await).await.map_err(plain)?;
    let input: Input = Parcel::unpack(&parts).context("the command cannot be read")?;
    if input.version != command::FORMAT_VERSION {
        return Err(Ending::invalid("The command is from a newer Terrace than the cluster's."));
    }
    Ok(input)
}

pub(super) fn contents(workspace: &Workspace, state: &State) -> StateContents {
    #[derive(Deserialize)]
    struct Identified {
        id: Option<String>,
    }
    #[derive(Default, Deserialize)]
    struct Outputs {
        outputs: serde_json::Map<String, serde_json::Value>,
    }
    let instance = |object: objects::Object| {
        // Two states may lay the same attributes out in different ways.
        let attributes: serde_json::Value = serde_json::from_str(text(object.attributes)).unwrap_or_default();
        Instance {
            content: workspace.facts.key.digest([attributes.to_string(), object.is_tainted.to_string()]),
            id: Identified::deserialize(&attributes).ok().and_then(|it| it.id),
            address: object.address,
            kind: object.kind,
        }
    };
    let instances = objects::in_state(&state.json).into_iter().map(instance).collect();
    let key = &workspace.facts.key;
    let Outputs { outputs } = serde_json::from_str(&state.json).unwrap_or_default();
    StateContents {
        identity: state.identity(&workspace.location),
        instances,
        outputs: outputs.into_iter().map(|(name, output)| (name, key.digest([output.to_string()]))).collect(),
        ..StateContents::default()
    }
}

/// Reads the state that `state push` is to write. The engine takes only plain text, so `pushed` is decrypted.
pub(super) async fn read_pushed(workspace: &Workspace<'_>, pushed: &mut String) -> Attempt<StateContents> {
    let file = StateFile::parse(pushed).map_err(|error| Ending::invalid(format!("That is not a state: {error:#}")))?;
    let is_rescued = rescued::has(workspace.engine.run, pushed).await?;
    if file.is_encrypted() {
        let path = format!("{PRIVATE_DIR}/pushed");
        fs::write(&path, &*pushed)?;
        *pushed = encryption::decrypt(&workspace.engine, &path).await?;
    }
    let mut state = State::parse(pushed)?;
    state.share_secrets(&workspace.engine.run.secrets);
    state.json.clone_from(pushed);
    let digest = workspace.facts.key.digest([&state.json]);
    Ok(StateContents { digest, is_rescued, ..contents(workspace, &state) })
}

/// Returns the copy's name, which `terrace state pull --replaced` takes.
pub(super) async fn keep_copy(workspace: &Workspace<'_>, state: &State) -> Attempt<Option<String>> {
    if state.json.is_empty() {
        return Ok(None);
    }
    let run = workspace.engine.run;
    let packed = tree::gzip(&encryption::as_stored(&workspace.engine, &state.json).await?)?;
    let copy = names::replaced_state(&run.assignment.stack, Timestamp::now());
    // Last first, so that a copy which lacks a part is told by its names.
    for (index, Part { data, annotations }) in rescued::split(&packed).into_iter().enumerate().rev() {
        let part = OwnSecret { name: &format!("{copy}-{index:03}"), role: names::REPLACED_ROLE, data, annotations };
        run.cluster.put(part).await.context("cannot keep a copy of the state, so the command was not run")?;
    }
    Ok(Some(copy))
}

pub(super) async fn call(workspace: &Workspace<'_>, command: &Command, pushed: &str) -> Attempt<CommandCall> {
    let engine = &workspace.engine;
    if matches!(command.action, Operation::Import { .. }) {
        workspace.withheld.fetch_rest(engine, "An import evaluates the module and cannot be tried twice").await?;
    }
    engine.run.secrets.log(&format!("Running `{command}`."));
    let mut process = engine.command(engine::program(engine.name));
    process.args(command.arguments());
    if command.action == Operation::Push {
        process.stdin(process::piped(pushed)?);
    }
    let (exit, stdout) = process::run_whole(&mut process, &engine.run.stop, OnStop::Interrupt).await?;
    let output = Output { diagnostics: diagnostics::from_text(&exit.stderr), exit, stdout, created: 0 };
    let may_leave_lock = output.may_leave_lock();
    let Output { exit, stdout, .. } = output;
    Ok(CommandCall { exit_code: exit.status.code(), stdout, stderr: exit.stderr, may_leave_lock })
}

pub(super) async fn send_reply(run: &Run, reply: &Reply) -> anyhow::Result<()> {
    let (parcel, packed) = (parcel(run, command::REPLY_ROLE), Parcel::pack(reply)?);
    patiently(async || parcel.send(&packed).await).await.map_err(plain)
}

pub(super) async fn drop_reply(run: &Run) {
    let parcel = parcel(run, command::REPLY_ROLE);
    let taken = async {
        while parcel.exists().await.unwrap_or(true) {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    };
    // A stop does not cut this short, since the next run's Job makes the server delete this one.
    let _ = timeout(REPLY_LIFE, taken).await;
    for role in [command::REPLY_ROLE, command::INPUT_ROLE] {
        let _ = timeout(rescued::WRITE_LIMIT, self::parcel(run, role).delete()).await;
    }
}
