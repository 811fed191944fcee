//! Reads a state for its identity, its outputs and its secrets.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Secret;
use serde::Deserialize;
use serde_json::{Value, value::RawValue};
use terrace_core::{
    api::stack::record::StateIdentity,
    stack::run::{Attempt, Ending},
    wire::observed::or_default,
};

use super::{Engine, kube_state};
use crate::pod::{process::OnStop, secrets::Secrets};

/// OpenTofu keeps a state in one Secret, which holds 1 MiB.
const WARNING_BYTES: usize = 700 * 1024;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct State {
    lineage: String,
    serial: u64,
    #[serde(deserialize_with = "or_default")]
    pub outputs: BTreeMap<String, Output>,
    #[serde(deserialize_with = "or_default")]
    resources: Vec<Resource>,
    /// What it takes in its Secret, if that is near what a Secret holds.
    #[serde(skip)]
    pub large: Option<usize>,
    /// All of it, as it was pulled.
    #[serde(skip)]
    pub json: String,
}

#[derive(Deserialize)]
pub(crate) struct Output {
    pub value: Box<RawValue>,
    #[serde(default)]
    pub sensitive: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    mode: String,
    instances: Vec<Instance>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Instance {
    attributes: Option<Box<RawValue>>,
    #[serde(deserialize_with = "or_default")]
    sensitive_attributes: Vec<Vec<Value>>,
}

impl State {
    pub(crate) fn parse(json: &str) -> Attempt<Self> {
        if json.is_empty() {
            return Ok(Self::default());
        }
        terrace_core::text::json::from_str(json)
            .map_err(|error| Ending::failed(format!("The state cannot be read: {error}")))
    }

    /// Works after a stop as well, since what an apply left must still be noted.
    pub(crate) async fn pull(engine: &Engine<'_>) -> Attempt<Self> {
        let output = engine.without_providers().quietly(&["state", "pull", "-no-color"], OnStop::Finish).await?;
        if !output.succeeded() {
            return Err(engine.failure("reading of the state", &output));
        }
        let json = output.json();
        let mut state = Self::parse(json)?;
        // Encryption leaves nothing to compress, so a state can take a little more room than its text.
        if json.len() > WARNING_BYTES / 2 {
            state.large = stored_size(engine).await.filter(|size| *size > WARNING_BYTES);
        }
        state.share_secrets(&engine.run.secrets);
        state.json = json.into();
        Ok(state)
    }

    pub(crate) fn resource_count(&self) -> u64 {
        self.resources
            .iter()
            .filter(|resource| resource.mode == "managed")
            .map(|resource| resource.instances.len() as u64)
            .sum()
    }

    pub(crate) fn identity(&self, location: &str) -> StateIdentity {
        StateIdentity {
            location: location.into(),
            lineage: self.lineage.clone(),
            serial: self.serial,
            resources: self.resource_count(),
        }
    }

    pub(crate) fn share_secrets(&self, secrets: &Secrets) {
        let parse = |raw: &RawValue| serde_json::from_str::<Value>(raw.get()).unwrap_or_default();
        self.outputs.values().filter(|output| output.sensitive).for_each(|output| secrets.add(&parse(&output.value)));
        let marked = self
            .resources
            .iter()
            .flat_map(|resource| &resource.instances)
            .filter(|one| !one.sensitive_attributes.is_empty());
        for instance in marked {
            let attributes = instance.attributes.as_deref().map(parse).unwrap_or_default();
            instance.sensitive_attributes.iter().for_each(|path| secrets.add_marked(follow(&attributes, path)));
        }
    }
}

async fn stored_size(engine: &Engine<'_>) -> Option<usize> {
    let secret: Secret = engine.run.cluster.get(engine.state_secret.as_ref()?).await.ok()??;
    Some(kube_state::packed_in(&secret)?.len())
}

/// Follows `path` as far as it leads; all that lies under that point counts.
fn follow<'a>(value: &'a Value, path: &[Value]) -> &'a Value {
    let Some((step, rest)) = path.split_first() else { return value };
    let key = step["value"].get("value").unwrap_or(&step["value"]);
    let index = |within: &'a Value| match key {
        Value::String(name) => within.get(name),
        _ => within.get(usize::try_from(key.as_u64()?).ok()?),
    };
    index(value).or_else(|| index(value.get("value")?)).map_or(value, |inner| follow(inner, rest))
}
