//! Applies a revision's objects, in their order.

use serde_json::Value;

use super::{
    marks::{self},
    pin::Pin,
    secrets,
    setback::Setback,
    shaping,
    trial::{Candidate, Reach},
    worker::{Halt, Worker},
    world::{Site, World, Write},
};
use crate::{
    api::release::{
        Direction,
        report::Answer,
        tasks::{Address, Event, Occasion},
    },
    manifest::annotation,
    release::annotations::PHASE,
};

/// The kinds that a hook's Job may need, and that do nothing until they are used. New ones come before the hooks.
const INERT: [&str; 10] = [
    "Namespace",
    "ServiceAccount",
    "Secret",
    "ConfigMap",
    "PersistentVolumeClaim",
    "CustomResourceDefinition",
    "ClusterRole",
    "ClusterRoleBinding",
    "Role",
    "RoleBinding",
];

impl<W: World> Site<'_, W> {
    /// The live object, once it is the runner's. One that is someone else's is a lasting setback.
    pub(super) async fn claim(&self, pin: &Pin, address: &Address) -> Result<Option<Value>, Setback> {
        let Some(live) = self.world.get(address).await.map_err(|error| self.setback(address, &error))? else {
            return Ok(None);
        };
        if marks::is_being_deleted(&live) {
            return Err(Setback::Passing(format!("{}: an earlier one is still being deleted", self.title(address))));
        }
        if !self.is_for(pin, &live) {
            return Err(self.objection(address, &self.holder_of(&live)).into());
        }
        self.take_over(live, pin.manager()).await.map(Some).map_err(|error| self.setback(address, &error))
    }

    /// Applies `shaped` over `live`, and logs that if it has changed anything.
    pub(super) async fn write(&self, shaped: &Value, live: Option<&Value>, manager: &str) -> Result<Value, Setback> {
        let address = Address::of(shaped);
        if let Some((_, patch)) = live.and_then(|live| shaping::change_of_strategy(shaped, live)) {
            self.world.patch(&address, &patch).await.map_err(|error| self.setback(&address, &error))?;
        }
        let written =
            self.world.apply(shaped, manager, Write::Real).await.map_err(|error| self.setback(&address, &error))?;
        match live {
            None => self.world.log(&format!("Created {}.", self.title(&address))),
            Some(live) if live["metadata"]["resourceVersion"] == written["metadata"]["resourceVersion"] => {}
            Some(_) => self.world.log(&format!("Updated {}.", self.title(&address))),
        }
        Ok(written)
    }
}

