//! What a Stack costs, in counts. `benches/cluster` has the times.

mod large_sources;
mod provider_cache;
mod provider_starts;
mod writes;

use crate::support::*;

/// What the Stack's last run has printed.
fn last_log(space: &Space, stack: &Stack) -> String {
    let job = format!("job/{}", stack.status()["lastRun"]["job"].as_str().unwrap());
    until("the run's log", || space.try_kubectl(&["logs", &job], ""))
}
