//! `terrace state pull` and `push`.

use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use clap::Subcommand;
use terrace_core::api::{
    names::RESCUE_ROLE,
    stack::{EngineName, record::Phase},
};
use terrace_runner::{
    engine::encryption::Envelope,
    pod::tree::{gunzip, gzip},
};

use super::{
    backend::{self, Place},
    copies::{self, Kept, REPLACED_ROLE},
    lock,
    stack::{self, Stack},
    state_file::StateFile,
    store::Store,
    switches,
    terminal::{self, Interruptions},
};
use crate::cli::{
    cluster::{Connection, target::Target},
    input,
    output::Exit,
};

#[derive(Subcommand)]
pub enum Command {
    /// Print the state, secrets and all. While a rescued state waits, it is that one.
    Pull {
        /// The Stack.
        #[arg(value_name = "NAME", value_parser = stack::name)]
        target: Target,
        /// Print the backend's state even while a rescued one waits.
        #[arg(long)]
        backend: bool,
        /// Print the state that the last push replaced, or with =COPY an earlier one.
        #[arg(long, value_name = "COPY", num_args = 0..=1, require_equals = true, default_missing_value = "", conflicts_with = "backend")]
        replaced: Option<String>,
    },
    /// Replace the state, and keep a copy of the old one. This also ends a rescue.
    Push {
        /// The Stack.
        #[arg(value_name = "NAME", value_parser = stack::name)]
        target: Target,
        /// The new state, or - for standard input.
        file: PathBuf,
        /// Push it even if it is older than the present state, or unrelated to it.
        #[arg(long)]
        force: bool,
    },
}

pub async fn run(command: Command, cluster: &Connection) -> anyhow::Result<Exit> {
    match command {
        Command::Pull { target, backend, replaced } => {
            let stack = Stack::read(cluster, &target).await?;
            let state = match replaced {
                Some(name) => pull_replaced(&stack, &name).await?,
                None => pull(&stack, backend).await?,
            };
            if Envelope::parse(&state).is_some() {
                terminal::tell("This state is encrypted, and is printed as it is stored. Only OpenTofu has its key.");
            }
            terminal::dump(&state)?;
        }
        Command::Push { target, file, force } => push(cluster, &target, &file, force).await?,
    }
    Ok(Exit::Done)
}

async fn pull(stack: &Stack<'_>, only_backend: bool) -> anyhow::Result<String> {
    if !only_backend && let Some(rescued) = copies::list(stack, RESCUE_ROLE).await?.pop() {
        terminal::tell("This is the rescued state, which the backend does not have. --backend gives the backend's.");
        return rescued.read();
    }
    let spec = stack.spec()?;
    let store = match backend::locate(stack, &spec, &stack.record().await?).await? {
        Place::Cluster(store) => store,
        Place::Beyond(place) => bail!("{}", backend::by_hand(&spec, &place, "state pull")),
    };
    let (packed, Store { name, namespace, .. }) = (store.read().await?, &*store);
    ensure!(!packed.is_empty(), "{} has no state: there is no Secret {name} with one in {namespace}", stack.target);
    gunzip(&packed).with_context(|| format!("the state in Secret {name} is damaged, or is being written"))
}

async fn pull_replaced(stack: &Stack<'_>, name: &str) -> anyhow::Result<String> {
    let mut all = copies::list(stack, REPLACED_ROLE).await?;
    all.retain(Kept::has_start);
    ensure!(!all.is_empty(), "{} has no state that a push replaced", stack.target);
    let names = || all.iter().map(|kept| kept.name.as_str()).collect::<Vec<_>>().join(", ");
    let found = all.iter().rfind(|kept| name.is_empty() || kept.name == name);
    found.with_context(|| format!("there is no copy {name}. There are {}", names()))?.read()
}

