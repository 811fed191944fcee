//! Walks a kind's schema, and makes the changes that set, switch and remove each field.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::{
    api::Kind,
    hints::{FieldHints, HINTS, patch, pod_of},
};

/// From one manifest that the API server accepts as new to another.
pub struct Change {
    pub title: String,
    pub from: Value,
    pub to: Value,
    /// What it stores for a new `to`.
    pub fresh: Value,
}

pub struct Survey<'a> {
    kind: &'a Kind,
    answers: HashMap<String, Result<Value, String>>,
    seen: HashSet<String>,
    /// The types whose fields have been tried.
    walked: HashSet<&'a str>,
    pub changes: Vec<Change>,
    /// How many were given a value.
    pub fields: usize,
    /// The fields that this server accepts and drops, as those of a feature that is off.
    pub not_stored: Vec<String>,
    /// The fields for which no valid value was found, each with the server's last refusal.
    pub untried: Vec<String>,
}

/// A field of an object, or the type that it refers to.
#[derive(Clone, Copy)]
struct Schema<'a> {
    type_name: &'a str,
    body: &'a Value,
}

impl<'a> Survey<'a> {
    pub fn of(kind: &'a Kind) -> Self {
        let (answers, seen, walked, changes, not_stored, untried) = Default::default();
        let mut all = Self { kind, answers, seen, walked, changes, fields: 0, not_stored, untried };
        let is_own = |(name, _): &(&String, _)| name.rsplit('.').next() == Some(&kind.name);
        let (_, body) = kind.schemas.as_object().unwrap().iter().find(is_own).unwrap();
        all.walk(Schema { type_name: &kind.name, body }, "", std::slice::from_ref(&kind.base));
        for family in &HINTS.kinds[&kind.name].families {
            all.add_family("/spec", family);
        }
        if let Some(pod) = pod_of(&kind.base) {
            HINTS.pods.iter().for_each(|family| all.add_family(pod, family));
        }
        all
    }

    fn fresh(&mut self, manifest: &Value) -> Result<Value, String> {
        self.answers.entry(manifest.to_string()).or_insert_with(|| self.kind.fresh(manifest)).clone()
    }

    fn add(&mut self, title: String, from: &Value, to: &Value) {
        if let (Ok(_), Ok(fresh)) = (self.fresh(from), self.fresh(to))
            && from != to
            && self.seen.insert(format!("{from}{to}"))
        {
            self.changes.push(Change { title, from: from.clone(), to: to.clone(), fresh });
        }
    }

    fn add_family(&mut self, place: &str, patches: &[Value]) {
        let mut members = Vec::new();
        for fields in patches {
            let mut manifest = self.kind.base.clone();
            patch(manifest.pointer_mut(place).unwrap(), fields);
            match self.fresh(&manifest) {
                Ok(_) => members.push((fields, manifest)),
                Err(refusal) => self.untried.push(format!("{fields}: {refusal}")),
            }
        }
        for (one, from) in &members {
            for (other, to) in &members {
                self.add(format!("{one} to {other}"), from, to);
            }
        }
    }

