//! Gathers `varsFrom` and `vars`, and hands them to the engine.
//!
//! Each layer becomes an `.auto.tfvars` file that sorts after the module's own. Unlike `-var-file`, those reach every
//! command in every version of both engines, so an apply sees the very values that its plan saw.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::Context;
use k8s_openapi::api::core::v1::Secret;
use serde_json::{Value, value::RawValue};
use terrace_core::{
    api::{
        names,
        stack::{StackOutputs, StackSpec, VarsFrom, record::Encoding},
    },
    job::runner_pod::WORK_DIR,
    stack::run::{Attempt, Ending},
};

use super::named_file::find_file;
use crate::{
    engine::module::{self, Module},
    pod::{
        Run,
        cluster::{Data, data_of},
        secrets::Secrets,
        tree,
    },
    store::{outputs, planned_outputs, saved::Layer},
};

/// The variables of `module` that get a stand-in, and no real value from a later layer.
pub(crate) fn stand_ins<'a>(layers: &'a [Layer], module: &Module) -> Vec<&'a String> {
    let mut names = Vec::new();
    for layer in layers {
        names.retain(|name| !layer.typed.contains_key(*name) && !layer.texts.contains_key(*name));
        names.extend(layer.stand_ins.iter().filter(|name| module.variables.contains_key(*name)));
    }
    names
}

pub(crate) async fn gather(run: &Run, spec: &StackSpec) -> Attempt<Vec<Layer>> {
    let mut layers = Vec::new();
    for (index, entry) in spec.vars_from.iter().enumerate() {
        let origin = format!("spec.varsFrom[{index}]");
        layers.push(Layer {
            origin: origin.clone(),
            ..read(run, spec, entry).await.map_err(|ending| ending.within(&origin))?
        });
    }
    let typed = spec.vars.iter().map(|(name, value)| (name.clone(), value.to_string())).collect();
    layers.push(Layer { origin: "spec.vars".into(), typed, ..Layer::default() });
    Ok(layers)
}

/// Brings saved layers up to date with the Secrets that still exist: a rotated password is the one that works.
pub(crate) async fn refresh(run: &Run, layers: &mut [Layer]) -> Attempt<()> {
    for layer in layers {
        let Some(name) = &layer.secret_name else { continue };
        if let Some(secret) = run.cluster.get::<Secret>(name).await? {
            layer.texts.extend(texts(data_of(&secret)));
        }
    }
    Ok(())
}

/// A binary value cannot be a variable. If the module needs one of that name, the engine says so.
fn texts(data: Data) -> BTreeMap<String, String> {
    data.into_iter().filter_map(|(key, value)| Some((key, String::from_utf8(value).ok()?))).collect()
}

async fn read(run: &Run, spec: &StackSpec, entry: &VarsFrom) -> Attempt<Layer> {
    let mut layer = Layer { file: entry.file.clone(), ..Layer::default() };
    if let Some(secret) = &entry.secret {
        layer.secret_name = Some(secret.name.clone());
        layer.texts = texts(run.cluster.secret_data(&secret.name).await?);
    } else if let Some(map) = &entry.config_map {
        layer.texts = texts(run.cluster.config_map_data(&map.name).await?);
    } else if let Some(upstream) = &entry.stack {
        let Some(planned) = planned_outputs::read(run, spec, upstream).await? else {
            return Ok(outputs_of(run, upstream).await?);
        };
        for (variable, output) in planned {
            layer.secret.extend(output.secret.then(|| variable.clone()));
            layer.stand_ins.extend(output.has_stand_in.then(|| variable.clone()));
            layer.typed.insert(variable, output.json);
        }
    }
    Ok(layer)
}

pub(super) async fn outputs_of(run: &Run, upstream: &StackOutputs) -> anyhow::Result<Layer> {
    let name = &upstream.name;
    let secret: Secret =
        run.cluster.get(&names::outputs_secret(name)).await?.with_context(|| format!("Stack {name} has no outputs"))?;
    let index = outputs::read_index(&secret)
        .with_context(|| format!("the outputs of Stack {name} are in a format that this Terrace cannot read"))?;
    let (index, values) = (index.outputs, texts(data_of(&secret)));
    let every = || index.keys().map(|output| (output.clone(), output.clone())).collect();
    let wanted = if upstream.outputs.is_empty() { every() } else { upstream.outputs.clone() };
    let mut layer = Layer::default();
    for (output, variable) in wanted {
        let missing = || format!("Stack {name} has no output {output}");
        let indexed = index.get(&output).with_context(missing)?;
        let stored = || values.get(&names::output_key(&output)).with_context(missing);
        let json = match indexed.encoding {
            Encoding::Null => "null".into(),
            Encoding::Json => stored()?.clone(),
            Encoding::Text => Value::from(stored()?.as_str()).to_string(),
        };
        layer.secret.extend(indexed.secret.then(|| variable.clone()));
        layer.typed.insert(variable, json);
    }
    Ok(layer)
}

