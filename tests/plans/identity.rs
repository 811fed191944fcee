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
        state: &serde_json::from_value(all["state"].clone()).unwrap(),
        record_uid: text("recordUid"),
        applies: all["applies"].as_u64().unwrap(),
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
