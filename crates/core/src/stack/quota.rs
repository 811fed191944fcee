//! Finds the ResourceQuota that holds a run back. Only an Environment's Stacks have the quotas in view.

use serde_json::{Value, json};

use crate::{text::quantity::thousandths, wire::observed::Objects};

/// Why the quotas leave no room for the Pod of a run whose container has `resources`.
pub(crate) fn refusing_pod(resources: &Value, related: &Objects) -> Option<String> {
    refusing(related, |key| match key {
        "pods" | "count/pods" => Some(json!(1)),
        "cpu" | "memory" => Some(resources["requests"][key].clone()),
        _ => key
            .split_once('.')
            .filter(|(_, what)| ["cpu", "memory"].contains(what))
            .map(|(side, what)| resources[side][what].clone()),
    })
}

/// Whether every quota would admit a request for `memory` if nothing else ran.
pub(crate) fn allows_memory(memory: &str, related: &Objects) -> bool {
    let asked = thousandths(&json!(memory));
    related.of_kind("v1", "ResourceQuota").all(|quota| {
        let status = quota.status::<Value>().unwrap_or_default();
        let mut limits = ["memory", "requests.memory"].into_iter().filter_map(|key| thousandths(&status["hard"][key]));
        limits.all(|limit| Some(limit) >= asked)
    })
}

pub(crate) fn refusing_job(related: &Objects) -> Option<String> {
    refusing(related, |key| (key == "count/jobs.batch").then(|| json!(1)))
}

/// `asks` gives what is needed of each limit that applies: null if the run does not say.
fn refusing(related: &Objects, asks: impl Fn(&str) -> Option<Value>) -> Option<String> {
    related.of_kind("v1", "ResourceQuota").find_map(|quota| {
        let (name, status) = (quota.name(), quota.status::<Value>().ok()?);
        status["hard"].as_object()?.iter().find_map(|(key, hard)| {
            let quantity = asks(key)?;
            let Some(asked) = thousandths(&quantity) else {
                return Some(format!(
                    "ResourceQuota {name} limits {key}, so spec.runner.resources or a LimitRange must set that"
                ));
            };
            let limit = thousandths(hard)?;
            let is_full = thousandths(&status["used"][key]).unwrap_or(0.0) + asked > limit;
            let hard = hard.as_str().unwrap_or_default();
            // A limit of zero is a way to pause the runs. Any other that one run exceeds is a mistake, and no wait helps.
            if limit > 0.0 && asked > limit {
                return Some(format!(
                    "ResourceQuota {name} allows {hard} {key} in all, and a run asks for {}. Raise the quota, or set \
                     spec.runner.resources",
                    quantity.as_str().map_or_else(|| quantity.to_string(), String::from)
                ));
            }
            is_full.then(|| {
                format!("ResourceQuota {name} has no room under its limit of {hard} {key}. It starts when there is")
            })
        })
    })
}
