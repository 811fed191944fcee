//! Works out, by a dry run, what handing a live object over to a Release would change in it.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Context;
use kube::{
    Api,
    api::{DynamicObject, PostParams},
};
use serde_json::{Value, json};
use terrace_core::{
    health::{self, Health},
    manifest::merge,
    release::outcome_of_handover,
    wire::id::Id,
};

use crate::cluster::plain;

/// The paths that change with any write.
const NOISE: [&str; 4] = ["metadata.managedFields", "metadata.generation", "metadata.resourceVersion", "status"];
/// How often a dry run is tried again after a controller has written the object's status in between.
const RACES: u32 = 5;

/// What handing one object over would do to it.
#[derive(Clone, Debug)]
pub struct Takeover {
    /// Its kind and name.
    pub object: String,
    pub would_restart: bool,
    pub differences: Vec<Difference>,
    /// Why a workload is not healthy. The Release will wait for it.
    pub unhealthy: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Difference {
    pub path: String,
    /// The value before and after, which is null where there is none. A Secret's values are left out.
    pub values: Option<(Value, Value)>,
}

pub(super) struct Found {
    pub(super) api: Api<DynamicObject>,
    pub(super) live: Value,
    pub(super) wanted: Value,
    pub(super) is_handed_over: bool,
    pub(super) differences: Vec<Difference>,
}

impl Found {
    pub(super) fn id(&self) -> Id<'_> {
        Id::of(&self.wanted)
    }

    pub(super) fn would_restart(&self) -> bool {
        self.differences.iter().any(|difference| difference.path.starts_with("spec.template"))
    }

    pub(super) fn takeover(&self) -> Takeover {
        let unhealthy = match health::of_json(&self.live.to_string()) {
            Ok(state) if state.health != Health::Healthy && state.rollout.is_some() => Some(state.message),
            _ => None,
        };
        let (object, differences) = (self.id().to_string(), self.differences.clone());
        Takeover { object, would_restart: self.would_restart(), differences, unhealthy }
    }

    /// Has the API server say what it would store, so that its defaults are no difference and its refusals come now.
    pub(super) async fn try_update(&mut self) -> anyhow::Result<()> {
        let (dry_run, mut races) = (PostParams { dry_run: true, ..PostParams::default() }, 0);
        let stored = loop {
            let merged = serde_json::from_value(outcome_of_handover(&self.live, &self.wanted))?;
            match self.api.replace(self.id().name, &dry_run, &merged).await {
                Ok(stored) => break json!(stored),
                Err(kube::Error::Api(status)) if status.code == 409 && races < RACES => races += 1,
                Err(error) => {
                    return Err(plain(error))
                        .with_context(|| format!("{} cannot become what the file says", self.id()));
                }
            }
            self.live = json!(self.api.get(self.id().name).await.map_err(plain)?);
        };
        let is_secret = self.id().kind == "Secret";
        for (path, old, new) in merge::differences(&self.live, &stored) {
            if !NOISE.iter().any(|noise| path.starts_with(noise)) {
                self.differences.push(Difference { path, values: (!is_secret).then(|| (old.clone(), new.clone())) });
            }
        }
        Ok(())
    }

    /// The variables to which a container of its live Pod template gives several values.
    pub(super) fn repeated_variables(&self) -> Vec<String> {
        let pod = &self.live["spec"]["template"]["spec"];
        let containers = ["containers", "initContainers"].into_iter().filter_map(|list| pod[list].as_array()).flatten();
        let mut repeated = BTreeSet::new();
        for env in containers.filter_map(|container| container["env"].as_array()) {
            let mut seen = BTreeMap::new();
            for (name, entry) in env.iter().filter_map(|entry| Some((entry["name"].as_str()?, entry))) {
                if seen.insert(name, entry).is_some_and(|earlier| earlier != entry) {
                    repeated.insert(name);
                }
            }
        }
        repeated.into_iter().map(String::from).collect()
    }
}
