//! The files here stand for what is in users' clusters, so they are never renewed.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use terrace::{
    api::stack::record::{OutputIndex, Record},
    hook::{self, Route},
    names,
    settings::Settings,
};
use terrace_core::{
    api::{
        proposal::ProposalResult,
        release::report::RunnerReport,
        repository::{self, Index, Pulls, RepositorySpec},
    },
    deploy::{inventory::Inventory, pin::Pin},
    stack::{command, run::places::Places},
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

fn reread<T: DeserializeOwned + Serialize>(text: &str, name: &str) {
    assert_kept(&serde_json::from_str(text).unwrap(), &json!(serde_json::from_str::<T>(text).unwrap()), name);
}

#[test]
fn version_1_of_what_a_teams_work_stores_opens_whole() {
    reread::<Record>(include_str!("record-1-with-history.json"), "record");
    reread::<ProposalResult>(include_str!("proposal-result-1.json"), "result");
    reread::<Places>(r#"{"version": 1, "holders": [{"pod": "a", "podUid": "b", "limit": 4}]}"#, "places");
    reread::<command::Input>(r#"{"version": 1, "arguments": ["state", "push", "-"], "state": "{}"}"#, "command");
    reread::<command::Reply>(include_str!("reply-1.json"), "reply");
}

#[test]
fn version_1_of_what_a_releases_runner_stores_opens_whole() {
    reread::<Pin>(include_str!("pin-1.json"), "pin");
    reread::<Inventory>(include_str!("inventory-1.json"), "inventory");
    reread::<RunnerReport>(include_str!("report-1.json"), "report");
}

#[test]
fn version_1_of_what_a_repositorys_watcher_stores_opens_whole_and_a_newer_one_does_not() {
    let (index, pulls) = (include_str!("index-1.json"), include_str!("pulls-1.json"));
    assert_kept(&serde_json::from_str(index).unwrap(), &json!(repository::parse::<Index>(index).unwrap()), "index");
    assert_kept(&serde_json::from_str(pulls).unwrap(), &json!(repository::parse::<Pulls>(pulls).unwrap()), "pulls");
    let refusal = repository::parse::<Index>(r#"{"version": 2, "refs": []}"#).unwrap_err();
    assert_eq!(refusal, "it has format version 2, and this Terrace reads version 1");
}

#[test]
fn a_repositorys_spec_opens_whole_and_stays_valid() {
    let text = include_str!("repository-spec.json");
    reread::<RepositorySpec>(text, "spec");
    terrace_core::repository::validate::validate(&serde_json::from_str(text).unwrap(), "infra").unwrap();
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
fn a_receipt_that_cannot_be_read_stops_the_stack_and_keeps_its_children() {
    let stored: Value =
        serde_json::from_str(include_str!("../../fixtures/stack/before-apply-let-go/request.json")).unwrap();
    let names_of = |children: Vec<&Value>| -> BTreeSet<String> {
        children.iter().map(|child| child["metadata"]["name"].to_string()).collect()
    };
    let kinds = stored["children"].as_object().unwrap().values();
    let children = names_of(kinds.flat_map(|of_kind| of_kind.as_object().unwrap().values()).collect());
    for (data, words) in [
        (json!({"version": 2, "jobUid": "a"}), "a newer Terrace wrote this receipt"),
        (json!({"version": 1}), "missing field `jobUid`"),
    ] {
        for route in [Route::Sync, Route::Finalize] {
            let mut request = stored.clone();
            let receipts = request["children"]["ControllerRevision.apps/v1"].as_object_mut().unwrap();
            receipts.values_mut().next().unwrap()["data"] = data.clone();
            let answer =
                hook::answer(route, request.to_string().as_bytes(), &Settings::default(), Timestamp::UNIX_EPOCH);
            let response: Value = serde_json::from_str(&answer.unwrap().body).unwrap();
            let (reason, message) = ready(&response);
            assert!(reason == "Failed" && message.contains(words), "{message}");
            assert_eq!(names_of(response["children"].as_array().unwrap().iter().collect()), children);
            assert!(response["finalized"] != true && response["status"]["gate"].is_null());
        }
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
