//! Reads a Repository's notices. While it fails, its Stacks miss pushes and look as healthy as ever.

use jiff::{SignedDuration, Timestamp};
use terrace_core::api::names;

use super::{
    draft::{Draft, command},
    object::Object,
};
use crate::decide::notice::{Kind, Topic};

/// The watcher tries again at each interval, and most outages of a forge are over sooner than this.
const GRACE: SignedDuration = SignedDuration::from_mins(10);

pub(super) fn drafts(repository: &Object) -> Vec<Draft> {
    let Some(stalled) = repository.holding("Stalled") else { return Vec::new() };
    if stalled.reason == "InvalidSpec" {
        let edit = command("kubectl edit", Kind::Repository, repository);
        return vec![Draft::stalled(stalled, "").then("Correct the spec:", edit)];
    }
    // A push can break another folder, or the same one again, without a new generation.
    let since = repository.ready().and_then(|ready| ready.last_transition_time).unwrap_or_default();
    let folders = names::digest(repository.status.problems.iter().map(|problem| &problem.folder), 16);
    let status = command("terrace status", Kind::Repository, repository);
    vec![Draft::stalled(stalled, &format!("{since}/{folders}")).then("To see each folder that needs a person:", status)]
}

/// That its watcher keeps failing, with the time from which that is news.
pub(super) fn lasting(repository: &Object) -> Option<(Timestamp, Draft)> {
    let retrying = repository.holding("Reconciling").filter(|condition| condition.reason == "Retrying")?;
    let since = retrying.last_transition_time?;
    let key = format!("Retrying/{}/{since}", retrying.observed_generation);
    let draft = Draft::new(Topic::Failed, "Retrying", key, "keeps failing", &retrying.message)
        .then("Mend the cause. To read its watcher's log:", command("terrace logs", Kind::Repository, repository));
    Some((since.checked_add(GRACE).ok()?, draft))
}
