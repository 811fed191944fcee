//! Reads and writes a release in the form in which Helm stores it, and in which it prints a dry run.

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Deserialize;
use serde_json::{Value, json};
use serde_saphyr::DuplicateKeyPolicy;

use super::{
    pin::{self, ChartHook, Pin},
    pin_store, secrets,
    world::{Api, Site},
};
use crate::{
    api::{names, release::tasks::Address},
    text::{json::items, yaml},
};

/// What to do when Helm has no record of a chart that runs.
pub const WITHOUT_RECORD: &str = "If the chart runs without Helm's Secrets, as under Argo CD, write the Release and run `terrace adopt FILE --image CHART:VERSION`";

/// The label selector of the Secrets that hold a Helm release's revisions.
pub fn selector(release: &str) -> String {
    format!("owner=helm,name={release}")
}

/// The documents of a stream, each with the line that separates it from the one before.
pub fn documents_in(text: &str) -> impl Iterator<Item = &str> {
    let starts = text
        .match_indices(
            "
---",
        )
        .map(|(position, _)| position + 1);
    let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([text.len()]).collect();
    (1..bounds.len()).map(move |index| &text[bounds[index - 1]..bounds[index]])
}

/// The objects in a stream of YAML, with Lists unwrapped. An error names the template, if Helm has noted it.
pub fn objects_in(text: &str) -> Result<Vec<Value>, String> {
    let mut documents = Vec::new();
    for text in documents_in(text) {
        let source = text.lines().find_map(|line| line.strip_prefix("# Source: ")).unwrap_or("a manifest");
        // As in Helm, the last of two equal keys wins.
        let read = yaml::from_yaml::<Value>(text, DuplicateKeyPolicy::LastWins);
        documents.extend(read.map_err(|cause| format!("{source} cannot be read: {cause}"))?);
    }
    let mut objects = Vec::new();
    for mut document in documents {
        make_numbers_whole(&mut document);
        let is_list =
            document["kind"].as_str().is_some_and(|kind| kind.ends_with("List")) && document.get("items").is_some();
        if is_list {
            objects.extend(document["items"].as_array_mut().map(std::mem::take).unwrap_or_default());
        } else if document.as_object().is_none_or(|fields| !fields.is_empty()) && !document.is_null() {
            objects.push(document);
        }
    }
    Ok(objects)
}

/// Helm prints a million from the values as `1e+06`, and sends it to the API server as an integer.
fn make_numbers_whole(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(make_numbers_whole),
        Value::Object(fields) => fields.values_mut().for_each(make_numbers_whole),
        Value::Number(number) if number.is_f64() => {
            if let Some(whole) = number.as_f64().and_then(|float| float.to_string().parse::<i64>().ok()) {
                *value = whole.into();
            }
        }
        _ => {}
    }
}

/// A pin with the record's objects and hooks. Tests are left out, as Helm leaves them out of an install.
pub fn pin_of(mut record: Value) -> Result<Pin, String> {
    let parse = |text: &Value| objects_in(text.as_str().unwrap_or_default());
    let mut stored: Vec<&Value> = items(&record["hooks"]).collect();
    // The sort is stable, so Helm's order of kinds decides among hooks of one weight and name.
    stored.sort_by_key(|hook| (hook["weight"].as_i64().unwrap_or(0), hook["name"].as_str()));
    let mut hooks = Vec::new();
    for hook in stored {
        let events: Vec<_> = items(&hook["events"]).filter_map(|event| Deserialize::deserialize(event).ok()).collect();
        let policies: Vec<String> =
            items(&hook["delete_policies"]).filter_map(Value::as_str).map(String::from).collect();
        if !events.is_empty() {
            let objects = parse(&hook["manifest"])?.into_iter();
            hooks.extend(objects.map(|object| ChartHook {
                events: events.clone(),
                policies: policies.clone(),
                object,
            }));
        }
    }
    let objects = parse(&record["manifest"])?;
    if let Some(chart) = record["chart"].as_object_mut() {
        chart.retain(|field, _| ["metadata", "values"].contains(&field.as_str()));
    }
    Ok(Pin { version: pin::VERSION, objects, hooks, helm: record, ..Pin::default() })
}

/// The chart's name and version.
pub fn chart_of(record: &Value) -> (&str, &str) {
    let metadata = &record["chart"]["metadata"];
    (metadata["name"].as_str().unwrap_or_default(), metadata["version"].as_str().unwrap_or_default())
}

/// The Secret in which Helm would keep this record.
pub fn secret_of(record: &Value) -> Result<Value, String> {
    let (name, version) = (record["name"].as_str().unwrap_or_default(), &record["version"]);
    let inner = BASE64_STANDARD.encode(pin_store::gzip(record.to_string().as_bytes())?);
    Ok(json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "type": "helm.sh/release.v1",
        "metadata": {
            "name": format!("sh.helm.release.v1.{name}.v{version}"),
            "namespace": record["namespace"],
            "labels": {"owner": "helm", "name": name, "status": record["info"]["status"], "version": version.to_string()},
        },
        "data": {"release": BASE64_STANDARD.encode(inner)},
    }))
}

impl<W: Api> Site<'_, W> {
    /// The last revision of a Helm release in this namespace, whatever its status.
    pub async fn helm_record(&self, release: &str) -> Result<Option<Value>, String> {
        if !names::is_label_value(release) {
            return Ok(None);
        }
        let listed = self.world.list(&self.here("v1", "Secret", ""), &selector(release)).await;
        let secrets = listed.map_err(|error| format!("cannot list Helm's Secrets: {error}"))?;
        let number = |secret: &Value| secret["metadata"]["labels"]["version"].as_str()?.parse::<u64>().ok();
        let Some(last) = secrets.into_iter().max_by_key(number) else { return Ok(None) };
        let packed = secrets::secret_data(&last).get("release").and_then(|text| BASE64_STANDARD.decode(text).ok());
        let record = packed.and_then(|packed| serde_json::from_slice(&pin_store::gunzip(&packed)?).ok());
        record.map(Some).ok_or_else(|| format!("{} does not hold a Helm release that can be read", Address::of(&last)))
    }
}
