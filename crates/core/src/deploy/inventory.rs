//! Keeps the inventory, a ConfigMap that lists what a Release's runner has applied and may have to remove.
//!
//! An object is listed before it is applied. This is a stored format, to which fields may be added with defaults.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    marks::OWN_MANAGER,
    world::{Api, Site, Write},
};
use crate::api::{names, release::tasks::Address};

const VERSION: u32 = 1;
const KEY: &str = "inventory.json";
pub const ROLE: &str = "inventory";

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Inventory {
    pub version: u32,
    pub objects: Vec<Address>,
    /// The pin whose objects were last applied.
    pub applied: String,
    /// The Jobs and Pods that are no hooks, and have been started for a pin that the journal still names.
    pub runs: Vec<JobRun>,
    /// For each object, the fields that hooks or controllers had changed by the end of the rollout. Those are no hand edits.
    pub settled: BTreeMap<String, BTreeSet<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobRun {
    /// As [`Address::identity`] gives it.
    pub object: String,
    pub pin: String,
    pub uid: String,
    pub has_succeeded: bool,
}

impl Inventory {
    /// It replaces an earlier run of that object for that pin, unless that one has succeeded.
    pub(super) fn note(&mut self, run: JobRun) {
        match self.runs.iter_mut().find(|known| (&known.object, &known.pin) == (&run.object, &run.pin)) {
            Some(known) if known.has_succeeded => {}
            Some(known) => *known = run,
            None => self.runs.push(run),
        }
    }

    pub(super) fn add(&mut self, addresses: impl IntoIterator<Item = Address>) {
        let all: BTreeMap<String, Address> =
            self.objects.drain(..).chain(addresses).map(|it| (it.identity(), it)).collect();
        self.objects = all.into_values().collect();
    }
}

impl<W: Api> Site<'_, W> {
    pub(super) fn inventory_address(&self) -> Address {
        self.here("v1", "ConfigMap", &names::inventory(self.name))
    }

    /// It is empty if there is none.
    pub async fn inventory(&self) -> Result<Inventory, String> {
        let address = self.inventory_address();
        let Some(map) = self.read(&address).await? else {
            return Ok(Inventory { version: VERSION, ..Inventory::default() });
        };
        match serde_json::from_str::<Inventory>(map["data"][KEY].as_str().unwrap_or_default()) {
            Ok(inventory) if inventory.version == VERSION => Ok(inventory),
            Ok(Inventory { version: version @ 2.., .. }) => {
                Err(format!("{address} has format version {version}, and this Terrace reads version {VERSION}"))
            }
            _ => Err(format!(
                "{address} is not an inventory that can be read. Delete it, and the runner writes a new one"
            )),
        }
    }

    /// Writes the inventory if `edit` changes it. Only the runner that holds the report writes it.
    pub(super) async fn edit_inventory(&self, edit: impl FnOnce(&mut Inventory)) -> Result<Inventory, String> {
        let before = self.inventory().await?;
        let mut inventory = before.clone();
        edit(&mut inventory);
        if inventory != before {
            let address = self.inventory_address();
            let labels = json!({names::JOURNAL_LABEL: names::label_value(self.name), names::ROLE_LABEL: ROLE});
            let map = json!({
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": {"name": address.name, "namespace": self.namespace, "labels": labels},
                "data": {KEY: json!(inventory).to_string()},
            });
            self.world.apply(&map, OWN_MANAGER, Write::Real).await.map_err(|error| self.about(&address, &error))?;
        }
        Ok(inventory)
    }
}
