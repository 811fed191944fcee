//! Models how Metacontroller updates a child, and finds what such an update would silently get wrong.
//!
//! Metacontroller merges a list item by item if all items have one of some conventional keys. Items that share a value
//! of that key become copies of the last, and the live order is kept, with new items at the end. Other lists are
//! replaced whole.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::text::json::{self, FieldError};

/// The first that fits is used.
const KEYS: [&str; 7] = ["containerPort", "port", "mountPath", "name", "uid", "ip", "path"];

fn key_of(items: &[Value]) -> Option<&'static str> {
    key_of_all(&[items])
}

/// The key by which the versions of one list are merged.
pub(crate) fn key_of_all(lists: &[&[Value]]) -> Option<&'static str> {
    KEYS.into_iter().find(|key| lists.iter().copied().flatten().all(|item| item.get(key).is_some()))
}

/// What the first update makes of an object that was handed over. It removes no field.
pub fn merged(live: &Value, wanted: &Value) -> Value {
    update(live, &Value::Null, wanted)
}

/// What Metacontroller sends to the API server, given what it `applied` last.
pub fn update(live: &Value, applied: &Value, wanted: &Value) -> Value {
    match (live, wanted) {
        (Value::Object(fields), Value::Object(wanted)) => {
            let others = fields.iter().filter(|(name, _)| applied.get(name).is_none() && !wanted.contains_key(*name));
            let others = others.map(|(name, field)| (name.clone(), field.clone()));
            let own = wanted.iter().map(|(name, field)| (name.clone(), update(&live[name], &applied[name], field)));
            Value::Object(others.chain(own).collect())
        }
        (Value::Array(old), Value::Array(new)) => {
            let applied = applied.as_array().map_or(&[][..], Vec::as_slice);
            let Some(key) = key_of_all(&[old, applied, new]) else { return wanted.clone() };
            let [old_by_key, applied, new_by_key] = [old, applied, new].map(|items| by_key(items, key));
            let kept = old.iter().filter_map(|item| {
                let name = item[key].to_string();
                let (item, before) = (old_by_key[&name], applied.get(&name).copied());
                match new_by_key.get(&name) {
                    Some(wanted) => Some(update(item, before.unwrap_or(&Value::Null), wanted)),
                    None => before.is_none().then(|| item.clone()),
                }
            });
            let added = new.iter().filter(|item| !old_by_key.contains_key(&item[key].to_string())).cloned();
            kept.chain(added).collect()
        }
        _ => wanted.clone(),
    }
}

/// Of items with one value of the key, the last stands for all.
fn by_key<'a>(items: &'a [Value], key: &str) -> BTreeMap<String, &'a Value> {
    items.iter().map(|item| (item[key].to_string(), item)).collect()
}

/// The least manifest that names each field which `merged` has and `right` lacks.
///
/// Applying it leaves those as they are, and the update after it removes them.
pub fn surplus(merged: &Value, right: &Value) -> Value {
    let naming = |field: &Value| match field {
        Value::Object(_) => json!({}),
        Value::Array(items) if key_of(items).is_some() => json!([]),
        other => other.clone(),
    };
    match (merged, right) {
        (Value::Object(fields), Value::Object(right)) => {
            let gone = fields.iter().filter(|(name, _)| !right.contains_key(*name));
            let gone = gone.map(|(name, field)| (name.clone(), naming(field)));
            let changed = right.iter().filter(|(name, field)| merged[name] != **field);
            Value::Object(
                gone.chain(changed.map(|(name, field)| (name.clone(), surplus(&merged[name], field)))).collect(),
            )
        }
        (Value::Array(items), Value::Array(rest)) => {
            let Some(key) = key_of(items) else { return right.clone() };
            let rest = by_key(rest, key);
            let part = |(name, item): (String, &Value)| {
                let mut part = match rest.get(&name) {
                    Some(right) if *right == item => return None,
                    Some(right) => surplus(item, right),
                    None => json!({}),
                };
                part[key] = item[key].clone();
                Some(part)
            };
            by_key(items, key).into_iter().filter_map(part).collect()
        }
        _ => right.clone(),
    }
}

/// The path of each list in which an update has made different items of `live` copies of one another.
pub(crate) fn collapsed(live: &Value, merged: &Value) -> Vec<String> {
    let under = |step: &str, live, merged| collapsed(live, merged).iter().map(|path| json::join(step, path)).collect();
    let has_copies = |items: &[Value]| items.iter().enumerate().any(|(index, item)| items[..index].contains(item));
    match (live, merged) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().flat_map(|(name, field)| -> Vec<_> { under(name, &live[name], field) }).collect()
        }
        (Value::Array(old), Value::Array(new)) => match key_of_all(&[old, new]) {
            Some(_) if has_copies(new) && !has_copies(old) => vec![String::new()],
            Some(key) => {
                let old = by_key(old, key);
                let pairs =
                    new.iter().enumerate().filter_map(|(at, item)| Some((at, *old.get(&item[key].to_string())?, item)));
                pairs.flat_map(|(at, old, new)| under(&format!("[{at}]"), old, new)).collect()
            }
            None => Vec::new(),
        },
        _ => Vec::new(),
    }
}

