//! Works out the spec with which to plan a Stack whose `terrace.yaml` a pull request changes or adds.
//!
//! Nobody has reviewed that file. It could name any Secret, image or account, and so hand those to its own code. So
//! the plan takes from it only what reaches no further than the module does, and the comment names the rest.

use serde_json::{Value, json};

use crate::{
    repository::{
        folders::Draft,
        followers::{Follower, Place},
        observe::View,
        stacks::Layout,
    },
    text::json::items,
};

#[derive(Default)]
pub(super) struct Variant {
    /// There is none if the Stack's own will do.
    pub spec: Option<Value>,
    pub note: String,
    pub is_partial: bool,
    /// Whether it sets `mode: Destroy`, which no Proposal plans.
    pub destroys: bool,
}

/// The Stack's name with its variant, or why the folder at `place` would have no Stack.
pub(super) fn of(view: &View, before: &Layout, after: &Layout, place: &Place) -> Result<(String, Variant), String> {
    let proposed = after.stack(place)?["spec"].take();
    let draft = after.draft(place).ok_or("It is not selected.")?;
    let live = view.following_stack(&draft.name).map(Follower::spec);
    let is_new = live.is_none();
    // What the Repository makes of the reviewed files alone.
    let reviewed = match view.own_stack(&draft.name) {
        Some(stack) => stack.last_applied()["spec"].take(),
        None => before.manifest(place, &Draft { own: json!({"spec": {"needs": []}}), ..draft.clone() })?["spec"].take(),
    };

    let mut live = live.unwrap_or_else(|| reviewed.clone());
    // Neither changes a plan, and either would have it made again.
    set(&mut live, "approvedPlan", &Value::Null);
    set(&mut live, "suspend", &Value::Null);
    let mut spec = live.clone();

    let is_followed = |name: &Value| name.as_str().is_some_and(|name| view.following_stack(name).is_some());
    let is_known = |field: &str, entry: &Value| items(&reviewed[field]).any(|known| known == entry);
    let is_harmless =
        |it: &Value| it.get("file").is_some() || is_followed(&it["stack"]["name"]) || is_known("varsFrom", it);
    let mut taken = vec!["path", "vars"];
    if items(&proposed["varsFrom"]).all(is_harmless) {
        taken.push("varsFrom");
    }
    for field in &taken {
        set(&mut spec, field, &proposed[field]);
    }
    let needs: Vec<&Value> =
        items(&proposed["needs"]).filter(|it| is_followed(&it["stack"]) || is_known("needs", it)).collect();
    set(&mut spec, "needs", &if needs.is_empty() { Value::Null } else { json!(needs) });
    taken.push("needs");

    let fields = [&proposed, &reviewed].into_iter().flat_map(|spec| spec.as_object().into_iter().flatten());
    let mut left_out: Vec<String> = fields
        .filter(|(field, _)| !taken.contains(&field.as_str()) && proposed[field] != reviewed[field])
        .map(|(field, _)| format!("spec.{field}"))
        .collect();
    left_out.sort();
    left_out.dedup();

    let (mut notes, destroys) = (Vec::new(), proposed["mode"] == "Destroy");
    if is_new {
        notes.push(
            "The merge creates this Stack. It is planned against an empty state, whatever its backend holds, and no review \
             approves that plan."
                .into(),
        );
    }
    if !left_out.is_empty() {
        notes.push(format!("Its terrace.yaml also changes {}, which this plan leaves out.", left_out.join(", ")));
    }
    Ok((
        draft.name.clone(),
        Variant {
            spec: (is_new || spec != live).then_some(spec),
            note: notes.join(" "),
            is_partial: !left_out.is_empty(),
            destroys,
        },
    ))
}

fn set(spec: &mut Value, field: &str, value: &Value) {
    match spec.as_object_mut() {
        Some(fields) if value.is_null() => drop(fields.remove(field)),
        Some(fields) => drop(fields.insert(field.into(), value.clone())),
        None => {}
    }
}
