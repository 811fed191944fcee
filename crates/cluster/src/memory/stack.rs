//! Confirms that a Stack's restored record and state are still true.

use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject};
use serde_json::json;
use terrace_core::{
    api::{
        names,
        stack::record::{self, Record},
    },
    stack::run::memory,
    wire::kinds::{self, Kind as ChildKind},
};

use super::{
    leftovers::{self, Found},
    task::{Effect, Task},
    writes::Write,
};
use crate::{
    cluster::Cluster,
    objects::read,
    switches::RUN,
    target::{Kind, Target},
};

const CONFIG_MAP: ChildKind = ("v1", "ConfigMap", "configmaps");

pub(super) async fn task(cluster: &Cluster, stack: &DynamicObject) -> anyhow::Result<Option<Task>> {
    let target = Target { kind: Kind::Stack, name: stack.name_any() };
    let Some(map) = record_of(cluster, &target.name).await? else { return Ok(None) };
    let text = map.object.data["data"][record::KEY].as_str().unwrap_or_default();
    let mut record = Record::parse(text).map_err(|cause| anyhow::anyhow!("{map} is not a record: {cause}"))?;
    let uid = map.object.uid().unwrap_or_default();
    record.restored |= memory::may_be_copy_of_first_write(&record, &stack.uid().unwrap_or_default());
    // An earlier confirmation counts only once a run has noted it, since it may have been interrupted.
    memory::note_restore(&mut record, &uid, None);
    if !record.restored {
        return Ok(None);
    }

    let effect = Effect::TrustsRecord { resources: record.state.map_or(0, |state| state.resources) };
    let mut writes: Vec<Write> = spent_children(cluster, stack).await?.into_iter().map(Write::Delete).collect();
    writes.push(Write::Metadata(map, json!({"annotations": {names::CONFIRMED_ANNOTATION: uid}})));
    // A plan that is held is judged again only by a run.
    writes.push(Write::Edit(target.clone(), json!({"metadata": {"annotations": {RUN: Timestamp::now()}}})));
    Ok(Some(Task { target, effect, writes }))
}

pub(super) fn selector(stack: &str) -> String {
    format!("{}={}", names::STACK_LABEL, names::label_value(stack))
}

pub(super) async fn record_of(cluster: &Cluster, stack: &str) -> anyhow::Result<Option<Found>> {
    let maps = leftovers::list(cluster, leftovers::resource(CONFIG_MAP)?, &selector(stack)).await?;
    Ok(maps.into_iter().find(|map| map.id().name == names::record(stack)))
}

/// The Jobs and receipts that came back with the backup. They are named for the earlier Stack, so nothing reads them.
async fn spent_children(cluster: &Cluster, stack: &DynamicObject) -> anyhow::Result<Vec<Found>> {
    let (stem, own) = (names::child_stem("Stack", &stack.name_any()), names::life(&stack.uid().unwrap_or_default()));
    let mut all = leftovers::children(cluster, &[kinds::JOB, kinds::CONTROLLER_REVISION], &[].into()).await?;
    all.retain(|child| {
        let is_earlier = names::life_after(&stem, child.id().name).is_some_and(|(life, _)| life != own);
        let is_running = read::<u64>(&child.object.data["status"]["active"]) > 0;
        is_earlier && child.object.owner_references().is_empty() && !is_running
    });
    Ok(all)
}
