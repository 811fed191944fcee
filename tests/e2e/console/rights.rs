//! The console offers only what the user's rights allow, and works within one namespace.

use super::open;
use crate::support::{modules::*, people::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn a_viewer_an_editor_and_an_approver_of_one_namespace_each_get_their_own() {
    let space = Space::new("console-rights");
    let stack = space.stack("app", inline(VALUE));
    stack.is("Applied");
    let held = stack.edit(json!({"vars": {"name": "other"}, "policy": {"rules": [{"actions": ["delete"], "then": "Deny"}, {"then": "Ask"}]}})).is("AwaitingApproval");
    let elsewhere = Space::new("console-rights-other");
    elsewhere.stack("unseen", json!({"sources": [{"files": {}}], "suspend": true}));
    let buttons = |page: &super::Browser| page.texts("main button");
    {
        let (ui, page) = open(&[&person(&space, "vic", &["view"])]);
        page.shows(&["vic · console-rights", "Plans to approve", "You may not list Environments."]);
        page.press("Everything").shows(&["1 object"]).visit("/").press("Review the plan");
        page.shows(&[
            "You may read this Stack, but not change it.",
            "Only the plan's summary is shown",
            "replace terraform_data.main",
        ]);
        page.shows(&[r#"Rule spec.policy.rules[1]: {"then":"Ask"}"#]).judge("viewer");
        assert_eq!(buttons(&page), ["Open all"]);
        page.press("Overview").shows_in(".log", &["Held"]).shows(&[r#"value "one""#, "These are from the status"]);

        let offers: Value =
            serde_json::from_str(&ui.call("/api/part?key=stack/console-rights/app&part=offers", None).1).unwrap();
        let wish = json!({"id": "1", "key": "stack/console-rights/app", "action": "approve", "plan": held.plan_id(), "basis": offers["basis"]});
        assert!(ui.call("/api/act", Some(&wish)).1.contains("cannot patch"));
    }

    // Whoever can edit may approve, until the cluster asks for the verb.
    let editor = person(&space, "bob", &["edit"]);
    let (_ui, page) = open(&[&editor]);
    page.press("Review the plan").shows(&["Approve…", "Suspend"]);
    require_the_verb(&space);
    page.shows(&["You may not approve here."]);
    assert_eq!(buttons(&page), ["Plan again", "Suspend", "Open all"]);
    assert!(stack.object().unwrap()["spec"]["approvedPlan"].is_null());

    person(&space, "bob", &["terrace-approver"]);
    page.press("Approve…").press("Approve plan-").shows(&["Approved by bob"]);
    assert_eq!(stack.is("Applied")["history"][0]["approvedBy"], "bob");
}
