//! Lists the Jobs that a Stack or a Release still has, and says how one has ended.

use anyhow::Context;
use kube::{
    ResourceExt,
    api::{DynamicObject, ListParams},
};
use terrace_core::api::names;

use super::reading::{Condition, Conditions, JOB, created_at, is_owned_by, list};
use crate::{
    cluster::{Cluster, plain},
    target::{Kind, Target},
};

/// Oldest first.
pub(crate) async fn of(
    cluster: &Cluster,
    target: &Target,
    parent: &DynamicObject,
) -> anyhow::Result<Vec<DynamicObject>> {
    let label = match target.kind {
        Kind::Stack => names::STACK_LABEL,
        Kind::Proposal => names::PROPOSAL_LABEL,
        Kind::Repository => names::REPOSITORY_LABEL,
        Kind::Release | Kind::Environment => names::RELEASE_LABEL,
    };
    let chosen = ListParams::default().labels(&format!("{label}={}", names::label_value(&target.name)));
    let listed = list(&cluster.client, JOB, Some(&cluster.namespace), chosen).await;
    let mut jobs = listed.map_err(plain).with_context(|| format!("cannot list the Jobs of {target}"))?;
    // A chart's hooks have no owner reference.
    let owner = format!("{}/{}", cluster.namespace, target.name);
    jobs.retain(|job| is_owned_by(job, parent) || job.annotations().get(names::OWNER_ANNOTATION) == Some(&owner));
    // Their names end in a number, so the longer is the later.
    jobs.sort_by_cached_key(|job| (created_at(job), job.name_any().len(), job.name_any()));
    Ok(jobs)
}

/// How a Job ended, with the condition that says so.
pub(crate) enum JobEnd {
    Complete(Condition),
    Failed(Condition),
}

pub(crate) fn end(job: &DynamicObject) -> Option<JobEnd> {
    let conditions = Conditions::of(job);
    match (conditions.holding("Complete"), conditions.holding("Failed")) {
        (Some(complete), _) => Some(JobEnd::Complete(complete.clone())),
        (None, Some(failed)) => Some(JobEnd::Failed(failed.clone())),
        (None, None) => None,
    }
}
