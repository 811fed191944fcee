//! Gives a chart's objects back to Helm, by writing the record that Helm would have written for them.

use serde_json::{Value, json};

use super::{
    helm_record,
    marks::{HELM_MANAGER, Holder},
    pin::Pin,
    world::{Api, Host, Site, Write},
};
use crate::api::{names, release::tasks::Address};

impl<W: Api + Host> Site<'_, W> {
    /// Makes `pin` the deployed revision of a Helm release, and returns that release's name and the revision's number.
    ///
    /// Nothing is rendered, so even what the chart has made up stays as it is.
    pub async fn write_helm_record(&self, pin: &Pin) -> Result<(String, u64), String> {
        let inputs = pin.inputs.as_ref().ok_or("the Release has no chart")?;
        let mut record = pin.helm.clone();
        let earlier = self.helm_record(&inputs.release_name).await?;
        let number_of = |record: &Value| record["version"].as_u64().unwrap_or(0);
        let number = number_of(&record).max(earlier.as_ref().map_or(0, number_of) + 1);
        (record["version"], record["apply_method"]) = (json!(number), json!("ssa"));
        let (now, notes) = (self.world.now(), record["info"]["notes"].take());
        record["info"] = json!({"status": "deployed", "description": "Handed back by Terrace", "first_deployed": now, "last_deployed": now, "notes": notes});
        // Helm's text lacks the images that the spec has set. JSON is YAML too.
        if !inputs.images.is_empty() {
            record["manifest"] = pin
                .objects
                .iter()
                .flat_map(|object| ["---\n".into(), object.to_string(), "\n".into()])
                .collect::<String>()
                .into();
        }
        let secret = helm_record::secret_of(&record)?;
        self.world
            .create(&secret, HELM_MANAGER, Write::Real)
            .await
            .map_err(|error| self.about(&Address::of(&secret), &error))?;
        if let Some(mut earlier) = earlier.filter(|earlier| earlier["info"]["status"] == "deployed") {
            earlier["info"]["status"] = "superseded".into();
            let secret = helm_record::secret_of(&earlier)?;
            let address = Address::of(&secret);
            self.world.patch(&address, &secret).await.map_err(|error| self.about(&address, &error))?;
        }
        Ok((inputs.release_name.clone(), number))
    }

    /// Takes the runner's marks off all that it has applied. No Pod template has one, so nothing restarts.
    pub async fn unmark_all(&self) -> Result<(), String> {
        let unmarked = json!({"metadata": {"annotations": {names::OWNER_ANNOTATION: null}, "labels": {names::DEPLOYED_BY_LABEL: null}}});
        for address in self.inventory().await?.objects {
            if self.read(&address).await?.is_some_and(|live| self.holder_of(&live) == Holder::Runner) {
                self.world.patch(&address, &unmarked).await.map_err(|error| self.about(&address, &error))?;
            }
        }
        Ok(())
    }

    /// Marks an object as the Release's, which is how a person hands one over.
    pub async fn hand_over(&self, address: &Address) -> Result<(), String> {
        let marked = json!({"metadata": {"annotations": {names::OWNER_ANNOTATION: self.owner()}}});
        self.world.patch(address, &marked).await.map(drop).map_err(|error| self.about(address, &error))
    }
}
