//! Keeps a change from beginning outside `spec.windows`, and sees through one that has begun.
//!
//! Outside a window nothing is pinned, so an edit supersedes no target and can be taken back without a trace. A target
//! that was pinned inside one is *committed* by the step that starts its first Job or its rollout. Until then, each of
//! its steps needs an open window. From then on, none does.

use super::{decision::Wait, steps::Steps};
use crate::{
    api::release::{
        Direction,
        journal::{Headway, Stage, Target},
        tasks::Work,
    },
    release::{damage::Damage, observe::View, validate::Wanted},
    windows::Opening,
};

/// What a deletion must wait for. It goes on under an invalid spec, but not under windows that cannot be read.
pub(super) fn deletion_held(view: &View) -> Option<Wait> {
    match &view.opening {
        Ok(opening) => opening.closed_until().map(Wait::Window),
        Err(error) => Some(Wait::Invalid(error.clone())),
    }
}

impl Steps<'_> {
    /// The wait for the next window, if none is open.
    pub(super) fn closed(&self) -> Option<Wait> {
        self.view.closed_until().map(Wait::Window)
    }

    /// Outside a window, takes a committed target on whatever the spec now says, and holds any other.
    ///
    /// Returns what a committed target waits for. Without that, it is the turn of the spec.
    pub(super) fn see_through_or_step_back(&mut self, wanted: &Wanted) -> Result<Option<Wait>, Damage> {
        if self.closed().is_none() || self.hold_target().is_some() {
            return Ok(None);
        }
        // A spec that is refused stops a change at any hour.
        if !self.state.target.as_ref().is_some_and(Target::is_committed) || self.refusal(wanted).is_some() {
            return Ok(None);
        }
        Ok(Some(self.proceed(&wanted.spec)?).filter(|wait| !matches!(wait, Wait::Nothing)))
    }

    /// Outside a window, sends a target that is not committed back to its start, and returns its wait.
    ///
    /// That gives up a Job that has not been started, stops the clock, and has `needs` looked at again later.
    pub(super) fn hold_target(&mut self) -> Option<Wait> {
        let closed = self.closed()?;
        let target = self.state.target.as_mut().filter(|target| !target.failed && !target.is_committed())?;
        // A rollback is not held up by what the newer spec needs.
        target.stage =
            if target.revision.direction == Direction::Rollback { Stage::Prerequisites } else { Stage::Needs };
        (target.since, target.job) = (None, None);
        Some(closed)
    }

    /// What a change waits for whose very first step commits it: a window, and then the runner that is to take that step.
    pub(super) fn await_opening(&mut self, needs_runner: bool) -> Option<Wait> {
        if let Some(closed) = self.closed() {
            return Some(closed);
        }
        // There is one task at a time, so one that an earlier step waits for comes first.
        let is_absent =
            needs_runner && self.view.has_windows() && (self.awaits_task || self.ask(Work::Attend).is_none());
        is_absent.then_some(Wait::Runner)
    }

    /// The runner may write something for the target from now on, which a check must not take for a hand edit.
    pub(super) fn touch(&mut self) {
        if let Some(target) = self.state.target.as_mut().filter(|target| target.headway == Headway::Untouched) {
            target.headway = Headway::Touched;
        }
    }

    /// The target takes a step that cannot be taken back.
    pub(super) fn commit(&mut self) {
        let opened_by = self.view.opening.as_ref().ok().and_then(Opening::opened_by);
        if let Some(target) = self.state.target.as_mut().filter(|target| !target.is_committed()) {
            target.headway = Headway::Committed;
            target.account.window_opened_by = opened_by.unwrap_or_default().into();
        }
    }

    /// The target is the rollback of a committed change, and so is part of that. It needs nobody to open a window.
    pub(super) fn carry_commitment_over(&mut self) {
        self.edit_target(|target| {
            (target.headway, target.account.window_opened_by) = (Headway::Committed, String::new());
        });
    }

    /// The target has failed and is held. If `onFailure` is edited later, that rollback is a change of its own.
    pub(super) fn end_commitment(&mut self) {
        if self.view.has_windows() {
            self.edit_target(|target| target.headway = Headway::Touched);
        }
    }
}
