//! Defines a pin, which is a revision as the runner has rendered it. It is written once, and nothing renders it again.
//!
//! This is a stored format. Fields may be added with defaults; anything else needs a new [`VERSION`] and a migration.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    marks::{self, HELM_MANAGER, OWN_MANAGER},
    secrets::hide_secret,
    values::Layer,
    world::Host,
};
use crate::api::release::{
    Annotate,
    tasks::{Address, Checkout, Event, Occasion},
};

pub const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Pin {
    pub version: u32,
    /// In the order in which they are applied.
    pub objects: Vec<Value>,
    /// In the order in which they run.
    pub hooks: Vec<ChartHook>,
    /// Those of the chart's `crds` folders, if they are to be updated.
    pub crds: Vec<Value>,
    /// What a chart was rendered from. Plain manifests have none.
    pub inputs: Option<Inputs>,
    /// The release as Helm would store it, without the chart's files.
    pub helm: Value,
    pub occasion: Occasion,
    /// The objects of others that this revision may take over, because `adopt` says so.
    pub adopts: Vec<Address>,
    /// Whether it takes over from a rollback, which has left the objects of the hooks as a later revision made them.
    pub follows_rollback: bool,
    /// What it was made from, for a runner that takes its task over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout: Option<Checkout>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Inputs {
    pub release_name: String,
    pub chart: String,
    pub chart_version: String,
    /// It is empty if the chart was adopted from Helm, and has not been fetched.
    pub chart_digest: String,
    pub values: Vec<Layer>,
    pub images: Vec<String>,
    pub annotations: Vec<Annotate>,
    pub updates_crds: bool,
}

impl Inputs {
    /// Whether these would be rendered from what `earlier` was.
    fn are_those_of(&self, earlier: &Self) -> bool {
        let is_unknown = earlier.chart_digest.is_empty() || self.chart_digest.is_empty();
        let digest = if is_unknown { &earlier.chart_digest } else { &self.chart_digest };
        Self { chart_digest: digest.clone(), ..self.clone() } == *earlier
    }
}

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ChartHook {
    pub events: Vec<Event>,
    /// Helm's delete policies.
    pub policies: Vec<String>,
    pub object: Value,
}

impl ChartHook {
    pub fn address(&self) -> Address {
        Address::of(&self.object)
    }

    pub(super) fn is_replaced(&self) -> bool {
        self.policies.is_empty() || self.has_policy("before-hook-creation")
    }

    pub(super) fn has_policy(&self, policy: &str) -> bool {
        self.policies.iter().any(|own| own == policy)
    }

    /// Whether it is an object that stays, and that the application may rely on.
    pub(super) fn lasts(&self) -> bool {
        let is_for_rollout = self.events.iter().any(|event| *event <= Event::PostUpgrade);
        is_for_rollout && !marks::runs_once(&self.address()) && !self.has_policy("hook-succeeded")
    }

    /// Whether it lasts, and may be made again. One that only an install makes may hold a key that a new one would not be.
    pub(super) fn is_remade(&self) -> bool {
        self.lasts() && self.events.iter().any(|it| matches!(it, Event::PreUpgrade | Event::PostUpgrade))
    }
}

impl Pin {
    pub(super) fn manager(&self) -> &'static str {
        if self.inputs.is_some() { HELM_MANAGER } else { OWN_MANAGER }
    }

    pub(super) fn is_rendered_from(&self, inputs: &Inputs) -> bool {
        self.inputs.as_ref().is_some_and(|own| inputs.are_those_of(own))
    }

    /// As `shop-2.1.0`.
    pub fn chart(&self) -> Option<String> {
        self.inputs.as_ref().map(|inputs| format!("{}-{}", inputs.chart, inputs.chart_version))
    }

    /// The hooks of an event in their order, each with its name in the journal, such as `pre-upgrade/migrate`.
    pub fn hooks_for(&self, event: Event) -> Vec<(String, &ChartHook)> {
        let mut taken = BTreeSet::new();
        let mut named = Vec::new();
        for hook in self.hooks.iter().filter(|hook| hook.events.contains(&event)) {
            let address = hook.address();
            let mut name = format!("{event}/{}", address.name);
            // Only Jobs and Pods are in the journal. Two of those may have one name, if they run one after the other.
            while marks::runs_once(&address) && !taken.insert(name.clone()) {
                name.push('+');
            }
            named.push((name, hook));
        }
        named
    }

    /// The hooks that are run when it is rolled out.
    pub fn events_of_rollout(&self) -> &'static [Event] {
        match self.occasion {
            Occasion::Install => &[Event::PreInstall, Event::PostInstall],
            Occasion::Upgrade => &[Event::PreUpgrade, Event::PostUpgrade],
            Occasion::Takeover => &[],
        }
    }

    pub fn manifests(&self) -> impl Iterator<Item = &Value> + Clone {
        self.crds.iter().chain(&self.objects).chain(self.hooks.iter().map(|hook| &hook.object))
    }

    pub(super) fn manifests_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.crds.iter_mut().chain(&mut self.objects).chain(self.hooks.iter_mut().map(|hook| &mut hook.object))
    }

    /// Tells the host which of its values must not be shown.
    pub fn hide_secrets(&self, host: &impl Host) {
        for layer in self.inputs.iter().flat_map(|inputs| &inputs.values) {
            layer.hide_secrets(host);
        }
        let mut names = String::new();
        for manifest in self.manifests() {
            names.extend([&Address::of(manifest).name, " "]);
            hide_secret(host, manifest);
        }
        host.show_words(&names);
    }
}
