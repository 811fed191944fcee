//! Takes the first step of a Release that carries on an earlier one's journal.
//!
//! That journal may come from a backup, after which the earlier Release went on. So a hook that it was about to run is
//! not started without a person's word.

use super::steps::Steps;
use crate::{api::release::journal::Revision, release::changes};

impl Steps<'_> {
    pub(super) fn inherit(&mut self) {
        let Some(heir) = self.view.heir.as_ref().filter(|heir| **heir != self.state.heir) else { return };
        self.state.heir.clone_from(heir);
        // The generation was the earlier object's, and a value of `terrace.dev/run` that came with this one asks for nothing.
        self.state.generation = 0;
        if let Some(trigger) = self.trigger() {
            self.state.triggers.add(&trigger);
        }
        self.edit_target(|target| target.since = None);
        for change in &mut self.state.changes {
            (change.doubted, change.asked) = (true, Vec::new());
        }
        self.inherit_runner();
    }

    fn inherit_runner(&mut self) {
        let Some(runner) = &mut self.state.runner else { return };
        if runner.is_removed {
            (runner.task, self.state.target, self.state.failure) = (None, None, None);
        }
        (runner.refusal, runner.checked_at) = (None, None);
        if self.state.target.is_some() || self.state.failure.is_some() {
            runner.doubt = Some(Vec::new());
        }
    }

    /// Whether the earlier Release may have run `hook`, and nobody has been asked about it.
    pub(super) fn is_in_doubt(&self, revision: &Revision, hook: &str) -> bool {
        if revision.chart().is_some() {
            let Some(runner) = &self.state.runner else { return false };
            let is_unasked = runner.doubt.as_ref().is_some_and(|asked| asked.iter().all(|asked| asked != hook));
            return is_unasked || runner.lost_hook.as_deref() == Some(hook);
        }
        let change = changes::leading_to(&self.state, revision);
        change.is_some_and(|change| change.doubted && change.asked.iter().all(|asked| asked != hook))
    }

    pub(super) fn note_asked(&mut self, revision: &Revision, hook: &str) {
        if revision.chart().is_some() {
            let runner = self.runner();
            runner.lost_hook.take_if(|lost| lost == hook);
            runner.doubt.iter_mut().for_each(|asked| asked.push(hook.into()));
        } else if let Some(change) = changes::of_mut(&mut self.state, revision) {
            change.asked.push(hook.into());
        }
    }
}
