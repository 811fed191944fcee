//! Makes a plan. The lock of an earlier run that has died is released on the way, but nobody else's.

use crate::{
    plan::document::Plan,
    stack::run::{
        claim,
        ending::{Attempt, Ending},
        facts::PlanCall,
        judge,
        machine::{Machine, PlanFile, Planning, Step, Then, then},
        planned::{Circumstances, Planned, Shown},
    },
};

impl Machine {
    pub(super) fn make_main_plan(&mut self) -> Step {
        self.plan(PlanFile::Main, then(Self::check_which_state_was_planned).or_else(Self::mention_stand_ins))
    }

    fn mention_stand_ins(&mut self, failure: Ending) -> Attempt<Step> {
        match &self.workspace.get()?.about_stand_ins {
            Some(remark) => Err(Ending { message: format!("{} {remark}", failure.message), ..failure }),
            None => Err(failure),
        }
    }

    fn check_which_state_was_planned(&mut self, planned: Planned) -> Attempt<Step> {
        if self.options.is_some() || !judge::must_plan_again(&self.record, planned.has_changes, &planned.state) {
            return self.judge(planned);
        }
        self.say("The state is not the one that this Stack knows. Planning again, to be sure which was planned.");
        self.planned.set(planned);
        Ok(self.plan(PlanFile::Main, then(Self::require_same_state)))
    }

    fn require_same_state(&mut self, again: Planned) -> Attempt<Step> {
        if again.state != self.planned()?.state {
            return Err(Ending::failed("The state was deleted or replaced during the plan."));
        }
        self.judge(again)
    }

    /// Makes a plan in `file`, and hands it or its failure to `then`.
    pub(super) fn plan(&mut self, file: PlanFile, then: Then<Planned>) -> Step {
        self.planning = Some(Planning { file, has_unlocked: false, then });
        Self::call_plan(file)
    }

    fn call_plan(file: PlanFile) -> Step {
        Step::Plan(file, then(Self::release_abandoned_lock).or_else(Self::fail_to_plan))
    }

    fn release_abandoned_lock(&mut self, call: PlanCall) -> Attempt<Step> {
        let is_abandoned = call.locked_by.is_some_and(|host| self.record.dead_hosts.contains(&host));
        if call.may_leave_lock {
            claim::suspect_lock(&mut self.record);
        }
        let planning = self.planning.as_mut().ok_or_else(Ending::out_of_turn)?;
        if !is_abandoned || planning.has_unlocked {
            return Ok(Self::read_plan(planning.file));
        }
        planning.has_unlocked = true;
        Ok(Step::Unlock(then(Self::plan_once_unlocked).or_else(Self::fail_to_plan)))
    }

    fn plan_once_unlocked(&mut self, is_unlocked: bool) -> Attempt<Step> {
        let file = self.planning.as_ref().ok_or_else(Ending::out_of_turn)?.file;
        Ok(if is_unlocked { Self::call_plan(file) } else { Self::read_plan(file) })
    }

    fn read_plan(file: PlanFile) -> Step {
        Step::ReadPlan(file, then(|run, planned| run.end_planning(Ok(planned))).or_else(Self::fail_to_plan))
    }

    fn fail_to_plan(&mut self, ending: Ending) -> Attempt<Step> {
        self.end_planning(Err(ending))
    }

    fn end_planning(&mut self, result: Attempt<Planned>) -> Attempt<Step> {
        let planning = self.planning.take().ok_or_else(Ending::out_of_turn)?;
        self.go_on(planning.then, result)
    }

    /// Works out what a plan would do, where each of its changes comes from, and its id. It changes nothing.
    pub fn examine(&self, plan: &Plan, shown: Shown) -> Attempt<Planned> {
        let (spec, workspace) = (self.spec()?, self.workspace.get()?);
        let circumstances = Circumstances {
            spec: &spec,
            workspace: &workspace,
            record_uid: self.record_uid(),
            applies: self.record.applies,
            epoch: self.record.epoch,
            options: self.options(),
            is_destroying: self.is_destroying,
        };
        Planned::examine(plan, shown, &circumstances)
    }
}
