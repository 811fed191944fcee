//! Has the plan judged, and keeps what the record, a reviewer and later plans need of it.

use std::time::Duration;

use crate::{
    api::{
        signature::Deed,
        stack::{
            Mode, Objection,
            record::{Outcome, OutdatedApproval, StateIdentity},
        },
    },
    inputs::review::Approval,
    plan::baseline::{self, Baseline, StoredBaseline},
    stack::{
        counts,
        run::{
            ending::{Attempt, Ending},
            facts::{LiveStack, OutdatedPlan},
            history, interventions,
            judge::{self, Findings, Judgement},
            machine::{Machine, PlanFile, Step, Then, then},
            planned::Planned,
            progress::Judged,
        },
    },
};

impl Machine {
    pub(super) fn judge(&mut self, planned: Planned) -> Attempt<Step> {
        if let Some(ending) = self.options().and_then(|options| interventions::in_vain(options, &planned)) {
            self.record.end_replan();
            return Err(ending);
        }
        self.adopt_plan(planned);
        if !self.planned()?.has_changes {
            return self.pass_judgement(Vec::new());
        }
        if self.spec()?.windows.is_empty() {
            return self.check_plan();
        }
        // A person may have opened a window while the plan was being made.
        Ok(Step::ReadStack(then(Self::check_plan_of_same_stack)))
    }

    fn check_plan_of_same_stack(&mut self, stack: Option<LiveStack>) -> Attempt<Step> {
        self.withdraw_if_changed(stack)?;
        self.check_plan()
    }

    fn check_plan(&mut self) -> Attempt<Step> {
        self.run_checks(self.planned()?.json.clone(), then(Self::pass_judgement))
    }

    fn pass_judgement(&mut self, objections: Vec<Objection>) -> Attempt<Step> {
        let (spec, workspace, planned) = (self.spec()?, self.workspace.get()?, self.planned()?);
        let earlier_plan = self.record.plan.clone();
        let is_state_known = judge::doubt_in(self.record.state.as_ref(), &planned.state).is_none();
        let is_outside_window = self.opening()?.closed_until().is_some();
        let review = self.indexes.approval(&self.assignment.stack, &planned.naming.id);
        let is_reviewed = review.is_some();
        let findings = Findings { is_outside_window, is_reviewed, ..planned.findings(self.is_deleted, &objections) };
        let judgement = judge::judge(&mut self.record, &spec, &findings);
        self.judged.set(Judged { judgement, is_state_known });

        let plan = self.record.plan.as_mut().ok_or_else(Ending::out_of_turn)?;
        planned.remark_on(&mut plan.summary, &self.record.sources, &workspace, &self.record.providers);
        if plan.summary.id.is_empty() {
            return self.settle();
        }
        let (id, changes, is_approved) =
            (plan.summary.id.clone(), counts(&plan.summary), plan.is_named(&spec.approved_plan));
        history::note(&mut self.record, |account| (account.plan, account.changes) = (id, changes));
        if matches!(judgement, Judgement::Apply | Judgement::End(Outcome::Deferred)) {
            if is_approved {
                self.note_approver(&spec.approved_plan);
            } else if let Some(Approval { by, url }) = review {
                history::note(&mut self.record, |account| (account.approved_by, account.approved_in) = (by, url));
            }
        }
        // An approval that has been used is merely left over. One that has not was given for a plan that is gone.
        let waits_for_approval = matches!(judgement, Judgement::End(Outcome::Held | Outcome::Drifted));
        if let Some(earlier) = earlier_plan
            && earlier.is_named(&spec.approved_plan)
            && !earlier.applied
            && !is_approved
            && waits_for_approval
        {
            return Ok(Step::ExplainOutdated(Box::new(earlier), then(Self::look_for_volatile_values)));
        }
        Ok(Self::keep_plan())
    }

    fn note_approver(&mut self, id: &str) {
        let stack = &self.stack;
        history::note(&mut self.record, |account| match stack.signer(Deed::Approval, id) {
            Some(name) => account.approved_by = name,
            None => account.approved_through = stack.writer_of_approval().unwrap_or("unknown").into(),
        });
    }

    pub(super) fn adopt_plan(&mut self, mut planned: Planned) {
        self.baseline = std::mem::take(&mut planned.baseline);
        self.planned.set(planned);
    }

    /// If a value differs in every plan, no approval can ever match. One more plan shows whether that is so.
    fn look_for_volatile_values(&mut self, outdated: OutdatedPlan) -> Attempt<Step> {
        if !outdated.may_be_volatile {
            return self.note_outdated_approval(outdated.explanation);
        }
        self.outdated = outdated;
        // `plantimestamp()` counts whole seconds.
        let probe = then(|run, ()| Ok(run.plan(PlanFile::Probe, then(Self::explain_volatile_values))));
        Ok(Step::Pause(Duration::from_secs(1), probe))
    }

    fn explain_volatile_values(&mut self, probe: Planned) -> Attempt<Step> {
        let volatile = self.planned()?.naming.values.differences(&probe.naming.values);
        Ok(Step::ExplainVolatile(self.outdated.clone(), volatile, then(Self::note_outdated_approval)))
    }

    fn note_outdated_approval(&mut self, explanation: String) -> Attempt<Step> {
        let id = self.spec()?.approved_plan.clone();
        if let Some(plan) = &mut self.record.plan {
            plan.outdated = Some(OutdatedApproval { id, explanation });
        }
        Ok(Self::keep_plan())
    }

    fn keep_plan() -> Step {
        Step::KeepPlan(then(Self::note_kept_plan))
    }

    fn note_kept_plan(&mut self, secret: String) -> Attempt<Step> {
        if let Some(plan) = &mut self.record.plan {
            plan.summary.secret = Some(secret);
        }
        self.settle()
    }

    /// If the real world has all that the module asks for, later plans are held against how it is now.
    fn settle(&mut self) -> Attempt<Step> {
        let (workspace, planned) = (self.workspace.get()?, self.planned()?);
        // A trial may be of a branch that is never merged, and a replan may be withdrawn. So neither adopts its providers
        // or its hand edits.
        let is_trial = self.spec()?.mode == Mode::Plan || self.options.is_some();
        if is_trial || self.is_destroying || !judge::has_settled(&self.record, &planned.inputs, &planned.state) {
            return self.follow_judgement(());
        }
        self.record.providers = workspace.provider_versions();
        let plan = planned.document()?;
        let mut accepted = self.baseline.clone();
        accepted.accept(&plan, &workspace.key);
        if !planned.is_partial {
            accepted.forget_absent(&plan);
        }
        if accepted == self.baseline {
            return self.follow_judgement(());
        }
        self.save_baseline(accepted, &planned.state, then(Self::follow_judgement))
    }

    pub(super) fn save_baseline(&mut self, baseline: Baseline, state: &StateIdentity, then: Then<()>) -> Attempt<Step> {
        let basis = baseline::basis(&self.workspace.get()?.key, state, self.record.applies);
        self.baseline = baseline.clone();
        Ok(Step::SaveBaseline(StoredBaseline { basis, baseline }, then))
    }

    fn follow_judgement(&mut self, (): ()) -> Attempt<Step> {
        match self.judged.get()?.judgement {
            Judgement::Apply => Ok(Self::approach_gate()),
            Judgement::End(outcome) => self.finish_without_apply(outcome),
        }
    }
}
