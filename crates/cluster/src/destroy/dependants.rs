//! Finds what would hold up a Stack's destroy, by the server's own rule.

use anyhow::Context;
use kube::{ResourceExt, api::ListParams};
use serde_json::{Value, json};
use terrace_core::{
    stack,
    status::upstream::Ancestry,
    text::json,
    wire::observed::{Object, Objects},
};

use crate::{cluster::plain, objects, stack::Stack, target::Kind};

/// The sentence that the Stack's status would have once it was deleted. What is itself being deleted does not count.
pub(super) async fn of(stack: &Stack) -> anyhow::Result<Option<String>> {
    let mut related = json!({});
    for kind in [Kind::Stack, Kind::Release] {
        let listed = match stack.cluster.parents(kind).list(&ListParams::default()).await {
            // Who may not see them may still delete the Stack, and the server waits for them all the same.
            Err(error) if objects::is_forbidden(&error) => continue,
            listed => listed.map_err(plain).context("cannot look for what depends on the Stack")?,
        };
        let staying = listed.iter().filter(|other| other.metadata.deletion_timestamp.is_none());
        related[kind.to_string()] = staying.map(|other| (other.name_any(), json!(other))).collect::<Value>();
    }
    let (own, related) = (json!(stack.object).to_string(), related.to_string());
    let (own, related): (Object, Objects) = (json::from_str(&own)?, json::from_str(&related)?);
    let ancestry = Ancestry::trace(&own, stack.spec()?.upstream(), &related);
    Ok(stack::dependencies::dependants(&own, &ancestry, &related))
}
