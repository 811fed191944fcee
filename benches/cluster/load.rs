//! A large fleet beside Pods that never rest: what Metacontroller uses, and how soon it acts.

use std::{
    cell::Cell,
    time::{Duration, Instant},
};

use anyhow::{Result, bail, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use tokio::time::sleep;

use crate::{
    api::Cluster,
    audit::Audit,
    figures::{at_most, percentile, real, spread},
    fleet::{self, Fleet, Member},
    manifests::{self, object},
    player::Player,
    processes,
    timeline::{Event, Timeline},
};

const PODS: usize = 100;
const POD_UPDATES_A_SECOND: u32 = 50;
const INTERVAL: Duration = Duration::from_hours(1);
const QUIET: Duration = Duration::from_secs(90);

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    fleet: Fleet,
    /// Edits of Stacks, and beside them as many of Releases, each once the last is Ready
    #[arg(long, default_value_t = 100)]
    edits: usize,
}

pub async fn measure(cluster: &Cluster, options: &Options) -> Result<()> {
    let Options { fleet, edits } = options;
    ensure!((1..=fleet.size / 2).contains(edits), "--edits must be from 1 to half of --size");
    let timeline = &Timeline::default();
    let measurement = async {
        create_pods(cluster).await?;
        let created = Instant::now();
        fleet.create(cluster, timeline, INTERVAL).await?;
        // No Stack is checked within a tenth of the interval of its first run, and the checks are part of the cost.
        let last_run = timeline.firsts(Event::Finish, created).into_iter().max().unwrap_or(created);
        sleep((INTERVAL / 10).saturating_sub(last_run.elapsed())).await;
        let (updates, start) = (Cell::new(0), Instant::now());
        tokio::select! {
            result = update_pods(cluster, &updates) => result?,
            result = async { between_edits(timeline).await?; edit(cluster, timeline, *edits).await } => result?,
        }
        let rate = real(updates.get()) / start.elapsed().as_secs_f64();
        println!("Pod updates a second: {rate:.1}. {}", processes::memory().await?);
        ensure!(rate > 0.95 * f64::from(POD_UPDATES_A_SECOND), "the Pods were updated too slowly");
        // A Release also rolls out when its Stack has new outputs.
        fleet.require_changes(timeline, 2 * edits, 2 * edits)
    };
    Box::pin(Player { cluster, timeline }.beside(measurement)).await
}

async fn create_pods(cluster: &Cluster) -> Result<()> {
    let mut spec = manifests::idle_pod();
    spec["schedulerName"] = "none".into();
    for index in 0..PODS {
        cluster.create("default", object("v1", "Pod", &format!("busy-{index}"), json!({"spec": spec}))).await?;
    }
    Ok(())
}

async fn update_pods(cluster: &Cluster, updates: &Cell<usize>) -> Result<()> {
    let (pods, start) = (cluster.objects("Pod", "default"), tokio::time::Instant::now());
    let update = async |number: u32| {
        tokio::time::sleep_until(start + Duration::from_secs(1) * number / POD_UPDATES_A_SECOND).await;
        let name = format!("busy-{}", usize::try_from(number)? % PODS);
        pods.patch_status(&name, json!({"message": number.to_string()})).await?;
        updates.set(updates.get() + 1);
        anyhow::Ok(())
    };
    stream::iter(0..u32::MAX).map(update).buffered(8).try_collect::<()>().await?;
    bail!("the updates ran out")
}

async fn between_edits(timeline: &Timeline) -> Result<()> {
    let (mut audit, start, used) = (Audit::from_now()?, Instant::now(), processes::metacontroller_cpu_seconds().await?);
    sleep(QUIET).await;
    let cores = (processes::metacontroller_cpu_seconds().await? - used) / start.elapsed().as_secs_f64();
    let (requests, checks) = (audit.take()?, timeline.firsts(Event::Check, start).len());
    let writes = requests.iter().filter(|request| request.is_write()).count();
    let syncs = requests.iter().filter(|request| request.ends_a_sync()).count();
    println!(
        "In {QUIET:?} without edits: {checks} checks, {syncs} syncs, {writes} writes. {}",
        processes::memory().await?
    );
    at_most("Metacontroller's cores between edits", cores, 0.25);
    Ok(())
}

/// The seconds from an edit to its Job, and from that Job's end to the next step.
type Delays = (Vec<f64>, Vec<f64>);

async fn edit(cluster: &Cluster, timeline: &Timeline, edits: usize) -> Result<()> {
    let lane = async |kind: &str, first: usize| {
        let mut delays = Delays::default();
        for Member { namespace, stack, release } in (first..first + edits).map(fleet::member) {
            let (name, spec, next_step) = match kind {
                "Stack" => (&stack, json!({"vars": {"value": 1}}), Event::Ready),
                _ => (&release, json!({"image": manifests::image(2)}), Event::Rollout),
            };
            let edited = Instant::now();
            cluster.objects(kind, &namespace).patch(name, json!({"spec": spec})).await?;
            let started = timeline.next(Event::Job, name, edited).await?;
            let finished = timeline.next(Event::Finish, name, started).await?;
            delays.0.push((started - edited).as_secs_f64());
            delays.1.push((timeline.next(next_step, name, finished).await? - finished).as_secs_f64());
            let rollout = timeline.next(Event::Rollout, &release, edited).await?;
            timeline.next(Event::Ready, &release, rollout).await?;
        }
        anyhow::Ok(delays)
    };
    let start = Instant::now();
    let (stacks, releases) = tokio::try_join!(lane("Stack", 0), lane("Release", edits))?;
    println!("{} edits in {:.0?}", 2 * edits, start.elapsed());
    for (what, seconds) in [
        ("A Stack's edit to its Job", stacks.0),
        ("A run's end to Ready", stacks.1),
        ("A Release's edit to its migration's start", releases.0),
        ("A migration's end to the switch", releases.1),
    ] {
        at_most(&format!("{what} ({}), p99", spread(&seconds)), percentile(&seconds, 99), 1.0);
    }
    Ok(())
}
