//! Deletes what a revision no longer has, and everything once the Release is deleted.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    drift::Mode,
    hook_jobs::{self, Run},
    inventory::Inventory,
    marks,
    pin::Pin,
    setback::Setback,
    shaping,
    worker::{Halt, Worker},
    world::{Cascade, Site, World},
};
use crate::{
    api::{
        names,
        release::{
            Direction,
            journal::{Revision, State},
            report::Answer,
            tasks::Address,
        },
    },
    manifest::annotation,
};

fn is_hook(live: &Value) -> bool {
    annotation(live, names::HELM_HOOK_ANNOTATION).is_some()
}

impl<W: World> Site<'_, W> {
    /// The live objects at these addresses that the Release may delete, in the order in which to delete them.
    async fn removable(&self, pin: &Pin, addresses: impl IntoIterator<Item = &Address>) -> Result<Vec<Value>, String> {
        let mut found = Vec::new();
        for address in addresses {
            found.extend(self.read(address).await?.filter(|live| self.is_for(pin, live) && !marks::is_kept(live)));
        }
        found.sort_by_key(|live| std::cmp::Reverse(shaping::rank(&Address::of(live).kind)));
        Ok(found)
    }

    /// The live objects that would be deleted once `pin` is rolled out.
    ///
    /// As in Helm, no upgrade of a chart removes a hook's object. A chart may render one only at the install, and rely on it.
    ///
    /// `coming` are objects that the rollout will take over, and that are not in the inventory yet.
    pub(super) async fn leftovers(
        &self,
        pin: &Pin,
        coming: &[Address],
        is_rollback: bool,
    ) -> Result<Vec<Value>, String> {
        let wanted: BTreeSet<String> = pin.manifests().map(|manifest| Address::of(manifest).identity()).collect();
        let mut inventory = self.inventory().await?;
        inventory.add(coming.iter().cloned());
        let unwanted = inventory.objects.iter().filter(|address| !wanted.contains(&address.identity()));
        let mut leftovers = Vec::new();
        for live in self.removable(pin, unwanted).await? {
            // Some charts give a hook's Job a new name in each revision, and those would pile up.
            let is_lasting_hook = pin.inputs.is_some() && is_hook(&live) && !marks::runs_once(&Address::of(&live));
            let stays_ahead = is_rollback && (marks::stays_in_rollback(&live) || self.is_running_job(&live).await?);
            if !is_lasting_hook && !stays_ahead {
                leftovers.push(live);
            }
        }
        Ok(leftovers)
    }

    async fn is_running_job(&self, live: &Value) -> Result<bool, String> {
        let is_started = Address::of(live).is("batch", "Job") && !hook_jobs::is_held(live);
        Ok(is_started && matches!(self.run_of(live).await?, Run::Unfinished(_)))
    }

    async fn remove(&self, live: &Value, cascade: Cascade) -> Result<(), Setback> {
        let address = Address::of(live);
        if !marks::is_being_deleted(live) {
            self.world.delete(live, cascade).await.map_err(|error| self.setback(&address, &error))?;
            self.world.log(&format!("Deleted {}.", self.title(&address)));
        }
        Ok(())
    }
}

/// The pins of the revisions that the journal still names.
pub(super) fn named_pins(state: &State) -> BTreeSet<&str> {
    let of_runner = state.runner.iter().flat_map(|runner| runner.latest.iter().chain(&runner.past));
    let target = state.target.iter().map(|target| &target.revision);
    of_runner.chain(&state.serving).chain(&state.current).chain(target).filter_map(Revision::pin).collect()
}

