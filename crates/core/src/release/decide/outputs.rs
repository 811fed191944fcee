//! Rolls a Release's Pods when the outputs of a Stack that it needs have changed, and repeats no hook for that.

use super::steps::{Next, Steps};
use crate::{
    api::{
        names,
        release::{
            Direction, ReleaseSpec,
            journal::{HookJob, Revision, Stage},
        },
    },
    release::{account, needs, validate::Wanted},
};

impl Steps<'_> {
    /// Rolls the Pods if the outputs of a needed Stack have changed.
    pub(super) fn follow_outputs(&mut self, wanted: &Wanted) -> Next {
        let Some(serving) = self.state.serving.clone() else { return Next::GoOn };
        // The old Pods stay untouched until the rollout, and a post Job is not repeated for the sake of new outputs.
        if self.state.target.as_ref().is_some_and(|target| target.stage != Stage::Rollout) {
            return Next::GoOn;
        }
        // Another rollout would start that Job again.
        let is_stopped_at_job =
            self.state.failure.as_ref().and_then(|it| it.job.as_ref()).is_some_and(HookJob::is_object);
        if is_stopped_at_job && serving.direction != Direction::Rollback {
            return Next::GoOn;
        }
        if !self.have_outputs_changed(&wanted.spec) {
            self.take_outputs(&wanted.spec);
        } else if let Some(wait) = self.await_opening(serving.rendered.is_some()) {
            return Next::Wait(wait);
        } else if serving.direction == Direction::Rollback {
            self.return_to(&serving, &wanted.spec);
        } else if serving.rendered.is_some() {
            // The same objects are applied again, so nothing is rendered anew.
            self.drop_failure();
            self.begin(Revision { direction: Direction::Update, ..serving }, Stage::Rollout);
            self.switch(&wanted.spec);
        } else if wanted.digest == self.state.pinned {
            return self.pin(wanted);
        }
        Next::GoOn
    }

    fn have_outputs_changed(&self, spec: &ReleaseSpec) -> bool {
        let known = &self.state.outputs;
        needs::outputs(self.view, spec).iter().any(|(stack, digest)| known.get(stack).is_some_and(|it| it != digest))
    }

    /// Notes the outputs that the Pods have from now on. Those of a Stack that is out of view are remembered.
    pub(super) fn take_outputs(&mut self, spec: &ReleaseSpec) {
        let have_changed = self.have_outputs_changed(spec);
        let outputs = &mut self.state.outputs;
        outputs.retain(|stack, _| spec.needs.iter().any(|need| need.stack.as_ref() == Some(stack)));
        outputs.extend(needs::outputs(self.view, spec));
        if have_changed {
            self.state.stamp = Some(names::digest(outputs.values(), 16));
            self.edit_target(|target| account::add(&mut target.account, "A Stack's outputs changed."));
        }
    }
}
