//! A large fleet beside Pods and Secrets that never rest: what Metacontroller uses, and how soon it acts.

mod costs;
mod edits;
mod noise;
mod sharding;

use std::time::Duration;

use anyhow::{Context, Result};

use self::noise::Noise;
use crate::{
    api::Cluster,
    fleet::{Fleet, member},
    manifests::Member,
    metacontroller,
    player::Player,
    timeline::Timeline,
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    fleet: Fleet,
    /// Edits of Stacks, and beside them as many of Releases, each once the last is Ready
    #[arg(long, default_value_t = 250)]
    edits: usize,
    /// The numbers of shards to compare. Only the shard `main` runs, so that it has the machine to itself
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
    let timeline = &Timeline::default();
    let measurement = async {
        noise::create(cluster).await?;
        fleet.create_with_company(cluster, timeline, Duration::from_hours(options.interval)).await?;
        let mut expected = timeline.changes();
        for (round, &count) in shards.iter().enumerate() {
            println!("\nOne Metacontroller of {count}:");
            metacontroller::stop().await?;
            let mut members: Vec<Member> = (0..fleet.size).map(member).collect();
            let mut parents = fleet.parents();
            if count > 1 || round > 0 {
                let share = sharding::spread(cluster, count).await?;
                members.retain(|member| share.namespaces.contains(&member.namespace));
                parents = share.parents;
            }
            let edited = members.get(..2 * edits).context("--edits must be at most half of a shard's Stacks")?;
            costs::of_start(parents).await?;
            costs::of_events(cluster).await?;
            if *edits > 0 {
                noise.beside(cluster, edits::make(cluster, timeline, edited, count + 1)).await?;
                // A Release also rolls out when its Stack has new outputs.
                expected = expected.map(|count| count + edited.len());
            }
            timeline.require_changes(expected)?;
        }
        Ok(())
    };
    Box::pin(Player { cluster, timeline }.beside(measurement)).await
}
