//! A plan's id changes with what its apply would do, and with nothing else.

use serde_json::{Value, json};
use terrace::{
    api::stack::Volatile,
    plan::{
        document::Plan,
        identity::{self, Key, Premises, Values},
    },
};

/// Everything that an id could depend on.
fn base() -> Value {
    let values = |size: u8| json!({"size": size, "token": "t", "auth": [{"user": "u", "token": "t"}]});
    json!({
        "key": "0123456789abcdef", "configuration": "c", "providers": "p", "recordUid": "r", "applies": 3,
        "state": {"location": "here", "lineage": "l", "serial": 7, "resources": 2},
        "plan": {
            "format_version": "1.2", "timestamp": "then", "terraform_version": "1.11.5",
            "variables": {"size": {"value": 2}},
            "resource_drift": [],
            "resource_changes": [
                {"address": "helm.x[0]", "previous_address": null, "deposed": null, "change": {
                    "actions": ["update"], "before": values(1), "after": values(2), "after_unknown": {}, "importing": null,
                }},
                {"address": "idle.y", "change": {"actions": ["no-op"], "after": {"seen": 1}}},
            ],
            "output_changes": {
                "url": {"actions": ["update"], "before": "a", "after": "b"},
                "idle": {"actions": ["no-op"], "after": "a"},
            },
        },
    })
}

fn edited(pointer: &str, value: Value) -> Value {
    let mut all = base();
    *all.pointer_mut(pointer).unwrap() = value;
    all
}

fn key(all: &Value) -> Key {
    Key::new(all["key"].as_str().unwrap().as_bytes()).unwrap()
}

fn values(all: &Value, volatile: &Value) -> Values {
    let volatile: Vec<Volatile> = serde_json::from_value(volatile.clone()).unwrap();
    Values::of(&Plan::parse(&all["plan"].to_string()).unwrap(), &volatile, &key(all))
}

fn id(all: &Value, volatile: &Value) -> String {
    let text = |name: &str| all[name].as_str().unwrap();
    let premises = Premises {
        configuration: text("configuration"),
        providers: text("providers"),
        files: all["files"].as_str(),
        state: &serde_json::from_value(all["state"].clone()).unwrap(),
        record_uid: text("recordUid"),
        applies: all["applies"].as_u64().unwrap(),
        epoch: 0,
    };
    identity::id(&key(all), &identity::parts(&key(all), &values(all, volatile), &premises))
}

const CHANGE: &str = "/plan/resource_changes/0/change";

#[test]
fn the_id_follows_what_is_done_and_what_it_rests_on() {
    for (pointer, value, matters) in [
        ("/key", json!("fedcba9876543210"), true),
        ("/configuration", json!("d"), true),
        ("/providers", json!("q"), true),
        ("/recordUid", json!("s"), true),
        ("/applies", json!(4), true),
        ("/state/location", json!("there"), true),
        ("/state/lineage", json!("m"), true),
        ("/state/serial", json!(8), true),
        ("/plan/variables/size/value", json!("2"), true),
        ("/plan/resource_changes/0/address", json!("helm.x[1]"), true),
        ("/plan/resource_changes/0/previous_address", json!("helm.w"), true),
        ("/plan/resource_changes/0/deposed", json!("abc"), true),
        (&format!("{CHANGE}/actions"), json!(["delete", "create"]), true),
        (&format!("{CHANGE}/before/size"), json!(0), true),
        (&format!("{CHANGE}/after/auth/0/user"), json!("v"), true),
        (&format!("{CHANGE}/after_unknown"), json!({"id": true}), true),
        (&format!("{CHANGE}/importing"), json!({"id": "i"}), true),
        ("/plan/output_changes/url/after", json!("c"), true),
        ("/plan/timestamp", json!("now"), false),
        ("/plan/resource_drift", json!([{"address": "idle.y", "change": {"actions": ["update"]}}]), false),
        ("/plan/resource_changes/1/change/after/seen", json!(2), false),
        ("/plan/output_changes/idle/after", json!("b"), false),
    ] {
        assert_eq!(id(&edited(pointer, value), &json!([])) != id(&base(), &json!([])), matters, "{pointer}");
    }
}

#[test]
fn the_made_up_lineage_of_an_empty_state_does_not_count() {
    let empty = |lineage: &str| id(&edited("/state", json!({"location": "here", "lineage": lineage})), &json!([]));
    assert_eq!(empty("a"), empty("b"));
}

#[test]
fn volatile_leaves_out_exactly_what_it_names() {
    let (token, nested) = (format!("{CHANGE}/after/token"), format!("{CHANGE}/after/auth/0/token"));
    let (size, user) = (format!("{CHANGE}/after/size"), format!("{CHANGE}/after/auth/0/user"));
    let (output, variable) = ("/plan/output_changes/url/after", "/plan/variables/size/value");
    let table: [(Value, &[&str]); 8] = [
        (json!({"addresses": ["helm.x"], "attributes": ["token"]}), &[&token]),
        (json!({"attributes": ["token"]}), &[&token]),
        (json!({"addresses": ["helm.*"], "attributes": ["auth.token"]}), &[&nested]),
        (json!({"attributes": ["auth"]}), &[&nested, &user]),
        (json!({"addresses": ["helm.x"]}), &[&token, &nested, &size, &user]),
        (json!({"addresses": ["helm.z"]}), &[]),
        (json!({"addresses": ["output.url"]}), &[output]),
        (json!({"addresses": ["var.size"]}), &[variable]),
    ];
    for (entry, left_out) in table {
        let volatile = json!([entry]);
        for pointer in [&token, &nested, &size, &user, output, variable] {
            let same = id(&edited(pointer, json!("other")), &volatile) == id(&base(), &volatile);
            assert_eq!(same, left_out.contains(&pointer), "{volatile} {pointer}");
        }
        let replaced = edited(&format!("{CHANGE}/actions"), json!(["delete", "create"]));
        assert_ne!(id(&replaced, &volatile), id(&base(), &volatile), "{volatile} hides an action");
    }
}

