//! Decides which Proposals exist, and what each pull request's comment and commit status are to say.

mod merged;
mod open;
mod proposals;
mod summary;
mod variant;

use serde_json::Value;

use self::proposals::Starter;
use super::{observe::View, stacks::Layout};
use crate::api::repository::{Index, PullReport, PullState, RepositorySpec};

/// The most parts in all reports together. It bounds the status, the Proposals and the watcher's notes.
const MOST_PARTS: usize = 1500;

#[derive(Default)]
pub(super) struct Answer {
    pub proposals: Vec<Value>,
    pub reports: Vec<PullReport>,
}

/// There is no answer while the list of pull requests is missing, which must delete no Proposal.
pub(super) fn decide<'a>(
    view: &'a View<'a>,
    spec: &RepositorySpec,
    index: &Index,
    layout: &Layout<'a>,
) -> Option<Answer> {
    let Some(settings) = &spec.pull_requests else { return Some(Answer::default()) };
    let (mut drafts, mut room) = (Vec::new(), MOST_PARTS);
    let mut pulls: Vec<_> = view.pulls.as_ref()?.pulls.iter().collect();
    // One that was merged can wait for days, and must not keep an open one from being planned.
    pulls.sort_by_key(|(_, pull)| pull.state != PullState::Open);
    for (number, pull) in pulls {
        let mut draft = match pull.state {
            PullState::Open => open::draft(view, spec, index, layout, pull),
            PullState::Merged => merged::draft(view, settings, index, layout, (*number, pull)),
            PullState::Closed => summary::Draft::default(),
        };
        match room.checked_sub(draft.len()) {
            Some(left) => room = left,
            None => draft = summary::Draft::crowded_out(draft.len(), MOST_PARTS),
        }
        drafts.push((*number, pull, draft));
    }

    // Small pull requests go first, so that a change to a shared module holds nobody else up.
    drafts.sort_by_key(|(number, _, draft)| (draft.len(), *number));
    let mut starter = Starter::new(
        view,
        settings.parallelism,
        drafts.iter().map(|(number, pull, it)| (*number, *pull, &it.wishes[..])),
    );
    let mut reports = Vec::new();
    for (number, pull, mut draft) in drafts {
        let wishes = std::mem::take(&mut draft.wishes);
        draft.parts.extend(wishes.iter().map(|wish| starter.grant(number, pull, wish)));
        reports.push(summary::report(number, pull, draft));
    }
    reports.sort_by_key(|report| report.number);
    summary::share_checks(&mut reports);
    Some(Answer { proposals: starter.finish(), reports })
}