impl<W: World> Worker<'_, W> {
    /// Repeats `step` for as long as its setbacks may pass. The server ends the task at its timeout.
    pub(super) async fn persist<T>(&mut self, step: impl AsyncFn(&Self) -> Result<T, Setback>) -> Result<T, Halt> {
        loop {
            match step(self).await {
                Ok(done) => return Ok(done),
                Err(Setback::Lasting(cause)) => return Err(Halt::Failed(cause)),
                Err(Setback::Passing(cause)) => self.wait(Some(&cause), None).await?,
            }
        }
    }

    pub(super) async fn apply_prerequisites(&mut self) -> Result<Answer, Halt> {
        let (site, revision) = (self.site, &self.target()?.revision);
        let pin = self.pin_of(revision).await?;
        if revision.direction == Direction::Rollback {
            let (events, stamp) = (&[Event::PreRollback, Event::PostRollback], self.order.state.stamp.as_deref());
            site.try_out(Candidate {
                pin: &pin,
                events,
                coming: &[],
                children: &[],
                stamp,
                reach: Reach::None,
                is_rollback: true,
            })
            .await?
            .check()?;
            return Ok(Answer::Done);
        }
        // Many releases may share these, so they get no mark and are in no inventory.
        for crd in &pin.crds {
            let address = Address::of(crd);
            self.persist(async |_| {
                site.world.apply(crd, pin.manager(), Write::Real).await.map_err(|error| site.setback(&address, &error))
            })
            .await?;
        }
        let mut early = Vec::new();
        for manifest in pin.objects.iter().filter(|_| pin.inputs.is_none()) {
            let address = Address::of(manifest);
            if annotation(manifest, PHASE).is_some()
                || (INERT.contains(&address.kind.as_str()) && site.read(&address).await?.is_none())
            {
                early.push(manifest);
            }
        }
        self.apply_all(&pin, &early).await?;
        self.await_health(&pin, &early, None).await?;
        Ok(Answer::Done)
    }

    pub(super) async fn apply(&mut self) -> Result<Answer, Halt> {
        let (site, revision) = (self.site, &self.target()?.revision);
        let pin = self.pin_of(revision).await?;
        let name = revision.pin().unwrap_or_default();
        site.edit_inventory(|inventory| inventory.applied = name.into()).await?;
        self.take_over_the_rest(&pin).await?;
        if pin.occasion == Occasion::Takeover {
            self.restore_lasting_hooks(&pin).await?;
        }
        let changed_secrets = self.apply_all(&pin, &pin.objects.iter().collect::<Vec<_>>()).await?;
        let changes = site.changes_since(self.target()?.account.left_pin.as_deref(), &pin).await;
        Ok(Answer::Applied { changed_secrets, changes })
    }

    /// Takes over what Metacontroller or Helm has applied, also what the revision lacks, so that it can be pruned.
    pub(super) async fn take_over_the_rest(&mut self, pin: &Pin) -> Result<(), Halt> {
        let site = self.site;
        // What a later revision has removed, and someone else has made since, is not adopted again by a rollback.
        let is_rollback = self.target()?.revision.direction == Direction::Rollback;
        let all: Vec<&Address> =
            self.order.task.children.iter().chain(pin.adopts.iter().filter(|_| !is_rollback)).collect();
        site.edit_inventory(|inventory| inventory.add(all.iter().copied().cloned())).await?;
        for address in all {
            // One that is someone else's by now is left to them. If the revision has it, its apply says so.
            self.persist(async |_| match site.claim(pin, address).await {
                Err(Setback::Lasting(_)) | Ok(_) => Ok(()),
                Err(passing) => Err(passing),
            })
            .await?;
        }
        Ok(())
    }

    /// An object that has to wait, as for a webhook that is starting, does not hold up those after it.
    ///
    /// Returns the secret values that it has changed.
    async fn apply_all(&mut self, pin: &Pin, manifests: &[&Value]) -> Result<Vec<String>, Halt> {
        self.site.edit_inventory(|inventory| inventory.add(manifests.iter().map(|it| Address::of(it)))).await?;
        let (mut pending, mut changed_secrets) = (manifests.to_vec(), Vec::new());
        loop {
            let mut waiting = Vec::new();
            for manifest in pending {
                match self.apply_one(pin, manifest).await {
                    Ok(changed) => changed_secrets.extend(changed),
                    Err(Setback::Passing(cause)) => waiting.push((manifest, cause)),
                    Err(Setback::Lasting(cause)) => return Err(Halt::Failed(cause)),
                }
            }
            let Some((_, cause)) = waiting.first() else { return Ok(changed_secrets) };
            self.wait(Some(cause), None).await?;
            pending = waiting.into_iter().map(|(manifest, _)| manifest).collect();
        }
    }

    async fn apply_one(&self, pin: &Pin, manifest: &Value) -> Result<Vec<String>, Setback> {
        let (site, address) = (self.site, Address::of(manifest));
        let target = self.order.state.target.as_ref();
        let live = site.claim(pin, &address).await?;
        if target.is_some_and(|it| it.revision.direction == Direction::Rollback)
            && live.as_ref().is_some_and(marks::stays_in_rollback)
        {
            return Ok(Vec::new());
        }
        let shaped = site.shaped(pin, manifest, live.as_ref(), self.order.state.stamp.as_deref());
        if let Some(target) = target.filter(|_| marks::runs_once(&address)) {
            self.apply_job(pin, target, &shaped, live).await.map(|()| Vec::new())
        } else {
            site.write(&shaped, live.as_ref(), pin.manager()).await?;
            Ok(live.map(|live| secrets::changed_secrets(&live, manifest)).unwrap_or_default())
        }
    }
}
