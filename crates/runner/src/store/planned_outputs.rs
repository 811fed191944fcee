//! Keeps the outputs that a Stack in `mode: Plan` would have, so that its dependants in that mode can be tried on them.
//!
//! They are in a Secret of their own, where nothing that uses the real outputs can take them for those.

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use k8s_openapi::api::core::v1::Secret;
use kube::api::ApiResource;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use terrace_core::{
    api::{
        names,
        stack::{Mode, Stack, StackOutputs, StackSpec},
    },
    plan::document::{Delta, Plan, parsed, text},
};

use super::plan;
use crate::pod::{
    Run,
    cluster::{Data, OwnSecret, data_of, plain},
    tree,
};

/// The number is the format's version.
const KEY: &str = "outputs-1.json.gz";
/// Takes the place of a value that is known only after the apply.
const STAND_IN: &str = "known-after-apply";

/// A stored format, by the output's name.
#[derive(Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PlannedOutput {
    pub json: String,
    pub secret: bool,
    pub has_stand_in: bool,
}

pub(crate) async fn publish(run: &Run, plan: &Plan<'_>) -> anyhow::Result<()> {
    let mut outputs = BTreeMap::new();
    for (name, delta) in plan.output_changes.iter().filter(|(_, delta)| delta.actions != ["delete"]) {
        let mut output = planned(delta);
        output.secret |= run.secrets.are_in(&parsed(delta.after));
        outputs.insert(name, output);
    }
    let data = Data::from([(KEY.into(), tree::gzip(&serde_json::to_vec(&outputs)?)?)]);
    let name = names::planned_outputs_secret(&run.assignment.stack);
    run.cluster.put(OwnSecret { name: &name, role: plan::ROLE, data, annotations: BTreeMap::new() }).await
}

fn planned(delta: &Delta) -> PlannedOutput {
    let mut value = parsed(delta.after);
    let has_stand_in = fill_in(&mut value, &parsed(delta.after_unknown));
    // The engine's own text keeps every digit of a long number.
    let json = delta.after.filter(|_| !has_stand_in).map_or_else(|| value.to_string(), |after| after.get().into());
    PlannedOutput { json, secret: text(delta.after_sensitive).contains("true"), has_stand_in }
}

/// Puts the stand-in wherever the mask `unknown` says. Returns whether that was anywhere.
fn fill_in(value: &mut Value, unknown: &Value) -> bool {
    let mut has_filled = false;
    match (value, unknown) {
        (value, Value::Bool(true)) => (*value, has_filled) = (STAND_IN.into(), true),
        (Value::Array(items), Value::Array(masks)) => {
            for (item, mask) in items.iter_mut().zip(masks) {
                has_filled |= fill_in(item, mask);
            }
        }
        (Value::Object(fields), Value::Object(masks)) => {
            for (name, mask) in masks {
                has_filled |= fill_in(fields.entry(name).or_insert(Value::Null), mask);
            }
        }
        _ => {}
    }
    has_filled
}

/// The planned outputs that `entry` takes, by the variable that receives each. There are none unless both this Stack and
/// the upstream are in `mode: Plan`.
pub(crate) async fn read(
    run: &Run,
    spec: &StackSpec,
    entry: &StackOutputs,
) -> anyhow::Result<Option<BTreeMap<String, PlannedOutput>>> {
    let name = &entry.name;
    if spec.mode != Mode::Plan {
        return Ok(None);
    }
    let upstream = run.cluster.get_untyped(&ApiResource::erase::<Stack>(&()), name).await.map_err(plain)?;
    if upstream.is_none_or(|upstream| upstream.data["spec"]["mode"] != "Plan") {
        return Ok(None);
    }
    let secret: Option<Secret> = run.cluster.get(&names::planned_outputs_secret(name)).await?;
    let json = secret.and_then(|secret| tree::gunzip(data_of(&secret).get(KEY)?).ok());
    let json =
        json.with_context(|| format!("Stack {name} has no planned outputs. `terrace retry {name}` makes them"))?;
    let mut outputs: BTreeMap<String, PlannedOutput> = serde_json::from_str(&json)?;
    if entry.outputs.is_empty() {
        return Ok(Some(outputs));
    }
    let mut taken = BTreeMap::new();
    for (output, variable) in &entry.outputs {
        let Some(planned) = outputs.remove(output) else { bail!("the plan of Stack {name} has no output {output}") };
        taken.insert(variable.clone(), planned);
    }
    Ok(Some(taken))
}

/// What to tell a person whose plan was given stand-ins for `variables`.
pub(crate) fn remark(variables: &[&String]) -> String {
    let names = terrace_core::text::first_few(variables, variables.len());
    format!(
        "The text \"{STAND_IN}\" stands in for values of {names} that an upstream knows only after its apply. To try \
         other values, set them in spec.vars."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_unknown_gets_a_stand_in() {
        for (delta, json, has_stand_in) in [
            (r#""after": 12345678901234567890123"#, "12345678901234567890123", false),
            (r#""after_unknown": true"#, r#""known-after-apply""#, true),
            (
                r#""after": {"a": [1, null]}, "after_unknown": {"a": [false, true]}"#,
                r#"{"a":[1,"known-after-apply"]}"#,
                true,
            ),
        ] {
            let text = format!(r#"{{"actions": ["create"], {delta}}}"#);
            let output = planned(&serde_json::from_str(&text).unwrap());
            assert_eq!((output.json.as_str(), output.has_stand_in), (json, has_stand_in));
        }
    }

    #[test]
    fn version_1_opens_whole() {
        let stored = r#"{"json": "[1]", "secret": true, "hasStandIn": true}"#;
        let expected = PlannedOutput { json: "[1]".into(), secret: true, has_stand_in: true };
        assert_eq!(serde_json::from_str::<PlannedOutput>(stored).unwrap(), expected);
    }
}
