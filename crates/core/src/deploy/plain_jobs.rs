//! Runs each Job or Pod that is no hook at most once for a pin, and remembers its success beyond the object's life.
//!
//! Some charts migrate in such a Job. Its TTL, a rollback or a person may remove it, so the inventory keeps its result.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    hook_jobs::{self, Run, TTL},
    inventory::JobRun,
    pin::Pin,
    setback::Setback,
    worker::Worker,
    world::{Cascade, Site, World},
};
use crate::{
    api::{
        names,
        release::{
            Direction,
            journal::{Blame, HookJob, Target},
            tasks::{Address, Occasion},
        },
    },
    manifest::edit,
};

impl<W: World> Site<'_, W> {
    /// Records that a live Job has succeeded, or that a Pod is ready.
    pub(super) async fn note_success(&self, live: &Value) -> Result<(), String> {
        let noted = self.edit_inventory(|inventory| {
            for run in inventory.runs.iter_mut().filter(|run| live["metadata"]["uid"] == run.uid) {
                run.has_succeeded = true;
            }
        });
        noted.await.map(drop)
    }

    /// Records its success, and then lets its TTL take effect.
    pub(super) async fn close_job(&self, manifest: &Value, live: &Value) -> Result<(), String> {
        self.note_success(live).await?;
        let (address, ttl) = (Address::of(live), &manifest["spec"][TTL]);
        if *ttl != live["spec"][TTL] && !ttl.is_null() {
            let patched = self.world.patch(&address, &json!({"spec": {TTL: ttl}})).await;
            patched.map_err(|error| self.about(&address, &error))?;
        }
        Ok(())
    }
}

/// Whether the rollout only returns to what has run before, or takes it over.
pub(super) fn runs_none(pin: &Pin, target: &Target) -> bool {
    target.revision.direction == Direction::Rollback || (pin.inputs.is_some() && pin.occasion == Occasion::Takeover)
}

impl<W: World> Worker<'_, W> {
    /// The start of the object at `address` for the target's pin. It has succeeded also if a person says so.
    pub(super) async fn run_for(&self, target: &Target, address: &Address) -> Result<Option<JobRun>, String> {
        let (identity, pin) = (address.identity(), target.revision.pin().unwrap_or_default());
        let run = self.site.inventory().await?.runs.into_iter().find(|run| run.object == identity && run.pin == pin);
        let is_vouched_for = |run: &JobRun| self.blame_of(address, run).is_some_and(|blame| blame.is_vouched_for);
        Ok(run.map(|run| JobRun { has_succeeded: run.has_succeeded || is_vouched_for(&run), ..run }))
    }

    fn blame_of(&self, address: &Address, run: &JobRun) -> Option<&Blame> {
        let blamed = &self.order.state.runner.as_ref()?.blamed;
        blamed.get(&HookJob::hook_of_object(&address.name)).filter(|blame| blame.uid == run.uid)
    }

    pub(super) async fn apply_job(
        &self,
        pin: &Pin,
        target: &Target,
        shaped: &Value,
        live: Option<Value>,
    ) -> Result<(), Setback> {
        let (site, address) = (self.site, Address::of(shaped));
        if runs_none(pin, target) {
            return Ok(());
        }
        let earlier = self.run_for(target, &address).await?;
        if earlier.as_ref().is_some_and(|run| run.has_succeeded) {
            return Ok(());
        }
        // One that is gone may have done its work. It starts again only in a retry of the failure that has said so.
        let is_owed = earlier.is_none_or(|run| self.blame_of(&address, &run).is_some());
        let mut shaped = shaped.clone();
        edit::set(&mut shaped, &["metadata", "labels"], names::RELEASE_LABEL, names::label_value(site.name));
        edit::remove(&mut shaped, &["spec"], TTL);
        let live = match live {
            None if is_owed => site.write(&hook_jobs::held(&shaped), None, pin.manager()).await?,
            None => return Ok(()),
            Some(live) if self.has_failed_before(target, &live).await? => {
                // Its result is known, so it must not count as lost.
                let uid = &live["metadata"]["uid"];
                site.edit_inventory(|inventory| inventory.runs.retain(|run| *uid != run.uid)).await?;
                site.world.delete(&live, Cascade::Foreground).await.map_err(|error| site.setback(&address, &error))?;
                let title = site.title(&address);
                return Err(Setback::Passing(format!("{title}: the one that has failed is being deleted")));
            }
            Some(live) => live,
        };
        let run = JobRun {
            object: address.identity(),
            pin: target.revision.pin().unwrap_or_default().into(),
            uid: live["metadata"]["uid"].as_str().unwrap_or_default().into(),
            has_succeeded: matches!(site.run_of(&live).await?, Run::Succeeded),
        };
        site.edit_inventory(|inventory| inventory.note(run)).await?;
        // With its UID, the apply cannot create it anew.
        shaped["metadata"]["uid"] = live["metadata"]["uid"].clone();
        site.write(&shaped, Some(&live), pin.manager()).await.map(drop)
    }

    async fn has_failed_before(&self, target: &Target, live: &Value) -> Result<bool, String> {
        let created_at = live["metadata"]["creationTimestamp"].as_str().and_then(|time| time.parse::<Timestamp>().ok());
        Ok(created_at.is_some_and(|time| time < target.started_at)
            && matches!(self.site.run_of(live).await?, Run::Failed(_)))
    }
}
