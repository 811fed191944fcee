//! Deletes what a revision no longer has, and everything once the Release is deleted.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{
    applying::Setback,
    drift::Mode,
    marks::{self, HELM_HOOK, Holder},
    pin::Pin,
    shaping,
    worker::{Halt, Worker},
    world::{Cascade, Site, World},
};
use crate::{
    api::release::{
        Direction,
        journal::{Revision, State},
        report::Answer,
        tasks::Address,
    },
    manifest::annotation,
};

fn is_hook(live: &Value) -> bool {
    annotation(live, HELM_HOOK).is_some()
}

/// Whether its kind is not one of Kubernetes' own, so that a controller in the same Release may have to finalize it.
fn is_custom(live: &Value) -> bool {
    let address = Address::of(live);
    address.group().contains('.') && !address.group().ends_with(".k8s.io")
}

impl<W: World> Site<'_, W> {
    /// The live objects at these addresses that the Release may delete, in the order in which to delete them.
    async fn removable(&self, addresses: impl IntoIterator<Item = &Address>) -> Result<Vec<Value>, String> {
        let mut found = Vec::new();
        for address in addresses {
            let live = self.read(address).await?;
            found.extend(live.filter(|live| {
                matches!(self.holder_of(live), Holder::Runner | Holder::Metacontroller) && !marks::is_kept(live)
            }));
        }
        found.sort_by_key(|live| std::cmp::Reverse(shaping::rank(&Address::of(live).kind)));
        Ok(found)
    }

    /// The live objects that would be deleted once `pin` is rolled out.
    ///
    /// As in Helm, no upgrade of a chart removes a hook's object. A chart may render one only at the install, and rely on it.
    pub(super) async fn leftovers(&self, pin: &Pin, is_rollback: bool) -> Result<Vec<Value>, String> {
        let wanted: BTreeSet<String> = pin.manifests().map(|manifest| Address::of(manifest).identity()).collect();
        let inventory = self.inventory().await?;
        let mut found =
            self.removable(inventory.objects.iter().filter(|address| !wanted.contains(&address.identity()))).await?;
        // Some charts give a hook's Job a new name in each revision, and those would pile up.
        let is_spent = |live: &Value| marks::runs_once(&Address::of(live));
        found.retain(|live| {
            !(pin.inputs.is_some() && is_hook(live) && !is_spent(live) || is_rollback && marks::stays_in_rollback(live))
        });
        Ok(found)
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
fn named_pins(state: &State) -> BTreeSet<&str> {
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
        for live in site.leftovers(&pin, revision.direction == Direction::Rollback).await? {
            self.persist(async |_| site.remove(&live, Cascade::Background).await).await?;
        }
        self.forget_what_is_gone(&pin).await?;
        site.delete_pins_except(&named_pins(&self.order.state)).await?;
        self.compare(&pin, revision, Mode::Settle).await?;
        Ok(Answer::Done)
    }

    /// Takes out of the inventory whatever the Release will never have to delete.
    async fn forget_what_is_gone(&self, pin: &Pin) -> Result<(), String> {
        let site = self.site;
        let mut wanted: BTreeSet<String> =
            pin.objects.iter().map(|manifest| Address::of(manifest).identity()).collect();
        let inventory = site.inventory().await?;
        let others =
            site.removable(inventory.objects.iter().filter(|address| !wanted.contains(&address.identity()))).await?;
        wanted.extend(others.iter().map(|live| Address::of(live).identity()));
        let forget = site.edit_inventory(|inventory| {
            inventory.objects.retain(|address| wanted.contains(&address.identity()));
            inventory.started.retain(|identity, _| wanted.contains(identity));
        });
        forget.await.map(drop)
    }

    pub(super) async fn remove_objects(&mut self) -> Result<Answer, Halt> {
        // The deletion hooks may need the other hooks' objects, but no Pod may be left when they run.
        let is_due = |live: &Value| !is_hook(live) || marks::is_workload(&Address::of(live));
        self.remove_all(|live| is_due(live) && is_custom(live)).await?;
        self.remove_all(is_due).await?;
        Ok(Answer::Done)
    }

    /// The last pins stay with the journal, since they hold the passwords that fit the data which stays too.
    pub(super) async fn remove_rest(&mut self) -> Result<Answer, Halt> {
        let (site, state) = (self.site, &self.order.state);
        self.remove_all(|_| true).await?;
        let latest = state.runner.iter().flat_map(|runner| &runner.latest);
        site.delete_pins_except(&latest.chain(&state.serving).filter_map(Revision::pin).collect()).await?;
        if let Some(inventory) = site.read(&site.inventory_address()).await? {
            self.persist(async |_| site.remove(&inventory, Cascade::Background).await).await?;
        }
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
        let mut present = site.removable(addresses.iter()).await?;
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
