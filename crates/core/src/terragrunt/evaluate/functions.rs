//! Answers the functions of Terraform with which paths are commonly made. Any other is said to be not known.

use std::collections::{BTreeMap, BTreeSet};

use relative_path::RelativePath;

use super::value::{BYTES_PER_STEP, Fault, Outcome, Value};

/// An upper bound for a call whose work or result can be far larger than its arguments, to be paid beforehand.
pub(super) fn work(name: &str, arguments: &[Value]) -> usize {
    match (name, arguments) {
        ("replace", [Value::Text(text), Value::Text(old), Value::Text(new)]) => {
            text.matches(old).count().saturating_mul(new.len()) / BYTES_PER_STEP
        }
        ("join", [Value::Text(between), Value::List(items)]) => {
            between.len().saturating_mul(items.len()) / BYTES_PER_STEP
        }
        ("split", [Value::Text(between), Value::Text(text)]) => text.matches(between).count(),
        ("jsondecode" | "yamldecode", [Value::Text(text)]) => text.len() / 8,
        _ => 0,
    }
}

pub(super) fn call(name: &str, arguments: &[Value]) -> Outcome {
    let undecodable = || Fault::unknown(format!("gives {name}() what it cannot decode"));
    Ok(match (name, arguments) {
        ("jsondecode", [text]) => {
            serde_json::from_str::<serde_json::Value>(&text.text()?).map_err(|_| undecodable())?.into()
        }
        ("yamldecode", [text]) => {
            serde_saphyr::from_str::<serde_json::Value>(&text.text()?).map_err(|_| undecodable())?.into()
        }
        ("tobool", [flag]) => Value::Bool(flag.flag()?),
        ("startswith", [text, start]) => Value::Bool(text.text()?.starts_with(&start.text()?)),
        ("endswith", [text, end]) => Value::Bool(text.text()?.ends_with(&end.text()?)),
        ("strcontains", [text, part]) => Value::Bool(text.text()?.contains(&part.text()?)),
        ("split", [between, text]) if !between.text()?.is_empty() => {
            Value::List(text.text()?.split(&between.text()?).map(|part| Value::Text(part.into())).collect())
        }
        _ => match make_text(name, arguments)? {
            Some(text) => Value::Text(text),
            None => on_collections(name, arguments)?,
        },
    })
}

fn make_text(name: &str, arguments: &[Value]) -> Outcome<Option<String>> {
    Ok(Some(match (name, arguments) {
        ("tostring" | "mark_as_read", [text]) => text.text()?,
        ("lower", [text]) => text.text()?.to_lowercase(),
        ("upper", [text]) => text.text()?.to_uppercase(),
        ("trimspace", [text]) => text.text()?.trim().into(),
        ("chomp", [text]) => text.text()?.trim_end_matches(['\r', '\n']).into(),
        ("trimprefix", [text, start]) => {
            let text = text.text()?;
            text.strip_prefix(&start.text()?).unwrap_or(&text).into()
        }
        ("trimsuffix", [text, end]) => {
            let text = text.text()?;
            text.strip_suffix(&end.text()?).unwrap_or(&text).into()
        }
        ("replace", [text, Value::Text(old), Value::Text(new)]) => {
            if old.len() > 1 && old.starts_with('/') && old.ends_with('/') {
                return Err(Fault::unknown("has a regular expression, which Terrace does not evaluate"));
            }
            text.text()?.replace(old, new)
        }
        ("join", [Value::Text(between), items]) => texts(items)?.join(between),
        ("format", [pattern, values @ ..]) => format(&pattern.text()?, values)?,
        ("dirname", [path]) => {
            let path = path.text()?;
            let folder = RelativePath::new(path.rsplit_once('/').unwrap_or_default().0).normalize();
            match (path.starts_with('/'), folder.as_str()) {
                (true, folder) => format!("/{folder}"),
                (false, "") => ".".into(),
                (false, folder) => folder.into(),
            }
        }
        ("basename", [path]) => path.text()?.trim_end_matches('/').rsplit('/').next().unwrap_or_default().into(),
        _ => return Ok(None),
    }))
}