#[test]
fn the_differences_between_two_plans_are_what_volatile_needs() {
    for (pointer, expected) in [
        (&*format!("{CHANGE}/after/token"), json!([{"addresses": ["helm.x[0]"], "attributes": ["token"]}])),
        ("/plan/output_changes/url/after", json!([{"addresses": ["output.url"], "attributes": []}])),
        ("/plan/variables/size/value", json!([{"addresses": ["var.size"], "attributes": []}])),
    ] {
        let other = edited(pointer, json!("other"));
        assert_eq!(json!(values(&base(), &json!([])).differences(&values(&other, &json!([])))), expected);
        assert_eq!(id(&other, &expected), id(&base(), &expected));
    }
}

/// A replaced database, an updated one, and an output that shows what the provider computes for them.
fn databases(computed: &str) -> Value {
    let before = json!({"size": 1, "seen": computed, "disk": [{"size": 1, "used": computed}]});
    let updated = json!({"size": 2, "seen": computed, "disk": [{"size": 2, "used": computed}]});
    let (replaced, unknown) =
        (json!({"size": 2, "disk": [{"size": 1}]}), json!({"seen": true, "disk": [{"used": true}]}));
    let drift = json!({"actions": ["update"], "before": {"seen": "at first"}, "after": {"seen": computed}});
    let mut all = base();
    all["plan"]["resource_drift"] = json!([{"address": "db.b", "change": drift}]);
    all["plan"]["resource_changes"] = json!([
        {"address": "db.a", "change": {"actions": ["delete", "create"], "before": before, "after": replaced, "after_unknown": unknown}},
        {"address": "db.b", "change": {"actions": ["update"], "before": before, "after": updated}},
        {"address": "db.c", "change": {"actions": ["delete"], "before": before, "after": null}},
    ]);
    all["plan"]["output_changes"]["db"] =
        json!({"actions": ["update"], "before": {"seen": "at first"}, "after": {"seen": computed}});
    all
}

#[test]
fn a_computed_value_that_moves_between_plans_does_not_count() {
    assert_eq!(id(&databases("noon"), &json!([])), id(&databases("midnight"), &json!([])));
}

#[test]
fn a_value_that_the_module_overwrites_counts_even_where_the_new_one_is_unknown() {
    let set_by_module = |computed| {
        let mut all = databases(computed);
        let block = json!({"address": "db.a", "expressions": {"seen": {"references": ["other.x"]}}});
        all["plan"]["configuration"] = json!({"root_module": {"resources": [block]}});
        id(&all, &json!([]))
    };
    assert_ne!(set_by_module("noon"), set_by_module("midnight"));
}

#[test]
fn a_replacement_is_made_from_its_unchanged_values_too() {
    let with_disk = |size: u8| {
        let mut all = databases("noon");
        for side in ["before", "after"] {
            all["plan"]["resource_changes"][0]["change"][side]["disk"][0]["size"] = size.into();
        }
        id(&all, &json!([]))
    };
    assert_ne!(with_disk(1), with_disk(2));
}

#[test]
fn actions_their_arguments_and_the_files_that_an_apply_reads_count() {
    let invoking = |commands: &[&str], files: Value| {
        let invocation = |command| json!({"address": "action.run.a", "config_values": {"command": command}});
        let mut all = base();
        (all["plan"]["action_invocations"], all["files"]) = (commands.iter().map(invocation).collect(), files);
        id(&all, &json!([]))
    };
    let commands: [&[&str]; 6] = [&[], &["a"], &["b"], &["a", "a"], &["a", "b"], &["b", "a"]];
    let mut ids: std::collections::BTreeSet<String> = commands.map(|commands| invoking(commands, Value::Null)).into();
    ids.extend([invoking(&[], json!("one")), invoking(&[], json!("two"))]);
    assert_eq!(ids.len(), 8);
}

/// The expected id is what commit 40f5b33 computes, so it is never renewed.
#[test]
fn version_1_of_an_id_stays_what_it_was() {
    let all = databases("noon");
    let (text, key) = (all["plan"].to_string(), key(&all));
    let volatile = [Volatile { addresses: vec!["db.b".into()], attributes: vec!["disk.used".into()] }];
    let values = Values::of_version_1(&Plan::parse(&text).unwrap(), &volatile, &key);
    let state = serde_json::from_value(all["state"].clone()).unwrap();
    let premises = Premises {
        configuration: "c",
        providers: "p",
        files: None,
        state: &state,
        record_uid: "r",
        applies: 3,
        epoch: 0,
    };
    assert_eq!(identity::id(&key, &identity::parts(&key, &values, &premises)), "plan-6ae00ab4525a35a8bc38");
}

#[test]
fn what_a_dynamic_block_overwrites_with_an_unknown_value_counts() {
    let over = |real: &str| {
        let change = json!({"actions": ["update"], "before": {"rule": [{"to": real}]}, "after": {"rule": [{}]}, "after_unknown": {"rule": [{"to": true}]}});
        let text =
            json!({"format_version": "1.2", "resource_changes": [{"address": "a.b", "change": change}]}).to_string();
        let mut plan = Plan::parse(&text).unwrap();
        plan.dynamic_blocks.insert("rule".into());
        Values::of(&plan, &[], &key(&base()))
    };
    assert_ne!(over("as shown"), over("edited since"));
}
