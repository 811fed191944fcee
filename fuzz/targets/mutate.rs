//! Mutates JSON as a tree. Nearly every change to its bytes would only reach the parser's first error.

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Value, json};

/// Changes `data[..size]` in place and returns its new size. `grafts` holds, as JSON, fields that the seeds may lack.
pub fn json(data: &mut [u8], size: usize, max_size: usize, seed: u32, grafts: &[(&str, &str)]) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    if rng.u8(..8) > 0
        && let Ok(mut tree) = serde_json::from_slice::<Value>(&data[..size])
    {
        for _ in 0..rng.u8(1..4) {
            match rng.choice(grafts).filter(|_| rng.u8(..6) == 0) {
                Some((pointer, value)) => graft(&mut tree, pointer, value),
                None => change(&mut tree, &mut rng),
            }
        }
        let text = tree.to_string();
        if text.len() <= max_size {
            data[..text.len()].copy_from_slice(text.as_bytes());
            return text.len();
        }
    }
    fuzzer_mutate(data, size, max_size)
}

fn graft(tree: &mut Value, pointer: &str, value: &str) {
    let (parent, key) = pointer.rsplit_once('/').expect("a graft's place is a JSON pointer");
    if let Some(Value::Object(fields)) = tree.pointer_mut(parent) {
        fields.insert(key.into(), serde_json::from_str(value).expect("a graft is JSON"));
    }
}

fn change(tree: &mut Value, rng: &mut Rng) {
    let donor = pick(tree, rng).clone();
    let node = pick(tree, rng);
    match (rng.u8(..10), &mut *node) {
        (0, _) => *node = donor,
        (1, _) => *node = oddity(rng),
        (_, Value::Bool(flag)) => *flag = !*flag,
        (_, Value::Number(number)) => {
            let near = number.as_i64().unwrap_or_default().wrapping_add(rng.i64(-2..3));
            *node = json!([near, near, 0, i32::MAX.into(), u32::MAX.into(), i64::MAX, i64::MIN][rng.usize(..7)]);
        }
        (_, Value::String(text)) => *text = changed_text(text, rng),
        (2..6, Value::Array(items)) if !items.is_empty() => items.push(items[rng.usize(..items.len())].clone()),
        (_, Value::Array(items)) if !items.is_empty() => drop(items.remove(rng.usize(..items.len()))),
        (choice, Value::Object(fields)) if !fields.is_empty() => {
            let key = rng.choice(fields.keys()).cloned().unwrap_or_default();
            if choice < 6 {
                fields.insert(changed_text(&key, rng), fields[&key].clone());
            } else {
                fields.remove(&key);
            }
        }
        _ => *node = donor,
    }
}

/// A random node, by a walk from the root.
fn pick<'a>(node: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let count = node.as_array().map(Vec::len).or(node.as_object().map(serde_json::Map::len)).unwrap_or_default();
    if count == 0 || rng.u8(..12) == 0 {
        return node;
    }
    let index = rng.usize(..count);
    let child = match node {
        Value::Object(fields) => fields.values_mut().nth(index),
        other => other.get_mut(index),
    };
    pick(child.expect("the index is below the count"), rng)
}

fn changed_text(text: &str, rng: &mut Rng) -> String {
    // Records and annotations are JSON inside a string.
    if let Ok(mut inner @ Value::Object(_)) = serde_json::from_str(text) {
        change(&mut inner, rng);
        return inner.to_string();
    }
    if rng.u8(..4) == 0 {
        return odd_text(rng);
    }
    let mut bytes = text.as_bytes().to_vec();
    let room = text.len() + 32;
    bytes.resize(room, 0);
    let size = fuzzer_mutate(&mut bytes, text.len(), room);
    String::from_utf8_lossy(&bytes[..size]).into_owned()
}

fn oddity(rng: &mut Rng) -> Value {
    let values = [json!(null), json!([]), json!({}), json!([null]), json!(true), json!(-1), json!(u64::MAX)];
    rng.choice(values).filter(|_| rng.bool()).unwrap_or_else(|| odd_text(rng).into())
}

fn odd_text(rng: &mut Rng) -> String {
    const TEXTS: [&str; 16] = [
        "",
        "0s",
        "1ns",
        "2562047h",
        "9999999999999999999h",
        "0001-01-01T00:00:00Z",
        "9999-12-30T22:00:00Z",
        "-009999-01-03T00:00:00Z",
        "2025-12-31T23:59:59Z",
        "18446744073709551615",
        "True",
        "False",
        "../..",
        "a[\"*\"].*",
        "delete",
        "no-op",
    ];
    match TEXTS.get(rng.usize(..TEXTS.len() + 3)) {
        Some(text) => (*text).into(),
        None => ["a", "é", "a.", "💥"][rng.usize(..4)].repeat([63, 64, 126, 253, 2000][rng.usize(..5)]),
    }
}
