//! Who may approve, and under which name.

use super::asking_about_updates;
use crate::{
    cli_change::terrace,
    support::{modules::*, people::*, *},
};

#[test]
#[ignore = "needs the test cluster"]
fn only_an_approver_approves_and_only_under_their_own_name() {
    let space = Space::new("approvers");
    let stack = space.stack("app", with(inline(VALUE), asking_about_updates()));
    stack.is("Applied");
    let held = stack.edit(json!({"vars": {"value": "two"}})).is("AwaitingApproval");
    require_the_verb(&space);
    let (bob, ada) = (person(&space, "bob", &["edit"]), person(&space, "ada", &["edit", "terrace-approver"]));
    let patch = |who: &str, spec: Value, more: &str| {
        space.try_kubectl(
            &[who, "patch", "stack", "app", "--type=merge", more, "-p", &json!({"spec": spec}).to_string()],
            "",
        )
    };
    let approval = json!({"approvedPlan": held.plan_id()});
    until_true("the policy to load", || {
        patch(&bob, approval.clone(), "--dry-run=server")
            .is_err_and(|said| said.contains("bob needs the verb `approve`"))
    });
    for loosening in [json!({"policy": null}), json!({"drift": "Correct"}), json!({"retry": {"afterCrash": true}})] {
        let refusal = patch(&bob, loosening, "--dry-run=none").unwrap_err();
        assert!(refusal.contains("needs the verb `approve`"), "{refusal}");
    }
    patch(&bob, json!({"interval": "2h"}), "--dry-run=none").unwrap();
    let held = stack.is("AwaitingApproval");
    let approve = format!("approve app --yes --plan {}", held.plan_id());
    terrace(&space, &format!("{bob} {approve}")).ends(1, "bob needs the verb `approve`");
    let forged = format!("terrace.dev/approved-by={} {} bob", space.uid("stacks", "app"), held.plan_id());
    let refusal = space.try_kubectl(&[&ada, "annotate", "stack", "app", &forged], "").unwrap_err();
    assert!(refusal.contains("must end with your own name, ada"), "{refusal}");

    terrace(&space, &format!("{ada} {approve}")).ends(0, "Approved");
    assert_eq!(stack.is("Applied")["history"][0]["approvedBy"], "ada");

    // An approval without a name works too, and does not inherit the last one's.
    let held = stack.edit(json!({"vars": {"value": "three"}})).is("AwaitingApproval");
    patch(&ada, json!({"approvedPlan": held.plan_id()}), "--field-manager=gitops").unwrap();
    let entry = stack.is("Applied")["history"][0].clone();
    assert_eq!((&entry["approvedBy"], &entry["approvedThrough"]), (&Value::Null, &json!("gitops")));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_selector_approves_the_plans_that_are_named_and_retries_all_that_match() {
    let space = Space::new("approve-selector");
    let asking = with(inline(VALUE), json!({"policy": {"rules": [{"actions": ["create"], "then": "Ask"}]}}));
    let stacks = [("a", "red"), ("b", "red"), ("c", "blue")].map(|(name, team)| {
        let stack = space.stack(name, asking.clone());
        stack.kubectl("label", &[&format!("team={team}")]);
        stack
    });
    let [a, b, c] = stacks.each_ref().map(|stack| stack.is("AwaitingApproval").plan_id().to_string());

    terrace(&space, "approve -l team=red").ends(3, &format!("--yes --plan {a},{b}"));
    terrace(&space, &format!("approve -l team=red --yes --plan {a},{c}")).ends(1, "nothing was approved");
    terrace(&space, &format!("approve -l team=red --yes --plan {a},{b}")).ends(0, &format!("Approved {b}."));
    let jobs = stacks.each_ref().map(|stack| {
        stack.is(if stack.name == "c" { "AwaitingApproval" } else { "Applied" })["lastRun"]["job"].clone()
    });

    terrace(&space, "retry -l team=red").ends(0, "Stack b is asked to try again");
    for (stack, job) in stacks.iter().zip(&jobs).take(2) {
        stack.until("another run", |it| it["lastRun"]["job"] != *job);
    }
    assert_eq!(stacks[2].status()["lastRun"]["job"], jobs[2]);
    terrace(&space, "retry -l team=green").ends(1, "team=green");
}
