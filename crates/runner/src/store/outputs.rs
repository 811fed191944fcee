//! Writes a state's outputs to their Secrets, and the ones that may be shown to the record.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use anyhow::{bail, ensure};
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use serde_json::{Value, json};
use terrace_core::{
    api::{
        names,
        stack::{
            OutputStatus, StackSpec,
            record::{Encoding, IndexedOutput, OutputIndex, Outputs},
        },
    },
    plan::identity::Key,
    text,
};

use super::output_secrecy::{self, Candidate, Causes, Secrecy};
use crate::{
    engine::{module::Module, state::State},
    pod::{
        Run,
        cluster::{Data, OwnSecret, data_of},
    },
};

pub(crate) const ROLE: &str = names::OUTPUTS_ROLE;
const SHOWN_VALUE_BYTES: usize = 1024;
const SHOWN_TOTAL_BYTES: usize = 16 * 1024;
const LISTED_OUTPUTS: usize = 200;
/// Kubernetes' limit on a Secret's values together.
const SECRET_BYTES: usize = 1024 * 1024;
/// All of an object's annotations may take 256 KiB.
const INDEX_BYTES: usize = 250 * 1024;

pub(crate) struct Written {
    pub outputs: Outputs,
    /// What the spec asked for and did not get; empty if nothing.
    pub shortfall: String,
}

struct Rendered {
    text: String,
    encoding: Encoding,
    secret: bool,
    status: OutputStatus,
}

pub fn read_index(secret: &Secret) -> Option<OutputIndex> {
    OutputIndex::parse(secret.annotations().get(names::OUTPUTS_ANNOTATION)?).ok()
}

/// The outputs as they were last published.
struct Earlier {
    values: Data,
    index: BTreeMap<String, IndexedOutput>,
}

impl Earlier {
    fn read(stored: Option<&Secret>) -> Self {
        let index = stored.and_then(read_index).unwrap_or_default();
        Self { index: index.outputs, values: stored.map(data_of).unwrap_or_default() }
    }

    fn unchanged(&self, name: &str, text: &str, encoding: Encoding) -> Option<&IndexedOutput> {
        let same_text = self.values.get(&names::output_key(name)).map_or(&[][..], Vec::as_slice) == text.as_bytes();
        self.index.get(name).filter(|old| same_text && old.encoding == encoding)
    }
}

fn render(state: &State, earlier: &Earlier, secrecy: &mut Secrecy) -> BTreeMap<String, Rendered> {
    let mut room = SHOWN_TOTAL_BYTES;
    let rendered = state.outputs.iter().map(|(name, output)| {
        let json = compact(output.value.get());
        let value: Value = serde_json::from_str(&json).unwrap_or_default();
        let size = json.len();
        let (text, encoding) = value.as_str().map_or((json, Encoding::Json), |text| (text.into(), Encoding::Text));
        let was_secret = earlier.unchanged(name, &text, encoding).is_some_and(|old| old.secret);
        let secret = secrecy.is_secret(&Candidate { name, value: &value, sensitive: output.sensitive, was_secret });
        let shown = !secret && size <= SHOWN_VALUE_BYTES.min(room) && survives_status(&value);
        room -= if shown { size } else { 0 };
        let status = OutputStatus { value: shown.then_some(value), sensitive: output.sensitive };
        (name.clone(), Rendered { text, encoding, secret, status })
    });
    rendered.collect()
}

/// Drops the spaces between tokens. Parsing would do that too, but would round a long number.
fn compact(json: &str) -> String {
    let (mut in_string, mut escaped) = (false, false);
    let keep = |c: &char| {
        (in_string, escaped) = (in_string != (*c == '"' && !escaped), *c == '\\' && !escaped);
        in_string || !c.is_whitespace()
    };
    json.chars().filter(keep).collect()
}

/// Kubernetes keeps 64-bit numbers. A rounded one in the status would be wrong, and rewritten on every sync.
fn survives_status(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Number(number) => number.is_i64() || number.as_f64().is_some_and(|float| float.fract() != 0.0),
        Value::Array(items) => items.iter().all(|item| item.is_null() || survives_status(item)),
        Value::Object(fields) => fields.values().all(|field| field.is_null() || survives_status(field)),
        Value::Bool(_) | Value::String(_) => true,
    }
}

