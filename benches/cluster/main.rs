//! Measures the whole system in the test cluster. `benches/cluster/run` starts it there.
//!
//! A missed target is printed as such. A wrong outcome, such as a repeated apply, is an error.

mod api;
#[path = "../../tests/e2e/support/audit.rs"]
mod audit;
mod console;
mod engine_calls;
mod figures;
mod fleet;
mod gitea;
mod jobs;
mod load;
mod manifests;
mod material;
mod metacontroller;
mod plans;
mod player;
mod queue;
mod repository;
mod restart;
mod runner_process;
mod settler;
mod timeline;
mod writes;

use clap::Parser;

#[derive(Parser)]
struct Arguments {
    #[command(subcommand)]
    measurement: Option<Measurement>,
    /// `cargo bench` passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(clap::Subcommand)]
enum Measurement {
    /// A Stack's Job against a bare Job, with each call of the engine
    Jobs(jobs::Options),
    /// What the runner spends on a plan, and on one ten times as large
    Plans(plans::Options),
    /// How well a queue keeps its places filled
    Queue(queue::Options),
    /// Metacontroller's writes for a change, and for settled objects
    Writes(writes::Options),
    /// Delays, processor time and memory with many Stacks and Releases, in one shard and in several
    Load(load::Options),
    /// When many Stacks are checked after an outage of Metacontroller and the hook
    Restart(restart::Options),
    /// What a push, a pull request and an idle look cost in a monorepo
    Repository(repository::Options),
    /// How soon the console's screens are usable with a large fleet and a large plan
    Console(console::Options),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let Some(measurement) = Arguments::parse().measurement else {
        eprintln!("This benchmark needs the test cluster: use benches/cluster/run.");
        return Ok(());
    };
    let cluster = api::Cluster::connect().await?;
    match measurement {
        Measurement::Jobs(options) => jobs::measure(&cluster, &options).await,
        Measurement::Plans(options) => plans::measure(&cluster, &options).await,
        Measurement::Queue(options) => queue::measure(&cluster, &options).await,
        Measurement::Writes(options) => writes::measure(&cluster, &options).await,
        Measurement::Load(options) => load::measure(&cluster, &options).await,
        Measurement::Restart(options) => restart::measure(&cluster, &options).await,
        Measurement::Console(options) => console::measure(&cluster, &options).await,
        Measurement::Repository(options) => repository::measure(&cluster, &options).await,
    }
}