async fn push(cluster: &Connection, target: &Target, file: &Path, force: bool) -> anyhow::Result<()> {
    let text = input::read(file)?;
    let state = StateFile::parse(&text).with_context(|| format!("{} is not a state", file.display()))?;
    let stack = &Stack::read(cluster, target).await?;
    let (spec, record) = (stack.spec()?, stack.record().await?);
    ensure!(
        !state.is_encrypted() || spec.engine.name == EngineName::OpenTofu,
        "{} is encrypted, and {target} runs Terraform, which cannot read it",
        file.display()
    );
    let rescued = copies::list(stack, RESCUE_ROLE).await?;
    let store = match backend::locate(stack, &spec, &record).await? {
        Place::Cluster(store) => store,
        Place::Beyond(place) => {
            let arguments = format!("state push {}{}", if force { "-force " } else { "" }, file.display());
            let ending = rescued.iter().map(|kept| format!(" Then {}.", end_by_hand(stack, kept)));
            bail!("{}.{}", backend::by_hand(&spec, &place, &arguments), ending.collect::<String>());
        }
    };
    // A run that waits at its gate, or is saving its state late, does not hold the lock.
    if let Some(run) = record.active.as_ref().filter(|run| run.phase != Phase::Planning) {
        ensure!(stack.live_run(&run.pod).await?.is_none(), "Job {} is applying a plan. Wait for it to end", run.job);
    }
    let packed = gzip(text.as_bytes())?;
    store.check_size(&packed)?;

    // Being stopped from here on would leave the state locked, or half written.
    let _held_off = Interruptions::catch()?;
    let id = lock::take(&store, "terrace state push").await?.map_err(|held| {
        anyhow!("the state is {}. If that holder is dead, run {}", lock::describe(&held), stack.command("unlock", ""))
    })?;
    let replaced = replace(stack, &store, &state, &packed, force).await;
    if let Err(error) = lock::release(&store, &id).await {
        terminal::warn(format!("{error:#}. Run {}.", stack.command("unlock", &format!("--lock {id}"))));
    }
    let copy = replaced?;
    terminal::say(format!(
        "Secret {} in {} now has serial {} of the state.",
        store.name, store.namespace, state.serial
    ))?;
    if let Some(copy) = copy {
        terminal::say(format!("The state that it replaced is kept: {}.", pull_copy(stack, &copy)))?;
    }

    for kept in rescued {
        let json = kept.read().unwrap_or_default();
        if StateFile::parse(&json).is_ok_and(|rescued| state.follows(&rescued)) {
            // A higher serial may have been reached from the backend's older state, without the rescued resources.
            if json.trim() != text.trim() {
                let copy = copies::keep(stack, &gzip(json.as_bytes())?).await?;
                terminal::say(format!(
                    "The rescued state differs from this one, and is kept: {}.",
                    pull_copy(stack, &copy)
                ))?;
            }
            kept.delete(stack).await?;
            terminal::say("The rescued state is recovered, and its Secrets are deleted.")?;
        } else {
            terminal::warn(format!(
                "This is neither the rescued state nor a later version of it, so nothing runs yet. To give that one up, {}.",
                end_by_hand(stack, &kept)
            ));
        }
    }
    // The outputs and the plan describe the old state until a run has seen this one.
    switches::retry(target, cluster).await.map(drop)
}

fn pull_copy(stack: &Stack, copy: &str) -> String {
    stack.command("state pull", &format!("--replaced={copy}"))
}

fn end_by_hand(stack: &Stack, rescued: &Kept) -> String {
    let (secrets, namespace) = (rescued.secrets(), &stack.cluster.namespace);
    format!("run `kubectl delete secret {secrets} -n {namespace}` and {}", stack.command("retry", ""))
}

/// Returns the name of the old state's copy, if there was a state to lose.
async fn replace(
    stack: &Stack<'_>,
    store: &Store,
    state: &StateFile,
    packed: &[u8],
    force: bool,
) -> anyhow::Result<Option<String>> {
    let old = store.read().await?;
    if old == packed {
        return Ok(None);
    }
    if !old.is_empty() && !force {
        let json = gunzip(&old);
        // That an encrypted state is empty is known only from the run that read it.
        let known = stack.record().await?.state;
        let envelope = json.as_deref().ok().and_then(Envelope::parse);
        let is_empty = envelope.is_some_and(|envelope| envelope.is_known_to_be_empty(known.as_ref()));
        let conflict = match json.map_err(Into::into).and_then(|json| StateFile::parse(&json)) {
            Ok(_) if is_empty && state.is_encrypted() => None,
            Ok(present) => state.conflict_with(&present),
            Err(error) => Some(format!("the present state cannot be read, to compare the two ({error:#})")),
        };
        if let Some(conflict) = conflict {
            bail!("the state was not pushed: {conflict}. --force pushes it anyway");
        }
    }
    let copy = if old.is_empty() { None } else { Some(copies::keep(stack, &old).await?) };
    let Err(error) = store.write(packed).await else { return Ok(copy) };
    let outcome = match (store.write(&old).await, &copy) {
        (Ok(()), _) => "the state was not pushed, and the old one is in place".into(),
        (Err(_), Some(copy)) => format!("the state may be half written; {} gives the old one", pull_copy(stack, copy)),
        (Err(_), None) => "the state may be half written".to_string(),
    };
    Err(error.context(outcome))
}
