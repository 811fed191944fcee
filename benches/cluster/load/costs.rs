//! Measures what a start of Metacontroller takes, and what one event costs it.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use serde_json::json;
use tokio::time::sleep;

use super::noise;
use crate::{
    api::{Cluster, PATIENCE},
    audit::Audit,
    figures::{at_most, real},
    fleet,
    metacontrollers::Metacontrollers,
};

const EVENTS: u32 = 50;

pub async fn of_start(running: &Metacontrollers, parents: usize) -> Result<()> {
    let (mut audit, start) = (Audit::from_now()?, Instant::now());
    running.start()?;
    let (mut synced, mut writes, mut first) = (BTreeSet::new(), Vec::new(), None);
    while synced.len() < parents {
        ensure!(start.elapsed() < 3 * PATIENCE, "only {} of {parents} parents were synced", synced.len());
        sleep(Duration::from_secs(1)).await;
        for request in audit.take()? {
            if request.ends_a_sync() {
                first.get_or_insert(start.elapsed());
                synced.insert((request.resource, request.namespace, request.name));
            } else if request.is_write() && request.resource != "events" {
                writes.push(request);
            }
        }
    }
    let (first, last) = (first.unwrap_or_default(), start.elapsed());
    running.calm().await?;
    println!(
        "After a start, the first sync came in {first:.0?} and the last in {last:.0?}. It was calm after {:.0?}, and {:.0} s of processor time. {}",
        start.elapsed(),
        running.total_cpu_seconds().await?,
        running.memory().await?
    );
    at_most(&format!("Writes for syncing all {parents}, such as {:?}", writes.first()), real(writes.len()), 0.0);
    Ok(())
}

/// Prints each shard's processor time for an update of a kind that both controllers have as related, and of one that only
/// Releases have. A Pod is neither.
pub async fn of_events(cluster: &Cluster, running: &Metacontrollers) -> Result<()> {
    for kind in ["Secret", "Service", "Pod"] {
        let before = running.cpu_seconds().await?;
        for number in 0..EVENTS {
            match kind {
                "Service" => touch_service(cluster, number).await?,
                _ => noise::update(cluster, kind, number).await?,
            }
        }
        running.calm().await?;
        let after = running.cpu_seconds().await?;
        let each: Vec<f64> =
            after.iter().zip(before).map(|(after, before)| 1000.0 * (after - before) / f64::from(EVENTS)).collect();
        println!("An update of a {kind} costs {:.0} ms in all, and each {each:.0?}", each.iter().sum::<f64>());
    }
    Ok(())
}

async fn touch_service(cluster: &Cluster, number: u32) -> Result<()> {
    let fleet::Member { namespace, release, .. } = fleet::member(usize::try_from(number)?);
    let touched = json!({"metadata": {"labels": {"touched": fastrand::u32(..).to_string()}}});
    cluster.objects("Service", &namespace).patch(&release, touched).await
}