/// Gives the fields of `applied` the values that they have in `live`, so that applying it again changes nothing.
///
/// What only `live` has is left out where it can be, since the merge does not touch that.
pub fn follow(applied: &mut Value, live: &Value) {
    match (applied, live) {
        (Value::Object(fields), Value::Object(live)) => {
            fields.retain(|name, field| live.get(name).map(|live| follow(field, live)).is_some());
        }
        (Value::Array(items), Value::Array(all)) => match key_of_all(&[items, all]) {
            Some(key) => items.retain_mut(|item| {
                all.iter().rfind(|live| live[key] == item[key]).map(|live| follow(item, live)).is_some()
            }),
            None => items.clone_from(all),
        },
        (applied, live) => applied.clone_from(live),
    }
}

/// The path of each field that differs, with its two values.
pub fn differences<'a>(old: &'a Value, new: &'a Value) -> Vec<(String, &'a Value, &'a Value)> {
    let under = |step: String, old, new| {
        differences(old, new).into_iter().map(move |(path, old, new)| (json::join(&step, &path), old, new))
    };
    match (old, new) {
        _ if old == new => Vec::new(),
        (Value::Object(from), Value::Object(to)) => {
            let keys = to.keys().chain(from.keys().filter(|key| !to.contains_key(*key)));
            keys.flat_map(|key| under(key.clone(), &old[key], &new[key])).collect()
        }
        (Value::Array(from), Value::Array(to)) if from.len() == to.len() => from
            .iter()
            .zip(to)
            .enumerate()
            .flat_map(|(index, (old, new))| under(format!("[{index}]"), old, new))
            .collect(),
        _ => vec![(String::new(), old, new)],
    }
}

