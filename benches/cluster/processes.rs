//! Metacontroller and the hook as processes. The test cluster's are the only ones in view.

use std::{fs, time::Duration};

use anyhow::{Context, Result};

use crate::api::{cluster_file, run};

async fn metacontroller_metric(name: &str) -> Result<f64> {
    let page = run("curl", &["-fsS", "http://127.0.0.1:9999/metrics"], "").await?;
    let value = page.lines().find_map(|line| line.strip_prefix(name)).with_context(|| format!("no metric {name}"))?;
    Ok(value.trim().parse()?)
}

pub async fn metacontroller_cpu_seconds() -> Result<f64> {
    metacontroller_metric("process_cpu_seconds_total ").await
}

pub async fn memory() -> Result<String> {
    let metacontroller = metacontroller_metric("process_resident_memory_bytes ").await? / 1024.0 / 1024.0;
    let mut hooks = Vec::new();
    for kibibytes in run("ps", &["-C", "terrace", "-o", "rss="], "").await?.split_whitespace() {
        hooks.push(format!("{:.1}", kibibytes.parse::<f64>()? / 1024.0));
    }
    Ok(format!("Resident: Metacontroller {metacontroller:.0} MiB, the hook's replicas {} MiB", hooks.join(" and ")))
}

/// Kills Metacontroller, and lets it start again after `outage`, with new Pods of the hook.
pub async fn restart(outage: Duration) -> Result<()> {
    let (down, pid) = (cluster_file("metacontroller.down")?, fs::read_to_string(cluster_file("metacontroller.pid")?)?);
    fs::write(&down, "")?;
    run("kill", &["-KILL", pid.trim()], "").await?;
    tokio::time::sleep(outage).await;
    run("kubectl", &["delete", "pods", "--namespace=terrace-system", "--all", "--now"], "").await?;
    Ok(fs::remove_file(down)?)
}
