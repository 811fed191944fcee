//! Makes a pin of what a Helm release has applied, so that adopting it renders nothing.

use serde_json::{Value, json};

use super::{
    helm_record::{self, WITHOUT_RECORD},
    overlays,
    pin::{Inputs, Pin},
    values,
    world::{Site, World},
};
use crate::api::release::tasks::Address;

impl<W: World> Site<'_, W> {
    pub(super) async fn adopted_record(&self, name: &str) -> Result<Value, String> {
        let record = self.helm_record(name).await?.filter(|record| record["info"]["status"] != "uninstalled");
        let record = record.ok_or_else(|| {
            format!("spec.adopt.helm: this namespace has no Helm release {name}. To install the chart, remove spec.adopt. {WITHOUT_RECORD}")
        })?;
        match record["info"]["status"].as_str().unwrap_or_default() {
            "deployed" => Ok(record),
            other => Err(format!(
                "spec.adopt.helm: the last revision of the Helm release {name} is {other}, so nobody knows what runs. Finish it, or roll it back, with Helm"
            )),
        }
    }

    /// The pin has `wanted` as its inputs if the chart and the values are those of the record.
    pub(super) async fn pin_of_adopted(&self, record: Value, wanted: &Inputs, seed: &str) -> Result<Pin, String> {
        let values = Some(&record["config"]).filter(|values| values.is_object());
        let has_same_values = values::merged(&wanted.values) == values.cloned().unwrap_or_else(|| json!({}));
        let is_same = has_same_values && helm_record::chart_of(&record) == (&wanted.chart, &wanted.chart_version);
        let mut pin = helm_record::pin_of(record)?;
        pin.hide_secrets(self.world);
        self.complete(&mut pin, &[], seed).await?;
        let as_stored = pin.clone();
        let keeps_images =
            overlays::set_images(&mut pin, &wanted.images).is_ok() && pin.manifests().eq(as_stored.manifests());
        if is_same && keeps_images {
            overlays::annotate(&mut pin, &wanted.annotations)?;
            pin.inputs = Some(wanted.clone());
        }
        pin.adopts = pin.manifests().map(Address::of).collect();
        Ok(pin)
    }
}
