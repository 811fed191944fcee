//! The Jobs that a Stack or a Release still has.

use anyhow::Context;
use kube::{
    ResourceExt,
    api::{DynamicObject, ListParams},
};
use serde_json::Value;
use terrace_core::api::names;

use super::{
    objects::{self, JOB},
    standing::{created_at, holding},
};
use crate::cli::cluster::{
    Connection,
    connection::plain,
    target::{Kind, Target},
};

/// Oldest first.
pub async fn of(cluster: &Connection, target: &Target, parent: &DynamicObject) -> anyhow::Result<Vec<DynamicObject>> {
    let label = if target.kind == Kind::Stack { names::STACK_LABEL } else { names::RELEASE_LABEL };
    let chosen = ListParams::default().labels(&format!("{label}={}", names::label_value(&target.name)));
    let listed = objects::list(&cluster.client, JOB, Some(&cluster.namespace), chosen).await;
    let mut jobs = listed.map_err(plain).with_context(|| format!("cannot list the Jobs of {target}"))?;
    jobs.retain(|job| objects::is_owned_by(job, parent));
    // Their names end in a number, so the longer is the later.
    jobs.sort_by_cached_key(|job| (created_at(job), job.name_any().len(), job.name_any()));
    Ok(jobs)
}

/// The condition that says how it ended.
pub fn end(job: &DynamicObject) -> Option<&Value> {
    holding(&job.data["status"], "Complete").or(holding(&job.data["status"], "Failed"))
}
