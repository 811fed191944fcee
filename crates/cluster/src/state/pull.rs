//! Reads a state, secrets and all.

use anyhow::{Context, bail, ensure};
use terrace_core::api::names::{REPLACED_ROLE, RESCUE_ROLE};
use terrace_runner::{
    engine::{json_in, state_file::StateFile},
    pod::tree::gunzip,
};

use super::{
    backend::{self, Place},
    copies::{self, Kept},
    store::Store,
};
use crate::{command, progress::Progress, stack::Stack};

/// Which of a Stack's states to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    /// The rescued state while one waits, and otherwise the backend's.
    Latest,
    Backend,
    /// A state that a push or a command has replaced: the copy of that name, or else the last one.
    Replaced(Option<String>),
}

pub struct Pulled {
    pub text: String,
    /// It is the rescued state, which the backend does not have.
    pub is_rescued: bool,
    pub is_encrypted: bool,
}

/// If that takes a run, it reports what the run waits for.
pub async fn pull(stack: &Stack, source: &Source, report: impl Fn(Progress) + Send + Sync) -> anyhow::Result<Pulled> {
    let (text, is_rescued) = match source {
        Source::Latest => match copies::list(stack, RESCUE_ROLE).await?.pop() {
            Some(rescued) => (rescued.read()?, true),
            None => (from_backend(stack, report).await?, false),
        },
        Source::Backend => (from_backend(stack, report).await?, false),
        Source::Replaced(name) => (replaced(stack, name.as_deref()).await?, false),
    };
    Ok(Pulled { is_encrypted: StateFile::parse_encrypted(&text).is_some(), text, is_rescued })
}

async fn from_backend(stack: &Stack, report: impl Fn(Progress) + Send + Sync) -> anyhow::Result<String> {
    let spec = stack.spec()?;
    let store = match backend::locate(stack, &spec, &stack.record().await?).await? {
        Place::Cluster(store) => store,
        Place::Beyond => {
            let printed = command::run(stack, &["state", "pull"], report).await?.stdout;
            let state = json_in(&printed);
            ensure!(!state.is_empty(), "{} has no state: its backend is empty", stack.target);
            return Ok(format!("{state}\n"));
        }
    };
    let (packed, Store { name, namespace, .. }) = (store.read().await?, &*store);
    ensure!(!packed.is_empty(), "{} has no state: there is no Secret {name} with one in {namespace}", stack.target);
    gunzip(&packed).with_context(|| format!("the state in Secret {name} is damaged, or is being written"))
}

async fn replaced(stack: &Stack, name: Option<&str>) -> anyhow::Result<String> {
    let mut all = copies::list(stack, REPLACED_ROLE).await?;
    all.retain(Kept::has_start);
    let Some(last) = all.last() else { bail!("{} has no state that a push or a command replaced", stack.target) };
    let Some(name) = name else { return last.read() };
    let names = || all.iter().map(|kept| kept.name.as_str()).collect::<Vec<_>>().join(", ");
    let found = all.iter().find(|kept| kept.name == name);
    found.with_context(|| format!("there is no copy {name}. There are {}", names()))?.read()
}
