//! The test cluster's first Metacontroller, as a process. `tests/cluster/keep-metacontroller` says what its files mean.

use std::{
    fs,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use tokio::time::sleep;

use crate::api::{PATIENCE, cluster_file, run};

/// Kills it, and keeps it and all other shards from starting.
pub async fn stop() -> Result<()> {
    fs::write(cluster_file("metacontroller.down")?, "")?;
    for number in 1..10 {
        fs::write(cluster_file(&format!("metacontroller-s{number}.down"))?, "")?;
    }
    // It fails if none is running.
    let _ = run("pkill", &["-KILL", "-x", "metacontroller"], "").await;
    Ok(())
}

pub fn start() -> Result<()> {
    Ok(fs::remove_file(cluster_file("metacontroller.down")?)?)
}

async fn metric(name: &str) -> Result<f64> {
    let page = run("curl", &["-fsS", "http://127.0.0.1:9999/metrics"], "").await?;
    let value = page.lines().find_map(|line| line.strip_prefix(name)).with_context(|| format!("no metric {name}"))?;
    Ok(value.trim().parse()?)
}

pub async fn cpu_seconds() -> Result<f64> {
    metric("process_cpu_seconds_total ").await
}

/// Waits until it uses less than a tenth of a core.
pub async fn calm() -> Result<()> {
    let (deadline, mut used) = (Instant::now() + 3 * PATIENCE, cpu_seconds().await?);
    loop {
        sleep(Duration::from_secs(2)).await;
        let before = std::mem::replace(&mut used, cpu_seconds().await?);
        if used - before < 0.2 {
            return Ok(());
        }
        ensure!(Instant::now() < deadline, "Metacontroller never came to rest");
    }
}

pub async fn memory() -> Result<String> {
    let own = metric("process_resident_memory_bytes ").await? / 1024.0 / 1024.0;
    let mut hooks = Vec::new();
    for kibibytes in run("ps", &["-C", "terrace", "-o", "rss="], "").await?.split_whitespace() {
        hooks.push(kibibytes.parse::<f64>()? / 1024.0);
    }
    Ok(format!("Resident MiB: Metacontroller {own:.0}, the hook's replicas {hooks:.1?}"))
}
