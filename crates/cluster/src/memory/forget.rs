//! Removes what tells a new Release or Stack of an earlier one of its name. It never removes data or a state.

use anyhow::ensure;
use kube::ResourceExt;
use serde_json::json;
use terrace_core::{
    api::names,
    manifest,
    release::{self, MIGRATED_TO},
};

use super::{
    journals::{Journal, Remains},
    leftovers::{self, Found},
    stack,
    task::{Effect, Task},
    writes::Write,
};
use crate::{
    cluster::{Cluster, plain},
    owners,
    target::Target,
};

pub(super) async fn release(cluster: &Cluster, target: &Target) -> anyhow::Result<Option<Task>> {
    let present = cluster.parents(target.kind).get_opt(&target.name).await.map_err(plain)?;
    let Remains { mut journals, mut objects, .. } = Remains::find(cluster, &target.name, present.as_ref()).await?;
    let held = present.as_ref().and_then(|present| journals.iter().position(|journal| journal.is_held_by(present)));
    if let Some(held) = held.map(|index| journals.remove(index)) {
        ensure!(!journals.is_empty(), "{target} exists, and its journal is in use. Delete the Release first");
        objects.retain(|object| object.marked_by() != Some(&held.life));
    }
    let is_runner = |job: &mut Found| job.object.labels().contains_key(names::RUNNER_LABEL);
    let mut of_runner: Vec<Found> = objects.extract_if(.., is_runner).collect();
    if held.is_none() {
        // The pins, the inventory and the report.
        let selector = format!("{}={},{}", names::JOURNAL_LABEL, names::label_value(&target.name), names::ROLE_LABEL);
        for kind in [("v1", "Secret", "secrets"), ("v1", "ConfigMap", "configmaps")] {
            of_runner.extend(leftovers::list(cluster, leftovers::resource(kind)?, &selector).await?);
        }
    }
    objects.retain(|object| object.marked_by().is_some());
    if journals.is_empty() && objects.is_empty() && of_runner.is_empty() {
        return Ok(None);
    }

    let effect = Effect::ForgetsRelease {
        journal: journals.last().and_then(Journal::whole_state).map(|state| release::summary(&state)),
        next_installs: held.is_none(),
        has_pins: of_runner.iter().any(|found| found.kind.kind == "Secret"),
        staying: objects.iter().map(Found::to_string).collect(),
    };
    let unmarked =
        json!({"annotations": {names::REVISION_ANNOTATION: null, MIGRATED_TO: null, manifest::LAST_APPLIED: null}});
    let mut writes: Vec<Write> = objects.into_iter().map(|object| Write::Metadata(object, unmarked.clone())).collect();
    writes.extend(of_runner.into_iter().map(Write::Delete));
    // The oldest entry goes first, so that what is left never tells of an older version.
    writes.extend(journals.into_iter().flat_map(|journal| journal.entries.into_values().map(Write::Delete)));
    Ok(Some(Task { target: target.clone(), effect, writes }))
}

pub(super) async fn stack(cluster: &Cluster, target: &Target) -> anyhow::Result<Option<Task>> {
    let name = &target.name;
    let present = cluster.parents(target.kind).get_opt(name).await.map_err(plain)?;
    if let Some(present) = present {
        let remaker = owners::remaker(cluster, &present).await;
        let source = remaker.map(|remaker| format!(". It comes from {remaker}, so remove it there too"));
        anyhow::bail!(
            "{target} exists, and its record is in use. Delete the Stack first{}",
            source.unwrap_or_default()
        );
    }
    let secrets = leftovers::resource(("v1", "Secret", "secrets"))?;
    let mut objects = leftovers::list(cluster, secrets, &stack::selector(name)).await?;
    objects.retain(|secret| secret.object.annotations().get(names::STACK_NAME_ANNOTATION) == Some(name));
    let has_role =
        |secret: &Found, role: &str| secret.object.labels().get(names::ROLE_LABEL).is_some_and(|it| it == role);
    if let Some(rescued) = objects.iter().find(|secret| has_role(secret, names::RESCUE_ROLE)) {
        anyhow::bail!(
            "{rescued} holds a rescued state, which is the only copy. Create the Stack again to recover it, or delete \
             its Secrets yourself"
        );
    }
    objects.retain(|secret| !has_role(secret, names::REPLACED_ROLE));
    objects.extend(stack::record_of(cluster, name).await?);
    if objects.is_empty() {
        return Ok(None);
    }
    let effect = Effect::ForgetsStack { deleted: objects.iter().map(Found::to_string).collect() };
    Ok(Some(Task { target: target.clone(), effect, writes: objects.into_iter().map(Write::Delete).collect() }))
}
