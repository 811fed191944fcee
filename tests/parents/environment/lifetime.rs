//! An Environment's `ttl`, and its revival.

use serde_json::{Value, json};

use super::available;

#[test]
fn the_ttl_counts_from_the_last_change_and_its_end_lasts_until_the_next() {
    let mut world = available(&json!({"ttl": "1h"}));
    assert_eq!(world.wait(3000).settle().response["resyncAfterSeconds"], 600.0);
    world.edit(&json!({"namespace": {"labels": {"team": "a"}}})).settle().wait(3599).is("Available", "");
    world.wait(1).golden("ttl-ended").is("TearingDown", "spec.ttl has ended");
    while !world.finish_deletions().is_empty() {}
    assert!(world.wait(86_400).is("Expired", "").golden("expired").objects.is_empty());

    world.parent["status"] = Value::Null;
    world.parent["metadata"]["managedFields"] = json!([
        {"time": "2026-01-01T00:50:00Z", "fieldsV1": {"f:spec": {}}},
        {"time": world.now, "fieldsV1": {"f:status": {}}},
    ]);
    world.is("Expired", "").annotate("terrace.dev/run", "1").is("Expired", "");
    world.edit(&json!({"ttl": "2h"})).all_ready().is("Available", "");
}

#[test]
fn a_revival_waits_for_the_destroy_that_is_under_way() {
    let mut world = available(&json!({"ttl": "1h"}));
    assert_eq!(world.wait(3600).finish_deletions(), ["shop"]);
    assert!(!world.settle().edit(&json!({"ttl": "2h"})).settle().has("Release", "shop"));
    assert_eq!(world.finish_deletions(), ["db"]);
    world.all_ready().is("Available", "");
}