impl<W: World> Worker<'_, W> {
    pub(super) async fn prune(&mut self) -> Result<Answer, Halt> {
        let (site, revision) = (self.site, &self.target()?.revision);
        let pin = self.pin_of(revision).await?;
        if !self.order.task.children.is_empty() {
            self.take_over_the_rest(&pin).await?;
        }
        for live in site.leftovers(&pin, &[], revision.direction == Direction::Rollback).await? {
            if marks::runs_once(&Address::of(&live)) && matches!(site.run_of(&live).await?, Run::Succeeded) {
                site.note_success(&live).await?;
            }
            self.persist(async |_| site.remove(&live, Cascade::Background).await).await?;
        }
        self.forget_what_is_gone(&pin).await?;
        let named = named_pins(&self.order.state);
        site.delete_pins(|pin| !named.contains(pin)).await?;
        self.compare(&pin, revision, Mode::Settle).await?;
        Ok(Answer::Done)
    }

    /// Takes out of the inventory whatever the Release will never have to delete.
    async fn forget_what_is_gone(&self, pin: &Pin) -> Result<(), String> {
        let site = self.site;
        let mut wanted: BTreeSet<String> =
            pin.objects.iter().map(|manifest| Address::of(manifest).identity()).collect();
        let inventory = site.inventory().await?;
        let others = site
            .removable(
                &Pin::default(),
                inventory.objects.iter().filter(|address| !wanted.contains(&address.identity())),
            )
            .await?;
        wanted.extend(others.iter().map(|live| Address::of(live).identity()));
        let forget = site.edit_inventory(|inventory| {
            inventory.objects.retain(|address| wanted.contains(&address.identity()));
            inventory.runs.retain(|run| named_pins(&self.order.state).contains(run.pin.as_str()));
        });
        forget.await.map(drop)
    }

    pub(super) async fn remove_objects(&mut self) -> Result<Answer, Halt> {
        // The deletion hooks may need the other hooks' objects, but no Pod may be left when they run.
        let is_due = |live: &Value| !is_hook(live) || marks::is_workload(&Address::of(live));
        // A controller in the same Release may have to finalize these.
        self.remove_all(|live| is_due(live) && marks::is_custom(&Address::of(live))).await?;
        self.remove_all(is_due).await?;
        Ok(Answer::Done)
    }

    /// The last pins stay with the journal, since they hold the passwords that fit the data which stays too. The inventory
    /// keeps saying which of them was applied.
    pub(super) async fn remove_rest(&mut self) -> Result<Answer, Halt> {
        let (site, state) = (self.site, &self.order.state);
        self.remove_all(|_| true).await?;
        let Inventory { version, applied, .. } = site.inventory().await?;
        let latest = state.runner.iter().flat_map(|runner| &runner.latest).filter_map(Revision::pin);
        let kept: BTreeSet<&str> = latest.chain([applied.as_str()]).collect();
        site.delete_pins(|pin| !kept.contains(pin)).await?;
        site.edit_inventory(|inventory| *inventory = Inventory { version, applied, ..Inventory::default() }).await?;
        Ok(Answer::Done)
    }

    /// Waits until they are gone, with their Pods. A refusal is waited out too, since a person may grant the right.
    async fn remove_all(&mut self, is_due: impl Fn(&Value) -> bool) -> Result<(), Halt> {
        let mut listed = self.site.inventory().await?;
        // The inventory may have been lost, and the revision then still says most of it.
        if let Ok(pin) = self.pin_of(&self.target()?.revision).await {
            listed.add(pin.manifests().map(Address::of));
        }
        let mut addresses = listed.objects;
        loop {
            match self.remove_once(&mut addresses, &is_due).await {
                Ok(()) => return Ok(()),
                Err(Setback::Passing(cause) | Setback::Lasting(cause)) => self.wait(Some(&cause), None).await?,
            }
        }
    }

    /// Leaves in `addresses` those that may still be there.
    async fn remove_once(&self, addresses: &mut Vec<Address>, is_due: impl Fn(&Value) -> bool) -> Result<(), Setback> {
        let site = self.site;
        let mut present = site.removable(&Pin::default(), addresses.iter()).await?;
        present.retain(is_due);
        *addresses = present.iter().map(Address::of).collect();
        for live in &present {
            let has_pods = live["spec"]["template"].is_object() || live["spec"]["jobTemplate"].is_object();
            site.remove(live, if has_pods { Cascade::Foreground } else { Cascade::Background }).await?;
        }
        let slowest = present.iter().find(|live| marks::is_being_deleted(live)).or(present.first());
        slowest.map_or(Ok(()), |live| Err(Setback::Passing(format!("{} to go", site.title(&Address::of(live))))))
    }
}
