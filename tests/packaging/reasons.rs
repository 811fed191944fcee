//! The table in docs/gitops.md, against the golden files and the health script.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::{
    argocd,
    goldens::{self, holds},
    programs::{Program, read, text},
};

/// The kind, the reason and the true condition.
type Key = [String; 3];

struct Shown {
    argo_cd: String,
    flux: String,
}

fn table() -> BTreeMap<Key, Shown> {
    let page = read("docs/gitops.md");
    let rows = page.lines().skip_while(|line| !line.starts_with("| Kind | Reason |")).skip(2);
    let mut table = BTreeMap::new();
    for row in rows.take_while(|line| line.starts_with('|')) {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let ["", kind, reasons, condition, argo_cd, flux, ""] = cells[..] else { panic!("not five cells: {row}") };
        for reason in reasons.trim_matches('`').split("`, `") {
            let shown = Shown { argo_cd: argo_cd.into(), flux: flux.into() };
            assert!(table.insert([kind, reason, condition].map(String::from), shown).is_none(), "twice: {row}");
        }
    }
    table
}

/// Each golden status as it is, out of date, and being deleted; and its object before it had one.
fn cases() -> Vec<(Key, Value)> {
    let any = |when| ["any", when, "any"].map(String::from);
    let unseen = any("new, or edited and not yet seen");
    let mut cases = Vec::new();
    for mut object in goldens::all() {
        object["metadata"].as_object_mut().unwrap().remove("deletionTimestamp");
        let mut add = |key: &Key, change: fn(&mut Value)| {
            let mut changed = object.clone();
            change(&mut changed);
            cases.push((key.clone(), changed));
        };
        let holding: Vec<_> = ["Ready", "Reconciling", "Stalled"].into_iter().filter(|it| holds(&object, it)).collect();
        let condition = if holding.is_empty() { "none".into() } else { holding.join(" and ") };
        add(&[text(&object["kind"]).into(), goldens::reason(&object).into(), condition], |_| ());
        add(&any("being deleted"), |it| it["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z"));
        add(&unseen, |it| it["metadata"]["generation"] = json!(it["metadata"]["generation"].as_i64().unwrap() + 1));
        // The CRDs' default.
        add(&unseen, |it| it["status"] = json!({"observedGeneration": -1}));
    }
    cases
}

/// What kstatus makes of a kind that it does not know, in its order.
fn kstatus(object: &Value) -> &'static str {
    let is_stale = object["status"].get("observedGeneration").is_some_and(|it| *it != object["metadata"]["generation"]);
    if object["metadata"].get("deletionTimestamp").is_some() {
        "Terminating"
    } else if is_stale || holds(object, "Reconciling") {
        "InProgress"
    } else if holds(object, "Stalled") {
        "Failed"
    } else if goldens::condition(object, "Ready").is_some() && !holds(object, "Ready") {
        "InProgress"
    } else {
        "Current"
    }
}

#[test]
fn the_table_has_exactly_the_reasons_and_conditions_of_the_golden_files() {
    let listed: BTreeSet<_> = table().into_keys().collect();
    let seen: BTreeSet<_> = cases().into_iter().map(|(key, _)| key).collect();
    let only_in_one: Vec<_> = listed.symmetric_difference(&seen).collect();
    assert!(only_in_one.is_empty(), "docs/gitops.md and the golden files differ in {only_in_one:?}");
}

#[test]
fn flux_shows_what_the_table_says() {
    let table = table();
    for (key, object) in cases() {
        assert_eq!(kstatus(&object), table[&key].flux, "{} as {key:?}", goldens::name(&object));
    }
}

#[test]
fn argo_cd_shows_what_the_table_says() {
    let Some(lua) = Program::lua() else { return };
    let table = table();
    let (keys, objects): (Vec<_>, Vec<_>) = cases().into_iter().unzip();
    for ((key, object), health) in keys.iter().zip(&objects).zip(argocd::healths(&lua, &objects)) {
        assert_eq!(health.status, table[key].argo_cd, "{} as {key:?}", goldens::name(object));
    }
}

#[test]
fn an_object_with_no_status_at_all_is_progressing() {
    let Some(lua) = Program::lua() else { return };
    for health in argocd::healths(&lua, &goldens::KINDS.map(|kind| json!({"kind": kind, "metadata": {"name": "new"}})))
    {
        assert_eq!(health.status, "Progressing");
    }
}
