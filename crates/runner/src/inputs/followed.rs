//! Reads the indexes of the Repositories that a Stack follows.

use k8s_openapi::api::core::v1::ConfigMap;
use serde_json::json;
use terrace_core::{
    api::{names, proposal::ProposedMerge, stack::StackSpec},
    inputs::indexes::{self, Indexes},
};

use crate::pod::Run;

/// Each is read once, so that a run records the very commits that it fetches.
pub(crate) async fn indexes(run: &Run, spec: &StackSpec) -> anyhow::Result<Indexes> {
    let mut known = run.indexes.borrow().clone();
    for name in indexes::repositories(&spec.sources) {
        if !known.has(name) {
            let map = run.cluster.get::<ConfigMap>(&names::index(name)).await?;
            known.add_config_map(name, map.map(|map| json!(map)).as_ref());
        }
    }
    run.indexes.replace(known.clone());
    Ok(known)
}

/// `spec` with Git sources and credentials in place of its `repository` sources.
pub(crate) async fn resolve(run: &Run, spec: &StackSpec, merge: Option<&ProposedMerge>) -> anyhow::Result<StackSpec> {
    let mut resolved = spec.clone();
    indexes(run, spec).await?.resolve(&mut resolved.sources, &mut resolved.credentials, merge);
    Ok(resolved)
}
