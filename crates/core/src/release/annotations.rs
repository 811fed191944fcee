//! Names the annotations on a Release's objects, and says which objects outlive the Release.

use serde_json::Value;

use crate::{manifest, wire::id::Id};

/// With the value `BeforeHooks`, the object is applied before the pre hooks.
pub const PHASE: &str = "terrace.dev/phase";
/// With the value `false`, a claim goes with its Release.
pub(crate) const KEEP: &str = "terrace.dev/keep";
/// Says whether the Release or someone else sets a workload's replicas.
pub(crate) const REPLICAS: &str = "terrace.dev/replicas";
/// Terrace puts the data's version on a claim, for the Release that finds it next.
pub const MIGRATED_TO: &str = "terrace.dev/migrated-to";

pub fn outlives_release(manifest: &Value) -> bool {
    Id::of(manifest).is_claim() && manifest::annotation(manifest, KEEP) != Some("false")
}
