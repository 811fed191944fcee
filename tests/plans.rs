//! What a plan does, whether it may, and what it is called. `tests/plans` holds plans from the real engines.

#![allow(clippy::unwrap_used, clippy::panic)]

mod plans {
    pub mod identity;
    pub mod judge;
    pub mod origin;
    pub mod outline;
    pub mod precedence;
    pub mod summary;
    pub mod text;
    pub mod verdict;
}

use serde_json::{Value, json};
use terrace::plan::{
    baseline::Baseline,
    document::Plan,
    identity::Key,
    origin::{Evidence, Origins},
    summary::Summary,
};

/// A resource's change, from its actions and its address: `delete,create aws_db.main`.
fn change(words: &str) -> Value {
    let (actions, address) = words.split_once(' ').unwrap();
    let actions: Vec<&str> = actions.split(',').collect();
    json!({"address": address, "type": address.rsplit('.').nth(1), "change": {"actions": actions}})
}

fn plan_of(changes: &[&str]) -> Value {
    json!({"format_version": "1.2", "resource_changes": changes.iter().copied().map(change).collect::<Value>()})
}

fn summarise(plan: &Value) -> Summary {
    Summary::of(&Plan::parse(&plan.to_string()).unwrap())
}

fn key() -> Key {
    Key::new(&[7; 32]).unwrap()
}

/// Only files under `/volume` outlive the Pod.
fn trace(plan: &str, baseline: &Baseline) -> Origins {
    let evidence = Evidence { baseline, key: &key(), dies_with_pod: &|path| !path.starts_with("/volume") };
    let mut plan = Plan::parse(plan).unwrap();
    plan.dynamic_blocks.insert("rule".into());
    Origins::of(&plan, &evidence)
}
