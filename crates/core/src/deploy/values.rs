//! Gathers a chart's values into files for Helm, which then merges them as it merges any.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use serde_saphyr::DuplicateKeyPolicy;

use super::{
    secrets,
    world::{Api, Helm, Host, Site},
};
use crate::{
    api::{
        names,
        release::{Chart, ValuesFrom, ValuesKey, ValuesOfStack, keys_of},
        stack::record::{Encoding, OutputIndex},
    },
    manifest::annotation,
    text::yaml,
};

/// One file of values. It is part of a pin's stored format.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Layer {
    pub text: String,
    pub is_secret: bool,
}

impl Layer {
    /// A layer that has only this value, at a place such as `db.host`.
    fn placing(path: &str, value: Value, is_secret: bool) -> Self {
        let nested =
            keys_of(path).into_iter().rev().fold(value, |inner, key| Value::Object(Map::from_iter([(key, inner)])));
        Self { text: nested.to_string(), is_secret }
    }

    fn parse(&self) -> Result<Vec<Value>, String> {
        yaml::from_yaml(&self.text, DuplicateKeyPolicy::LastWins)
    }

    pub(super) fn hide_secrets(&self, host: &impl Host) {
        if self.is_secret {
            self.parse().unwrap_or_default().iter().for_each(|document| host.hide("", document));
        }
    }
}

/// What Helm makes of the layers.
pub(super) fn merged(layers: &[Layer]) -> Value {
    fn lay_over(base: &mut Value, over: Value) {
        match (base, over) {
            (Value::Object(base), Value::Object(over)) => {
                for (key, value) in over {
                    lay_over(base.entry(key).or_insert(Value::Null), value);
                }
            }
            (base, over) => *base = over,
        }
    }
    let mut all = Value::Object(Map::new());
    for document in layers.iter().flat_map(|layer| layer.parse().unwrap_or_default()).filter(Value::is_object) {
        lay_over(&mut all, document);
    }
    all
}

impl<W: Api + Helm + Host> Site<'_, W> {
    /// Those of `valuesFrom` in their order, and then `values`.
    pub async fn values(&self, chart: &Chart) -> Result<Vec<Layer>, String> {
        let mut layers = Vec::new();
        for (index, entry) in chart.values_from.iter().enumerate() {
            let found =
                self.layers_of(entry).await.map_err(|cause| format!("spec.chart.valuesFrom[{index}]: {cause}"))?;
            for layer in &found {
                layer.hide_secrets(self.world);
            }
            layers.extend(found);
        }
        if !chart.values.is_empty() {
            layers.push(Layer { text: Value::Object(chart.values.clone()).to_string(), is_secret: false });
        }
        Ok(layers)
    }

    async fn layers_of(&self, entry: &ValuesFrom) -> Result<Vec<Layer>, String> {
        match entry {
            ValuesFrom { file: Some(path), .. } => {
                Ok(vec![self.file(&self.world.read_source(path)?, false, path).await?])
            }
            ValuesFrom { secret: Some(from), .. } => Ok(vec![self.layer_in("Secret", from).await?]),
            ValuesFrom { config_map: Some(from), .. } => Ok(vec![self.layer_in("ConfigMap", from).await?]),
            ValuesFrom { stack: Some(stack), .. } => self.outputs(stack).await,
            _ => Ok(Vec::new()),
        }
    }

    /// Has the host hide the sensitive outputs among the chart's values. Only a Stack itself says which those are.
    pub async fn hide_outputs(&self, chart: &Chart) -> Result<(), String> {
        for stack in chart.stacks() {
            self.outputs(stack).await?;
        }
        Ok(())
    }

    async fn layer_in(&self, kind: &str, ValuesKey { name, key, path }: &ValuesKey) -> Result<Layer, String> {
        let object =
            self.read(&self.here("v1", kind, name)).await?.ok_or_else(|| format!("{kind} {name} does not exist"))?;
        let bytes = data_of(&object).remove(key).ok_or_else(|| format!("{kind} {name} has no key {key}"))?;
        let (is_secret, title) = (kind == "Secret", format!("the key {key} of {kind} {name}"));
        if path.is_empty() {
            return self.file(&bytes, is_secret, &title).await;
        }
        let text = String::from_utf8(bytes).map_err(|_| format!("{title} is not UTF-8 text"))?;
        Ok(Layer::placing(path, text.into(), is_secret))
    }

    /// A file that cannot be read is refused here, because Helm would name only a temporary file, and might quote a secret.
    async fn file(&self, bytes: &[u8], is_secret: bool, title: &str) -> Result<Layer, String> {
        // This follows a byte order mark, as Helm does.
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if is_malformed {
            return Err(format!("{title} is not UTF-8 or UTF-16 text"));
        }
        let text = self.world.standardise(&text).await.unwrap_or_else(|_| text.into_owned());
        let layer = Layer { text, is_secret };
        match layer.parse() {
            Ok(documents) if documents.iter().all(|it| it.is_object() || it.is_null()) => Ok(layer),
            Ok(_) => Err(format!("{title} does not hold a map of values. To use it as one value, give `path`")),
            Err(_) if is_secret => {
                let error = yaml::read_yaml::<Value>(&layer.text, DuplicateKeyPolicy::LastWins).err();
                let line = error.and_then(|error| error.location()).map_or(1, |at| at.line());
                Err(format!("{title} is not valid YAML, at line {line}"))
            }
            Err(cause) => Err(format!("{title}: {cause}")),
        }
    }

    async fn outputs(&self, ValuesOfStack { name, outputs }: &ValuesOfStack) -> Result<Vec<Layer>, String> {
        let secret = self.read(&self.here("v1", "Secret", &names::outputs_secret(name))).await?;
        let secret = secret.ok_or_else(|| format!("Stack {name} has no outputs"))?;
        let index = OutputIndex::parse(annotation(&secret, names::OUTPUTS_ANNOTATION).unwrap_or_default());
        let index = index
            .map_err(|_| format!("the outputs of Stack {name} are in a format that this Terrace cannot read"))?
            .outputs;
        let every = || index.keys().map(|output| (output.clone(), output.clone())).collect();
        let wanted = if outputs.is_empty() { every() } else { outputs.clone() };
        let data = data_of(&secret);
        let mut layers = Vec::new();
        for (output, path) in wanted {
            let missing = || format!("Stack {name} has no output {output}");
            let indexed = index.get(&output).ok_or_else(missing)?;
            let stored = || data.get(&names::output_key(&output)).ok_or_else(missing);
            let value = match indexed.encoding {
                Encoding::Null => Value::Null,
                Encoding::Json => serde_json::from_slice(stored()?)
                    .map_err(|_| format!("the output {output} of Stack {name} is not JSON"))?,
                Encoding::Text => String::from_utf8_lossy(stored()?).into(),
            };
            if indexed.secret {
                // The key says that it is secret, whatever it looks like.
                self.world.hide("secret", &value);
            }
            layers.push(Layer::placing(&path, value, indexed.secret));
        }
        Ok(layers)
    }
}

/// The entries of a Secret or a ConfigMap.
pub fn data_of(object: &Value) -> BTreeMap<String, Vec<u8>> {
    if object["kind"] == "Secret" {
        return secrets::secret_data(object);
    }
    let binary = secrets::entries(object, "binaryData")
        .map(|(key, text)| (key, BASE64_STANDARD.decode(text).unwrap_or_default()));
    binary.chain(secrets::entries(object, "data").map(|(key, text)| (key, text.into()))).collect()
}
