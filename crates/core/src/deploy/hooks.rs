//! Creates and deletes a chart's hooks as Helm does: one at a time, in their order, and by their delete policies.

use serde_json::{Value, json};

use super::{
    hook_jobs::{self, Run, TTL},
    marks::{self, Holder},
    pin::{ChartHook, Pin},
    setback::Setback,
    worker::{Halt, Worker},
    world::{Cascade, Site, World},
};
use crate::{
    api::{
        names,
        release::{
            Direction,
            report::Answer,
            tasks::{Address, Event},
        },
    },
    manifest::{annotation, edit},
};

/// On a hook's object: what it was created for. A runner that takes a task up again leaves it as it is.
pub(super) const MADE_FOR: &str = "terrace.dev/made-for";

impl<W: World> Worker<'_, W> {
    /// Goes through the hooks that follow `after`, up to the first Job that has not succeeded.
    pub(super) async fn create_hook(&mut self, event: Event, after: Option<&str>) -> Result<Answer, Halt> {
        let (site, revision) = (self.site, &self.target()?.revision);
        let pin = self.pin_of(revision).await?;
        let hooks = pin.hooks_for(event);
        site.edit_inventory(|inventory| inventory.add(hooks.iter().map(|(_, hook)| hook.address()))).await?;
        let succeeded = self.order.state.runner.as_ref().map(|runner| runner.succeeded.as_slice()).unwrap_or_default();
        let first = after.and_then(|after| position_of(&hooks, after)).map_or(0, |position| position + 1);
        let occasion = format!("{}/{event}", revision.pin().unwrap_or_default());
        for (name, hook) in &hooks[first..] {
            if !marks::runs_once(&hook.address()) {
                self.persist(async |_| site.put_object(&pin, hook, &occasion).await).await?;
            } else if !succeeded.contains(name) {
                let job = self.persist(async |worker| site.put_job(&pin, hook, &worker.order.task.id).await).await?;
                let uid = job["metadata"]["uid"].as_str().unwrap_or_default().into();
                return Ok(Answer::Created { hook: name.clone(), name: hook.address().name, uid });
            }
        }
        for (_, hook) in hooks.iter().rev() {
            self.persist(async |_| site.close(hook, "hook-succeeded").await).await?;
        }
        Ok(Answer::Done)
    }

    pub(super) async fn tidy_after(&mut self, event: Event, failed: &str) -> Result<Answer, Halt> {
        let pin = self.pin_of(&self.target()?.revision).await?;
        let hooks = pin.hooks_for(event);
        let Some(position) = position_of(&hooks, failed) else { return Ok(Answer::Done) };
        let earlier = hooks[..position].iter().map(|(_, hook)| (hook, "hook-succeeded"));
        for (hook, policy) in [(&hooks[position].1, "hook-failed")].into_iter().chain(earlier) {
            // The failure itself is what a person needs to hear of, so this holds nothing up.
            if let Err(Setback::Passing(cause) | Setback::Lasting(cause)) = self.site.close(hook, policy).await {
                self.site.world.log(&cause);
            }
        }
        Ok(Answer::Done)
    }

    /// A takeover runs no hooks, but the application may need their objects.
    pub(super) async fn restore_lasting_hooks(&mut self, pin: &Pin) -> Result<(), Halt> {
        let (site, revision) = (self.site, &self.target()?.revision);
        let renews_all = pin.follows_rollback && revision.direction != Direction::Rollback;
        let occasion = format!("{}/takeover", revision.pin().unwrap_or_default());
        for hook in pin.hooks.iter().filter(|hook| hook.is_remade()) {
            let address = hook.address();
            if renews_all {
                site.edit_inventory(|inventory| inventory.add([address])).await?;
                self.persist(async |_| site.put_object(pin, hook, &occasion).await).await?;
            } else if site.read(&address).await?.is_none() {
                site.edit_inventory(|inventory| inventory.add([address])).await?;
                self.persist(async |_| site.write(&site.marked(&hook.object), None, pin.manager()).await).await?;
            }
        }
        Ok(())
    }
}

fn position_of(hooks: &[(String, &ChartHook)], job: &str) -> Option<usize> {
    hooks.iter().position(|(name, hook)| name == job && marks::runs_once(&hook.address()))
}