/// Writes the layers into the root module's `folder`, and returns what the user would call each file.
pub(crate) fn install(
    run: &Run,
    layers: &[Layer],
    folder: &Path,
    module: &Module,
) -> Attempt<BTreeMap<String, String>> {
    let is_sensitive = |name: &str| module.variables.get(name).is_some_and(|variable| variable.sensitive);
    module
        .variables
        .values()
        .filter(|variable| variable.sensitive)
        .for_each(|variable| run.secrets.add(&variable.default));
    // A plan that fails can quote a sensitive value, and never gets to say which those are.
    let learn_from = |path: &Path| {
        let values = module::read_as_json(path).unwrap_or_default();
        values.iter().filter(|(name, _)| is_sensitive(name)).for_each(|(_, value)| run.secrets.add(value));
    };
    for own in fs::read_dir(folder)?.flatten().filter(|own| own.file_name().to_string_lossy().contains(".tfvars")) {
        learn_from(&own.path());
    }
    check_scalars(layers, module)?;
    let mut file_names = BTreeMap::new();
    for (index, layer) in layers.iter().enumerate() {
        let (extension, content, called) = if let Some(file) = &layer.file {
            let path = find_file(folder, file).map_err(|ending| ending.within(&layer.origin))?;
            learn_from(&path);
            let is_json = path.extension().is_some_and(|extension| extension == "json");
            (
                if is_json { ".json" } else { "" },
                fs::read(path)?,
                file.trim_start_matches(&format!("{WORK_DIR}/")).into(),
            )
        } else {
            let values = layer.values(module)?;
            for (name, json) in &values {
                let value: Value = serde_json::from_str(json.get()).unwrap_or_default();
                if is_sensitive(name) {
                    run.secrets.add(&value);
                } else if layer.secret_name.is_some() {
                    // A value in HCL has parts that are known only now.
                    run.secrets.add_entry(&[name], value);
                }
            }
            (".json", serde_json::to_vec_pretty(&values).map_err(anyhow::Error::from)?, layer.title())
        };
        let name = format!("~terrace-{index:03}.auto.tfvars{extension}");
        tree::write(folder, &name, content)?;
        file_names.insert(name, called);
    }
    Ok(file_names)
}

/// The engine refuses a text that is no number or no boolean without saying where it came from.
///
/// Only the value that wins matters, and a file may set any variable, so the layers before one are left to the engine.
fn check_scalars(layers: &[Layer], module: &Module) -> Attempt<()> {
    for (name, variable) in &module.variables {
        let may_set =
            |layer: &&Layer| layer.file.is_some() || layer.typed.contains_key(name) || layer.texts.contains_key(name);
        let Some(layer) = layers.iter().rfind(may_set) else { continue };
        let Some(text) = layer.texts.get(name).map(|text| text.trim()) else { continue };
        let kind = variable.kind.as_str();
        let fits = match kind {
            "number" => text.parse::<f64>().is_ok(),
            "bool" => ["true", "false", "1", "0"].contains(&text),
            _ => true,
        };
        if !fits {
            return Err(Ending::invalid(format!("{}: a {kind} is required for {name}", layer.title())));
        }
    }
    Ok(())
}

/// Tells the scrubber of the secret values in this run's layers, and in the `earlier` ones that were saved.
pub(crate) fn share_secrets(layers: &[Layer], earlier: &[Layer], secrets: &Secrets) {
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap_or_default();
    for layer in layers.iter().chain(earlier) {
        if layer.secret_name.is_some() {
            layer.texts.iter().for_each(|(name, text)| secrets.add_entry(&[name], text.as_str()));
        }
        for (name, json) in layer.typed.iter().filter(|(name, _)| layer.secret.contains(name)) {
            // The Stack that an output comes from may have found since that it is no secret.
            let is_plain_now = |now: &Layer| {
                now.origin == layer.origin && now.typed.get(name) == Some(json) && !now.secret.contains(name)
            };
            if layers.iter().any(is_plain_now) {
                secrets.add_public(&parse(json));
            } else {
                secrets.add(&parse(json));
            }
        }
    }
}

impl Layer {
    /// What a message calls it.
    fn title(&self) -> String {
        let secret = self.secret_name.as_ref().map(|name| format!(" (Secret {name})"));
        format!("{}{}", self.origin, secret.unwrap_or_default())
    }

    fn values(&self, module: &Module) -> Attempt<BTreeMap<String, Box<RawValue>>> {
        let kind = |name: &String| module.variables.get(name).map_or("", |variable| &variable.kind);
        let converted = self.texts.iter().map(|(name, text)| (name, convert(text, kind(name))));
        let all = converted.chain(self.typed.iter().map(|(name, json)| (name, Some(json.clone()))));
        all.map(|(name, json)| match json.and_then(|json| RawValue::from_string(json).ok()) {
            Some(json) => Ok((name.clone(), json)),
            None => Err(Ending::invalid(format!("{}: {name} is not {}", self.title(), expectation(kind(name))))),
        })
        .collect()
    }
}

