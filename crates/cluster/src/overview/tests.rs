//! Tests what the overview makes of several objects together.

use serde_json::{Value, json};

use super::{Concern, Item, Look, facts::Facts, relations};
use crate::{
    objects::{events::Event, parse},
    target::Kind,
};

/// `holds` is the condition that is true, since minute 0. `more` has its spec, and further fields of its status.
fn object(kind: Kind, name: &str, (reason, holds): (&str, &str), more: &Value) -> Facts {
    let condition = |of: &str| {
        let (status, at) = (if of == holds { "True" } else { "False" }, "2026-01-01T00:00:00Z");
        json!({"type": of, "status": status, "reason": reason, "message": "Held.", "observedGeneration": 1, "lastTransitionTime": at})
    };
    let mut status = more.clone();
    status["conditions"] = json!(["Ready", "Reconciling", "Stalled"].map(condition));
    let owner = json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Environment", "name": "shop", "uid": "shop"});
    let mut metadata = json!({"name": name, "uid": name, "generation": 1});
    if kind != Kind::Environment {
        (metadata["namespace"], metadata["ownerReferences"]) = (json!("shop"), json!([owner]));
    }
    Facts::of(kind, &parse(json!([{"metadata": metadata, "spec": more["spec"], "status": status}]))[0])
}

fn needing(stack: &str) -> Value {
    json!({"spec": {"needs": [{"stack": stack}]}})
}

fn at_minute(minute: u32, objects: Vec<Facts>, errors: &[Event]) -> Vec<Item> {
    let objects = objects.into_iter().map(|facts| (facts.item.key.clone(), facts)).collect();
    relations::items(&objects, errors.iter(), format!("2026-01-01T00:{minute:02}:00Z").parse().unwrap())
}

fn concerns(items: &[Item]) -> Vec<(&str, Concern)> {
    items.iter().filter_map(|item| Some((&*item.name, item.attention.as_ref()?.concern))).collect()
}

const WAITING: (&str, &str) = ("Waiting", "Reconciling");

#[test]
fn a_held_plan_holds_up_all_that_waits_behind_it_and_alone_needs_a_person() {
    let objects = vec![
        object(Kind::Environment, "shop", WAITING, &json!({})),
        object(Kind::Stack, "network", ("AwaitingApproval", "Stalled"), &json!({})),
        object(Kind::Stack, "database", WAITING, &json!({"spec": {"varsFrom": [{"stack": {"name": "network"}}]}})),
        object(Kind::Release, "web", WAITING, &needing("database")),
        object(Kind::Stack, "settled", ("Applied", "Ready"), &needing("network")),
    ];
    let items = at_minute(50, objects, &[]);
    assert_eq!(concerns(&items), [("network", Concern::Approval)]);
    let held = items.iter().find(|item| item.name == "network").unwrap();
    assert_eq!(json!(held.holds_up), json!(["environment/shop", "stack/shop/database", "release/shop/web"]));
    assert_eq!(held.attention.as_ref().map(|it| (&*it.cause, it.look)), Some(("Held.", Look::Plan)));
}

#[test]
fn only_a_wait_that_nothing_explains_becomes_stuck() {
    let objects = || {
        vec![
            object(Kind::Stack, "applying", ("Running", "Reconciling"), &json!({})),
            object(Kind::Stack, "behind", WAITING, &needing("applying")),
            object(Kind::Stack, "orphan", WAITING, &needing("missing")),
            object(Kind::Stack, "queued", WAITING, &json!({"queue": {}})),
            object(Kind::Stack, "tonight", WAITING, &json!({"nextWindow": "2026-01-01T22:00:00Z"})),
            object(Kind::Release, "migrating", ("RunningHook", "Reconciling"), &json!({})),
            object(Kind::Release, "rolling", ("RollingOut", "Reconciling"), &json!({})),
        ]
    };
    let stuck =
        |minute| at_minute(minute, objects(), &[]).into_iter().filter(|it| it.attention.is_some()).map(|it| it.name);
    assert_eq!(stuck(2).count(), 0);
    assert_eq!(stuck(3).collect::<Vec<_>>(), ["orphan", "rolling"]);
    assert_eq!(stuck(15).collect::<Vec<_>>(), ["orphan", "migrating", "rolling"]);
}

