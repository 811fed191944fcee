//! Metacontroller, the hook and the runner as processes. The test cluster's are the only ones in view.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use tokio::time::sleep;

use crate::api::{PATIENCE, cluster_file, run};

/// What a runner has used itself, without the engine.
#[derive(Default)]
pub struct Usage {
    /// Of processor time.
    pub seconds: f64,
    /// The most heap and stacks that were resident. The mapped binary is not among them.
    pub own_mebibytes: f64,
}

/// Waits for a runner to start, and looks at it every few milliseconds until it has ended.
pub async fn follow_runner() -> Result<Usage> {
    let deadline = Instant::now() + PATIENCE;
    let process = loop {
        ensure!(Instant::now() < deadline, "no runner has started");
        match find_runner() {
            Some(process) => break process,
            None => sleep(Duration::from_millis(100)).await,
        }
    };
    let mut usage = Usage::default();
    while let Some(now) = usage_of(&process) {
        usage = Usage { own_mebibytes: now.own_mebibytes.max(usage.own_mebibytes), ..now };
        sleep(Duration::from_millis(5)).await;
    }
    Ok(usage)
}

fn find_runner() -> Option<PathBuf> {
    let is_runner =
        |it: &PathBuf| fs::read(it.join("cmdline")).is_ok_and(|line| line == b"/terrace/bin/terrace\0run\0");
    fs::read_dir("/proc").ok()?.flatten().map(|entry| entry.path()).find(is_runner)
}

fn usage_of(process: &Path) -> Option<Usage> {
    let first_number = |text: &str| text.split_whitespace().next()?.parse::<f64>().ok();
    let status = fs::read_to_string(process.join("status")).ok()?;
    let kibibytes = first_number(status.split_once("RssAnon:")?.1)?;
    let threads = fs::read_dir(process.join("task")).ok()?.flatten();
    let nanoseconds = threads.filter_map(|it| first_number(&fs::read_to_string(it.path().join("schedstat")).ok()?));
    Some(Usage { seconds: nanoseconds.sum::<f64>() / 1e9, own_mebibytes: kibibytes / 1024.0 })
}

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
    sleep(outage).await;
    run("kubectl", &["delete", "pods", "--namespace=terrace-system", "--all", "--now"], "").await?;
    Ok(fs::remove_file(down)?)
}
