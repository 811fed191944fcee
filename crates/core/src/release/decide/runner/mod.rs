//! Decides the steps of a Release whose objects a runner applies.
//!
//! The journal holds one task at a time. The runner reads it live, does it, and writes its answer into the report. The
//! server takes that answer into the next entry, together with the next task. So the stages, the failures and the history
//! are those of any Release, and the runner needs no memory.

mod chart_hooks;
pub(super) mod checks;
mod going_back;
mod preparing;
mod pushes;
pub(super) mod removal;
mod rollout;

use super::steps::Steps;
use crate::{
    api::release::{
        ReleaseSpec,
        journal::Delegation,
        report::Answer,
        tasks::{Address, Task, Work},
    },
    text::json::FieldError,
};

impl Steps<'_> {
    pub(super) fn runner(&mut self) -> &mut Delegation {
        self.state.runner.get_or_insert_default()
    }

    /// Gives the runner this work, unless it has it already. Returns the answer once there is one, which ends the task.
    pub(super) fn ask(&mut self, work: Work) -> Option<Answer> {
        let view = self.view;
        match self.state.task().filter(|task| task.work == work).map(|task| view.answer_to(task)) {
            Some(Some(answer)) => {
                self.runner().task = None;
                return Some(answer.clone());
            }
            Some(None) => {}
            None => {
                let id = format!("{}@{}", view.journal.next, view.now.as_second());
                let is_about_children = matches!(work, Work::Prepare { .. } | Work::Apply | Work::Prune);
                let children = if is_about_children { self.children_to_hand_over() } else { Vec::new() };
                self.runner().task = Some(Task { id, work, children });
            }
        }
        self.awaits_task = true;
        None
    }

    /// What Metacontroller applied before the Release had a runner. Its Jobs, entries and copies of ConfigMaps stay its own.
    fn children_to_hand_over(&self) -> Vec<Address> {
        let view = self.view;
        let resources = view.children.iter().filter(|child| {
            !["Job", "ControllerRevision"].contains(&&*child.kind) && !child.name().starts_with(&view.prefix)
        });
        resources.map(|child| Address::new(&child.api_version, &child.kind, view.namespace(), child.name())).collect()
    }

    /// Whether the runner has yet to make its first pass over the objects. Nothing stops it halfway through that.
    pub(super) fn is_applying(&self) -> bool {
        self.state.task().is_some_and(|task| {
            task.work == Work::Apply && self.view.answer_to(task).is_none() && self.view.progress_of(task).is_none()
        })
    }

    pub(super) fn withdraw_idle_task(&mut self) {
        let is_under_way = self.state.target.as_ref().is_some_and(|target| !target.failed && !target.is_applied);
        if !(self.awaits_task || is_under_way && self.is_applying())
            && let Some(runner) = &mut self.state.runner
        {
            runner.task = None;
        }
    }

    /// A Release can move to a runner, but not back.
    pub(super) fn check_way_of_applying(&mut self, spec: &ReleaseSpec) -> Result<(), FieldError> {
        if spec.has_runner() {
            return Ok(());
        }
        if self.state.runner.as_ref().is_some_and(|runner| runner.latest.is_some()) {
            return Err(FieldError::new(
                "spec.runner",
                "a runner has taken the objects over, so this cannot be left out. `runner: {}` is enough",
            ));
        }
        self.state.runner = None;
        Ok(())
    }
}
