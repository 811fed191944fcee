//! Why a plan changes something, on the habits of real providers.

use serde_json::{Value, json, value::to_raw_value};
use terrace::plan::{
    baseline::{Baseline, Instance},
    document::Plan,
    origin::{
        Demand::{self, LostFile, NewValue, Nothing, Recurring, Uncertain},
        Why,
    },
};

use crate::{key, trace};

/// Marks a value that is known only after the apply.
const UNKNOWN: &str = "?";

fn mask(value: &Value) -> Value {
    match value {
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), mask(field))).collect(),
        Value::Array(items) => items.iter().map(mask).collect(),
        other => (other == UNKNOWN).into(),
    }
}

/// A plan for the resource `a.b`, as the state has it, as it really is, and as the module wants it.
/// The module gives its attribute `set` an expression, and its blocks `rule` are dynamic.
fn plan(kind: &str, in_state: &Value, real: &Value, wanted: &Value) -> String {
    let action = match (real, wanted) {
        (Value::Null, _) => "create",
        (_, Value::Null) => "delete",
        _ if real == wanted => "no-op",
        _ => "update",
    };
    let change = json!({"actions": [action], "before": real, "after": wanted, "after_unknown": mask(wanted)});
    let drift = json!({"address": "a.b", "change": {"actions": ["update"], "before": in_state, "after": real}});
    let block = json!({"address": "a.b", "expressions": {"set": {"references": ["c.d"]}}});
    json!({
        "format_version": "1.2",
        "resource_drift": if in_state == real { vec![] } else { vec![drift] },
        "resource_changes": [{"address": "a.b", "type": kind, "change": change}],
        "configuration": {"root_module": {"resources": [block]}},
    })
    .to_string()
}

fn why(baseline: &Baseline, in_state: &Value, real: &Value, wanted: &Value) -> (bool, Demand) {
    let Why { undoes_hand_edit, demand } = trace(&plan("a", in_state, real, wanted), baseline).changes[0].1;
    (undoes_hand_edit, demand)
}

/// The baseline after `applied` has left the resource as `left`.
fn after_apply(mut baseline: Baseline, applied: &str, left: &Value, failed: bool) -> Baseline {
    let attributes = to_raw_value(left).unwrap();
    let state = [Instance { address: "a.b".into(), attributes: Some(&attributes) }];
    baseline.note_apply(&Plan::parse(applied).unwrap(), &state, &|_| failed, &key());
    baseline
}

fn created(values: &Value) -> Baseline {
    after_apply(Baseline::default(), &plan("a", &Value::Null, &Value::Null, values), values, false)
}

