//! What is kept of a plan, tested on plans that real engines have made.

use std::{fs, path::Path};

use serde_json::{Value, json};
use terrace::{
    api::stack::{Action, Policy},
    plan::{
        baseline::Baseline,
        document::Plan,
        identity::{Key, Values},
        origin::Demand,
        summary::Summary,
        verdict,
    },
};

use crate::{plan_of, summarise};

/// Each case's name, plan and expectations.
pub fn cases() -> Vec<(String, String, Value)> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/plans")).unwrap();
    let folders = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_dir());
    let cases: Vec<_> = folders
        .map(|folder| {
            let read = |file| fs::read_to_string(folder.join(file)).unwrap();
            (folder.display().to_string(), read("plan.json"), serde_json::from_str(&read("expected.json")).unwrap())
        })
        .collect();
    assert!(cases.len() >= 16);
    cases
}

#[test]
fn every_real_plan_has_its_expected_summary() {
    for (name, text, expected) in cases() {
        let plan = Plan::parse(&text).unwrap();
        let status = Summary::of(&plan).status();
        let mut found = json!(status);
        for action in [Action::Replace, Action::Delete] {
            let listed = status.destructive.iter().filter(|change| change.action == action);
            found[action.to_string()] = listed.map(|change| change.address.as_str()).collect();
        }
        for field in ["add", "change", "destroy", "import", "forget", "move", "replace", "delete", "outputsChanged"] {
            assert_eq!(found[field], expected[field], "{name}: {field}");
        }
        assert_eq!(plan.errored, expected["exitCode"] == 1, "{name}");
    }
}

#[test]
fn no_secret_reaches_what_is_kept_of_a_plan() {
    let ask: Policy = serde_json::from_value(json!({"rules": [{"then": "Ask"}]})).unwrap();
    let mut searched = 0;
    for (name, text, expected) in cases() {
        let plan = Plan::parse(&text).unwrap();
        let (summary, values) = (Summary::of(&plan), Values::of(&plan, &[], &Key::new(&[1; 32]).unwrap()));
        let kept = json!([summary.status(), verdict::rule_on(&ask, &summary, false).held_by, values]).to_string();
        for secret in expected["secrets"].as_array().unwrap().iter().map(|secret| secret.as_str().unwrap()) {
            assert!(text.contains(secret) && !kept.contains(secret), "{name}");
            searched += 1;
        }
    }
    assert!(searched > 0);
}

#[test]
fn only_the_plan_whose_file_has_vanished_says_so() {
    for (name, text, _) in cases() {
        let origins = crate::trace(&text, &Baseline::default());
        assert_eq!(origins.addresses(|why| why.undoes_hand_edit).count(), 0, "{name}");
        let lost = origins.addresses(|why| why.demand == Demand::LostFile).count();
        assert_eq!(lost, usize::from(name.ends_with("tofu-drift")), "{name}");
    }
}

#[test]
fn a_long_list_of_losses_is_cut_and_counted() {
    let changes: Vec<String> = (0..5000).map(|index| format!("delete a.b[{index}]")).collect();
    let status = summarise(&plan_of(&changes.iter().map(String::as_str).collect::<Vec<_>>())).status();
    assert_eq!((status.destroy, status.destructive.len(), status.destructive_omitted), (5000, 50, Some(4950)));
}

#[test]
fn a_plan_of_another_major_version_is_refused() {
    let error = Plan::parse(r#"{"format_version": "2.0"}"#).unwrap_err();
    assert_eq!(error, "format_version: only plans of format 1.x can be read");
}
