//! Replaces a state under its lock, keeps a copy of the old one, and ends the rescue that the new one recovers.

use std::collections::BTreeSet;

use anyhow::{Context, anyhow, bail, ensure};
use terrace_core::{
    api::{
        names::RESCUE_ROLE,
        stack::{Action, EngineName, Verdict},
    },
    plan::{
        summary::{Change, Summary},
        verdict::rule_on,
    },
};
use terrace_runner::{
    engine::state_file::{StateFile, deletions},
    pod::tree::{gunzip, gzip},
};

use super::{
    backend::{self, Place},
    copies::{self, Kept},
    lease,
    store::Store,
};
use crate::{
    command::{self, Input, Reply},
    refusal::Refusal,
    stack::Stack,
    switches::{self, Retried},
};

/// A text that has been checked to be a state.
pub struct NewState {
    file_name: String,
    text: String,
    state: StateFile,
}

impl NewState {
    /// `file_name` is what messages call it.
    pub fn parse(file_name: &str, text: String) -> anyhow::Result<Self> {
        let state = StateFile::parse(&text).with_context(|| format!("{file_name} is not a state"))?;
        Ok(Self { file_name: file_name.into(), text, state })
    }
}

/// A rescued state that still waits. Nothing runs while its Secrets exist.
#[derive(Clone, Debug)]
pub struct Rescue {
    pub secrets: Vec<String>,
}

impl Rescue {
    /// The commands that end it, as a clause for a message.
    pub fn how_to_end(&self, stack: &Stack) -> String {
        let (secrets, namespace) = (self.secrets.join(" "), &stack.cluster.namespace);
        format!("run `kubectl delete secret {secrets} -n {namespace}` and {}", stack.command("retry", ""))
    }
}

/// What a push reports. A copy is named as [`Source::Replaced`](super::Source::Replaced) takes it.
#[derive(Debug)]
pub enum PushStep {
    /// The push's own lock is still on the state.
    LockLeft {
        id: String,
        cause: anyhow::Error,
    },
    Stored {
        secret: String,
        namespace: String,
        serial: u64,
    },
    ReplacedKept {
        copy: String,
    },
    /// The new state follows the rescued one but differs from it, so that one is kept too.
    RescuedKept {
        copy: String,
    },
    RescueEnded,
    /// The new state is neither the rescued one nor a later version of it.
    RescueRemains(Rescue),
}

/// How a state gets into the Stack's backend.
#[expect(clippy::large_enum_variant, reason = "a push makes one, and takes it apart at once")]
pub enum Route {
    Direct(Box<Push>),
    /// Send this as a command, and call [`NewState::end_rescues`] once that has succeeded.
    Command(Input, NewState),
}

/// A push that has been checked as far as it can be without the lock.
pub struct Push {
    stack: Stack,
    new: NewState,
    packed: Vec<u8>,
    store: Box<Store>,
    force: bool,
}

impl Push {
    /// It changes nothing. With `force`, the new state may be older than the present one, or unrelated to it.
    pub async fn prepare(stack: &Stack, new: NewState, force: bool) -> anyhow::Result<Route> {
        let (spec, record) = (stack.spec()?, stack.record().await?);
        ensure!(
            !new.state.is_encrypted() || spec.engine.name == EngineName::OpenTofu,
            "{} is encrypted, and {} runs Terraform, which cannot read it",
            new.file_name,
            stack.target
        );
        let store = match backend::locate(stack, &spec, &record).await? {
            Place::Cluster(store) => store,
            Place::Beyond => {
                let arguments = ["state", "push"].into_iter().chain(force.then_some("-force")).chain(["-"]);
                return Ok(Route::Command(
                    command::input(arguments.map(String::from).collect(), new.text.clone())?,
                    new,
                ));
            }
        };
        // A run that waits at its gate, or is saving its state late, does not hold the lock.
        if let Some(run) = stack.applying_run(&record).await? {
            bail!("Job {} is applying a plan. Wait for it to end", run.job);
        }
        let packed = gzip(new.text.as_bytes())?;
        store.check_size(&packed)?;
        Ok(Route::Direct(Box::new(Self { stack: stack.clone(), new, packed, store, force })))
    }

    /// The rule that would deny this push if a run made it, because the new state lacks a resource that the rule guards.
    ///
    /// A state that is encrypted or cannot be read shows no resources, and so breaks no rule.
    pub async fn broken_rule(&self) -> anyhow::Result<Option<String>> {
        if self.new.state.is_encrypted() {
            return Ok(None);
        }
        let present = gunzip(&self.store.read().await?).unwrap_or_default();
        let kept: BTreeSet<String> = deletions(&self.new.text).into_iter().map(|change| change.address).collect();
        let lacking = deletions(&present).into_iter().filter(|change| !kept.contains(&change.address));
        let changes = lacking.map(|change| Change { action: Action::Forget, ..change }).collect();
        let ruling = rule_on(&self.stack.spec()?.policy, &Summary { changes, ..Summary::default() }, false);
        Ok((ruling.verdict == Verdict::Deny).then_some(ruling.held_by))
    }