    fn resolve(&self, body: &'a Value) -> Schema<'a> {
        let reference = body["$ref"].as_str().or(body["allOf"][0]["$ref"].as_str());
        match reference.and_then(|reference| reference.rsplit('/').next()) {
            Some(name) => Schema { type_name: name.rsplit('.').next().unwrap(), body: &self.kind.schemas[name] },
            None => Schema { type_name: "", body },
        }
    }

    /// Tries each field of the object at `place`, in the first of `manifests` that can have it.
    fn walk(&mut self, object: Schema<'a>, place: &str, manifests: &[Value]) {
        // The API server fills in defaults type by type, so one place stands for all that have the type.
        let is_pod_of_another = object.type_name == "PodSpec" && self.kind.name != "Deployment";
        let is_repeat = !self.walked.insert(object.type_name) && object.type_name != "ObjectMeta";
        if (is_repeat || is_pod_of_another) && std::env::var_os("EVERY_PLACE").is_none() {
            return;
        }
        for (name, field) in object.body["properties"].as_object().into_iter().flatten() {
            let key = format!("{}.{name}", object.type_name);
            if ["apiVersion", "kind", "status"].contains(&&**name) && (place.is_empty() || name == "status")
                || HINTS.skipped.contains(&key)
                || HINTS.skipped.contains(&format!("{place}/{name}"))
            {
                continue;
            }
            let field = self.resolve(field);
            let valid = self.try_field(&key, field, place, name, manifests);
            let is_list = field.body["type"] == "array";
            let inner = if is_list { self.resolve(&field.body["items"]) } else { field };
            if let Some(first) = valid.first().filter(|_| inner.body["properties"].is_object()) {
                let place = format!("{place}/{name}{}", if is_list { "/0" } else { "" });
                // Of fields that exclude one another, each needs an object that has none of the others.
                let mut bare = first.clone();
                *bare.pointer_mut(&place).unwrap() = self.least(inner);
                self.walk(inner, &place, &[valid, vec![bare]].concat());
            }
        }
    }

    /// Adds the field's changes, and returns the valid manifests that have it.
    fn try_field(&mut self, key: &str, field: Schema<'a>, place: &str, name: &str, manifests: &[Value]) -> Vec<Value> {
        let (pointer, none) = (format!("{place}/{name}"), FieldHints::default());
        let hints = HINTS.fields.get(key).unwrap_or(&none);
        let (mut refusal, mut is_dropped) = (String::new(), false);
        for manifest in manifests {
            let mut without = manifest.clone();
            patch(without.pointer_mut(place).unwrap(), &hints.beside);
            if let Some(spec) = without.pointer_mut(pod_of(manifest).unwrap_or("/spec")) {
                patch(spec, &hints.spec);
            }
            let present = without.pointer_mut(place).unwrap().as_object_mut().unwrap().remove(name);
            let (mut valid, mut is_stored) = (Vec::new(), false);
            for value in present.into_iter().chain(self.values(key, field)) {
                let mut with = without.clone();
                with.pointer_mut(place).unwrap()[name] = value;
                match self.fresh(&with) {
                    Ok(stored) if !valid.contains(&with) => {
                        is_stored |= stored.pointer(&pointer).is_some();
                        valid.push(with);
                    }
                    Ok(_) => {}
                    Err(said) => refusal = said,
                }
            }
            is_dropped |= !valid.is_empty();
            if is_stored {
                self.fields += 1;
                for (index, with) in valid.iter().enumerate() {
                    let value = with.pointer(&pointer).unwrap();
                    self.add(format!("{pointer}: set to {value}"), &without, with);
                    self.add(format!("{pointer}: {value} removed"), with, &without);
                    self.add(format!("{pointer}: switched from {value}"), with, &valid[(index + 1) % valid.len()]);
                }
                return valid;
            }
        }
        if is_dropped {
            self.not_stored.push(pointer);
        } else {
            self.untried.push(format!("{key} at {pointer}: {refusal}"));
        }
        Vec::new()
    }

    fn values(&self, key: &str, field: Schema<'a>) -> Vec<Value> {
        let hinted = [key, field.type_name].into_iter().filter_map(|key| HINTS.fields.get(key));
        if let Some(values) = hinted.map(|hints| &hints.values).find(|values| !values.is_empty()) {
            return values.clone();
        }
        match (field.body["enum"].as_array(), field.body["type"].as_str()) {
            (Some(choices), _) => choices.clone(),
            (_, Some("string")) => vec![json!("a"), json!("b")],
            (_, Some("integer")) => vec![json!(1), json!(2)],
            (_, Some("boolean")) => vec![json!(true), json!(false)],
            (_, Some("array")) => {
                self.values("", self.resolve(&field.body["items"])).into_iter().map(|item| json!([item])).collect()
            }
            _ if field.body["additionalProperties"].is_object() => vec![json!({"a": "1"}), json!({"b": "2"})],
            _ => vec![self.least(field)],
        }
    }

    /// An object with only the fields that its type requires.
    fn least(&self, object: Schema<'a>) -> Value {
        let required = object.body["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let value = |name: &str| {
            let field = self.resolve(&object.body["properties"][name]);
            self.values(&format!("{}.{name}", object.type_name), field).swap_remove(0)
        };
        Value::Object(required.map(|name| (name.into(), value(name))).collect())
    }
}
