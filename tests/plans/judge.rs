//! What a run does with its plan, given the record and the spec.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use terrace::{
    api::stack::record::{
        Addresses, Inputs,
        Outcome::{Denied, Destroyed, Drifted, Held, Planned, Unchanged},
        Record, StateIdentity,
    },
    plan::origin::{Demand, Origins, Why},
    stack::{
        claim::{self, ApplyFailure},
        judge::{
            Findings,
            Judgement::{self, Apply, End},
            judge,
        },
        memory::{self, EarlierLife},
    },
};

use crate::{plan_of, summarise};

/// A run that plans one update after an edit, on the state that the record knows, with `edits` laid over that.
fn run(edits: &Value) -> (Judgement, Record) {
    let state = json!({"location": "here", "lineage": "l", "serial": 7, "resources": 2});
    let mut case = json!({
        "record": {"version": 1, "active": {}, "state": state, "settled": {"content": "old", "versions": "v", "module": "old"}},
        "spec": {"sources": []},
        "state": state,
        "inputs": {"content": "new", "versions": "v", "module": "new"},
        "changes": ["update a.b"],
    });
    for (path, value) in edits.as_object().unwrap() {
        *path.split('.').fold(&mut case, |inner, key| &mut inner[key]) = value.clone();
    }
    let changes: Vec<&str> = case["changes"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
    let summary = summarise(&plan_of(&changes));
    let why = |index: usize| match case["why"][index].as_str().unwrap_or("new value") {
        "new value" => Why::new(false, Demand::NewValue),
        "hand edit" => Why::new(true, Demand::Nothing),
        "hand edit and new value" => Why::new(true, Demand::NewValue),
        "deleted by hand" => Why::new(true, Demand::Uncertain),
        "unknown" => Why::new(false, Demand::Uncertain),
        "recurring" => Why::new(false, Demand::Recurring),
        "lost file" => Why::new(false, Demand::LostFile),
        other => panic!("{other}"),
    };
    let traced = summary.changes.iter().enumerate().map(|(index, change)| (change.address.clone(), why(index)));
    let origins = Origins { changes: traced.collect(), ..Origins::default() };
    let mut record = serde_json::from_value(case["record"].clone()).unwrap();
    let findings = Findings {
        has_changes: !changes.is_empty(),
        summary: &summary,
        origins: &origins,
        id: "plan-1",
        former_id: Some("plan-former"),
        parts: &BTreeMap::new(),
        state: &serde_json::from_value(case["state"].clone()).unwrap(),
        inputs: &serde_json::from_value(case["inputs"].clone()).unwrap(),
        deleted: case["deleted"] == true,
        objections: &[],
        is_outside_window: false,
        is_reviewed: false,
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
    for (mut edits, named) in [
        (json!({"record.state": null}), "new to this Stack, and already has 2 resources"),
        (json!({"state.location": "there"}), "another backend or workspace"),
        (json!({"state.lineage": "m"}), "emptied or replaced"),
        (json!({"state.serial": 6}), "older than the last: serial 6, not 7"),
        (json!({"state.serial": 8, "state.resources": 0}), "it was emptied; the last had 2 resources"),
        (json!({"record.crash": {"cause": "killed"}}), "the crash of the last apply"),
        (json!({"why": ["hand edit and new value"]}), "reported drift that it would undo (a.b)"),
        (json!({"changes": ["delete a.b"]}), "the default policy (delete a.b)"),
    ] {
        for (approved, expected) in [("", End(Held)), ("plan-0", End(Held)), ("plan-1", Apply), ("plan-former", Apply)]
        {
            edits["spec.approvedPlan"] = approved.into();
            let (judgement, record) = run(&edits);
            let held_by = record.plan.unwrap().summary.held_by;
            assert!(judgement == expected && held_by.contains(named), "{edits}: {judgement:?} by {held_by}");
        }
    }
}

#[test]
fn an_empty_state_is_a_doubt_for_a_stack_that_has_lost_its_record() {
    let empty = json!({"location": "here", "lineage": "new", "serial": 0, "resources": 0});
    for (resource_count, has_other_signs, is_doubted) in
        [(Some(2), false, true), (None, true, true), (Some(0), false, false), (None, false, false)]
    {
        let mut record = Record::new();
        memory::begin_record(&mut record, EarlierLife { resource_count, has_other_signs });
        let creating = json!({"record": record, "state": empty, "changes": ["create a.b"]});
        let (judgement, after) = run(&creating);
        assert_eq!(judgement, if is_doubted { End(Held) } else { Apply });
        // The doubt outlasts the count, which the run has now set to zero.
        assert_eq!(run(&json!({"record": after, "state": empty, "changes": ["create a.b"]})).0, judgement);
        let destroying = json!({
            "record": record, "state": empty, "changes": [], "deleted": true, "spec.deletionPolicy": "Destroy",
        });
        assert_eq!(run(&destroying).0, if is_doubted { End(Held) } else { End(Destroyed) });
    }
}

#[test]
fn a_restored_record_asks_until_that_very_copy_is_confirmed() {
    for (written_to, confirmed, expected) in [
        ("live", None, Apply),
        ("", None, Apply),
        ("backed-up", None, End(Held)),
        ("backed-up", Some("backed-up"), End(Held)),
        ("backed-up", Some("live"), Apply),
    ] {
        let mut record = Record { written_to: written_to.into(), ..Record::new() };
        memory::note_restore(&mut record, "live", confirmed);
        // The first run has written to the copy, and the next must still know.
        record.written_to = "live".into();
        memory::note_restore(&mut record, "live", confirmed);
        assert_eq!(run(&json!({"record.restored": record.restored})).0, expected);
    }
    check(&[
        (json!({"record.restored": true, "changes": []}), End(Unchanged)),
        (json!({"record.restored": true, "spec.approvedPlan": "plan-1"}), Apply),
        // What was made after the backup is in no plan, so a destroy with nothing to do proves nothing.
        (json!({"record.restored": true, "changes": [], "spec.mode": "Destroy"}), End(Held)),
        (json!({"record.restored": false, "changes": [], "spec.mode": "Destroy"}), End(Destroyed)),
    ]);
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

/// A crash takes the baseline, so a hand edit that is also in the state now looks like a new value of the module.
#[test]
fn a_reported_hand_edit_still_asks_after_the_apply_that_was_to_undo_it_has_crashed() {
    let retry = |drift: Value| json!({"record.crash": {}, "spec.retry": {"afterCrash": true}, "record.drift": drift});
    let only = |address: &str| json!({"listed": [address], "total": 1});
    check(&[
        (retry(json!({"addresses": only("a.b")})), End(Held)),
        (retry(json!({"addresses": only("a.undone")})), Apply),
        (retry(json!({"addresses": only("a.b"), "fromReads": true})), Apply),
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

/// The ways in which a run can start without the module having changed.
fn unasked_starts() -> [Value; 3] {
    let same = json!({"content": "old", "versions": "v", "module": "old"});
    let readme = json!({"content": "new", "versions": "v", "module": "old"});
    let credential = json!({"content": "old", "versions": "w", "module": "old"});
    [same, readme, credential]
}

#[test]
fn a_hand_edit_is_only_reported_whatever_started_the_run() {
    for inputs in unasked_starts() {
        for purpose in ["Change", "Check"] {
            for why in [json!(["hand edit", "recurring"]), json!(["deleted by hand", "unknown"])] {
                let changes = ["update a.b", "update a.c"];
                let edits =
                    json!({"inputs": inputs, "record.active.order.purpose": purpose, "changes": changes, "why": why});
                let (judgement, record) = run(&edits);
                assert_eq!(
                    (judgement, record.drift.unwrap().addresses.listed),
                    (End(Drifted), vec!["a.b".into()]),
                    "{edits}"
                );
            }
        }
    }
    let [same, ..] = unasked_starts();
    check(&[
        // A commit that changes only a comment.
        (json!({"why": ["hand edit"]}), End(Drifted)),
        (json!({"why": ["hand edit"], "inputs": same, "spec.approvedPlan": "plan-1"}), Apply),
        (json!({"why": ["hand edit"], "inputs": same, "spec.drift": "Correct"}), Apply),
        (
            json!({"why": ["hand edit"], "inputs": same, "spec.drift": "Correct", "changes": ["delete,create a.b"]}),
            End(Held),
        ),
        (json!({"why": ["hand edit", "new value"], "changes": ["update a.b", "create a.c"]}), End(Held)),
        (
            json!({"why": ["hand edit", "new value"], "changes": ["update a.b", "create a.c"], "spec.drift": "Correct"}),
            Apply,
        ),
    ]);
}

#[test]
fn what_was_asked_for_stays_pending_through_every_check() {
    let deny = json!({"rules": [{"then": "Deny"}]});
    for (edits, pending) in [
        (json!({"changes": ["delete,create a.b"]}), Held),
        (json!({"changes": ["delete,create a.b"], "why": ["unknown"]}), Held),
        (json!({"why": ["hand edit and new value"]}), Held),
        (json!({"spec.policy": deny}), Denied),
        (
            json!({"spec.policy": deny, "inputs": {"content": "old", "versions": "v", "upstream": "u", "module": "new"}}),
            Denied,
        ),
        (json!({"spec.policy": deny, "record.settled": null, "why": ["hand edit"]}), Denied),
    ] {
        let mut edits = edits;
        for _ in 0..3 {
            let (judgement, record) = run(&edits);
            assert_eq!(judgement, End(pending), "{edits}");
            edits["record"] = json!(record);
            edits["record.active.order.purpose"] = "Check".into();
        }
    }
}

#[test]
fn a_commit_that_an_earlier_release_took_for_drift_is_applied() {
    let drift = json!({"plan": "plan-1", "addresses": {"listed": ["a.b"], "total": 1}});
    check(&[(json!({"record.drift": drift, "record.settled": {"content": "old", "versions": "v"}}), Apply)]);
}

#[test]
fn habits_are_named_are_no_drift_and_hold_up_no_edit() {
    for (why, list) in [("unknown", "perpetual"), ("recurring", "perpetual"), ("lost file", "lostFiles")] {
        for inputs in unasked_starts() {
            let (judgement, record) = run(&json!({"inputs": inputs, "why": [why]}));
            assert_eq!((judgement, &record.drift), (End(Unchanged), &None), "{why} {inputs}");
            assert_eq!(json!(record.habits)[list]["listed"], json!(["a.b"]));
            let edit = json!({"record": record, "inputs.content": "newer", "why": [why, "new value"], "changes": ["update a.b", "update a.c"]});
            assert_eq!(run(&edit).0, Apply, "{why}");
        }
    }
}

#[test]
fn what_a_data_source_wants_is_reported_and_holds_up_no_edit() {
    let [same, readme, _] = unasked_starts();
    let (judgement, record) = run(&json!({"inputs": same}));
    assert_eq!((judgement, record.drift.as_ref().unwrap().from_reads), (End(Drifted), true));
    check(&[
        (json!({"record": record, "inputs": readme}), End(Drifted)),
        (json!({"record": record, "inputs.content": "newer"}), Apply),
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
        if succeeded {
            claim::end_apply(&mut record, left.map(state), Inputs::default());
        } else {
            claim::fail_apply(&mut record, &before, left.map(state), ApplyFailure::default());
        }
        assert_eq!((record.applies, record.plan.unwrap().applied), (spent, spent == 1), "{left:?} {succeeded}");
    }
}

#[test]
fn a_state_that_is_deleted_or_replaced_around_an_apply_is_not_taken_for_its_result() {
    let state = |lineage: &str, serial, resources| StateIdentity {
        lineage: lineage.into(),
        serial,
        resources,
        ..StateIdentity::default()
    };
    let (full, empty) = (state("a", 7, 3), state("", 0, 0));
    for (planned, found, succeeded, is_own) in [
        (&full, state("a", 8, 4), true, true),
        (&full, state("a", 7, 3), false, true),
        (&full, state("a", 8, 0), false, true),
        (&full, state("b", 1, 0), false, false),
        (&full, state("b", 9, 4), true, false),
        (&full, state("a", 6, 3), false, false),
        (&empty, state("a", 1, 1), true, true),
        (&empty, state("a", 1, 0), false, true),
        (&empty, state("b", 1, 0), true, false),
    ] {
        let mut record = Record { state: Some(planned.clone()), ..run(&json!({})).1 };
        let before = claim::begin_apply(&mut record, planned, ["a.b"].into_iter().collect());
        assert_eq!(claim::is_left_by_apply(&record, &found, succeeded), is_own, "{planned:?} {found:?}");
        let left = is_own.then(|| found.clone());
        if succeeded {
            claim::end_apply(&mut record, left, Inputs::default());
        } else {
            claim::fail_apply(&mut record, &before, left, ApplyFailure::default());
        }
        assert_eq!(
            terrace::stack::judge::doubt_in(record.state.as_ref(), &found).is_none(),
            is_own,
            "{planned:?} {found:?}"
        );
    }
}

fn after_failed_create(maybe_made: bool) -> Record {
    let mut record = run(&json!({"changes": ["create a.b"]})).1;
    let state = record.state.clone().unwrap();
    let before = claim::begin_apply(&mut record, &state, Addresses::default());
    let failed_creates: Addresses = ["a.b"].into_iter().collect();
    let maybe_made = if maybe_made { failed_creates.clone() } else { Addresses::default() };
    claim::fail_apply(
        &mut record,
        &before,
        Some(state),
        ApplyFailure { message: "No.".into(), failed_creates, maybe_made, ..ApplyFailure::default() },
    );
    record
}

#[test]
fn a_create_that_may_have_been_accepted_is_repeated_only_by_a_person() {
    let record = after_failed_create(true);
    assert_eq!(record.applies, 1, "the approval is spent, though the state is the same");
    check(&[
        (json!({"record": record, "changes": ["create a.b"]}), End(Held)),
        (json!({"record": record, "changes": []}), End(Held)),
        (json!({"record": record, "changes": ["create a.b"], "spec.approvedPlan": "plan-1"}), Apply),
        (json!({"record": record, "changes": ["create a.b"], "spec.retry": {"afterCrash": true}}), Apply),
    ]);
}

#[test]
fn a_create_that_was_refused_is_repeated_and_remembered() {
    let (judgement, mut record) = run(&json!({"record": after_failed_create(false), "changes": ["create a.b"]}));
    assert_eq!((judgement, record.failed_apply.as_ref().unwrap().message.as_str()), (Apply, "No."));
    claim::end_apply(&mut record, None, Inputs::default());
    assert_eq!((record.failed_apply, record.created_again.listed), (None, vec!["a.b".into()]));
}

#[test]
fn a_create_that_could_not_be_read_back_is_suspect_once_the_refresh_drops_it() {
    let failed = json!({"message": "No.", "unconfirmed": {"listed": ["a.b"], "total": 1}});
    let dropped = json!({"record.failedApply": failed, "changes": ["create a.b"], "why": ["deleted by hand"]});
    let (judgement, record) = run(&dropped);
    assert_eq!(
        (judgement, record.crash.unwrap().untracked.listed, record.drift),
        (End(Held), vec!["a.b".into()], None)
    );
    assert_eq!(run(&json!({"record.failedApply": failed, "changes": ["delete,create a.b"]})).1.crash, None);
}
