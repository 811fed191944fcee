//! A large fleet beside Pods and Secrets that never rest: what Metacontroller uses, and how soon it acts.

mod costs;
mod edits;
mod noise;
mod sharding;

use std::time::Duration;

use anyhow::{Result, ensure};

use self::noise::Noise;
use crate::{api::Cluster, fleet::Fleet, metacontrollers::Metacontrollers, player::Player, timeline::Timeline};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    fleet: Fleet,
    /// Edits of Stacks, and beside them as many of Releases, each once the last is Ready
    #[arg(long, default_value_t = 250)]
    edits: usize,
    /// The numbers of shards to compare. The edits are made under the first
    #[arg(long, value_delimiter = ',', default_value = "1,2,4", value_parser = clap::value_parser!(u8).range(1..10))]
    shards: Vec<u8>,
    /// The Stacks' interval, in hours. None is checked within a tenth of it
    #[arg(long, default_value_t = 24)]
    interval: u64,
    #[command(flatten)]
    noise: Noise,
}

pub async fn measure(cluster: &Cluster, options: &Options) -> Result<()> {
    let Options { fleet, edits, shards, noise, .. } = options;
    ensure!(*edits <= fleet.size / 2, "--edits must be at most half of --size");
    let timeline = &Timeline::default();
    let measurement = async {
        noise::create(cluster).await?;
        fleet.create_with_company(cluster, timeline, Duration::from_hours(options.interval)).await?;
        let mut expected = timeline.changes();
        for (round, &count) in shards.iter().enumerate() {
            println!("\nWith {count} of Metacontroller:");
            let running = Metacontrollers(count);
            running.stop().await?;
            if count > 1 || round > 0 {
                sharding::spread(cluster, count).await?;
            }
            costs::of_start(&running, fleet.parents()).await?;
            costs::of_events(cluster, &running).await?;
            if round == 0 && *edits > 0 {
                noise.beside(cluster, &running, edits::make(cluster, timeline, *edits)).await?;
                // A Release also rolls out when its Stack has new outputs.
                expected = expected.map(|count| count + 2 * edits);
            }
            timeline.require_changes(expected)?;
        }
        Ok(())
    };
    Box::pin(Player { cluster, timeline }.beside(measurement)).await
}