pub(crate) async fn publish(
    run: &Run,
    spec: &StackSpec,
    key: &Key,
    state: &State,
    module: &Module,
) -> anyhow::Result<Written> {
    let main = names::outputs_secret(&run.assignment.stack);
    let stored: Option<Secret> = run.cluster.get(&main).await?;
    let earlier = Earlier::read(stored.as_ref());
    let causes = stored.as_ref().and_then(|secret| secret.annotations().get(output_secrecy::ANNOTATION));
    let mut secrecy = Secrecy::new(&run.secrets, key, causes.map(|text| Causes::parse(text)).unwrap_or_default());
    let rendered = render(state, &earlier, &mut secrecy);
    let mut shortfalls = Vec::new();
    let everything: Data =
        rendered.iter().map(|(name, output)| (names::output_key(name), output.text.clone().into_bytes())).collect();

    let index = index(run, key, &rendered, module, &earlier);
    let mut annotations = BTreeMap::from([(names::OUTPUTS_ANNOTATION.into(), json!(index).to_string())]);
    // A write to this Secret that has nothing to say would wake whatever watches it.
    if causes.is_some() || !secrecy.causes.is_empty() {
        annotations.insert(output_secrecy::ANNOTATION.into(), json!(secrecy.causes).to_string());
    }
    let mut wanted = vec![OwnSecret { name: &main, role: ROLE, data: everything.clone(), annotations }];
    for (position, extra) in spec.outputs.iter().enumerate() {
        let mut data = if extra.keys.is_empty() { everything.clone() } else { Data::new() };
        for (key, output) in &extra.keys {
            match rendered.get(output) {
                Some(found) => drop(data.insert(key.clone(), found.text.clone().into_bytes())),
                // A null output is declared, and not in the state.
                None if module.outputs.contains(output) => {}
                None => shortfalls.push(format!(
                    "spec.outputs[{position}].keys.{key} names the output {output}, which the module does not have"
                )),
            }
        }
        wanted.push(OwnSecret { name: &extra.secret_name, role: ROLE, data, annotations: BTreeMap::new() });
    }

    wanted.iter().try_for_each(|secret| check_size(secret, &rendered))?;
    // One that is someone else's is passed over here, and reported by the server for as long as it is in the way.
    for secret in &wanted {
        run.cluster.put_unless_taken(secret).await?;
    }
    let secrets: BTreeSet<&str> = wanted.iter().map(|secret| secret.name).collect();
    for old in run.cluster.own_secrets(ROLE).await?.iter().filter(|old| !secrets.contains(&*old.name_any())) {
        run.cluster.delete(old).await?;
    }
    let values =
        rendered.iter().take(LISTED_OUTPUTS).map(|(name, output)| (name.clone(), output.status.clone())).collect();
    Ok(Written {
        outputs: Outputs { values, secrets: secrets.into_iter().map(String::from).collect(), ..Outputs::default() },
        shortfall: text::sentence(&text::first_few(&shortfalls, shortfalls.len())),
    })
}

/// The API server would refuse it in words that name no output.
fn check_size(secret: &OwnSecret, outputs: &BTreeMap<String, Rendered>) -> anyhow::Result<()> {
    let name = secret.name;
    let size: usize = secret.data.values().map(Vec::len).sum();
    if size > SECRET_BYTES {
        let mut by_size: Vec<_> = outputs.iter().map(|(name, output)| (Reverse(output.text.len()), name)).collect();
        by_size.sort();
        let describe =
            |(Reverse(size), name): &(Reverse<usize>, &String)| format!("{name} ({} KiB)", size.div_ceil(1024));
        bail!(
            "The outputs for Secret {name} take {} KiB, and a Secret holds 1024 KiB. The largest are {}. Remove one from \
             the module, or have it name a place where its data is.",
            size.div_ceil(1024),
            by_size.iter().take(3).map(describe).collect::<Vec<_>>().join(", ")
        );
    }
    let index: usize = secret.annotations.values().map(String::len).sum();
    ensure!(
        index <= INDEX_BYTES,
        "The module has too many outputs: the list of them on Secret {name} takes {} KiB, and may take 250 KiB. Join \
         some of them into one object.",
        index.div_ceil(1024)
    );
    Ok(())
}

fn index(
    run: &Run,
    key: &Key,
    outputs: &BTreeMap<String, Rendered>,
    module: &Module,
    earlier: &Earlier,
) -> OutputIndex {
    let declared = module.outputs.iter().map(|name| (name, ("", Encoding::Null, false)));
    let present = outputs.iter().map(|(name, output)| (name, (output.text.as_str(), output.encoding, output.secret)));
    let entries = declared.chain(present).map(|(name, (text, encoding, secret))| {
        let unchanged = earlier.unchanged(name, text, encoding);
        let digest =
            unchanged.map_or_else(|| key.digest([&run.assignment.pod_uid, name, text]), |old| old.digest.clone());
        (name.clone(), IndexedOutput { digest, encoding, secret })
    });
    OutputIndex { version: OutputIndex::VERSION, outputs: entries.collect() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compacting_keeps_strings_and_digits() {
        let json = "{\n \"a b\": [ \"x \\\" y\\\\\", 12345678901234567890123 ]\n}";
        assert_eq!(compact(json), r#"{"a b":["x \" y\\",12345678901234567890123]}"#);
    }
}
