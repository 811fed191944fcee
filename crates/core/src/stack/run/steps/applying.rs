//! Applies the saved plan at most once, and notes in the record what the apply has left.

use crate::{
    api::stack::{
        Action, PlanOptions, SavedInputs, StackSpec,
        record::{Outcome, StateIdentity},
    },
    plan::baseline::Baseline,
    stack::run::{
        apply, claim,
        ending::{Attempt, Ending},
        facts::{ApplyCall, ApplyReport, FailedApply, LiveStack},
        interventions,
        machine::{Machine, PlanFile, Step, then},
        remarks::Warnings,
    },
};

impl Machine {
    /// The apply is counted before the last look at the Stack. So an edit is either seen by that look, or was made
    /// after the apply began.
    pub(super) fn count_apply(&mut self) -> Attempt<Step> {
        let planned = self.planned()?;
        let creates = planned.summary.addresses(&[Action::Create, Action::Replace]).collect();
        self.applying.before = apply::begin_apply(&mut self.record, &planned.state, creates);
        Ok(self.save_record(then(Self::take_last_look).or_else(Self::uncount_apply)))
    }

    fn take_last_look(&mut self, (): ()) -> Attempt<Step> {
        Ok(Step::ReadStack(then(Self::save_inputs_of_apply).or_else(Self::uncount_apply)))
    }

    fn save_inputs_of_apply(&mut self, stack: Option<LiveStack>) -> Attempt<Step> {
        match self.withdraw_if_changed(stack).and_then(|()| self.require_open_window()) {
            Ok(()) => Ok(Step::SaveInputs(then(Self::check_record).or_else(Self::uncount_apply))),
            Err(withdrawn) => self.uncount_apply(withdrawn),
        }
    }

    /// If the record is lost from now on, the saved inputs show that there was one. If it was lost just before, another
    /// run may have begun a new one that would never hear of this apply.
    fn check_record(&mut self, saved: SavedInputs) -> Attempt<Step> {
        self.record.saved_inputs = Some(saved);
        Ok(self.keep_record_in_place(then(Self::apply).or_else(Self::uncount_apply)))
    }

    fn apply(&mut self, (): ()) -> Attempt<Step> {
        let file = if self.applying.is_renewed { PlanFile::Renewed } else { PlanFile::Main };
        Ok(Step::Apply(file, then(Self::secure_state).or_else(Self::uncount_apply)))
    }

    /// The engine never started, so the approval is not spent.
    fn uncount_apply(&mut self, ending: Ending) -> Attempt<Step> {
        self.record = self.applying.before.clone();
        Err(ending)
    }

    fn secure_state(&mut self, call: ApplyCall) -> Attempt<Step> {
        self.applying.succeeded = call.succeeded;
        self.applying.created = call.created;
        if call.may_leave_lock {
            claim::suspect_lock(&mut self.record);
        }
        Ok(if call.left_unsaved_state { self.rescue() } else { Self::pull_state() })
    }

    /// This comes before any error is shown, because the new state knows the secrets that the apply has just made.
    pub(super) fn pull_state() -> Step {
        Step::PullState(then(Self::check_pulled_state).or_else(|run, unread| run.read_apply(Err(unread))))
    }

    fn check_pulled_state(&mut self, state: StateIdentity) -> Attempt<Step> {
        let has_made_changes = self.applying.succeeded || self.applying.created > 0;
        if apply::is_left_by_apply(&self.record, &state, has_made_changes) {
            return self.read_apply(Ok(state));
        }
        self.read_apply(Err(Ending::failed("The apply succeeded, but its state has been deleted or replaced since.")))
    }

    fn read_apply(&mut self, left: Attempt<StateIdentity>) -> Attempt<Step> {
        let has_state = left.is_ok();
        if !has_state {
            apply::assume_unread_state(&mut self.record, self.applying.created);
        }
        self.applying.left.set(left);
        Ok(Step::ReadApply(has_state, then(Self::note_apply)))
    }

