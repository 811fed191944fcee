//! Deletes a Stack in such a way that its deletion destroys its infrastructure.

use anyhow::Context;
use kube::{
    ResourceExt,
    api::{DeleteParams, Preconditions},
};
use serde_json::json;
use terrace_core::stack::run::claim;

use crate::{cluster::plain, stack::Stack};

/// Whether the Stack has only ever planned, so that its deletion would destroy nothing for as long as it keeps its
/// mode.
pub(super) async fn is_onlooker(stack: &Stack) -> anyhow::Result<bool> {
    Ok(claim::is_onlooker(&stack.spec()?, &stack.record().await?))
}

pub(super) async fn delete(stack: &Stack) -> anyhow::Result<()> {
    let (cluster, target) = (&stack.cluster, &stack.target);
    let mut edit = json!({"deletionPolicy": "Destroy"});
    if is_onlooker(stack).await? {
        edit["mode"] = "Destroy".into();
    }
    let edited = stack.edit(edit).await?;
    let same = Preconditions { uid: edited.uid(), resource_version: None };
    let deleted =
        cluster.parents(target.kind).delete(&target.name, &DeleteParams::background().preconditions(same)).await;
    if let Err(error) = deleted {
        // Otherwise a later, ordinary deletion would destroy.
        let before = &stack.object.data["spec"];
        stack.edit(json!({"deletionPolicy": before["deletionPolicy"], "mode": before["mode"]})).await?;
        return Err(plain(error)).with_context(|| format!("cannot delete {target}"));
    }
    Ok(())
}
