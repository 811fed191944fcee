//! Today's types hold every field that the release stored.
//!
//! No answer or command shows these formats whole, so this file alone reaches into the core.

use std::{collections::BTreeSet, io::Read};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use terrace_core::{
    api::{
        environment::{EnvironmentSpec, EnvironmentStatus},
        release::{ReleaseSpec, ReleaseStatus, journal::Entry},
        stack::{
            StackSpec, StackStatus,
            record::{OutputIndex, Record},
        },
    },
    plan::identity::{self, Key, Values},
};

use crate::{
    compare::{assert_none, losses},
    samples,
};

/// Reads `stored` as a `T`, and fails unless writing that gives all of it back.
#[track_caller]
fn assert_whole<T: DeserializeOwned + Serialize>(what: &str, stored: &Value) {
    let opened: T = serde_json::from_str(&stored.to_string()).unwrap_or_else(|error| panic!("{what}: {error}"));
    assert_none(&losses(what, stored, &json!(opened)));
}

fn secret(name: &str, key: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(samples::object("Secret", name)["data"][key].as_str().unwrap()).unwrap()
}

fn unzip(packed: &[u8]) -> Value {
    let mut text = String::new();
    flate2::read::GzDecoder::new(packed).read_to_string(&mut text).unwrap();
    serde_json::from_str(&text).unwrap()
}

fn record(stack: &str) -> String {
    samples::object("ConfigMap", &format!("{stack}-terrace-record"))["data"]["record.json"].as_str().unwrap().into()
}

#[test]
fn the_objects_open_whole() {
    for name in ["database", "refused"] {
        assert_whole::<StackSpec>(name, &samples::object("Stack", name)["spec"]);
        assert_whole::<StackStatus>(name, &samples::object("Stack", name)["status"]);
    }
    assert_whole::<ReleaseSpec>("shop", &samples::object("Release", "shop")["spec"]);
    assert_whole::<ReleaseStatus>("shop", &samples::object("Release", "shop")["status"]);
    assert_whole::<EnvironmentSpec>("preview", &samples::object("Environment", "preview")["spec"]);
    assert_whole::<EnvironmentStatus>("preview", &samples::object("Environment", "preview")["status"]);
}

#[test]
fn the_records_open_whole() {
    for stack in ["database", "refused"] {
        Record::parse(&record(stack)).unwrap();
        assert_whole::<Record>(stack, &serde_json::from_str(&record(stack)).unwrap());
    }
}

/// The type of the saved inputs is private to the runner, whose own test opens `tests/formats/inputs-1.json` whole. So that
/// file must have every field that the release wrote. The test of an upgrade destroys from inputs that the release saved.
#[test]
fn the_runners_sample_of_saved_inputs_has_every_field() {
    fn fields(inputs: &Value) -> BTreeSet<String> {
        let items = |list: &'static str| inputs[list].as_array().unwrap().iter().map(move |item| (list, item));
        let parts = [("inputs", inputs), ("backend", &inputs["backend"])];
        let mut all = BTreeSet::new();
        for (name, part) in parts.into_iter().chain(items("sources")).chain(items("layers")) {
            all.extend(part.as_object().unwrap().keys().map(|field| format!("{name}.{field}")));
        }
        all
    }
    let stored = unzip(&secret("database-terrace-inputs", "inputs.json.gz"));
    let tested: Value = serde_json::from_str(include_str!("../formats/inputs-1.json")).unwrap();
    assert_eq!(stored["version"], tested["version"]);
    assert_none(
        &fields(&stored).difference(&fields(&tested)).map(|field| format!("{field} is gone")).collect::<Vec<_>>(),
    );
}

#[test]
fn the_index_of_outputs_opens_whole() {
    let outputs = samples::object("Secret", "database-outputs");
    let index = outputs["metadata"]["annotations"]["terrace.dev/outputs"].as_str().unwrap();
    assert_whole::<OutputIndex>("index", &serde_json::from_str(index).unwrap());
}

#[test]
fn the_journal_opens_whole() {
    let mut entries = samples::objects();
    entries.retain(|object| object["metadata"]["name"].as_str().unwrap().starts_with("release-shop-"));
    assert!(entries.iter().any(|entry| entry["data"]["content"].is_string()));
    for entry in entries {
        assert_whole::<Entry>("entry", &entry["data"]);
    }
}

#[test]
fn the_digests_of_a_plan_open_whole_and_still_make_its_id() {
    assert_whole::<Values>("digests", &unzip(&secret("database-terrace-plan", "digests-1.json.gz")));
    let key = Key::new(&secret("database-terrace-key", "key")).unwrap();
    let plan = Record::parse(&record("database")).unwrap().plan.unwrap();
    assert_eq!(identity::id(&key, &plan.parts), samples::object("Stack", "database")["status"]["plan"]["id"]);
}