    /// Pushes, ends the rescue that this recovers, and asks for a run.
    ///
    /// Let it run to its end. Being dropped or killed would leave the state locked, or half written.
    pub async fn carry_out(self, mut report: impl FnMut(PushStep)) -> anyhow::Result<Retried> {
        let (stack, store) = (&self.stack, &*self.store);
        let id = lease::take(store, "terrace state push").await?.map_err(|held| {
            anyhow!("the state is {held}. If that holder is dead, run {}", stack.command("unlock", ""))
        })?;
        let replaced = self.replace().await;
        if let Err(cause) = lease::release(store, &id).await {
            report(PushStep::LockLeft { id, cause });
        }
        let copy = replaced?;
        let (secret, namespace) = (store.name.clone(), store.namespace.clone());
        report(PushStep::Stored { secret, namespace, serial: self.new.state.serial });
        if let Some(copy) = copy {
            report(PushStep::ReplacedKept { copy });
        }
        self.new.end_rescues(stack, report).await
    }

    /// Returns the name of the old state's copy, if there was a state to lose.
    async fn replace(&self) -> anyhow::Result<Option<String>> {
        let old = self.store.read().await?;
        if old == self.packed {
            return Ok(None);
        }
        if !old.is_empty()
            && !self.force
            && let Some(conflict) = self.conflict_with(&old).await?
        {
            return Err(Refusal::StateConflict { conflict }.into());
        }
        let copy = if old.is_empty() { None } else { Some(copies::keep(&self.stack, &old).await?) };
        let Err(error) = self.store.write(&self.packed).await else { return Ok(copy) };
        let outcome = match (self.store.write(&old).await, copy) {
            (Ok(()), _) => "the state was not pushed, and the old one is in place".into(),
            (Err(_), Some(copy)) => {
                let pull = self.stack.command("state pull", &format!("--replaced={copy}"));
                format!("the state may be half written; {pull} gives the old one")
            }
            (Err(_), None) => "the state may be half written".to_string(),
        };
        Err(error.context(outcome))
    }

    /// Why the new state may not replace `old`, which is compressed.
    async fn conflict_with(&self, old: &[u8]) -> anyhow::Result<Option<String>> {
        let known = self.stack.record().await?.state;
        let is_encrypted_and_empty =
            |present: &StateFile| present.is_encrypted() && present.is_known_to_be_empty(known.as_ref());
        Ok(match gunzip(old).map_err(Into::into).and_then(|json| StateFile::parse(&json)) {
            Ok(present) if is_encrypted_and_empty(&present) && self.new.state.is_encrypted() => None,
            Ok(present) => self.new.state.conflict_with(&present),
            Err(error) => Some(format!("the present state cannot be read, to compare the two ({error:#})")),
        })
    }
}

/// Fails unless the engine has pushed the state. A conflict is refused in the same way as on the direct route.
pub fn require_pushed(reply: &Reply) -> anyhow::Result<()> {
    let starts = ["cannot import state with", "cannot overwrite existing state with"];
    if let Some(start) = starts.iter().find_map(|start| reply.stderr.find(start)) {
        return Err(Refusal::StateConflict { conflict: format!("the engine {}", reply.stderr[start..].trim()) }.into());
    }
    command::require_success(reply).context("the state was not pushed")
}

impl NewState {
    /// Once the backend has this state, it ends the rescues that it recovers. It then asks for a run, since the outputs
    /// and the plan describe the old state until one has seen this.
    pub async fn end_rescues(&self, stack: &Stack, mut report: impl FnMut(PushStep)) -> anyhow::Result<Retried> {
        for rescued in copies::list(stack, RESCUE_ROLE).await? {
            self.end_rescue(stack, &rescued, &mut report).await?;
        }
        switches::retry(&stack.cluster, &stack.target).await
    }

    async fn end_rescue(&self, stack: &Stack, kept: &Kept, report: &mut impl FnMut(PushStep)) -> anyhow::Result<()> {
        let json = kept.read().unwrap_or_default();
        if !StateFile::parse(&json).is_ok_and(|rescued| self.state.follows(&rescued)) {
            report(PushStep::RescueRemains(Rescue { secrets: kept.secrets() }));
            return Ok(());
        }
        // A higher serial may have been reached from the backend's older state, without the rescued resources.
        if json.trim() != self.text.trim() {
            report(PushStep::RescuedKept { copy: copies::keep(stack, &gzip(json.as_bytes())?).await? });
        }
        kept.delete(stack).await?;
        report(PushStep::RescueEnded);
        Ok(())
    }
}
