//! Defines all that a proposed chart is given, and renders it with that.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::stand_ins::{self, Series};
use crate::{
    api::release::tasks::Address,
    deploy::{
        helm_record,
        values::Layer,
        world::{Helm, Host, Rendering},
    },
};

#[derive(Deserialize, Serialize)]
pub struct Commission {
    pub(super) release_name: String,
    pub(super) namespace: String,
    pub(super) values: Vec<Layer>,
    pub(super) after: Option<u64>,
    pub(super) skips_schema: bool,
    pub(super) skips_crds: bool,
    /// What `lookup` can find: the Release's own objects, with a stand-in for each value of a Secret.
    pub objects: Vec<Value>,
}

/// What the chart has made of a commission. None of it is taken on trust.
#[derive(Default, Deserialize, Serialize)]
pub struct Renderings {
    pub(super) crds: Vec<Value>,
    /// The release that Helm would store.
    pub(super) record: Value,
    /// The same once more, and then with other stand-ins. They tell what is random from what is made from a secret.
    pub(super) controls: Option<[Value; 2]>,
}

impl Renderings {
    /// Those of the objects that the chart would apply.
    pub fn names(&self) -> BTreeSet<String> {
        let objects = helm_record::objects_in(self.record["manifest"].as_str().unwrap_or_default()).unwrap_or_default();
        objects.iter().map(|object| Address::of(object).name).collect()
    }
}

impl Commission {
    /// `show` makes its argument all that `lookup` finds from then on.
    pub async fn render(&self, world: &(impl Helm + Host), show: impl Fn(Vec<Value>)) -> Result<Renderings, String> {
        for layer in &self.values {
            layer.hide_secrets(world);
        }
        let values: Vec<&str> = self.values.iter().map(|layer| layer.text.as_str()).collect();
        let rendering = Rendering {
            release: &self.release_name,
            namespace: &self.namespace,
            values: &values,
            after: self.after,
            skips_schema: self.skips_schema,
        };
        show(self.objects.clone());
        let crds = if self.skips_crds { Vec::new() } else { world.crds(rendering).await? };
        let record = world.render(rendering).await?;
        let others: Vec<Value> = self.objects.iter().map(|it| stand_ins::disguised(it, Series::Second)).collect();
        if others == self.objects {
            return Ok(Renderings { crds, record, controls: None });
        }
        let again = world.render(rendering).await?;
        show(others);
        Ok(Renderings { crds, record, controls: Some([again, world.render(rendering).await?]) })
    }
}