#[test]
fn a_hand_edit_is_told_from_a_providers_habits_and_from_a_new_value() {
    let (a, b, c) = (json!({"port": 22}), json!({"port": 80}), json!({"port": 443}));
    let disk = |size: u8, seen: u8| json!({"disk": [{"size": size, "seen": seen}]});
    for (in_state, real, wanted, expected) in [
        // Normalising.
        (json!({"tags": null}), json!({"tags": {}}), json!({"tags": {"Team": "x"}}), (false, NewValue)),
        (json!({"ids": null}), json!({"ids": []}), json!({"ids": ["x"]}), (false, NewValue)),
        (json!({"on": null}), json!({"on": false}), json!({"on": true}), (false, NewValue)),
        (json!({"log": []}), json!({"log": [{"on": false}]}), json!({"log": [{"on": true}]}), (false, NewValue)),
        (
            json!({"doc": r#"{"a": 1, "b": 2}"#}),
            json!({"doc": r#"{"b":2,"a":1}"#}),
            json!({"doc": "{}"}),
            (false, NewValue),
        ),
        (json!({"rule": [a, b]}), json!({"rule": [b, a]}), json!({"rule": [b, a, c]}), (false, NewValue)),
        // Computed values.
        (
            json!({"size": 1, "status": [a]}),
            json!({"size": 1, "status": [b]}),
            json!({"size": 2, "status": UNKNOWN}),
            (false, NewValue),
        ),
        (
            json!({"size": 1, "seen": 1}),
            json!({"size": 1, "seen": 2}),
            json!({"size": 2, "seen": 2}),
            (false, NewValue),
        ),
        (
            json!({"size": 1, "seen": 1}),
            json!({"size": 1, "seen": 2}),
            json!({"size": 2, "seen": UNKNOWN}),
            (false, NewValue),
        ),
        (disk(1, 1), disk(1, 2), disk(2, 2), (false, NewValue)),
        (json!({"set": "noon"}), json!({"set": "noon"}), json!({"set": UNKNOWN}), (false, Uncertain)),
        // Hand edits.
        (json!({"size": 1}), json!({"size": 2}), json!({"size": 1}), (true, Nothing)),
        (json!({"on": true}), json!({"on": false}), json!({"on": true}), (true, Nothing)),
        (json!({"tags": null}), json!({"tags": {"Hand": ""}}), json!({"tags": {}}), (true, Nothing)),
        (json!({"rule": [a]}), json!({"rule": [b, a]}), json!({"rule": [a]}), (true, Nothing)),
        (json!({"rule": [a, b]}), json!({"rule": [b, a]}), json!({"rule": [a, b]}), (true, Nothing)),
        (json!({"size": 1}), Value::Null, json!({"size": 1}), (true, Uncertain)),
        (
            json!({"do": [{"allow": [{}]}]}),
            json!({"do": [{"block": [{}]}]}),
            json!({"do": [{"allow": [{}]}]}),
            (true, Nothing),
        ),
        // Hand edits under a change.
        (json!({"rule": [a, b]}), json!({"rule": [a]}), json!({"rule": [a, c]}), (true, NewValue)),
        (json!({"rule": [a, b]}), json!({"rule": [b, a]}), json!({"rule": [a, b, c]}), (true, NewValue)),
        (json!({"size": 1}), json!({"size": 2}), json!({"size": 3}), (true, NewValue)),
        (json!({"tags": null}), json!({"tags": {"Hand": "x"}}), json!({"tags": {"Team": "x"}}), (true, NewValue)),
        (json!({"rule": [a]}), json!({"rule": [b, a]}), json!({"rule": [a, c]}), (true, NewValue)),
        (json!({"rule": [a, b]}), json!({"rule": [a]}), json!({"rule": [c, b]}), (true, NewValue)),
        (json!({"rule": [a]}), json!({"rule": [a, b]}), json!({"rule": UNKNOWN}), (true, Uncertain)),
        (json!({"set": 1}), json!({"set": 2}), json!({"set": UNKNOWN}), (true, Uncertain)),
        // A hand edit that the module adopts is not undone.
        (json!({"rule": [a]}), json!({"rule": [a, b]}), json!({"rule": [a, b, c]}), (false, NewValue)),
    ] {
        for baseline in [Baseline::default(), created(&in_state)] {
            assert_eq!(why(&baseline, &in_state, &real, &wanted), expected, "{in_state} {real} {wanted} {baseline:?}");
        }
    }
}

#[test]
fn a_file_is_deleted_by_hand_only_where_it_would_outlive_the_pod() {
    for (path, content, expected) in [
        ("a.ini", "x", (false, LostFile)),
        ("a.ini", "y", (false, NewValue)),
        ("/volume/a.ini", "x", (true, Uncertain)),
    ] {
        let in_state = json!({"filename": path, "content": "x", "id": "1"});
        let wanted = json!({"filename": path, "content": content, "id": UNKNOWN});
        let found = trace(&plan("local_file", &in_state, &Value::Null, &wanted), &Baseline::default()).changes[0].1;
        assert_eq!((found.undoes_hand_edit, found.demand), expected, "{path} {content}");
    }
}

#[test]
fn an_edit_that_went_into_the_state_is_still_a_hand_edit() {
    let (one, two) = (json!({"size": 1}), json!({"size": 2}));
    assert_eq!(why(&created(&one), &two, &two, &one), (true, Nothing));
    assert_eq!(why(&created(&one), &Value::Null, &Value::Null, &one), (true, Uncertain));
}

#[test]
fn a_hand_edit_that_the_module_has_adopted_can_be_reverted_by_the_module() {
    let (one, two) = (json!({"size": 1}), json!({"size": 2}));
    let mut baseline = created(&one);
    baseline.accept(&Plan::parse(&plan("a", &one, &two, &two)).unwrap(), &key());
    assert_eq!(why(&baseline, &one, &two, &one), (false, NewValue));
    assert_eq!(why(&baseline, &one, &one, &two), (true, Nothing));
}

#[test]
fn a_reported_hand_edit_is_never_accepted() {
    let (one, two) = (json!({"size": 1}), json!({"size": 2}));
    for (mut baseline, real) in [(Baseline::default(), &two), (created(&one), &two), (created(&one), &Value::Null)] {
        baseline.accept(&Plan::parse(&plan("a", &one, real, &one)).unwrap(), &key());
        // Someone has refreshed the state since.
        assert!(why(&baseline, real, real, &one).0, "{real}");
    }
}

#[test]
fn an_update_that_failed_but_was_stored_is_still_asked_for() {
    let (one, two) = (json!({"size": 1}), json!({"size": 2}));
    let baseline = after_apply(created(&one), &plan("a", &one, &one, &two), &two, true);
    assert_eq!(why(&baseline, &two, &one, &two), (false, NewValue));
}

#[test]
fn a_hand_edit_that_a_failed_apply_did_not_reach_stays_one() {
    let server = |size: u8, seen: u8| json!({"size": size, "seen": seen});
    let undoing = plan("a", &server(1, 1), &server(2, 2), &server(1, 2));
    // The apply has failed at another resource, and has left the edit in the state, beside a value that is not the plan's.
    let left = server(2, 3);
    let baseline = after_apply(created(&server(1, 1)), &undoing, &left, false);
    assert_eq!(why(&baseline, &left, &left, &server(1, 3)), (true, Nothing));
}

#[test]
fn what_does_not_take_is_perpetual_until_someone_edits_it() {
    let (wanted, real) = (json!({"size": 1, "parameter": ["a"]}), json!({"size": 1, "parameter": []}));
    let applied = plan("a", &Value::Null, &Value::Null, &wanted);
    let mut baseline = created(&wanted);
    let again = plan("a", &wanted, &real, &wanted);
    baseline.note_second_plan(&Plan::parse(&applied).unwrap(), &[].into(), &Plan::parse(&again).unwrap(), &key());
    for _ in 0..2 {
        assert_eq!(why(&baseline, &wanted, &real, &wanted), (false, Recurring));
        baseline.accept(&Plan::parse(&again).unwrap(), &key());
    }
    assert_eq!(why(&baseline, &wanted, &real, &json!({"size": 1, "parameter": ["a", "b"]})), (false, NewValue));
    assert_eq!(why(&baseline, &wanted, &json!({"size": 1, "parameter": ["hand"]}), &wanted), (true, NewValue));
    assert_eq!(why(&baseline, &wanted, &json!({"size": 2, "parameter": []}), &wanted), (true, Recurring));
}

#[test]
fn a_value_that_differs_in_every_plan_is_no_new_value() {
    let token = |token: u8| json!({"token": token});
    let mut baseline = created(&token(1));
    let (applied, again) =
        (plan("a", &Value::Null, &Value::Null, &token(1)), plan("a", &token(1), &token(1), &token(2)));
    baseline.note_second_plan(&Plan::parse(&applied).unwrap(), &[].into(), &Plan::parse(&again).unwrap(), &key());
    assert_eq!(why(&baseline, &token(1), &token(1), &token(3)), (false, Uncertain));
}

#[test]
fn a_hand_edit_during_an_apply_is_not_learned_as_perpetual() {
    let (old, new, edited) = (json!({"size": 1, "on": true}), json!({"size": 2, "on": true}), json!({"size": 2}));
    let (applied, again) = (plan("a", &old, &old, &new), plan("a", &new, &edited, &new));
    let mut baseline = after_apply(created(&old), &applied, &new, false);
    baseline.note_second_plan(&Plan::parse(&applied).unwrap(), &[].into(), &Plan::parse(&again).unwrap(), &key());
    assert_eq!(why(&baseline, &new, &edited, &new), (true, Nothing));
}

#[test]
fn an_edit_of_a_value_that_an_update_has_just_set_is_told_from_one_that_did_not_take() {
    let size = |size: u8| json!({"size": size});
    for (real, expected) in
        [(size(9), (true, Nothing)), (size(1), (false, Recurring)), (json!({"size": null}), (false, Recurring))]
    {
        let (applied, again) = (plan("a", &size(1), &size(1), &size(2)), plan("a", &size(2), &real, &size(2)));
        let mut baseline = after_apply(created(&size(1)), &applied, &size(2), false);
        baseline.note_second_plan(&Plan::parse(&applied).unwrap(), &[].into(), &Plan::parse(&again).unwrap(), &key());
        assert_eq!(why(&baseline, &size(2), &real, &size(2)), expected, "{real}");
    }
}

#[test]
fn a_baseline_holds_no_value() {
    let stored = json!(created(&json!({"password": "hunter2", "auth": [{"token": "hunter2"}]}))).to_string();
    assert!(stored.contains("password") && !stored.contains("hunter2"), "{stored}");
}

/// A plan for a group and for a rule, of which at most one can be as the module wants it.
fn quarrel(group_has_rule: bool, rule_names: &str) -> String {
    let (group, rule) = (json!({"id": "g", "rules": []}), json!({"id": "r", "group": rule_names}));
    let entry = |address, action, before, after: &Value| json!({"address": address, "change": {"actions": [action], "before": before, "after": after}});
    let changes = if group_has_rule {
        [
            entry("a.group", "update", json!({"id": "g", "rules": ["r"]}), &group),
            entry("a.rule", "no-op", rule.clone(), &rule),
        ]
    } else {
        [entry("a.group", "no-op", group.clone(), &group), entry("a.rule", "create", Value::Null, &rule)]
    };
    json!({"format_version": "1.2", "resource_changes": changes}).to_string()
}

#[test]
fn a_diff_that_moves_between_two_resources_stays_perpetual_only_if_they_are_linked() {
    for (rule_names, expected) in [("g", Why::new(false, Recurring)), ("another", Why::new(true, Uncertain))] {
        let (with_rule, without_rule) = (quarrel(true, rule_names), quarrel(false, rule_names));
        let values = [json!({"id": "g", "rules": []}), json!({"id": "r", "group": rule_names})]
            .map(|it| to_raw_value(&it).unwrap());
        let state = [("a.group", &values[0]), ("a.rule", &values[1])]
            .map(|(address, values)| Instance { address: address.into(), attributes: Some(values) });
        let (applied, mut baseline) = (Plan::parse(&with_rule).unwrap(), Baseline::default());
        baseline.note_apply(&applied, &state, &|_| false, &key());
        baseline.note_second_plan(&applied, &["a.group"].into(), &Plan::parse(&without_rule).unwrap(), &key());
        assert_eq!(trace(&without_rule, &baseline).changes, [("a.rule".into(), expected)]);
    }
}

#[test]
fn only_the_attributes_that_were_edited_are_named() {
    let (in_state, real) = (json!({"size": 1, "tags": null, "days": 7}), json!({"size": 1, "tags": {}, "days": 90}));
    let origins =
        trace(&plan("a", &in_state, &real, &json!({"size": 2, "tags": {"A": "b"}, "days": 7})), &Baseline::default());
    assert_eq!(Vec::from_iter(origins.edited_attributes), ["days"]);
}