    /// The state that the apply has left. It fails if that could not be read, or is not the one in the backend.
    pub(super) fn left_state(&self) -> Attempt<StateIdentity> {
        (*self.applying.left.get()?).clone()
    }

    fn note_apply(&mut self, report: ApplyReport) -> Attempt<Step> {
        match report {
            ApplyReport::Succeeded(warnings) => self.note_success(&warnings),
            ApplyReport::Failed(failed) if failed.crash.is_some() => self.note_crash(&failed),
            ApplyReport::Failed(failed) if failed.could_not_save && !self.rescue.has_succeeded => {
                self.note_crash(&failed)
            }
            ApplyReport::Failed(failed) => self.note_failure(*failed),
        }
    }

    fn note_success(&mut self, warnings: &Warnings) -> Attempt<Step> {
        let (left, inputs) = (self.left_state(), self.planned()?.inputs.clone());
        apply::end_apply(&mut self.record, left.clone().ok(), inputs.clone());
        if self.options().is_some_and(PlanOptions::is_partial) {
            let had_doubt = !self.judged.get()?.is_state_known;
            interventions::after_partial_apply(&mut self.record, &self.applying.before, &inputs, had_doubt);
        }
        self.record.providers = self.workspace.get()?.provider_versions();
        if let Some(plan) = &mut self.record.plan {
            warnings.note_in(&mut plan.summary);
        }
        left?;
        Ok(Step::NoteApplied(self.baseline.clone(), then(Self::save_baseline_of_success)))
    }

    fn save_baseline_of_success(&mut self, baseline: Baseline) -> Attempt<Step> {
        self.save_baseline(baseline, &self.left_state()?, then(Self::finish_after_apply))
    }

    /// Resources may exist that the state lacks. So an unchanged state proves nothing, and the apply stays counted.
    fn note_crash(&mut self, failed: &FailedApply) -> Attempt<Step> {
        apply::note_state(&mut self.record, self.applying.left.get()?.as_ref().clone().ok());
        let mut message = failed.ending.message.clone();
        if let Some(how) = &failed.crash
            && !message.contains(how)
        {
            message = format!("{how}. {message}");
        }
        // Either the runner has guessed at a lack of memory, or the engine or a provider has reported one.
        if let Some(limit) = memory_limit(&*self.spec()?)
            && message.contains("memory")
        {
            message = format!("{message} Its memory limit is {limit}.");
        }
        Err(Ending::new(Outcome::Crashed, message))
    }

    fn note_failure(&mut self, FailedApply { mut ending, mut for_record, .. }: FailedApply) -> Attempt<Step> {
        if self.rescue.has_succeeded {
            ending = Ending::failed("The backend was away during the apply. The state was kept, and is saved now.");
            for_record.message.clone_from(&ending.message);
        }
        let left = self.left_state().ok();
        let earlier_failure = self.record.failed_apply.clone();
        apply::fail_apply(&mut self.record, &self.applying.before, left.clone(), for_record);
        // An apply that met someone else's lock never began, and the Stack merely waits.
        if ending.outcome == Outcome::Locked {
            self.record.failed_apply = earlier_failure;
        }
        let has_changed_state = self.record.applies > self.applying.before.applies;
        if left.is_none() || !has_changed_state {
            return Err(ending);
        }
        self.ending.set(ending);
        Ok(Step::NoteApplied(self.baseline.clone(), then(Self::save_baseline_of_failure)))
    }

    fn save_baseline_of_failure(&mut self, baseline: Baseline) -> Attempt<Step> {
        self.save_baseline(baseline, &self.left_state()?, then(Self::finish))
    }
}

fn memory_limit(spec: &StackSpec) -> Option<&str> {
    Some(&spec.runner.resources.as_ref()?.limits.as_ref()?.get("memory")?.0)
}
