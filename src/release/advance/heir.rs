//! The first step of a Release that carries on an earlier one's journal.
//!
//! That journal may come from a backup, after which the earlier Release went on. So a hook that it was about to run is
//! not started without a person's word.

use super::Steps;
use crate::{
    api::release::journal::{Revision, Stage},
    release::{Damage, changes},
};

impl Steps<'_> {
    pub(super) fn inherit(&mut self) -> Result<(), Damage> {
        if self.view.journal.head.is_none() || self.state.heir == self.view.heir {
            return Ok(());
        }
        self.state.heir.clone_from(&self.view.heir);
        // The generation was the earlier object's, and a value of `terrace.dev/run` that came with this one asks for nothing.
        self.state.generation = 0;
        if let Some(trigger) = self.trigger() {
            self.state.triggers.add(&trigger);
        }

        let Some(target) = self.state.target.clone().filter(|target| !target.failed) else { return Ok(()) };
        self.edit_target(|target| target.since = None);
        // A Job that has been let go is either still there to be followed, or is reported as lost.
        let let_go = target.job.as_ref().filter(|job| job.uid.is_some()).map(|job| &job.hook);
        let mut doubted = Vec::new();
        for stage in [Stage::PreJobs, Stage::PostJobs] {
            let owed = changes::owed(self.view, &self.state, &target.revision, stage)?;
            doubted.extend(owed.into_iter().map(|(hook, _)| hook).filter(|hook| Some(hook) != let_go));
        }
        if let Some(change) = changes::of_mut(&mut self.state, &target.revision) {
            change.doubted = doubted;
        }
        Ok(())
    }

    /// Whether the earlier Release may have run `hook`. A person is asked only once.
    pub(super) fn take_doubt(&mut self, revision: &Revision, hook: &str) -> bool {
        let Some(change) = changes::of_mut(&mut self.state, revision) else { return false };
        change.doubted.extract_if(.., |doubted| doubted == hook).count() > 0
    }
}
