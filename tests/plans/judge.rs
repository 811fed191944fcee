use std::collections::BTreeMap;

use serde_json::{Value, json};
use terrace::{
    api::stack::record::{
        Addresses, Inputs,
        Outcome::{Denied, Destroyed, Drifted, Held, Planned, Unchanged},
        Record, StateIdentity,
    },
    stack::{
        claim,
        judge::{
            Findings,
            Judgement::{self, Apply, End},
            judge,
        },
    },
};

use crate::{plan_of, summarise};

/// A run that plans one update after an edit, on the state that the record knows, with `edits` laid over that.
fn run(edits: &Value) -> (Judgement, Record) {
    let state = json!({"location": "here", "lineage": "l", "serial": 7, "resources": 2});
    let mut case = json!({
        "record": {"version": 1, "active": {}, "state": state, "settled": {"content": "old", "versions": "v"}},
        "spec": {"sources": []},
        "state": state,
        "inputs": {"content": "new", "versions": "v"},
        "changes": ["update a.b"],
    });
    for (path, value) in edits.as_object().unwrap() {
        *path.split('.').fold(&mut case, |inner, key| &mut inner[key]) = value.clone();
    }
    let changes: Vec<&str> = case["changes"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    let mut summary = summarise(&plan_of(&changes));
    if let Some(first) = summary.changes.first_mut() {
        first.undoes_drift = case["drifted"] == true;
    }
    let mut record = serde_json::from_value(case["record"].clone()).unwrap();
    let findings = Findings {
        has_changes: !changes.is_empty(),
        summary: &summary,
        id: "plan-1",
        parts: &BTreeMap::new(),
        state: &serde_json::from_value(case["state"].clone()).unwrap(),
        inputs: &serde_json::from_value(case["inputs"].clone()).unwrap(),
        deleted: case["deleted"] == true,
    };
    (judge(&mut record, &serde_json::from_value(case["spec"].clone()).unwrap(), &findings), record)
}

fn check(table: &[(Value, Judgement)]) {
    for (edits, expected) in table {
        assert_eq!(run(edits).0, *expected, "{edits}");
    }
}

#[test]
fn each_doubt_asks_and_only_the_plans_own_id_answers() {
    let reported = json!({"plan": "plan-0", "addresses": {"listed": ["a.b"], "total": 1}});
    for (mut edits, named) in [
        (json!({"record.state": null}), "new to this Stack, and already has 2 resources"),
        (json!({"state.location": "there"}), "another backend or workspace"),
        (json!({"state.lineage": "m"}), "emptied or replaced"),
        (json!({"state.serial": 6}), "older than the last: serial 6, not 7"),
        (json!({"state.serial": 8, "state.resources": 0}), "it was emptied; the last had 2 resources"),
        (json!({"record.crash": {"cause": "killed"}}), "the crash of the last apply"),
        (json!({"record.drift": reported}), "reported drift that it would undo (a.b)"),
        (json!({"changes": ["delete a.b"]}), "the default policy (delete a.b)"),
    ] {
        for (approved, expected) in [("", End(Held)), ("plan-0", End(Held)), ("plan-1", Apply)] {
            edits["spec.approvedPlan"] = approved.into();
            let (judgement, record) = run(&edits);
            let held_by = record.plan.unwrap().summary.held_by;
            assert!(judgement == expected && held_by.contains(named), "{edits}: {judgement:?} by {held_by}");
        }
    }
}

#[test]
fn a_state_in_doubt_is_not_learned_from_a_held_plan() {
    assert_eq!(run(&json!({"state.serial": 6})).1.state.unwrap().serial, 7);
    assert_eq!(run(&json!({"state.serial": 9, "changes": ["delete a.b"]})).1.state.unwrap().serial, 9);
}

#[test]
fn what_raises_no_doubt_goes_ahead() {
    check(&[
        (json!({}), Apply),
        (json!({"state.serial": 8}), Apply),
        (json!({"record.state": null, "state.resources": 0}), Apply),
        (json!({"record.crash": {}, "spec.retry": {"afterCrash": true}}), Apply),
        (json!({"record.drift": {"addresses": {"listed": ["a.other"], "total": 1}}}), Apply),
        (json!({"state.lineage": "m", "changes": []}), End(Unchanged)),
    ]);
}

#[test]
fn no_approval_overrides_deny_or_plan_mode() {
    let deny = json!({"rules": [{"then": "Deny"}]});
    check(&[
        (json!({"spec.policy": deny, "spec.approvedPlan": "plan-1"}), End(Denied)),
        (json!({"spec.policy": deny, "spec.approvedPlan": "plan-1", "state.serial": 6}), End(Denied)),
        (json!({"spec.mode": "Plan", "spec.approvedPlan": "plan-1"}), End(Planned)),
        (json!({"spec.mode": "Plan", "changes": []}), End(Planned)),
    ]);
}

#[test]
fn drift_is_reported_or_corrected_and_a_new_commit_is_not_drift() {
    check(&[
        (json!({"inputs.content": "old"}), End(Drifted)),
        (json!({"inputs.content": "old", "spec.approvedPlan": "plan-1"}), Apply),
        (json!({"inputs.content": "old", "spec.drift": "Correct"}), Apply),
        (json!({"inputs.content": "old", "spec.drift": "Correct", "changes": ["delete,create a.b"]}), End(Held)),
        // A credential was rotated.
        (json!({"inputs.content": "old", "inputs.versions": "w", "drifted": true}), End(Drifted)),
        (json!({"inputs.content": "old", "inputs.versions": "w"}), Apply),
        // A check finds a new commit.
        (json!({"record.active.order.purpose": "Check"}), Apply),
        (json!({"record.active.order.purpose": "Check", "drifted": true}), End(Drifted)),
        (
            json!({"record.active.order.purpose": "Check", "drifted": true, "changes": ["update a.b", "create a.c"]}),
            End(Held),
        ),
    ]);
}

#[test]
fn a_destroy_never_takes_a_lost_state_for_an_empty_one() {
    let deleting = |mut edits: Value| {
        (edits["deleted"], edits["spec.deletionPolicy"]) = (true.into(), "Destroy".into());
        edits
    };
    check(&[
        (deleting(json!({"changes": ["delete a.b"]})), Apply),
        (deleting(json!({"changes": ["delete a.b"], "spec.mode": "Plan"})), End(Held)),
        (json!({"changes": ["delete a.b"], "spec.mode": "Destroy"}), End(Held)),
        (deleting(json!({"changes": [], "state.serial": 8, "state.resources": 0})), End(Destroyed)),
        (deleting(json!({"changes": [], "state.lineage": "", "state.resources": 0})), End(Held)),
        (deleting(json!({"changes": [], "record.crash": {}})), End(Held)),
    ]);
}

/// The count of applies is part of the id, so an approval is spent exactly when that count moves.
#[test]
fn an_apply_spends_its_approval_unless_it_failed_and_changed_nothing() {
    let state = |serial| StateIdentity { serial, resources: 1, ..StateIdentity::default() };
    for (left, succeeded, spent) in
        [(Some(8), true, 1), (Some(7), true, 1), (Some(8), false, 1), (None, false, 1), (Some(7), false, 0)]
    {
        let mut record = run(&json!({})).1;
        let before = claim::begin_apply(&mut record, &state(7), Addresses::default());
        assert_eq!(record.applies, 1);
        claim::end_apply(&mut record, &before, left.map(state), succeeded.then(Inputs::default));
        assert_eq!((record.applies, record.plan.unwrap().applied), (spent, spent == 1), "{left:?} {succeeded}");
    }
}
