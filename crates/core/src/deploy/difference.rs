//! Finds the fields in which two versions of an object differ.

use std::collections::BTreeSet;

use serde_json::Value;

/// The fields that the API server keeps for itself.
const KEPT_BY_SERVER: [&str; 7] = [
    "/metadata/creationTimestamp",
    "/metadata/generation",
    "/metadata/managedFields",
    "/metadata/resourceVersion",
    "/metadata/uid",
    "/metadata/annotations/deployment.kubernetes.io~1revision",
    "/status",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// For people, as `spec.template.spec.containers[web].image`.
    pub path: String,
    /// A JSON pointer into the later version.
    pub pointer: String,
    /// Null if the field is not there.
    pub before: Value,
    pub after: Value,
}

pub fn between(before: &Value, after: &Value) -> Vec<Difference> {
    let mut found = Vec::new();
    compare(before, after, "", "", &mut found);
    found
}

fn compare(before: &Value, after: &Value, path: &str, pointer: &str, found: &mut Vec<Difference>) {
    if before == after || KEPT_BY_SERVER.contains(&pointer) {
        return;
    }
    let is_map = |value: &Value| value.is_object() || value.is_null();
    if is_map(before) && is_map(after) {
        let keys: BTreeSet<&String> =
            [before, after].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys()).collect();
        for key in keys {
            let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
            let inner = if is_plain { crate::text::json::join(path, key) } else { format!("{path}[{key:?}]") };
            let escaped = key.replace('~', "~0").replace('/', "~1");
            compare(&before[key], &after[key], &inner, &format!("{pointer}/{escaped}"), found);
        }
        return;
    }
    let pairs = before.as_array().zip(after.as_array()).and_then(|(before, after)| paired(before, after));
    let Some(pairs) = pairs else {
        found.push(Difference {
            path: path.into(),
            pointer: pointer.into(),
            before: before.clone(),
            after: after.clone(),
        });
        return;
    };
    for Pair { label, index, before, after } in pairs {
        let (path, pointer) = (format!("{path}[{label}]"), format!("{pointer}/{index}"));
        match before.zip(after) {
            Some((before, after)) => compare(before, after, &path, &pointer, found),
            None => {
                found.push(Difference { path, pointer, before: before.cloned().into(), after: after.cloned().into() });
            }
        }
    }
}

struct Pair<'a> {
    label: String,
    index: usize,
    before: Option<&'a Value>,
    after: Option<&'a Value>,
}

/// Matches the items by name, or else by position. A list that is reordered, or has no such match, differs as a whole.
fn paired<'a>(before: &'a [Value], after: &'a [Value]) -> Option<Vec<Pair<'a>>> {
    let names = |list: &'a [Value]| {
        let names: Vec<&str> = list.iter().map(|item| item["name"].as_str()).collect::<Option<_>>()?;
        (names.iter().collect::<BTreeSet<_>>().len() == names.len()).then_some(names)
    };
    let Some((old, new)) = names(before).zip(names(after)) else {
        let pair = |(index, (before, after))| Pair {
            label: usize::to_string(&index),
            index,
            before: Some(before),
            after: Some(after),
        };
        let are_alike = before.len() == after.len() && before.iter().all(Value::is_object);
        return are_alike.then(|| before.iter().zip(after).enumerate().map(pair).collect());
    };
    if !old.iter().filter(|name| new.contains(name)).eq(new.iter().filter(|name| old.contains(name))) {
        return None;
    }
    let earlier = |name: &str| old.iter().position(|it| *it == name).map(|index| &before[index]);
    let kept = new.iter().enumerate().map(|(index, name)| Pair {
        label: (*name).into(),
        index,
        before: earlier(name),
        after: Some(&after[index]),
    });
    let gone = old.iter().filter(|name| !new.contains(name));
    Some(
        kept.chain(gone.map(|name| Pair {
            label: (*name).into(),
            index: after.len(),
            before: earlier(name),
            after: None,
        }))
        .collect(),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn paths(before: &Value, after: &Value) -> Vec<String> {
        between(before, after).into_iter().map(|it| it.path).collect()
    }

    #[test]
    fn items_are_matched_by_name_unless_their_order_has_changed() {
        let list = |names: &[&str], image: &str| json!({"list": names.iter().map(|name| json!({"name": name, "image": image})).collect::<Value>()});
        assert_eq!(paths(&list(&["a", "b"], "1"), &list(&["c", "a"], "2")), ["list[c]", "list[a].image", "list[b]"]);
        assert_eq!(paths(&list(&["a", "b"], "1"), &list(&["b", "a"], "1")), ["list"]);
    }

    #[test]
    fn what_the_server_keeps_is_no_difference_and_an_odd_key_is_quoted() {
        let before = json!({"metadata": {"generation": 1}, "status": {"a": 1}});
        let after = json!({"metadata": {"generation": 2, "labels": {"a.b/c": "d"}}});
        let found = between(&before, &after);
        assert_eq!(
            (found.len(), found[0].path.as_str(), found[0].pointer.as_str()),
            (1, r#"metadata.labels["a.b/c"]"#, "/metadata/labels/a.b~1c")
        );
    }
}
