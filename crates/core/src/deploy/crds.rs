//! Creates the CRDs of a chart's `crds` folders. Helm does that before it renders, and charts ask which kinds there are.

use serde_json::Value;

use super::{
    marks::{self, HELM_MANAGER},
    world::{Site, World, Write},
};
use crate::{
    api::release::{Crds, tasks::Address},
    text::json::items,
};

impl<W: World> Site<'_, W> {
    /// The CRDs whose kinds the cluster lacks. Anyone may ask that, while reading a CRD takes a cluster-wide right.
    pub(super) async fn unserved(&self, crds: &[Value]) -> Result<Vec<Value>, String> {
        let mut unserved = Vec::new();
        for crd in crds {
            if !self.is_served(crd).await? {
                unserved.push(crd.clone());
            }
        }
        Ok(unserved)
    }

    async fn is_served(&self, crd: &Value) -> Result<bool, String> {
        let address = Address::of(crd);
        // A chart may keep other kinds in that folder too.
        if !marks::is_crd(&address) {
            return Ok(self.read(&address).await?.is_some());
        }
        let spec = &crd["spec"];
        for version in items(&spec["versions"]) {
            let api_version =
                [&spec["group"], &version["name"]].map(|part| part.as_str().unwrap_or_default()).join("/");
            let described = self.world.describe(&api_version, spec["names"]["kind"].as_str().unwrap_or_default()).await;
            if described.map_err(|error| self.about(&address, &error))?.is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Waits until the new ones are served. One that exists with other versions is left to `mode`.
    pub(super) async fn create_crds(&self, crds: &[Value], mode: Crds) -> Result<(), String> {
        const POLLS: usize = 300;
        let mut waiting = Vec::new();
        for crd in crds {
            let address = Address::of(crd);
            match self.world.create(crd, HELM_MANAGER, Write::Real).await {
                Ok(_) => self.world.log(&format!("Created {address}.")),
                Err(error) if error.code != 409 => return Err(self.about(&address, &error)),
                Err(_) if self.has_other_versions(crd).await? => {
                    let remedy =
                        if mode == Crds::Update { "" } else { " To update it, set spec.chart.crds to Update." };
                    self.world.log(&format!("{address} exists with other versions.{remedy}"));
                    continue;
                }
                // Someone has just created it, perhaps an earlier runner.
                Err(_) => {}
            }
            waiting.push(crd.clone());
        }
        for _ in 0..POLLS {
            waiting = self.unserved(&waiting).await?;
            if waiting.is_empty() {
                return Ok(());
            }
            self.world.pause(200).await;
        }
        let first = waiting.first().map(Address::of).unwrap_or_default();
        Err(format!("{first} is not served a minute after it was created"))
    }

    async fn has_other_versions(&self, crd: &Value) -> Result<bool, String> {
        let live = self.read(&Address::of(crd)).await?.unwrap_or_default();
        let is_wanted = |served: &Value| items(&crd["spec"]["versions"]).any(|it| it["name"] == served["name"]);
        Ok(!items(&live["spec"]["versions"]).any(is_wanted))
    }
}
