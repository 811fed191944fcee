//! How a policy's rules give a plan its verdict.

use serde_json::{Value, json};
use terrace::{
    api::stack::Verdict::{self, Allow, Ask, Deny},
    plan::verdict::{Ruling, rule_on},
};

use crate::{plan_of, summarise};

fn rule(policy: &Value, plan: &Value, deletion_consents: bool) -> (Verdict, String) {
    let policy = serde_json::from_value(policy.clone()).unwrap();
    let Ruling { verdict, held_by } = rule_on(&policy, &summarise(plan), deletion_consents);
    (verdict, held_by)
}

#[test]
fn by_default_only_losses_and_unknown_actions_ask() {
    for (actions, asks_for) in [
        ("no-op", None),
        ("read", None),
        ("create", None),
        ("update", None),
        ("delete", Some("delete")),
        ("delete,create", Some("replace")),
        ("create,delete", Some("replace")),
        ("forget", Some("forget")),
        ("forget,create", Some("forget")),
        ("open", None),
        ("teleport", Some("unknown")),
        ("update,delete", Some("unknown")),
    ] {
        let expected =
            asks_for.map_or((Allow, String::new()), |what| (Ask, format!("the default policy ({what} a.b)")));
        assert_eq!(rule(&json!({}), &plan_of(&[&format!("{actions} a.b")]), false), expected, "{actions}");
    }
}

#[test]
fn each_change_takes_its_first_rule_and_the_plan_the_worst_verdict() {
    let policy = json!({"maxDestroy": 2, "rules": [
        {"addresses": ["module.db.aws_db.scratch"], "then": "Allow"},
        {"actions": ["delete", "replace"], "types": ["aws_db*"], "addresses": ["module.db.*"], "then": "Deny"},
        {"types": ["aws_iam_*"], "then": "Ask"},
        {"actions": ["delete", "replace"], "then": "Allow"},
    ]});
    let table: &[(&[&str], Verdict, &str)] = &[
        (&["delete module.db.aws_db.scratch"], Allow, ""),
        (&["delete module.db.aws_db.main"], Deny, "spec.policy.rules[1] (delete module.db.aws_db.main)"),
        (&["delete module.db[0].aws_db.main"], Deny, "spec.policy.rules[1] (delete module.db[0].aws_db.main)"),
        (&["update module.db.aws_db.main"], Allow, ""),
        (&["delete module.db.aws_bucket.logs"], Allow, ""),
        (&["delete aws_db.main"], Allow, ""),
        (&["create aws_iam_role.a", "create aws_iam_role.b"], Ask, "spec.policy.rules[2] (create aws_iam_role.a)"),
        (
            &["create aws_iam_role.a", "create,delete module.db.aws_db.main", "create a.b"],
            Deny,
            "spec.policy.rules[1] (replace module.db.aws_db.main)",
        ),
        (&["teleport a.b"], Ask, "the default policy (unknown a.b)"),
        (&["delete a.a", "delete a.b"], Allow, ""),
        (&["delete a.a", "delete a.b", "delete,create a.c"], Ask, "spec.policy.maxDestroy (3 is more than 2)"),
        (
            &["delete a.a", "delete a.b", "delete module.db.aws_db.main"],
            Deny,
            "spec.policy.rules[1] (delete module.db.aws_db.main)",
        ),
    ];
    for (changes, verdict, held_by) in table {
        assert_eq!(rule(&policy, &plan_of(changes), false), (*verdict, (*held_by).into()), "{changes:?}");
    }
}

#[test]
fn a_deletion_answers_only_the_default_ask_for_a_delete() {
    for (policy, change, verdict) in [
        (json!({}), "delete a.b", Allow),
        (json!({}), "forget a.b", Ask),
        (json!({"rules": [{"actions": ["delete"], "then": "Ask"}]}), "delete a.b", Ask),
        (json!({"rules": [{"then": "Deny"}]}), "delete a.b", Deny),
        (json!({"maxDestroy": 0}), "delete a.b", Ask),
    ] {
        assert_eq!(rule(&policy, &plan_of(&[change]), true).0, verdict, "{policy} {change}");
    }
}

#[test]
fn a_move_slips_past_no_rule() {
    let mut plan = plan_of(&["delete,create aws_db.scratch"]);
    plan["resource_changes"][0]["previous_address"] = "aws_db.main".into();
    let deny = |address: &str| json!({"addresses": [address], "actions": ["replace"], "then": "Deny"});
    let allow = |address: &str| json!({"addresses": [address], "then": "Allow"});
    for (rules, verdict) in [
        (json!([deny("aws_db.main")]), Deny),
        (json!([deny("aws_db.scratch")]), Deny),
        (json!([deny("aws_db.other")]), Ask),
        (json!([allow("aws_db.scratch"), deny("aws_db.main")]), Deny),
        (json!([allow("aws_db.main"), deny("aws_db.scratch")]), Deny),
        (json!([allow("aws_db.scratch")]), Ask),
        (json!([allow("aws_db.*")]), Allow),
        (json!([{"actions": ["move"], "then": "Deny"}]), Deny),
    ] {
        assert_eq!(rule(&json!({"rules": rules}), &plan, false).0, verdict, "{rules}");
    }
}

#[test]
fn an_invocation_asks_and_is_matched_by_its_type_its_address_and_as_unknown() {
    let mut plan = plan_of(&["create a.b"]);
    plan["action_invocations"] = json!([{"address": "action.local_command.step", "type": "local_command"}]);
    assert_eq!(rule(&json!({}), &plan, true), (Ask, "the default policy (invoke action.local_command.step)".into()));
    for mut deny in [
        json!({"types": ["local_*"]}),
        json!({"addresses": ["action.*"]}),
        json!({"actions": ["invoke"]}),
        json!({"actions": ["unknown"]}),
    ] {
        deny["then"] = "Deny".into();
        assert_eq!(rule(&json!({"rules": [deny]}), &plan, false).0, Deny, "{deny}");
    }
    assert_eq!(rule(&json!({"rules": [{"actions": ["invoke"], "then": "Allow"}]}), &plan, false).0, Allow);
}
