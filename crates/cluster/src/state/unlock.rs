//! Finds the lock on a state, and releases that lock and no later one. It refuses while the holder is a live run.

use anyhow::{bail, ensure};
use terrace_core::api::stack::record::{MetLock, Outcome, Record};
use terrace_runner::engine::diagnostics::Lock;

use super::{
    backend::{self, Place},
    lease,
    store::Store,
};
use crate::{command, progress::Progress, stack::Stack};

pub enum Locking {
    Free,
    Held(Box<Held>),
    OutOfReach(Box<OutOfReach>),
}

pub struct Held {
    pub lock: Lock,
    stack: Stack,
    store: Box<Store>,
}

/// A lock whose holder is no live run. It may still be a person's engine, which only a person can know.
pub struct Abandoned(Held);

/// Only the engine can reach this backend.
pub struct OutOfReach {
    /// The lock that was in the last run's way. An older runner does not record it.
    pub met: Option<MetLock>,
    stack: Stack,
}

pub async fn find_lock(stack: &Stack) -> anyhow::Result<Locking> {
    let (spec, record) = (stack.spec()?, stack.record().await?);
    match backend::locate(stack, &spec, &record).await? {
        Place::Cluster(store) => Ok(match lease::holder(&store).await? {
            Some(lock) => Locking::Held(Box::new(Held { lock, stack: stack.clone(), store })),
            None => Locking::Free,
        }),
        Place::Beyond => {
            let met = last_met(&record);
            // A run that only meets the same lock again does not hold it.
            if let Some(run) = record.active.as_ref().filter(|_| met.is_none()) {
                refuse_if_live(stack, &run.pod, "may hold the lock").await?;
            }
            Ok(Locking::OutOfReach(Box::new(OutOfReach { met, stack: stack.clone() })))
        }
    }
}

impl Held {
    /// Fails if the holder is a live run.
    pub async fn check_holder(self) -> anyhow::Result<Abandoned> {
        // The record is read again, since the holder may have begun after it was first read.
        let record = self.stack.record().await?;
        // A Pod's host name is its own name, unless the record says otherwise.
        let pod = match &record.active {
            Some(run) if run.host == self.lock.host() => &run.pod,
            _ => self.lock.host(),
        };
        refuse_if_live(&self.stack, pod, "holds the lock").await?;
        Ok(Abandoned(self))
    }
}

impl Abandoned {
    pub async fn release(self) -> anyhow::Result<()> {
        let Held { lock, store, .. } = self.0;
        ensure!(
            lease::release(&store, &lock.id).await?,
            "the lock {} is no longer held, so nothing was released. Run this again to see who holds it now",
            lock.id
        );
        Ok(())
    }
}

impl OutOfReach {
    /// Has a run release the lock `id`. That run holds the Stack, so none of the Stack's own is the lock's holder.
    pub async fn release(&self, id: &str, report: impl Fn(Progress) + Send + Sync) -> anyhow::Result<()> {
        // Another Stack may share the state.
        let holder = self.met.as_ref().filter(|met| met.id == id).and_then(|met| met.who.as_ref()?.rsplit('@').next());
        refuse_if_live(&self.stack, holder.unwrap_or_default(), "holds the lock").await?;
        command::run(&self.stack, &["force-unlock", id], report).await.map(drop)
    }
}

async fn refuse_if_live(stack: &Stack, pod: &str, holds: &str) -> anyhow::Result<()> {
    if stack.is_live_run(pod).await? {
        bail!(
            "Pod {pod} {holds}, and is a live run. Wait for it, or stop it with `terrace cancel` or `kubectl delete pod \
             {pod} -n {}`, which saves the state and unlocks it",
            stack.cluster.namespace
        );
    }
    Ok(())
}

/// The id goes into a command that will be pasted, so a lock counts only if its id is plain.
fn last_met(record: &Record) -> Option<MetLock> {
    let (was_locked, lock) = (record.last.as_ref()?.outcome == Outcome::Locked, record.met_lock.clone()?);
    let is_plain = lock.id.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    (was_locked && is_plain).then_some(lock)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lock_is_offered_only_if_the_last_run_met_it_and_its_id_is_plain() {
        let is_offered = |outcome: &str, id: Option<&str>| {
            let last = json!({"run": {}, "finishedAt": "2026-01-01T00:00:00Z", "outcome": outcome});
            let record = json!({"last": last, "metLock": id.map(|id| json!({"id": id}))});
            last_met(&serde_json::from_value(record).unwrap()).is_some()
        };
        assert!(is_offered("Locked", Some("acme/prod-1")));
        assert!(
            !is_offered("Applied", Some("a")) && !is_offered("Locked", Some("a; b")) && !is_offered("Locked", None)
        );
    }
}
