//! Outputs, and the Secrets that hold them.

use crate::support::{modules::*, *};

const KEPT: &str = r#"
output "text" { value = "two\nlines é" }
output "object" { value = { on = true, ids = [1, 2.5], none = null } }
output "huge" { value = 12345678901234567890123 }
output "long" { value = join("", [for i in range(1000) : "ab"]) }
output "absent" { value = null }
output "password" {
  value     = "hunter2-hunter2"
  sensitive = true
}
"#;

#[test]
#[ignore = "needs the test cluster"]
fn outputs_reach_their_secrets_come_back_and_leave() {
    let space = Space::new("outputs");
    space.secret("theirs", json!({"key": "not ours"}));
    let wanted =
        json!([{"secretName": "picked", "keys": {"pw": "password", "none": "absent"}}, {"secretName": "theirs"}]);
    let stack = space
        .stack("app", with(inline(&format!("{KEPT}output \"extra\" {{ value = 1 }}")), json!({"outputs": wanted})));
    let status = stack.says("Waiting", "Secret theirs belongs to someone else");
    let mut all = json!({
        "text": "two\nlines é", "object": r#"{"ids":[1,2.5],"none":null,"on":true}"#, "huge": "12345678901234567890123",
        "long": "ab".repeat(1000), "password": "hunter2-hunter2", "extra": "1",
    });
    assert_eq!(stack.outputs(), all);
    assert_eq!(
        [space.secret_values("picked"), space.secret_values("theirs")],
        [json!({"pw": "hunter2-hunter2"}), json!({"key": "not ours"})]
    );
    assert_eq!(status["outputs"]["object"]["value"], json!({"on": true, "ids": [1, 2.5], "none": null}));
    assert_eq!(
        [&status["outputs"]["password"], &status["outputs"]["long"]],
        [&json!({"sensitive": true}), &json!({"sensitive": false})]
    );

    stack.after(|| drop(space.kubectl(&["delete", "secret", "theirs", "app-outputs"])), "Applied");
    assert_eq!([&stack.outputs(), &space.secret_values("theirs")], [&all, &all]);

    let renamed = json!({"outputs": [{"secretName": "picked", "keys": {"extra": "extra", "text": "text"}}]});
    stack
        .edit(with(inline(KEPT), renamed))
        .is("Failed")
        .saying("names the output extra, which the module does not have");
    all.as_object_mut().unwrap().remove("extra");
    assert_eq!(
        [stack.outputs(), space.secret_values("picked"), space.secret_values("theirs")],
        [all, json!({"text": "two\nlines é"}), Value::Null]
    );
}

#[test]
#[ignore = "needs the test cluster"]
fn a_deleted_secret_comes_back_while_a_plan_is_held() {
    let space = Space::new("held-outputs");
    let stack = space.stack("app", inline(VALUE));
    stack.is("Applied");
    stack.edit(json!({"vars": {"name": "b", "value": "two"}})).is("AwaitingApproval");
    stack.after(|| drop(space.kubectl(&["delete", "secret", "app-outputs"])), "AwaitingApproval");
    assert_eq!(stack.outputs(), json!({"value": "one"}));
}
