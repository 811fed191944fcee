//! Changes to the real world behind the engine's back.

use crate::support::{modules::*, *};

fn drifted(status: &Status) -> bool {
    status.condition("Drifted")["status"] == "True"
}

#[test]
#[ignore = "needs the test cluster"]
fn reported_drift_stays_until_a_person_approves_its_undoing() {
    let space = Space::with_world("drift-report");
    let stack = space.stack("app", with(inline(THINGS), json!({"interval": "5s"})));
    let applied = stack.is("Applied");
    space.remove("a.thing");
    let reported = stack.until("drift", drifted);
    // An unchanged transition time shows that it was Ready throughout the checks.
    assert_eq!(reported.condition("Ready"), applied.condition("Ready"));
    assert!(reported.condition("Drifted")["message"].as_str().unwrap().contains(reported.plan_id()));
    assert!(space.terrace(&["status"]).contains("The real world differs from the module"));
    assert_eq!(space.things().len(), 0);

    stack
        .edit(json!({"interval": "0s", "vars": {"names": ["a", "b"]}}))
        .is("AwaitingApproval")
        .saying("reported drift");
    let again = stack.edit(json!({"vars": null})).is("Applied");
    assert!(drifted(&again) && space.things().is_empty());
    assert!(!drifted(&stack.approve(&reported).is("Applied")));
    assert_eq!(space.things(), ["a"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_rotated_credential_does_not_undo_drift_unasked() {
    let space = Space::with_world("drift-rotation");
    space.secret("cloud", json!({"TOKEN": "first-token"}));
    let stack =
        space.stack("app", with(inline(THINGS), json!({"runner": {"envFrom": [{"secretRef": {"name": "cloud"}}]}})));
    stack.is("Applied");
    space.remove("a.thing");
    assert!(drifted(&stack.after(|| space.secret("cloud", json!({"TOKEN": "second-token"})), "Applied")));
    assert_eq!(space.things().len(), 0);
}

#[test]
#[ignore = "needs the test cluster"]
fn corrected_drift_goes_through_the_policy() {
    let space = Space::with_world("drift-correct");
    let stack = space.stack(
        "app",
        with(inline(THINGS), json!({"interval": "5s", "drift": "Correct", "engine": {"name": "Terraform"}})),
    );
    stack.is("Applied");
    space.remove("a.thing");
    space.await_file("a.thing");

    stack.edit(json!({"policy": {"rules": [{"actions": ["create"], "then": "Ask"}]}})).is("Applied");
    space.remove("a.thing");
    assert!(drifted(&stack.is("AwaitingApproval").saying("spec.policy.rules[0]")));
    assert_eq!(space.things().len(), 0);
}
