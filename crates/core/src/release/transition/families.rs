//! Works out what an update must say about a Service's address families.
//!
//! The API server never changes them unless an update says so outright.

use serde_json::{Value, json};

use crate::{manifest::edit, release::planned::Planned, wire::observed::Object};

/// The `ipFamilyPolicy` that a new Service would get, if the live one has to be told.
pub(crate) fn policy_to_restore(child: &Object, live: &Value, merged: &Value, wanted: &Value) -> Option<&'static str> {
    let (live, merged, wanted) = (&live["spec"], &merged["spec"], &wanted["spec"]);
    if !child.is("v1", "Service") || !wanted["ipFamilyPolicy"].is_null() || wanted["type"] == "ExternalName" {
        return None;
    }
    let default = default_policy(wanted);
    // A policy that someone else has set stays.
    let is_given_up = merged["ipFamilyPolicy"].is_null() || default_policy(live) != default;
    let differs = live["ipFamilyPolicy"].as_str().is_some_and(|policy| policy != default);
    // Once is enough, since admission may insist on another.
    (is_given_up && differs && child.last_applied()["spec"]["ipFamilyPolicy"] != default).then_some(default)
}

/// Adds the second family that the API server gave a Service whose manifest names only the first.
///
/// It would take an update without that family for a request to release it, and refuse.
pub(crate) fn complete(draft: &mut Value, planned: &Planned) {
    let spec = &planned.manifest["spec"];
    if let Some([first]) = spec["ipFamilies"].as_array().map(Vec::as_slice)
        && planned.id.is_core("Service")
        && spec["ipFamilyPolicy"].as_str().unwrap_or_else(|| default_policy(spec)) != "SingleStack"
        && let Some(live) = planned.child.and_then(|child| child.spec::<Value>().ok())
        && let Some([one, other]) = live["ipFamilies"].as_array().map(Vec::as_slice)
    {
        edit::set(draft, &["spec"], "ipFamilies", json!([first, if one == first { other } else { one }]));
    }
}

fn default_policy(spec: &Value) -> &'static str {
    let selects = spec["selector"].as_object().is_some_and(|selector| !selector.is_empty());
    if spec["clusterIP"] == "None" && !selects { "RequireDualStack" } else { "SingleStack" }
}
