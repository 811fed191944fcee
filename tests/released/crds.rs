//! Today's CRDs take and keep every object that the release's did, and offer the same names and columns.

use std::{collections::BTreeSet, fs};

use serde_json::Value;

use crate::{
    compare::{assert_none, losses},
    samples,
};

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn is_subset(some: &Value, all: &Value) -> bool {
    items(some).iter().all(|item| items(all).contains(item))
}

/// Whether a keyword of a schema still allows all that it did. One that is not known here must not change at all.
fn is_as_wide(keyword: &str, released: &Value, today: &Value) -> bool {
    let rules = |validations: &Value| items(validations).iter().map(|it| it["rule"].clone()).collect::<Value>();
    let bounds = released.as_f64().zip(today.as_f64());
    match keyword {
        "description" => true,
        "required" => is_subset(today, released),
        "x-kubernetes-validations" => is_subset(&rules(today), &rules(released)),
        "enum" => today.is_null() || (!released.is_null() && is_subset(released, today)),
        "maximum" | "maxItems" | "maxLength" => today.is_null() || bounds.is_some_and(|(was, is)| is >= was),
        "minimum" | "minItems" | "minLength" => today.is_null() || bounds.is_some_and(|(was, is)| is <= was),
        "pattern" => today.is_null() || released == today,
        _ => released == today,
    }
}

/// Whether a rule holds for every object that has a field which the release required.
fn is_implied(validation: &Value, released: &Value) -> bool {
    let rule = validation["rule"].as_str().unwrap();
    items(&released["required"])
        .iter()
        .any(|field| rule.starts_with(&format!("has(self.{}) || ", field.as_str().unwrap())))
}

/// Today's rules without the alternatives of an "exactly one of" that name a field which no object of the release has.
fn without_new_alternatives(released: &Value, today: &Value) -> Value {
    let mut validations = today["x-kubernetes-validations"].clone();
    let fields = today["properties"].as_object().into_iter().flat_map(serde_json::Map::keys);
    for field in fields.filter(|field| released["properties"].get(field).is_none()) {
        for validation in validations.as_array_mut().into_iter().flatten() {
            let rule = validation["rule"].as_str().unwrap();
            if rule.ends_with("].exists_one(given, given)") {
                validation["rule"] = rule.replace(&format!(", has(self.{field})"), "").into();
            }
        }
    }
    validations
}

fn narrowings(path: &str, released: &Value, today: &Value) -> Vec<String> {
    let Some(today_keywords) = today.as_object() else { return vec![format!("{path} is gone")] };
    let keywords: BTreeSet<&String> = released.as_object().unwrap().keys().chain(today_keywords.keys()).collect();
    let mut found = Vec::new();
    for keyword in keywords {
        let (was, is) = (&released[keyword], &today[keyword]);
        match (keyword.as_str(), was) {
            ("properties", Value::Object(fields)) => {
                for (name, field) in fields {
                    found.extend(narrowings(&format!("{path}.{name}"), field, &is[name]));
                }
            }
            ("items" | "additionalProperties", Value::Object(_)) => {
                found.extend(narrowings(&format!("{path}[]"), was, is));
            }
            ("x-kubernetes-validations", Value::Null) if items(is).iter().all(|it| is_implied(it, released)) => {}
            ("x-kubernetes-validations", _) if is_as_wide(keyword, was, &without_new_alternatives(released, today)) => {
            }
            _ if is_as_wide(keyword, was, is) => {}
            _ => found.push(format!("{path}: {keyword} was {was} and is {is}")),
        }
    }
    found
}

/// A CRD's spec without the schema of `v1alpha1`, and that schema.
fn split(yaml: &str) -> (Value, Value) {
    let mut spec = serde_saphyr::from_str::<Value>(yaml).unwrap()["spec"].take();
    let version = spec["versions"].as_array_mut().unwrap().iter_mut().find(|version| version["name"] == "v1alpha1");
    let schema = version.expect("v1alpha1 is gone")["schema"]["openAPIV3Schema"].take();
    (spec, schema)
}

#[test]
fn no_name_column_or_field_is_gone_and_nothing_is_narrower() {
    let mut found = Vec::new();
    for kind in ["environments", "releases", "stacks"] {
        let shipped = fs::read_to_string(format!("{}/manifests/crds/{kind}.yaml", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let (released, released_schema) = split(&samples::text(&format!("crds/{kind}.yaml")));
        let (today, today_schema) = split(&shipped);
        found.extend(losses(kind, &released, &today));
        found.extend(narrowings(kind, &released_schema, &today_schema));
    }
    assert_none(&found);
}
