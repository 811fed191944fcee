//! Follows a runner as a process. The test cluster's are the only ones in view.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use tokio::time::sleep;

use crate::api::PATIENCE;

/// What a runner has used itself, without the engine.
#[derive(Default)]
pub struct Usage {
    /// Of processor time.
    pub seconds: f64,
    /// The most heap and stacks that were resident. The mapped binary is not among them.
    pub own_mebibytes: f64,
}

/// Waits for a runner to start, and looks at it every few milliseconds until it has ended.
pub async fn follow() -> Result<Usage> {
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
