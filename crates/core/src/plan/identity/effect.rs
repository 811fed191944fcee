//! Writes out what an apply does to one value, so that two plans which do the same give the same text.
//!
//! Providers refresh computed values all the time, such as a database's `latest_restorable_time`. Those are not part of
//! what an apply does, so a value counts only where the plan sets it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{json, value::RawValue};

use crate::plan::{
    declarations::Setting,
    document::{Delta, parsed, text},
};

/// Below this depth, a value counts as a whole.
const DEEPEST: usize = 32;

/// One value before the apply, after it, and the mask of what is known only then.
type Sides<'a> = [Option<&'a RawValue>; 3];

/// The effect of `delta` on the attribute whose three sides are `texts`, or nothing if it has none.
pub(crate) fn on_attribute(delta: &Delta, texts: &[String; 3], setting: &Setting) -> Option<String> {
    let makes_object = delta.actions.iter().any(|action| action == "create");
    // The state's version, which is part of the id, says which object is deleted. What that object holds does not matter.
    if delta.after.is_none() && !makes_object {
        return None;
    }
    let sides = texts.each_ref().map(|text| serde_json::from_str(text).ok());
    Walk { makes_object, refreshed: &BTreeSet::new() }.effect(sides, setting, 0)
}

/// The effect on an output, less the parts that only show one of the `refreshed` values.
pub(crate) fn on_output(delta: &Delta, refreshed: &BTreeSet<String>) -> Option<String> {
    let sides = [delta.before, delta.after, delta.after_unknown];
    Walk { makes_object: false, refreshed }.effect(sides, &Setting::Expression, 0)
}

struct Walk<'a> {
    /// A new object is made from all of its values, and not only from those that differ from the old one's.
    makes_object: bool,
    refreshed: &'a BTreeSet<String>,
}

impl Walk<'_> {
    fn effect(&self, sides: Sides, setting: &Setting, depth: usize) -> Option<String> {
        let [before, after, unknown] = sides.map(text);
        if unknown == "true" {
            // The old value is overwritten only where the module sets one. Elsewhere the provider computes it.
            let overwritten = if matches!(setting, Setting::Expression) { before } else { "" };
            return Some(json!(["unknown", overwritten]).to_string());
        }
        if let Some(parts) = split(sides).filter(|_| depth < DEEPEST) {
            let effects: Vec<(String, String)> = parts
                .into_iter()
                .filter_map(|(name, part)| {
                    let inner = if after.starts_with('{') { setting.within(&name) } else { setting.clone() };
                    Some((name, self.effect(part, &inner, depth + 1)?))
                })
                .collect();
            return (!effects.is_empty()).then(|| json!(effects).to_string());
        }
        let is_kept = before == after && !unknown.contains("true") && !self.makes_object;
        let is_refreshed = !self.refreshed.is_empty() && self.refreshed.contains(&parsed(sides[1]).to_string());
        (!is_kept && !is_refreshed).then(|| json!([before, after, unknown]).to_string())
    }
}

/// The sides of each field or item, if the value is an object on both sides, or a list of the same length.
fn split(sides: Sides<'_>) -> Option<Vec<(String, Sides<'_>)>> {
    let [before, after, unknown] = sides.map(text);
    let fields = |json| serde_json::from_str::<BTreeMap<String, &RawValue>>(json).ok();
    if let (Some(before), Some(after)) = (fields(before), fields(after)) {
        let maps = [before, after, fields(unknown).unwrap_or_default()];
        let names: BTreeSet<&String> = maps.iter().flat_map(BTreeMap::keys).collect();
        let part = |name: &String| (name.clone(), maps.each_ref().map(|map| map.get(name).copied()));
        return Some(names.into_iter().map(part).collect());
    }
    let items = |json| serde_json::from_str::<Vec<&RawValue>>(json).ok();
    let lists = [items(before)?, items(after)?, items(unknown).unwrap_or_default()];
    let part = |index: usize| (index.to_string(), lists.each_ref().map(|list| list.get(index).copied()));
    (lists[0].len() == lists[1].len()).then(|| (0..lists[0].len()).map(part).collect())
}
