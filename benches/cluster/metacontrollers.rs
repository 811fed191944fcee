//! The test cluster's Metacontroller, and its other shards, as processes.

use std::{
    fs,
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, ensure};
use tokio::time::sleep;

use crate::api::{PATIENCE, cluster_file, run};

/// So many of them.
pub struct Metacontrollers(pub u8);

/// `tests/cluster/keep-metacontroller` says what these files mean.
fn file(number: u8, ending: &str) -> Result<PathBuf> {
    cluster_file(&if number == 0 {
        format!("metacontroller.{ending}")
    } else {
        format!("metacontroller-s{number}.{ending}")
    })
}

impl Metacontrollers {
    /// Kills all that run, and keeps these from starting.
    pub async fn stop(&self) -> Result<()> {
        (0..10).try_for_each(|number| anyhow::Ok(fs::write(file(number, "down")?, "")?))?;
        // It fails if none is running.
        let _ = run("pkill", &["-KILL", "-x", "metacontroller"], "").await;
        Ok(())
    }

    pub fn start(&self) -> Result<()> {
        (0..self.0).try_for_each(|number| Ok(fs::remove_file(file(number, "down")?)?))
    }

    async fn metric(&self, name: &str) -> Result<Vec<f64>> {
        let mut values = Vec::new();
        for number in 0..self.0 {
            let page =
                run("curl", &["-fsS", &format!("http://127.0.0.1:{}/metrics", 9999 - u16::from(number))], "").await?;
            let value =
                page.lines().find_map(|line| line.strip_prefix(name)).with_context(|| format!("no metric {name}"))?;
            values.push(value.trim().parse()?);
        }
        Ok(values)
    }

    pub async fn cpu_seconds(&self) -> Result<Vec<f64>> {
        self.metric("process_cpu_seconds_total ").await
    }

    pub async fn total_cpu_seconds(&self) -> Result<f64> {
        Ok(self.cpu_seconds().await?.iter().sum())
    }

    /// Waits until they use less than a tenth of a core.
    pub async fn calm(&self) -> Result<()> {
        let (deadline, mut used) = (Instant::now() + 3 * PATIENCE, self.total_cpu_seconds().await?);
        loop {
            sleep(Duration::from_secs(2)).await;
            let before = std::mem::replace(&mut used, self.total_cpu_seconds().await?);
            if used - before < 0.2 {
                return Ok(());
            }
            ensure!(Instant::now() < deadline, "Metacontroller never came to rest");
        }
    }

    pub async fn memory(&self) -> Result<String> {
        let own: Vec<f64> =
            self.metric("process_resident_memory_bytes ").await?.iter().map(|it| it / 1024.0 / 1024.0).collect();
        let mut hooks = Vec::new();
        for kibibytes in run("ps", &["-C", "terrace", "-o", "rss="], "").await?.split_whitespace() {
            hooks.push(kibibytes.parse::<f64>()? / 1024.0);
        }
        Ok(format!("Resident MiB: Metacontroller {own:.0?}, the hook's replicas {hooks:.1?}"))
    }
}
