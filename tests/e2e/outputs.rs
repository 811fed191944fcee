//! Outputs, and the Secrets that hold them.

use crate::{
    cli_inspect::terrace,
    support::{modules::*, *},
};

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

#[test]
#[ignore = "needs the test cluster"]
fn an_output_whose_name_is_no_key_of_a_secret_reaches_the_terminal_and_a_dependant() {
    let space = Space::new("output-names");
    space
        .stack("db", inline("output \"größe\" { value = \"a\\u202eb\" }\noutput \"spare\" { value = 1 }"))
        .is("Applied");
    assert_eq!(space.terrace(&["outputs", "db"]), "größe = \"a\\u202eb\"\nspare = 1\n");
    assert_eq!(space.terrace(&["outputs", "db", "größe", "--raw"]), "a\u{202e}b");

    let module = "variable \"größe\" {}\noutput \"size\" { value = var.größe }";
    let app = space.stack("app", with(inline(module), json!({"varsFrom": [{"stack": {"name": "db"}}]})));
    app.is("Applied");
    assert_eq!(app.outputs(), json!({"size": "a\u{202e}b"}));
    assert!(!space.terrace(&["logs", "app"]).contains("undeclared"));

    terrace(&space, &["destroy", "db", "--yes", "--timeout", "5s"], 4).with(&["Warning", "depend on this one: app."]);
    assert!(space.get("secrets", "db-outputs").is_some());
}

#[test]
#[ignore = "needs the test cluster"]
fn outputs_are_held_to_their_limits() {
    let space = Space::new("output-limits");
    let text = |name: &str, length: &str| format!("output \"{name}\" {{ value = format(\"%0${{{length}}}d\", 0) }}\n");
    // In JSON, a text has two more bytes.
    let shown: String = (0..17).map(|number| text(&format!("a{number:02}"), "1022")).collect();
    let many: String = (0..200).map(|number| text(&format!("z{number:03}"), "1")).collect();
    let halves = [text("half", "524288"), text("more", "524288 - 17 * 1022 - 1023 - 200 + var.over")].concat();
    let module = ["variable \"over\" { default = 0 }\n", &text("a", "1023"), &shown, &many, &halves].concat();
    let stack = space.stack("app", with(inline(&module), json!({"retry": {"maxAttempts": 1}})));
    let listed = stack.is("Applied")["outputs"].as_object().unwrap().clone();
    let with_value: Vec<_> = listed.keys().filter(|name| !listed[*name]["value"].is_null()).cloned().collect();
    assert_eq!((listed.len(), with_value), (200, (0..16).map(|number| format!("a{number:02}")).collect()));
    assert_eq!(space.secret_bytes("app-outputs").unwrap().values().map(Vec::len).sum::<usize>(), 1 << 20);

    stack.edit(json!({"vars": {"over": 1}}));
    stack.says("Failed", "take 1025 KiB, and a Secret holds 1024 KiB. The largest are half (512 KiB), more (");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_module_may_have_about_3000_outputs() {
    let space = Space::new("many-outputs");
    let module = |count: usize| {
        let outputs: Vec<_> =
            (0..count).map(|number| format!("output \"name_{number:04}\" {{ value = 1 }}\n")).collect();
        with(inline(&outputs.concat()), json!({"retry": {"maxAttempts": 1}}))
    };
    let (fitting, too_many) = (space.stack("fitting", module(3000)), space.stack("too-many", module(4000)));
    fitting.is("Applied");
    assert_eq!(space.secret_bytes("fitting-outputs").unwrap().len(), 3000);
    too_many.says("Failed", "The module has too many outputs");
}