/// The JSON for `text` as a value of a variable whose type begins with `kind`. It can name no function or variable.
pub fn convert(text: &str, kind: &str) -> Option<String> {
    match kind {
        "list" | "set" | "tuple" | "map" | "object" => literal(text),
        "any" if text.trim_start().starts_with(['[', '{']) => literal(text),
        "any" => Some(scalar(text).unwrap_or_else(|| Value::from(text).to_string())),
        // `echo 3 > file` leaves a line end that is no part of the number.
        "number" | "bool" => Some(Value::from(text.trim()).to_string()),
        _ => Some(Value::from(text).to_string()),
    }
}

/// What a text that [`convert`] refuses should have been.
pub fn expectation(kind: &str) -> String {
    match kind {
        "any" => {
            "JSON or HCL, though it begins with a bracket and the variable has `type = any`. Quote it if it is text"
                .into()
        }
        "object" => "an object written in JSON or HCL".into(),
        _ => format!("a {kind} written in JSON or HCL"),
    }
}

fn literal(text: &str) -> Option<String> {
    if serde_json::from_str::<&RawValue>(text).is_ok() {
        return Some(text.into());
    }
    let expression: hcl::edit::expr::Expression = text.trim().parse().ok()?;
    let value = hcl::eval::Evaluate::evaluate(&hcl::Expression::from(expression), &hcl::eval::Context::new()).ok()?;
    serde_json::to_string(&value).ok()
}

/// A boolean, a null, a quoted string or a number. Text that a number would not give back, such as `1.10`, is none.
fn scalar(text: &str) -> Option<String> {
    let text = text.trim();
    let is_exact = match serde_json::from_str(text).ok()? {
        Value::Number(number) => number.to_string() == text,
        _ => true,
    };
    is_exact.then(|| text.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_takes_the_declared_type_and_is_otherwise_literal() {
        for (text, kind, json) in [
            (r#"["${x}", 12345678901234567890123]"#, "list", Some(r#"["${x}", 12345678901234567890123]"#)),
            ("{ a = 1, b = [\"x\"] }\n", "map", Some(r#"{"a":1,"b":["x"]}"#)),
            ("[1]\nother = 2", "list", None),
            ("[file(\"/etc/passwd\")]", "list", None),
            ("3\n", "number", Some(r#""3""#)),
            ("[\"${x}\"]\n", "string", Some(r#""[\"${x}\"]\n""#)),
            ("[1]", "", Some(r#""[1]""#)),
        ] {
            assert_eq!(convert(text, kind).as_deref(), json, "{text}");
        }
    }

    #[test]
    fn text_for_any_type_is_the_value_that_it_spells() {
        for (text, json) in [
            (r#"{"web": {"size": 2}}"#, Some(r#"{"web": {"size": 2}}"#)),
            ("\n{ web = { size = 2 } }\n", Some(r#"{"web":{"size":2}}"#)),
            (r#"["a", 1,]"#, Some(r#"["a",1]"#)),
            ("3\n", Some("3")),
            ("-1.5", Some("-1.5")),
            ("true", Some("true")),
            ("null", Some("null")),
            (r#""[quoted""#, Some(r#""[quoted""#)),
            ("hello", Some(r#""hello""#)),
            ("", Some(r#""""#)),
            ("1.10", Some(r#""1.10""#)),
            ("007", Some(r#""007""#)),
            ("12e3", Some(r#""12e3""#)),
            ("2024-01-02", Some(r#""2024-01-02""#)),
            (r#"{"web": "#, None),
            ("[var.other]", None),
        ] {
            assert_eq!(convert(text, "any").as_deref(), json, "{text}");
        }
    }

    #[test]
    fn saved_layers_hide_their_secrets_but_not_what_is_plain() {
        let layers = |json: Value| serde_json::from_value::<Vec<Layer>>(json).unwrap();
        let earlier = layers(serde_json::json!([
            {"origin": "0", "secretName": "s", "texts": {"region": "eu-west-1", "password": "rotated"}},
            {"origin": "1", "typed": {"zone": "\"zone-a\"", "url": "\"old-url\""}, "secret": ["zone", "url"]},
        ]));
        let now = layers(serde_json::json!([{"origin": "1", "typed": {"zone": "\"zone-a\"", "url": "\"new-url\""}}]));
        let secrets = Secrets::default();
        share_secrets(&now, &earlier, &secrets);
        assert_eq!(secrets.scrub("eu-west-1 rotated zone-a old-url new-url"), "eu-west-1 *** zone-a *** new-url");
    }
}
