//! Keeps an Environment's destroy from starting under the Pods of Releases that are gone.
//!
//! A Release is gone before its Pods are, and nothing that safety depends on may need Pods in the server's view.

use std::{collections::BTreeSet, time::Duration};

use anyhow::Context;
use k8s_openapi::api::core::v1::Pod;
use kube::{ResourceExt, api::ListParams};
use terrace_core::{
    api::{names, release::Release, stack::record::Outcome},
    stack::run::{Attempt, Ending},
    text,
};

use crate::pod::{
    Run,
    cluster::{patiently, plain},
};

/// Most Pods stop within this many seconds. For the rest the run ends, so that the status can say what it waits for.
const POLLS: u32 = 10;

pub(crate) async fn outwait(run: &Run) -> Attempt<()> {
    let mut pods = leftovers(run).await?;
    for _ in 0..POLLS {
        if pods.is_empty() {
            break;
        }
        run.stop.pause(Duration::from_secs(1)).await?;
        pods = leftovers(run).await?;
    }
    if pods.is_empty() {
        return Ok(());
    }
    let list = text::first_few(&pods, pods.len());
    Err(Ending::new(Outcome::Postponed, format!("The destroy waits for the Pods of deleted Releases to stop: {list}.")))
}

async fn leftovers(run: &Run) -> anyhow::Result<Vec<String>> {
    let (all, labelled) = (ListParams::default(), ListParams::default().labels(names::RELEASE_LABEL));
    let releases = patiently(async || run.cluster.api::<Release>().list_metadata(&all).await).await;
    let releases = releases.map_err(plain).context("cannot list the Releases")?;
    let staying = releases.iter().filter(|release| release.metadata.deletion_timestamp.is_none());
    let staying: BTreeSet<String> = staying.map(|release| names::label_value(&release.name_any())).collect();
    let unfinished = labelled.fields("status.phase!=Succeeded,status.phase!=Failed");
    let pods = patiently(async || run.cluster.api::<Pod>().list_metadata(&unfinished).await).await;
    let pods = pods.map_err(plain).context("cannot list the Pods")?;
    let left = pods.iter().filter(|pod| pod.labels().get(names::RELEASE_LABEL).is_some_and(|it| !staying.contains(it)));
    Ok(left.map(ResourceExt::name_any).collect())
}
