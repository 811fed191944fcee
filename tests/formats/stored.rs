//! The files here stand for what is in users' clusters, so they are never renewed.

use serde_json::{Value, json};
use terrace::{
    api::stack::record::{OutputIndex, Record},
    names,
};

use crate::{object, ready, record, sync};

const RECORD: &str = include_str!("record-1.json");
const OUTPUTS: &str = include_str!("outputs-1.json");

/// Later versions may add fields, but must keep each of these.
fn assert_kept(stored: &Value, reread: &Value, path: &str) {
    let Some(fields) = stored.as_object() else { return assert_eq!(stored, reread, "{path}") };
    for (key, value) in fields {
        assert_kept(value, &reread[key], &format!("{path}.{key}"));
    }
}

#[test]
fn version_1_opens_whole() {
    assert_kept(&serde_json::from_str(RECORD).unwrap(), &json!(Record::parse(RECORD).unwrap()), "record");
    let index: OutputIndex = serde_json::from_str(OUTPUTS).unwrap();
    assert_kept(&serde_json::from_str(OUTPUTS).unwrap(), &json!(index), "outputs");
}

#[test]
fn a_field_from_a_later_release_is_passed_over() {
    assert_eq!(Record::parse(&RECORD.replacen('{', r#"{"later": [1],"#, 1)), Ok(Record::parse(RECORD).unwrap()));
}

#[test]
fn a_newer_record_stops_the_stack_and_says_why() {
    for newer in [r#"{"version": 2}"#, r#"{"version": 2, "sequence": "of another shape"}"#] {
        let response = sync(&json!({}), &[], &[record(newer)]);
        let (reason, message) = ready(&response);
        assert_eq!((reason, &response["children"]), ("Failed", &json!([])));
        assert!(message.contains("format version 2, and this Terrace reads version 1. Upgrade Terrace"), "{message}");
    }
}

#[test]
fn a_dependant_takes_version_1_outputs_and_waits_on_newer_ones() {
    let applied = json!({"status": {"conditions": [{"type": "Ready", "reason": "Applied"}]}});
    let with_index = |index: &str| {
        let secret = json!({"metadata": {"annotations": {names::OUTPUTS_ANNOTATION: index}}});
        let upstream = object("terrace.dev/v1alpha1", "Stack", "net", applied.clone());
        let spec = json!({"varsFrom": [{"stack": {"name": "net", "outputs": {"zones": "zones"}}}]});
        sync(&spec, &[], &[upstream, object("v1", "Secret", "net-outputs", secret)])
    };
    assert_eq!(ready(&with_index(OUTPUTS)).0, "Running");
    let refusal = "The outputs of Stack net have format version 2, and this Terrace reads version 1. Upgrade Terrace.";
    for newer in [&*OUTPUTS.replace(r#""version": 1"#, r#""version": 2"#), r#"{"version": 2, "outputs": []}"#] {
        assert_eq!(ready(&with_index(newer)), ("Waiting", refusal));
    }
}
