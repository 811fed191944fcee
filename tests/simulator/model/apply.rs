//! Metacontroller's dynamic apply: what was wanted before and no longer is goes, and what others wrote stays.

use serde_json::Value;

use super::{Object, items, text};

pub const LAST_APPLIED: &str = "metacontroller.k8s.io/last-applied-configuration";
/// A list is merged by the first of these that all its items have.
const LIST_KEYS: [&str; 7] = ["containerPort", "port", "mountPath", "name", "uid", "ip", "path"];

/// The object as Metacontroller would have it. `applied` is the text of `wanted`.
pub fn onto(seen: &Object, wanted: &Value, applied: &str) -> Value {
    let last = text(&seen.json["metadata"]["annotations"][LAST_APPLIED]);
    let changed = (last != applied).then(|| serde_json::from_str(last).unwrap_or_default());
    let mut json = seen.json.clone();
    merge(&mut json, changed.as_ref().unwrap_or(wanted), wanted);
    json["metadata"]["annotations"][LAST_APPLIED] = applied.into();
    if let Some(status) = seen.json.get("status") {
        json["status"] = status.clone();
    }
    json
}

fn merge(live: &mut Value, last: &Value, wanted: &Value) {
    match (live, wanted) {
        (Value::Object(fields), Value::Object(wanted)) => {
            fields.retain(|key, _| wanted.contains_key(key) || last.get(key).is_none());
            for (key, value) in wanted {
                merge(fields.entry(key).or_insert(Value::Null), &last[key], value);
            }
        }
        (Value::Array(all), Value::Array(wanted)) => *all = merge_list(all, items(last), wanted),
        (live, _) => live.clone_from(wanted),
    }
}

/// Of items with equal keys, the last stands for them all.
fn merge_list(live: &[Value], last: &[Value], wanted: &[Value]) -> Vec<Value> {
    let is_shared = |key: &&str| live.iter().chain(last).chain(wanted).all(|item| item.get(key).is_some());
    let Some(key) = LIST_KEYS.into_iter().find(is_shared) else { return wanted.to_vec() };
    let place = |list: &[Value], like: &Value| list.iter().rposition(|item| item[key] == like[key]);
    let kept = live.iter().filter_map(|item| {
        let (mut merged, before) = (live[place(live, item)?].clone(), place(last, item));
        match place(wanted, item) {
            Some(now) => merge(&mut merged, before.map_or(&Value::Null, |index| &last[index]), &wanted[now]),
            None if before.is_some() => return None,
            None => {}
        }
        Some(merged)
    });
    kept.chain(wanted.iter().filter(|item| place(live, item).is_none()).cloned()).collect()
}
