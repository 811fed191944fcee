//! The policy, and approval by content.

use std::fs;

use crate::support::{modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn a_plan_is_held_whole_by_the_rule_that_the_status_names() {
    let space = Space::with_world("policy");
    let stack = space.stack("app", with(inline(THINGS), json!({"vars": {"names": ["a", "b", "c"]}})));
    stack.is("Applied");
    let held =
        stack.edit(json!({"vars": {"names": ["b", "c", "d"]}})).is("AwaitingApproval").saying("the default policy");
    assert_eq!(held["plan"]["destructive"], json!([{"address": "local_file.thing[\"a\"]", "action": "delete"}]));
    assert!(
        space.secret_values("app-terrace-plan")["plan.txt"]
            .as_str()
            .unwrap()
            .contains("local_file.thing[\"a\"] will be destroyed")
    );

    let allow = json!({"actions": ["delete"], "types": ["local_*"], "then": "Allow"});
    let deny = json!({"actions": ["delete"], "addresses": ["local_file.thing[\"a\"]"], "then": "Deny"});
    let denied = stack.edit(json!({"policy": {"rules": [deny, allow]}, "approvedPlan": held.plan_id()})).is("Denied");
    assert_eq!(denied.saying("spec.policy.rules[0]").plan_id(), held.plan_id());
    assert_eq!(space.things(), ["a", "b", "c"]);

    let many = json!({"policy": {"rules": [allow], "maxDestroy": 1}, "vars": {"names": ["c"]}, "approvedPlan": null});
    stack.edit(many).is("AwaitingApproval").saying("maxDestroy");
    stack.edit(json!({"vars": {"names": ["b", "c"]}})).is("Applied");
    assert_eq!(space.things(), ["b", "c"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn an_approval_does_not_cover_a_plan_that_has_changed() {
    let space = Space::with_world("approval");
    fs::write(space.world("real"), "one").unwrap();
    let reading = "data \"local_file\" \"real\" { filename = \"/world/real\" }\nresource \"terraform_data\" \"copy\" { input = data.local_file.real.content }";
    let module = format!("{LOGGING}{reading}");
    let stack = space.stack("app", inline(&module));
    stack.is("Applied");
    let held = stack.edit(json!({"vars": {"name": "b"}})).is("AwaitingApproval");

    fs::write(space.world("real"), "two").unwrap();
    let held = stack.approve(&held).is("AwaitingApproval").saying("was not applied").saying("terraform_data.copy");
    let held = stack
        .edit(json!({"approvedPlan": held.plan_id(), "vars": {"name": "c"}}))
        .is("AwaitingApproval")
        .saying("var.name");
    let commented = with(inline(&format!("{module}\n# changed")), json!({"approvedPlan": held.plan_id()}));
    let held = stack.edit(commented).is("AwaitingApproval").saying("differs in its module");
    assert_eq!(space.log(), ["create a"]);

    assert_eq!(stack.run_again("AwaitingApproval").plan_id(), held.plan_id());
    stack.approve(&held).is("Applied");
    assert_eq!(space.log(), ["create a", "destroy a", "create c"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_plan_that_differs_every_time_says_what_is_volatile() {
    for engine in ENGINES {
        let space = Space::new(&format!("volatile-{engine}"));
        let module = "resource \"terraform_data\" \"stamp\" { input = plantimestamp() }";
        let stack = space.stack(
            "app",
            with(inline(module), json!({"engine": {"name": engine}, "policy": {"rules": [{"then": "Ask"}]}})),
        );
        let held = stack.is("AwaitingApproval");
        let entry = r#"[{addresses: ["terraform_data.stamp"], attributes: ["input"]}]"#;
        stack.approve(&held).is("AwaitingApproval").saying("differs every time").saying(entry);
        let volatile: Value = serde_saphyr::from_str(entry).unwrap();
        let held = stack.edit(json!({"policy": {"volatile": volatile}})).is("AwaitingApproval");
        assert_eq!(stack.approve(&held).is("Applied")["resourceCount"], 1);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_run_withdraws_if_its_stack_is_edited_suspended_or_deleted() {
    for (name, expected) in [("edited", vec!["create b"]), ("suspended", vec![]), ("deleted", vec![])] {
        let space = Space::with_world(name);
        let stack = space.stack("app", with(inline(LOGGING), pause_before_plan()));
        space.await_file("preparing");
        match name {
            "edited" => stack.edit(json!({"vars": {"name": "b"}})),
            "suspended" => stack.edit(json!({"suspend": true})),
            _ => stack.delete("background"),
        };
        space.touch("plan");
        match name {
            "edited" => drop(stack.is("Applied")),
            "suspended" => assert_eq!(stack.is("Suspended")["lastRun"]["result"], "Withdrawn"),
            _ => stack.is_gone(),
        }
        assert_eq!(space.log(), expected);
    }
}
