//! Destroys a Stack's infrastructure, and deletes the Stack.
//!
//! The destroy is the Stack's deletion with `deletionPolicy: Destroy`, so the policy rules on it as on any other. A
//! deletion cannot be taken back, so what it would do is found out first: from the state if that can be read from here,
//! and otherwise by a [`Trial`]. Follow the Stack afterwards, until it is gone.

mod deletion;
mod dependants;
mod trial;

use anyhow::{bail, ensure};
use terrace_core::{
    api::stack::{DeletionPolicy, StackSpec, Verdict},
    plan::{summary::Summary, verdict},
};
use terrace_runner::{
    engine::state_file::{self, StateFile},
    pod::tree::gunzip,
};

use crate::{
    owners,
    refusal::Refusal,
    stack::Stack,
    state::backend::{self, Place},
};

pub use self::trial::Trial;

/// A destroy that nothing forbids so far.
pub struct Destroy {
    /// The Stacks or Releases that it will wait for, in the sentence that the Stack's status would have.
    pub dependants: Option<String>,
    stack: Stack,
    spec: StackSpec,
}

/// What a destroy would take.
pub enum Doomed {
    Listed(Listing),
    /// Only a run can list the resources, so a [`Trial`] must.
    Unlisted {
        resources: Option<u64>,
    },
}

/// The resources in the state.
pub struct Listing(Summary);

impl Listing {
    pub fn addresses(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.changes.iter().map(|change| &*change.address)
    }
}

impl Destroy {
    /// It changes nothing, and returns nothing if the Stack is already being destroyed. With `force`, the Stack may be
    /// one that an Environment, a Repository or a GitOps tool would make again.
    pub async fn prepare(stack: &Stack, force: bool) -> anyhow::Result<Option<Self>> {
        let (target, spec) = (&stack.target, stack.spec()?);
        if stack.object.metadata.deletion_timestamp.is_some() {
            let destroys = spec.deletion_policy == DeletionPolicy::Destroy;
            ensure!(destroys, "{target} is already being deleted, and its deletionPolicy leaves the infrastructure");
            return Ok(None);
        }
        if !force && let Some(keeper) = owners::remaker(&stack.cluster, &stack.object).await {
            return Err(Refusal::WouldBeRemade { target: target.clone(), keeper }.into());
        }
        if spec.suspend {
            bail!("{target} is suspended, so no destroy can start. Run {} first", stack.command("resume", ""));
        }
        Ok(Some(Self { dependants: dependants::of(stack).await?, stack: stack.clone(), spec }))
    }

    /// Says what would go. It changes nothing.
    pub async fn survey(&self) -> anyhow::Result<Doomed> {
        Ok(match known_deletions(&self.stack).await? {
            Some(summary) => Doomed::Listed(Listing(summary)),
            None => Doomed::Unlisted { resources: self.stack.status.resource_count },
        })
    }

    /// Fails if a rule of the Stack's policy denies these deletions.
    pub fn check_policy(&self, Listing(summary): &Listing) -> anyhow::Result<()> {
        let ruling = verdict::rule_on(&self.spec.policy, summary, true);
        if !summary.changes.is_empty() && ruling.verdict == Verdict::Deny {
            bail!("the destroy is denied by {}. {} is left as it was", ruling.held_by, self.stack.target);
        }
        Ok(())
    }

    /// Deletes the Stack, provided that its resources are still those that were `shown`.
    pub async fn delete(self, shown: &Listing) -> anyhow::Result<()> {
        self.check_policy(shown)?;
        let Stack { cluster, target, .. } = &self.stack;
        let now = known_deletions(&Stack::read(cluster, target).await?).await?;
        let is_same = now.is_some_and(|now| now.changes == shown.0.changes);
        ensure!(is_same, "the resources of {target} have changed since they were listed, so nothing was destroyed");
        deletion::delete(&self.stack).await
    }

    /// Changes the Stack's spec, so that a run plans the destroy and holds it.
    pub async fn begin_trial(self) -> anyhow::Result<Trial> {
        Trial::begin(self.stack).await
    }
}

/// What a destroy would delete, if the state that it would work from can be read from here.
async fn known_deletions(stack: &Stack) -> anyhow::Result<Option<Summary>> {
    let (spec, record) = (stack.spec()?, stack.record().await?);
    if let Some(run) = stack.applying_run(&record).await? {
        bail!("Job {} is applying a plan. Wait for it with {}", run.job, stack.command("watch", ""));
    }
    if record.is_blank() && stack.status.resource_count.unwrap_or(0) == 0 && record.state.is_none() {
        return Ok(Some(Summary::default()));
    }
    let Ok(Place::Cluster(store)) = backend::locate(stack, &spec, &record).await else { return Ok(None) };
    let Ok(Ok(json)) = store.read().await.map(|packed| gunzip(&packed)) else { return Ok(None) };
    match (StateFile::parse(&json), record.state) {
        // A destroy works from the backend of the last apply, which the spec may have left since.
        (Ok(state), Some(known)) if !state.is_encrypted() && state.lineage == known.lineage => {
            Ok(Some(Summary { changes: state_file::deletions(&json), ..Summary::default() }))
        }
        _ => Ok(None),
    }
}