impl<W: World> Site<'_, W> {
    async fn put_object(&self, pin: &Pin, hook: &ChartHook, occasion: &str) -> Result<(), Setback> {
        let mut live = self.claim(pin, &hook.address()).await?;
        if live.as_ref().is_some_and(|live| annotation(live, MADE_FOR) == Some(occasion)) {
            return Ok(());
        }
        if let Some(old) = live.take_if(|old| hook.is_replaced() && !marks::holds_data(old)) {
            self.make_room(&old).await?;
        }
        let mut manifest = self.marked(&hook.object);
        edit::set(&mut manifest, &["metadata", "annotations"], MADE_FOR, occasion);
        self.write(&manifest, live.as_ref(), pin.manager()).await.map(drop)
    }

    /// Returns the Job, which cannot start yet.
    async fn put_job(&self, pin: &Pin, hook: &ChartHook, task: &str) -> Result<Value, Setback> {
        let address = hook.address();
        if let Some(old) = self.claim(pin, &address).await? {
            if annotation(&old, MADE_FOR) == Some(task) && hook_jobs::is_held(&old) {
                return Ok(old);
            }
            if !hook_jobs::is_held(&old) && matches!(self.run_of(&old).await?, Run::Unfinished(_)) {
                return Err(Setback::Passing(format!("{}: an earlier one has not ended", self.title(&address))));
            }
            self.make_room(&old).await?;
        }
        if let Some(job) = self.job_that_is_stopping(&address).await? {
            return Err(Setback::Passing(format!("the Pod of the deleted {} to stop", self.title(&job))));
        }
        let mut manifest = hook_jobs::held(&self.marked(&hook.object));
        edit::set(&mut manifest, &["metadata", "annotations"], MADE_FOR, task);
        for (label, value) in names::job_labels(names::RELEASE_LABEL, self.name) {
            edit::set(&mut manifest, &["metadata", "labels"], &label, value);
        }
        if address.kind == "Job" {
            // A backup leaves such a Pod out, and the admission policy refuses a copy of it.
            let (label, value) = names::NO_BACKUP_LABEL;
            edit::set(&mut manifest, &["spec", "template", "metadata", "labels"], label, value);
            edit::set(&mut manifest, &["spec", "template", "metadata", "annotations"], MADE_FOR, task);
        }
        // The Job must stay until the journal has its result.
        edit::remove(&mut manifest, &["spec"], TTL);
        self.write(&manifest, None, pin.manager()).await
    }

    /// A Job of the Release that is gone, and whose Pod outlives it. Two migrations must not run at once.
    async fn job_that_is_stopping(&self, next: &Address) -> Result<Option<Address>, String> {
        let has_ended = |pod: &Value| matches!(pod["status"]["phase"].as_str(), Some("Succeeded" | "Failed"));
        for job in self
            .inventory()
            .await?
            .objects
            .into_iter()
            .filter(|it| it.is("batch", "Job") && it.namespace == next.namespace)
        {
            let has_pod = !self.pods_of_job(&job).await?.iter().all(has_ended);
            if has_pod && self.read(&job).await?.is_none_or(|live| marks::is_being_deleted(&live)) {
                return Ok(Some(job));
            }
        }
        Ok(None)
    }

    async fn make_room(&self, old: &Value) -> Result<(), Setback> {
        let address = Address::of(old);
        self.world.delete(old, Cascade::Background).await.map_err(|error| self.setback(&address, &error))?;
        match self.read(&address).await? {
            Some(_) => {
                Err(Setback::Passing(format!("{}: an earlier one is still being deleted", self.title(&address))))
            }
            None => Ok(()),
        }
    }

    /// Deletes the hook's object if it has this policy. A Job that stays gets its TTL.
    async fn close(&self, hook: &ChartHook, policy: &str) -> Result<(), Setback> {
        let (address, ttl) = (hook.address(), &hook.object["spec"][TTL]);
        let has_ttl = address.is("batch", "Job") && !ttl.is_null();
        if !(hook.has_policy(policy) || has_ttl) {
            return Ok(());
        }
        let Some(live) = self.read(&address).await?.filter(|live| self.holder_of(live) == Holder::Runner) else {
            return Ok(());
        };
        let closed = if hook.has_policy(policy) && !marks::holds_data(&live) {
            self.world.delete(&live, Cascade::Background).await
        } else if has_ttl {
            self.world.patch(&address, &json!({"spec": {TTL: ttl}})).await.map(drop)
        } else {
            Ok(())
        };
        closed.map_err(|error| self.setback(&address, &error))
    }
}
