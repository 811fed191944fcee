//! Any text is refused or summed up, the same each time, and nothing destructive passes the default policy.
#![no_main]

mod mutate;

use std::sync::LazyLock;

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use serde_json::json;
use terrace::{
    api::stack::{Policy, Verdict, record::StateIdentity},
    plan::{
        document::Plan,
        identity::{self, Key, Premises, Values},
        summary::Summary,
        verdict::rule_on,
    },
};

const GRAFTS: &[(&str, &str)] = &[
    ("/resource_changes/0/address", r#""module.db[\"a.b\"].module.c[0].terraform_data.d[1]""#),
    ("/resource_changes/0/previous_address", r#""module.db.terraform_data.old""#),
    ("/resource_changes/0/deposed", r#""00000001""#),
    ("/resource_changes/0/change/importing", r#"{"id": "a"}"#),
    ("/resource_changes/0/change/actions", r#"["forget", "create"]"#),
    ("/resource_changes/0/change/after", r#"{"input": [{"a": {"b": 1e3}}], "id": null}"#),
];

static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    serde_json::from_value(json!({
        "rules": [
            {"actions": ["delete", "replace"], "addresses": ["module.db.*", "*.a[\"b\"]"], "then": "Deny"},
            {"types": ["terraform_*"], "addresses": ["module.db", "terraform_data.a"], "then": "Allow"},
        ],
        "maxDestroy": 1,
        "volatile": [{"addresses": ["*"], "attributes": ["id", "input.a.b"]}, {"addresses": ["output.a*", "var.*"]}],
    }))
    .unwrap()
});

fn plan_id(plan: &Plan) -> String {
    let key = Key::new(&[7; 32]).unwrap();
    let state = StateIdentity::default();
    let premises = Premises { configuration: "", providers: "", files: None, state: &state, record_uid: "", applies: 0, epoch: 0 };
    let values = Values::of(plan, &POLICY.volatile, &key);
    let whole = Values::of(plan, &[], &key);
    assert_eq!(values.differences(&whole).is_empty(), values == whole);
    identity::id(&key, &identity::parts(&key, &values, &premises))
}

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate::json(data, size, max_size, seed, GRAFTS)
});

fuzz_target!(|bytes: &[u8]| {
    let Ok(Ok(plan)) = str::from_utf8(bytes).map(Plan::parse) else { return };
    let summary = Summary::of(&plan);
    let status = summary.status();

    // Read from the plan's own words, so that a change which the summary drops is noticed.
    let mut actions = plan.resource_changes.iter().flat_map(|resource| &resource.change.actions);
    if actions.any(|action| !["no-op", "read", "create", "update"].contains(&action.as_str())) {
        assert_eq!(rule_on(&Policy::default(), &summary, false).verdict, Verdict::Ask);
        assert!(!status.destructive.is_empty());
    }

    let ruling = rule_on(&POLICY, &summary, true);
    assert_eq!(ruling.verdict == Verdict::Allow, ruling.held_by.is_empty());
    assert!(status.destroy <= 1 || ruling.verdict >= Verdict::Ask);
    assert_eq!(plan_id(&plan), plan_id(&plan));
});