#[test]
fn a_rollout_is_not_stuck_for_the_time_before_it_began() {
    let minute_40 = "2026-01-01T00:40:00Z".parse().unwrap();
    let rolling = |name| object(Kind::Release, name, ("RollingOut", "Reconciling"), &needing(name));
    let objects = || {
        let mut approved = object(Kind::Stack, "approved", ("Applied", "Ready"), &json!({}));
        approved.item.since = minute_40;
        let (mut migrated, mut later) = (rolling("migrated"), rolling("migrated"));
        migrated.follow(&object(Kind::Release, "migrated", ("RunningHook", "Reconciling"), &json!({})), minute_40);
        later.follow(&migrated, "2026-01-01T00:42:00Z".parse().unwrap());
        vec![approved, rolling("approved"), later]
    };
    assert_eq!(concerns(&at_minute(42, objects(), &[])), []);
    assert_eq!(concerns(&at_minute(43, objects(), &[])), [("approved", Concern::Stuck), ("migrated", Concern::Stuck)]);
}

#[test]
fn a_teardown_is_held_up_against_the_needs() {
    let leaving = |need: &str| json!({"spec": {"mode": "Destroy", "needs": [{"stack": need}]}});
    let objects = |database| {
        vec![
            object(Kind::Stack, "network", WAITING, &leaving("none")),
            object(Kind::Stack, "database", database, &leaving("network")),
        ]
    };
    for (database, concern) in [(("AwaitingApproval", "Stalled"), Concern::Approval), (WAITING, Concern::Stuck)] {
        let items = at_minute(50, objects(database), &[]);
        assert_eq!(
            (concerns(&items), json!(items[0].holds_up)),
            (vec![("database", concern)], json!(["stack/shop/network"]))
        );
    }
}

#[test]
fn two_that_wait_for_each_other_are_both_stuck() {
    let awaiting = |name: &str| json!({"spec": {"waitFor": [{"apiVersion": "terrace.dev/v1alpha1", "kind": "Stack", "name": name}]}});
    let objects =
        vec![object(Kind::Stack, "a", WAITING, &awaiting("b")), object(Kind::Stack, "b", WAITING, &awaiting("a"))];
    assert_eq!(concerns(&at_minute(5, objects, &[])), [("a", Concern::Stuck), ("b", Concern::Stuck)]);
}

#[test]
fn a_write_that_is_refused_is_the_cause() {
    let event = json!([{"metadata": {}, "involvedObject": {"uid": "a"}, "message": "quota", "lastTimestamp": "2026-01-01T00:01:00Z"}]);
    let stack = object(Kind::Stack, "a", ("Running", "Reconciling"), &json!({"awaitsWrite": true}));
    let items = at_minute(5, vec![stack], &[Event::read(&parse(event)[0])]);
    assert_eq!(items[0].attention.as_ref().unwrap().cause, "Metacontroller cannot sync it: quota");
}

#[test]
fn a_failure_is_listed_once_and_a_proposals_not_at_all() {
    let failed = |kind, name| object(kind, name, ("Failed", "Stalled"), &json!({}));
    let problems = json!({"problems": [{"folder": "envs/a", "message": "It is gone."}]});
    let repository = object(Kind::Repository, "infra", ("Watching", "Ready"), &problems);
    let objects =
        vec![failed(Kind::Environment, "shop"), failed(Kind::Stack, "a"), failed(Kind::Proposal, "b"), repository];
    assert_eq!(concerns(&at_minute(0, objects, &[])), [("a", Concern::Failure), ("infra", Concern::Failure)]);
    assert_eq!(concerns(&at_minute(0, vec![failed(Kind::Environment, "shop")], &[])), [("shop", Concern::Failure)]);
}

#[test]
fn a_cause_is_the_servers_own_message_without_the_command_that_a_button_stands_for() {
    for (kind, case, ending) in [
        (Kind::Stack, "stack/awaiting-approval", "delete aws_s3_bucket.backups."),
        (Kind::Stack, "stack/failed-after-max-attempts", "It tries again every 1h."),
        (Kind::Release, "release/failed", "no such table."),
    ] {
        let file = format!("{}/../../fixtures/{case}/response.json", env!("CARGO_MANIFEST_DIR"));
        let response: Value = serde_json::from_str(&std::fs::read_to_string(file).unwrap()).unwrap();
        let item = Facts::of(kind, &parse(json!([{"metadata": {}, "status": response["status"]}]))[0]).item;
        let cause = item.attention.unwrap().cause;
        assert!(item.message.contains("`terrace ") && cause.ends_with(ending), "{cause}");
    }
}
