//! Times how soon edits and finished Jobs are acted on.

use std::time::Instant;

use anyhow::Result;
use serde_json::json;

use crate::{
    api::Cluster,
    figures::{at_most, percentile, spread},
    manifests::{self, Member},
    timeline::{Event, Timeline},
};

/// The seconds from an edit to its Job, and from that Job's end to the next step.
type Delays = (Vec<f64>, Vec<f64>);

/// Edits the Stacks of half of the `members`, and the Releases of the others, to a `version` that none has had.
pub async fn make(cluster: &Cluster, timeline: &Timeline, members: &[Member], version: u8) -> Result<()> {
    let lane = async |kind: &str, members: &[Member]| {
        let mut delays = Delays::default();
        for Member { namespace, stack, release } in members {
            let (name, spec, next_step) = match kind {
                "Stack" => (stack, json!({"vars": {"value": version}}), Event::Ready),
                _ => (release, json!({"image": manifests::image(version.into())}), Event::Rollout),
            };
            let edited = Instant::now();
            cluster.objects(kind, namespace).patch(name, json!({"spec": spec})).await?;
            let started = timeline.next(Event::Job, name, edited).await?;
            let finished = timeline.next(Event::Finish, name, started).await?;
            delays.0.push((started - edited).as_secs_f64());
            delays.1.push((timeline.next(next_step, name, finished).await? - finished).as_secs_f64());
            let rollout = timeline.next(Event::Rollout, release, edited).await?;
            timeline.next(Event::Ready, release, rollout).await?;
        }
        anyhow::Ok(delays)
    };
    let start = Instant::now();
    let (first, second) = members.split_at(members.len() / 2);
    let (stacks, releases) = tokio::try_join!(lane("Stack", first), lane("Release", second))?;
    println!("{} edits in {:.0?}", members.len(), start.elapsed());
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