fn on_collections(name: &str, arguments: &[Value]) -> Outcome {
    let list = |texts: Vec<String>| Value::List(texts.into_iter().map(Value::Text).collect());
    let outside = || Fault::unknown(format!("gives {name}() an index that is out of range"));
    let index = |number: &Value| usize::try_from(number.number()?).map_err(|_| outside());
    Ok(match (name, arguments) {
        ("tolist" | "tomap", [collection]) => collection.clone().known()?,
        ("length", [Value::Map(fields)]) => Value::whole(fields.len().try_into().ok())?,
        ("length", [items]) => Value::whole(items.list()?.len().try_into().ok())?,
        ("keys", [map]) => list(map.map()?.keys().cloned().collect()),
        ("values", [map]) => Value::List(map.map()?.values().cloned().collect()),
        ("lookup", [map, key, fallback @ ..]) => {
            let found = map.map()?.get(&key.text()?).or(fallback.first());
            found.ok_or_else(|| Fault::certain("looks up a key that is not there"))?.clone().known()?
        }
        ("merge", maps) => {
            let mut merged = BTreeMap::new();
            for map in maps.iter().filter(|map| **map != Value::Null) {
                merged.extend(map.map()?.clone());
            }
            Value::Map(merged)
        }
        ("concat", lists) => Value::List(lists.iter().map(Value::list).collect::<Outcome<Vec<_>>>()?.concat()),
        ("flatten", [items]) => Value::List(flatten(items.list()?)?),
        ("reverse", [items]) => Value::List(items.list()?.iter().rev().cloned().collect()),
        ("compact", [items]) => {
            let present = items.list()?.iter().filter(|item| !is_blank(item));
            list(present.map(Value::text).collect::<Outcome<_>>()?)
        }
        ("distinct", [items]) => {
            let mut seen = BTreeSet::new();
            list(texts(items)?.into_iter().filter(|text| seen.insert(text.clone())).collect())
        }
        ("element", [items, at]) => {
            let items = items.list()?;
            items[index(at)?.checked_rem(items.len()).ok_or_else(outside)?].clone().known()?
        }
        ("slice", [items, from, to]) => {
            Value::List(items.list()?.get(index(from)?..index(to)?).ok_or_else(outside)?.to_vec())
        }
        ("contains", [items, wanted]) => {
            let matches = items.list()?.iter().map(|item| item.equals(wanted));
            Value::Bool(matches.collect::<Outcome<Vec<_>>>()?.contains(&true))
        }
        ("coalesce", values) => {
            let first = values.iter().find(|value| !is_blank(value));
            first.ok_or_else(|| Fault::certain("gives coalesce() nothing but blanks"))?.clone().known()?
        }
        _ => return Err(Fault::unknown(format!("calls {name}(), whose result is not known before a run"))),
    })
}

fn is_blank(value: &Value) -> bool {
    *value == Value::Null || *value == Value::Text(String::new())
}

fn texts(list: &Value) -> Outcome<Vec<String>> {
    list.list()?.iter().map(Value::text).collect()
}

fn flatten(items: &[Value]) -> Outcome<Vec<Value>> {
    let mut flat = Vec::new();
    for item in items {
        match item.clone().known()? {
            Value::List(inner) => flat.extend(flatten(&inner)?),
            single => flat.push(single),
        }
    }
    Ok(flat)
}

fn format(pattern: &str, values: &[Value]) -> Outcome<String> {
    let (mut text, mut values, mut characters) = (String::new(), values.iter(), pattern.chars());
    while let Some(character) = characters.next() {
        match (character == '%').then(|| characters.next()) {
            None | Some(Some('%')) => text.push(character),
            Some(Some('s' | 'd' | 'v')) => text += &values.next().unwrap_or(&Value::Null).text()?,
            _ => return Err(Fault::unknown("gives format() a verb other than %s, %d and %v")),
        }
    }
    Ok(text)
}
