//! Begins a rollback to a revision that the runner has pinned: after a failure, or because a person has asked.

use crate::{
    api::release::{
        Direction,
        journal::{Failure, Revision, Stage},
        tasks::Event,
    },
    release::{
        content::Content,
        decide::{decision::Wait, steps::Steps},
        rollback::RollbackRequest,
    },
};

impl Steps<'_> {
    pub(in crate::release::decide) fn return_through_runner(&mut self, revision: &Revision) {
        // A rollback that has failed and is tried again repeats none of the hooks that have succeeded.
        let is_again = self
            .state
            .target
            .as_ref()
            .is_some_and(|it| it.revision.direction == Direction::Rollback && it.revision.pin() == revision.pin());
        if !is_again {
            self.forget_hooks_of_going_back();
        }
        self.runner().changed_secrets.clear();
        self.begin(Revision { direction: Direction::Rollback, ..revision.clone() }, Stage::Prerequisites);
    }

    /// Returns what the rollback waits for, if it cannot begin.
    pub(super) fn go_back_if_asked(&mut self) -> Option<Wait> {
        let metadata = &self.view.parent.metadata;
        let request = metadata.annotations.rollback.as_deref().and_then(RollbackRequest::parse)?;
        if !request.is_for(&metadata.uid, self.state.last_revision) {
            return None;
        }
        let runner = self.runner();
        let revision = runner.past.iter().find(|revision| revision.number == request.to).cloned();
        let (mut revision, latest) = (revision?, runner.latest.clone()?);
        if let Some(closed) = self.closed() {
            return Some(closed);
        }
        if let Some(rendered) = revision.rendered.as_mut().filter(|_| request.skips_hooks) {
            rendered.events.retain(|event| matches!(event, Event::PreDelete | Event::PostDelete));
        }
        // The entry that began the revision may be gone. A rollback needs nothing of it, so this one stands in.
        (revision.entry, self.content) = (self.view.journal.next, Content::empty().pack().ok());
        self.return_through_runner(&revision);
        let trigger = self.trigger().unwrap_or_default();
        let by_hand = Failure {
            revision: latest,
            stage: Stage::Rollout,
            message: String::new(),
            job: None,
            trigger,
            by_hand: true,
        };
        self.state.failure.get_or_insert(by_hand);
        None
    }
}
