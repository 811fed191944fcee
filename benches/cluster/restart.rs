//! When a large fleet's Stacks are checked after an outage of Metacontroller and the hook.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tokio::time::sleep;

use crate::{
    api::{self, Cluster},
    figures::{at_most, real},
    fleet::Fleet,
    metacontroller,
    player::Player,
    timeline::{Event, Timeline},
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    fleet: Fleet,
    /// The Stacks' interval, in seconds
    #[arg(long, default_value_t = 600)]
    interval: u64,
    /// The seconds that each outage lasts
    #[arg(long, value_delimiter = ',', default_value = "1,660")]
    outages: Vec<u64>,
}

pub async fn measure(cluster: &Cluster, options: &Options) -> Result<()> {
    let (timeline, fleet, interval) = (&Timeline::default(), &options.fleet, Duration::from_secs(options.interval));
    let measurement = async {
        fleet.create(cluster, timeline, interval).await?;
        let changes = timeline.changes();
        for outage in options.outages.iter().copied().map(Duration::from_secs) {
            metacontroller::stop().await?;
            sleep(outage).await;
            api::run("kubectl", &["delete", "pods", "--namespace=terrace-system", "--all", "--now"], "").await?;
            metacontroller::start()?;
            let delays = first_checks(timeline, fleet.size, interval).await?;
            timeline.require_changes(changes)?;
            println!("After {outage:?} down, no apply or rollout was repeated. {}", metacontroller::memory().await?);
            tell_spread(&delays, interval / 10);
        }
        Ok(())
    };
    Box::pin(Player { cluster, timeline }.beside(measurement)).await
}

/// How long from now each Stack's next check starts, in order.
async fn first_checks(timeline: &Timeline, stacks: usize, interval: Duration) -> Result<Vec<Duration>> {
    let start = Instant::now();
    loop {
        let mut delays: Vec<_> = timeline.firsts(Event::Check, start).into_iter().map(|at| at - start).collect();
        if delays.len() == stacks {
            delays.sort();
            return Ok(delays);
        }
        ensure!(start.elapsed() < 2 * interval, "only {} Stacks were checked in two intervals", delays.len());
        sleep(Duration::from_secs(1)).await;
    }
}

fn tell_spread(delays: &[Duration], tenth: Duration) {
    let within = |from: Duration| delays.iter().filter(|delay| (from..from + tenth).contains(delay)).count();
    let (first, last) = (delays.first().copied().unwrap_or_default(), delays.last().copied().unwrap_or_default());
    let tenths: Vec<_> = (0..=20).map(|index| tenth * index).take_while(|from| *from <= last).map(within).collect();
    println!(
        "Checks in each tenth of the interval: {tenths:?}. The first came after {first:.0?}, the last after {last:.0?}."
    );
    let busiest = delays.iter().copied().map(within).max().unwrap_or_default();
    at_most("Share of the checks in the busiest tenth", real(busiest) / real(delays.len()), 0.2);
}
