//! Metacontroller's writes, counted at the API server, for real runs and rollouts.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tokio::time::sleep;

use crate::{
    api::{Cluster, has_condition, is_ready, text},
    audit::{Audit, Request},
    figures::{at_most, real},
    manifests,
};

const NAMESPACE: &str = "default";
/// Longer than any sync takes to follow its cause.
const AFTERMATH: Duration = Duration::from_secs(3);
/// A timer cannot be cancelled, so the one that watched a Job start still fires.
const LEFTOVER_TIMERS: Duration = Duration::from_secs(35);
const QUIET: Duration = Duration::from_mins(1);

#[derive(clap::Args)]
pub struct Options {
    /// Edits of the Stack
    #[arg(long, default_value_t = 10)]
    changes: usize,
}

/// The writes and the syncs.
fn tell(what: &str, requests: &[Request]) -> (usize, usize) {
    let writes: Vec<_> = requests.iter().filter(|request| request.is_write()).collect();
    let syncs = requests.iter().filter(|request| request.ends_a_sync() && request.namespace == NAMESPACE).count();
    println!("{what}: {syncs} syncs, {} writes {writes:?}", writes.len());
    (writes.len(), syncs)
}

pub async fn measure(cluster: &Cluster, options: &Options) -> Result<()> {
    let mut audit = Audit::from_now()?;
    let mut most = 0;
    for value in 0..=options.changes {
        change_stack(cluster, value).await?;
        let (writes, _) = tell(if value == 0 { "A new Stack" } else { "A change" }, &audit.take()?);
        ensure!(writes > 0, "the audit log shows no writes");
        most = most.max(writes);
    }
    at_most("Most writes for a change to a Stack", real(most), 8.0);

    // The API server stores this number as "10m", which must not look like a difference.
    let (releases, mut loose) = (cluster.objects("Release", NAMESPACE), manifests::idle_pod());
    loose["containers"][0]["resources"] = json!({"requests": {"cpu": 0.01}});
    for (name, pod) in [("exact", manifests::idle_pod()), ("loose", loose)] {
        cluster.create(NAMESPACE, manifests::release(name, &pod, None)).await?;
        releases.until(name, is_ready).await?;
        sleep(AFTERMATH).await;
        tell(&format!("A new Release, {name}"), &audit.take()?);
        releases.patch(name, json!({"spec": {"image": manifests::image(2)}})).await?;
        releases.until(name, is_ready).await?;
        sleep(AFTERMATH).await;
        tell(&format!("An upgrade, {name}"), &audit.take()?);
    }

    sleep(LEFTOVER_TIMERS).await;
    tell("Timers that were left over", &audit.take()?);
    sleep(QUIET).await;
    let (writes, syncs) = tell(&format!("Settled, for {QUIET:?}"), &audit.take()?);
    at_most("Writes and syncs while settled", real(writes + syncs), 0.0);

    for (kind, name) in [("Stack", "app"), ("Release", "exact"), ("Release", "loose")] {
        cluster.objects(kind, NAMESPACE).patch(name, json!({"metadata": {"labels": {"touched": "yes"}}})).await?;
        sleep(AFTERMATH).await;
        let (writes, syncs) = tell(&format!("A forced sync of {kind} {name}"), &audit.take()?);
        ensure!(syncs > 0, "the audit log shows no sync");
        at_most(&format!("Writes for a forced sync of {name}"), real(writes), 0.0);
    }
    Ok(())
}

async fn change_stack(cluster: &Cluster, value: usize) -> Result<()> {
    let (stacks, spec) = (cluster.objects("Stack", NAMESPACE), json!({"vars": {"value": value}, "interval": "24h"}));
    match value {
        0 => drop(cluster.create(NAMESPACE, manifests::stack("app", spec)).await?),
        _ => stacks.patch("app", json!({"spec": spec})).await?,
    }
    let status = &stacks.until("app", is_ready).await?["status"];
    ensure!(text(&status["outputs"]["value"]["value"]).ends_with(&format!("-{value}")), "not applied: {status}");
    let is_complete = |job: &Value| has_condition(job, "Complete");
    cluster.objects("Job", NAMESPACE).until(text(&status["lastRun"]["job"]), is_complete).await?;
    sleep(AFTERMATH).await;
    Ok(())
}
