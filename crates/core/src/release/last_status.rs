//! Reads a Release's last status. That is a sign that there has been a journal, and never takes the journal's place.

use serde::{Deserialize, de::IgnoredAny};

use super::observe::View;
use crate::{
    api::release::ReleaseStatus,
    wire::observed::{Object, SeenConditions},
};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Previous<'a> {
    observed_generation: i64,
    #[serde(borrow)]
    pub conditions: SeenConditions<'a>,
    current: Option<IgnoredAny>,
    adopted: bool,
    target: Option<PreviousTarget>,
    history: Vec<IgnoredAny>,
}

#[derive(Deserialize)]
struct PreviousTarget {
    job: Option<IgnoredAny>,
}

/// Whether the parent in view has a status that was written after an entry had been seen.
///
/// A foreground deletion can empty the journal while the parent in view is not yet deleted. So a journal begins only
/// while this is false, and a Job is started only while it is true: no stale parent allows both.
pub fn tells_of_journal(view: &View) -> bool {
    status_tells_of_journal(view.parent)
}

/// Whether a Release's status holds anything that only a journal can have put there.
pub fn status_tells_of_journal(release: &Object) -> bool {
    let previous: Previous = release.status().unwrap_or_default();
    let names_a_job = previous.target.is_some_and(|target| target.job.is_some());
    previous.current.is_some() || previous.adopted || !previous.history.is_empty() || names_a_job
}

/// Whether the status in view already says that this generation is Ready.
pub fn is_ready(view: &View) -> bool {
    let previous: Previous = view.parent.status().unwrap_or_default();
    previous.observed_generation == view.parent.metadata.generation && previous.conditions.holding("Ready").is_some()
}

/// The version that the status last knew to be healthy.
pub(crate) fn last_image(view: &View) -> Option<String> {
    Some(view.parent.status::<ReleaseStatus>().ok()?.current?.image)
}
