//! Measures what a start of Metacontroller takes, and what one event costs it.

use std::{
    collections::BTreeSet,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use tokio::time::sleep;

use super::noise;
use crate::{
    api::{Cluster, PATIENCE},
    audit::Audit,
    figures::{at_most, real},
    metacontroller,
};

/// One collection of a large heap takes seconds, so there must be events enough for several.
const EVENTS: u32 = 1000;

pub async fn of_start(parents: usize) -> Result<()> {
    let (mut audit, start) = (Audit::from_now()?, Instant::now());
    metacontroller::start()?;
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
    metacontroller::calm().await?;
    println!(
        "After a start, the first sync came in {first:.0?} and the last in {last:.0?}. It was calm after {:.0?}, and {:.0} s of processor time. {}",
        start.elapsed(),
        metacontroller::cpu_seconds().await?,
        metacontroller::memory().await?
    );
    at_most(&format!("Writes for syncing all {parents}, such as {:?}", writes.first()), real(writes.len()), 0.0);
    Ok(())
}

/// Prints the processor time for an update of a kind that both controllers have as related, and of one that only
/// Releases have. A Pod is neither.
pub async fn of_events(cluster: &Cluster) -> Result<()> {
    for kind in ["Secret", "Service", "Pod"] {
        let before = metacontroller::cpu_seconds().await?;
        for number in 0..EVENTS {
            noise::update(cluster, kind, number).await?;
        }
        metacontroller::calm().await?;
        let seconds = (metacontroller::cpu_seconds().await? - before) / f64::from(EVENTS);
        println!("An update of a {kind} costs {:.1} ms", 1000.0 * seconds);
    }
    Ok(())
}
