//! Holds an allowed plan until `status.gate` says that the `beforeApply` hooks have run and `waitFor` is healthy. The run
//! ends here if its window closes first.

use std::time::Duration;

use jiff::SignedDuration;

use crate::{
    api::stack::record::Outcome,
    stack::run::{
        claim,
        ending::{Attempt, Ending},
        facts::LiveStack,
        history,
        machine::{Machine, PlanFile, Step, then},
        planned::Planned,
    },
    windows::Opening,
};

/// After a shorter wait, a second plan is not worth its time.
const LONG_WAIT: SignedDuration = SignedDuration::from_secs(30);

impl Machine {
    pub(super) fn approach_gate() -> Step {
        Step::ReadStack(then(Self::reach_gate))
    }

    /// What the windows say now, of the Stack as it was last read.
    pub(super) fn opening(&self) -> Attempt<Opening> {
        let opening = Opening::at(self.now, &self.spec()?.windows, self.stack.opened_window());
        opening.map_err(|error| Ending::invalid(error.within("spec").to_string()))
    }

    /// Ends the run unless something irreversible may start now.
    pub(super) fn require_open_window(&mut self) -> Attempt<()> {
        match self.opening()? {
            Opening::Open { .. } => {}
            Opening::OpenedBy { name, .. } => {
                history::note(&mut self.record, |account| account.window_opened_by = name);
            }
            Opening::Closed { until } => {
                return Err(Ending::new(
                    Outcome::Deferred,
                    format!("No window is open, and the next opens at {until}."),
                ));
            }
        }
        Ok(())
    }

    fn reach_gate(&mut self, stack: Option<LiveStack>) -> Attempt<Step> {
        self.withdraw_if_changed(stack)?;
        self.require_open_window()?;
        let must_wait = claim::reach_gate(&mut self.record, &*self.spec.get()?);
        if must_wait { Ok(self.save_record(then(Self::begin_to_wait))) } else { self.count_apply() }
    }

    fn begin_to_wait(&mut self, (): ()) -> Attempt<Step> {
        self.gate.since = self.now;
        self.say("The plan is allowed. Waiting for the beforeApply Jobs and waitFor.");
        self.poll_gate(())
    }

    fn poll_gate(&mut self, (): ()) -> Attempt<Step> {
        Ok(Step::ReadStack(then(Self::look_at_gate)))
    }

    fn look_at_gate(&mut self, stack: Option<LiveStack>) -> Attempt<Step> {
        self.withdraw_if_changed(stack)?;
        self.require_open_window()?;
        match self.stack.status.gate.take() {
            Some(gate) if gate.job == self.assignment.run.job && gate.open => self.pass_gate(),
            Some(gate) if gate.job == self.assignment.run.job => Err(Ending::failed(gate.message)),
            // Only the record tells the server that a run waits here, so without it the gate would never open.
            _ => Ok(self.keep_record_in_place(then(Self::wait_at_gate))),
        }
    }

    fn wait_at_gate(&mut self, (): ()) -> Attempt<Step> {
        Ok(Step::Pause(Duration::from_secs(1), then(Self::poll_gate).or_else(Self::stop_at_gate)))
    }

    fn stop_at_gate(&mut self, stopped: Ending) -> Attempt<Step> {
        let waited_for = self.stack.status.conditions.first().map_or("", |ready| &ready.message);
        Err(Ending::failed(format!("{} Nothing was applied. {waited_for}", stopped.message)))
    }

    /// A saved plan holds what its data sources read, and its apply uses that. So a short-lived token that a provider
    /// was configured with may have expired during a long wait, and would expire again in every retry.
    fn pass_gate(&mut self) -> Attempt<Step> {
        if self.now.duration_since(self.gate.since) < LONG_WAIT {
            return self.count_apply();
        }
        self.say("Planning again, since what the plan read before the wait may have expired.");
        Ok(self.plan(PlanFile::Renewed, then(Self::renew_plan).or_else(Self::keep_first_plan)))
    }

    fn renew_plan(&mut self, fresh: Planned) -> Attempt<Step> {
        if fresh.naming.id != self.planned()?.naming.id {
            return self.keep_first_plan(Ending::failed("The new plan has other changes."));
        }
        self.adopt_plan(fresh);
        self.applying.is_renewed = true;
        self.count_apply()
    }

    /// The hooks may well have changed what a plan sees, or stopped what it must reach. The allowed plan then stands.
    fn keep_first_plan(&mut self, failure: Ending) -> Attempt<Step> {
        self.gate.why_not_renewed = failure.message;
        Ok(Step::CheckStop(then(Self::apply_first_plan)))
    }

    fn apply_first_plan(&mut self, (): ()) -> Attempt<Step> {
        self.say(format!("The first plan is applied, with what it read. {}", self.gate.why_not_renewed));
        self.count_apply()
    }
}