/// Refuses items that would be merged into one, such as a port for both TCP and UDP.
pub(crate) fn check_keys(value: &Value) -> Result<(), FieldError> {
    match value {
        Value::Object(fields) => {
            fields.iter().try_for_each(|(name, field)| check_keys(field).map_err(|error| error.within(name)))
        }
        Value::Array(items) => {
            let Some(key) = key_of(items) else { return Ok(()) };
            let mut seen = BTreeMap::new();
            for (index, item) in items.iter().enumerate() {
                let name = || item[key].as_str().ok_or_else(|| item[key].to_string());
                let twin = (items.len() > 1).then(|| seen.insert(name(), index)).flatten();
                if let Some(twin) = twin.filter(|twin| items[*twin] != *item) {
                    let cause = format!(
                        "item {twin} has the same {key}, and Metacontroller would merge the two. Remove one, or move \
                         it to another object"
                    );
                    return Err(FieldError::new(format!("[{index}]"), cause));
                }
                check_keys(item).map_err(|error| error.within(&format!("[{index}]")))?;
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

/// The path of a list whose order matters, and which an update from `old` to `new` would leave in the wrong one.
pub(crate) fn misordered(old: &Value, new: &Value) -> Option<String> {
    find_misordered(old, new, order_matters)
}

/// Whether the update would leave anything under `field` in another order or of another type than `new` has.
pub(crate) fn would_garble(old: &Value, new: &Value, field: &str) -> bool {
    find_misordered(old, &json!({field: new[field]}), |_, _, _| true).is_some()
        || retyped(&old[field], &new[field]).is_some()
}

/// The path of a map or a list that `new` makes something else, and which the update would only empty.
pub(crate) fn retyped(old: &Value, new: &Value) -> Option<String> {
    match (old, new) {
        (Value::Object(old), Value::Object(new)) => {
            new.iter().find_map(|(field, new)| Some(format!(".{field}{}", retyped(old.get(field)?, new)?)))
        }
        (Value::Array(old), Value::Array(new)) => {
            let key = key_of(new).filter(|key| key_of(old) == Some(key))?;
            new.iter().enumerate().find_map(|(index, item)| {
                Some(format!("[{index}]{}", retyped(old.iter().find(|old| old[key] == item[key])?, item)?))
            })
        }
        (Value::Object(_) | Value::Array(_), _) => Some(String::new()),
        _ => None,
    }
}

fn find_misordered(old: &Value, new: &Value, matters: fn(&str, &Value, &Value) -> bool) -> Option<String> {
    new.as_object()?.iter().find_map(|(field, new)| {
        let (Some(old), Some(new)) = (old[field].as_array(), new.as_array()) else {
            return find_misordered(&old[field], new, matters).map(|path| format!("{field}.{path}"));
        };
        let key = key_of(new).filter(|key| key_of(old) == Some(key))?;
        let live: BTreeMap<String, usize> = old.iter().map(|item| item[key].to_string()).zip(0..).collect();
        let places: Vec<usize> =
            new.iter().map(|item| *live.get(&item[key].to_string()).unwrap_or(&old.len())).collect();
        let is_wrong = |later: usize| {
            (0..later).any(|earlier| places[earlier] > places[later] && matters(field, &new[earlier], &new[later]))
        };
        // Identical twins have one place between them.
        let is_same = old.iter().map(|item| &item[key]).eq(new.iter().map(|item| &item[key]));
        if !is_same && !places.is_sorted() && (0..new.len()).any(is_wrong) {
            return Some(field.clone());
        }
        new.iter().zip(&places).enumerate().find_map(|(index, (item, place))| {
            find_misordered(old.get(*place)?, item, matters).map(|path| format!("{field}[{index}].{path}"))
        })
    })
}

fn order_matters(list: &str, one: &Value, other: &Value) -> bool {
    let refers = |from: &Value, to: &Value| {
        from["value"].as_str().zip(to["name"].as_str()).is_some_and(|(text, name)| text.contains(&format!("$({name})")))
    };
    list == "initContainers" || (list == "env" && (refers(one, other) || refers(other, one)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_items_that_would_be_merged_are_refused() {
        let both =
            |key: &str| json!([{key: 53, "name": "t", "protocol": "TCP"}, {key: 53, "name": "u", "protocol": "UDP"}]);
        let fault = |value: Value| check_keys(&value).err().map(|error| error.to_string()).unwrap_or_default();
        assert!(fault(json!({"spec": {"ports": both("port")}})).starts_with("spec.ports[1]: item 0 has the same port"));
        let pod = json!({"containers": [{"name": "dns", "ports": both("containerPort")}]});
        assert!(fault(pod).starts_with("containers[0].ports[1]: item 0 has the same containerPort"));

        // A NetworkPolicy's rules are replaced whole, and mounts are told apart by their path.
        assert_eq!(fault(json!({"egress": [{"ports": both("port")}]})), "");
        assert_eq!(fault(json!([{"name": "data", "mountPath": "/a"}, {"name": "data", "mountPath": "/b"}])), "");
        assert_eq!(fault(json!([{"name": "A", "value": "1"}, {"name": "A", "value": "1"}])), "");
    }

    #[test]
    fn twins_in_their_order_are_left_alone_and_a_change_of_type_is_not() {
        let garbles =
            |old: Value, new: Value| would_garble(&json!({"vars": {"x": old}}), &json!({"vars": {"x": new}}), "vars");
        let twins = json!([{"port": 80}, {"port": 443}, {"port": 80}]);
        assert!(!garbles(twins.clone(), twins) && !garbles(json!(1), json!({})) && !garbles(json!([1]), json!([{}])));
        assert!(
            garbles(json!({"a": 1}), json!(["a"])) && garbles(json!([1]), json!(1)) && garbles(json!({}), Value::Null)
        );
        assert_eq!(
            retyped(&json!([{"name": "a", "b": []}]), &json!([{"name": "a", "b": 1}])).as_deref(),
            Some("[0].b")
        );
    }

    #[test]
    fn what_follows_a_live_object_has_its_values_and_none_of_its_additions() {
        let mut applied = json!({
            "containers": [{"name": "job", "image": "shop:1", "args": []}, {"name": "renamed"}],
            "tolerations": [{"key": "a"}],
        });
        let live = json!({
            "containers": [{"name": "proxy"}, {"name": "job", "image": "mirror/shop:1", "workingDir": "/"}],
            "tolerations": [{"key": "a"}, {"key": "b"}],
            "dnsPolicy": "ClusterFirst",
        });
        follow(&mut applied, &live);
        let containers = json!([{"name": "job", "image": "mirror/shop:1"}]);
        assert_eq!(applied, json!({"containers": containers, "tolerations": live["tolerations"]}));
        assert_eq!(merged(&live, &applied), live);
    }

    #[test]
    fn init_containers_can_be_added_only_at_the_end() {
        let pod = |names: &str| json!({"spec": {"initContainers": names.chars().map(|name| json!({"name": name})).collect::<Value>()}});
        for (old, new) in [("", "ab"), ("a", "abc"), ("abc", "ac"), ("ab", "cd"), ("ab", "")] {
            assert_eq!(misordered(&pod(old), &pod(new)), None, "{old} to {new}");
        }
        for (old, new) in [("b", "ab"), ("ab", "ba"), ("ac", "abc")] {
            assert_eq!(misordered(&pod(old), &pod(new)).as_deref(), Some("spec.initContainers"), "{old} to {new}");
        }
    }

    #[test]
    fn the_order_of_variables_matters_only_where_one_refers_to_another() {
        let pod = |env: &[(&str, &str)]| {
            let env: Value = env.iter().map(|(name, value)| json!({"name": name, "value": value})).collect();
            json!({"containers": [{"name": "main", "env": env}]})
        };
        let old = pod(&[("URL", "x")]);
        assert_eq!(misordered(&old, &pod(&[("HOST", "h"), ("URL", "y")])), None);
        assert_eq!(misordered(&old, &pod(&[("HOST", "h"), ("URL", "y"), ("NEW", "$(HOST)$(URL)")])), None);
        assert_eq!(misordered(&old, &pod(&[("HOST", "h"), ("URL", "$(HOST)")])).as_deref(), Some("containers[0].env"));
    }
}
