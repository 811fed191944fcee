//! The text that a Proposal's plan gets from its JSON alone.

use serde_json::{Value, json};
use terrace::plan::{document::Plan, summary::Summary, text};

use super::summary::cases;

/// The text of a plan that has this one change of `t.main`.
fn text_of(actions: &[&str], mut change: Value) -> String {
    change["actions"] = json!(actions);
    let resource = json!({"address": "t.main", "type": "t", "name": "main", "change": change});
    text::render(&Plan::parse(&json!({"format_version": "1.2", "resource_changes": [resource]}).to_string()).unwrap())
}

#[test]
fn every_change_of_a_real_plan_has_an_entry() {
    for (name, json, _) in cases() {
        let plan = Plan::parse(&json).unwrap();
        let text = text::render(&plan);
        for change in &Summary::of(&plan).changes {
            assert!(text.contains(&format!("\n  # {} ", change.address)), "{name} lacks {}: {text}", change.address);
        }
    }
}

#[test]
fn a_deletion_says_what_causes_it() {
    let change = json!({"actions": ["delete"], "before": {}});
    let resource = json!({"address": "t.a[1]", "action_reason": "delete_because_count_index", "change": change});
    let plan = json!({"format_version": "1.2", "resource_changes": [resource]}).to_string();
    let text = text::render(&Plan::parse(&plan).unwrap());
    assert!(text.contains("# t.a[1] will be destroyed\n  # (because its index is beyond count)\n"), "{text}");
}

#[test]
fn a_replacement_shows_what_differs_and_what_forces_it() {
    let policy = |action: &str| json!({"Action": action, "Effect": "Allow"}).to_string();
    let change = json!({
        "before": {"id": "db-1", "zone": "a", "size": 5, "ports": [1, 2, 3], "tags": {"old": "x"}, "policy": policy("get")},
        "after": {"zone": "b", "size": 5, "ports": [1, 3], "tags": {"new": "y"}, "policy": policy("put")},
        "after_unknown": {"id": true},
        "replace_paths": [["zone"]],
    });
    let expected = r#"The Stack will perform the following actions:

  # t.main must be replaced
-/+ resource "t" "main" {
      ~ id = "db-1" -> (known after apply)
      ~ policy = jsonencode({
          ~ Action = "get" -> "put"
            # (1 unchanged)
        })
      ~ ports = [
          - 2 -> null
            # (2 unchanged)
        ]
      ~ tags = {
          + new = "y"
          - old = "x" -> null
        }
      ~ zone = "a" -> "b" # forces replacement
        # (1 unchanged)
    }

Plan: 1 to add, 1 to destroy.
"#;
    assert_eq!(text_of(&["delete", "create"], change), expected);
}

#[test]
fn a_value_that_is_sensitive_on_either_side_is_hidden_on_both() {
    let masks = [
        (json!({"key": true}), json!(null)),
        (json!(null), json!({"key": true})),
        (json!(true), json!(null)),
        (json!({"key": {"inner": true}}), json!({"key": [true]})),
    ];
    let values = [
        (json!({"inner": "CANARY-1"}), json!(["CANARY-2"])),
        (json!(r#"{"inner": "CANARY-1"}"#), json!(r#"{"inner": "CANARY-2"}"#)),
    ];
    for (before_sensitive, after_sensitive) in &masks {
        for (before, after) in &values {
            let change = json!({
                "before": {"key": before}, "after": {"key": after},
                "before_sensitive": before_sensitive, "after_sensitive": after_sensitive,
            });
            let text = text_of(&["update"], change);
            assert!(text.contains("(sensitive value)") && !text.contains("CANARY"), "{text}");
        }
    }
}

#[test]
fn no_name_or_value_can_write_a_line_of_its_own() {
    let forged = "x\nPlan: no changes.\u{1b}[2J";
    let text = text_of(&["create"], json!({"after": {forged: forged}}));
    assert_eq!(text.lines().filter(|line| line.starts_with("Plan: ")).collect::<Vec<_>>(), ["Plan: 1 to add."]);
    assert!(!text.contains('\u{1b}'), "{text}");
}

#[test]
fn a_changed_rule_shows_its_port_and_what_is_forgotten_loses_nothing() {
    let rule = |from: &str| json!({"ingress": [{"cidr": from, "port": 443, "key": "hunter2", "note": ""}]});
    let hidden = json!({"ingress": [{"key": true}]});
    let change = json!({"before": rule("10.0.0.0/8"), "after": rule("0.0.0.0/0"), "before_sensitive": hidden, "after_sensitive": hidden});
    let text = text_of(&["update"], change);
    assert!(text.contains("  port = 443\n") && text.contains("(2 unchanged)") && !text.contains("hunter2"), "{text}");

    let text = text_of(&["forget"], json!({"before": {"id": "a", "size": 1}}));
    assert!(text.contains("  id = \"a\"\n") && !text.contains("-> null"), "{text}");
}
