//! Hands out a state's outputs at the end of a run, and notes them in the record.

use crate::{
    api::stack::{
        SavedInputs,
        record::{Outcome, Outputs},
    },
    stack::run::{
        ending::{Attempt, Ending},
        facts::Published,
        machine::{Machine, Step, then},
    },
    text,
};

impl Machine {
    pub(super) fn finish_after_apply(&mut self, (): ()) -> Attempt<Step> {
        if !self.is_destroying {
            return Ok(Step::PublishOutputs(then(Self::note_outputs_of_apply)));
        }
        match self.left_state()?.resources {
            0 => Ok(self.finish_destroy()),
            left => Err(Ending::invalid(format!(
                "The destroy left {} in the state. Look for -target or -exclude in spec.runner.env.",
                text::plural(left, "resource")
            ))),
        }
    }

    fn note_outputs_of_apply(&mut self, published: Published) -> Attempt<Step> {
        let shortfall = self.note_outputs(published)?;
        self.ending.set(Ending::new(Outcome::Applied, shortfall));
        self.look_for_perpetual_diffs()
    }

    pub(super) fn finish_without_apply(&mut self, outcome: Outcome) -> Attempt<Step> {
        self.ending.set(Ending::new(outcome, ""));
        match outcome {
            Outcome::Unchanged => Ok(Step::SaveInputs(then(Self::publish_after_clean_plan))),
            Outcome::Drifted => Ok(Step::PublishOutputs(then(Self::finish_with_outputs))),
            Outcome::Planned => Ok(Step::PublishPlannedOutputs(then(Self::save_inputs_of_trial))),
            _ => self.look_for_lost_outputs(),
        }
    }

    fn publish_after_clean_plan(&mut self, saved: SavedInputs) -> Attempt<Step> {
        self.record.saved_inputs = Some(saved);
        Ok(Step::PublishOutputs(then(Self::finish_with_outputs)))
    }

    fn finish_with_outputs(&mut self, published: Published) -> Attempt<Step> {
        let shortfall = self.note_outputs(published)?;
        Ok(self.end(Ending::new(self.ending.get()?.outcome, shortfall)))
    }

    fn save_inputs_of_trial(&mut self, (): ()) -> Attempt<Step> {
        if self.planned()?.has_changes {
            return self.look_for_lost_outputs();
        }
        Ok(Step::SaveInputs(then(|run, saved| {
            run.record.saved_inputs = Some(saved);
            run.look_for_lost_outputs()
        })))
    }

    /// A plan that is not applied changes no output, but a Secret that was deleted still comes back.
    fn look_for_lost_outputs(&mut self) -> Attempt<Step> {
        match &self.record.outputs {
            Some(outputs) => Ok(Step::FindSecrets(outputs.secrets.clone(), then(Self::restore_outputs))),
            None => self.finish(()),
        }
    }

    fn restore_outputs(&mut self, present: Vec<String>) -> Attempt<Step> {
        let is_state_known = self.judged.get()?.is_state_known;
        let Some(outputs) = &mut self.record.outputs else { return self.finish(()) };
        if present.len() < outputs.secrets.len() && is_state_known {
            return Ok(Step::PublishOutputs(then(|run, published| {
                run.note_outputs(published)?;
                run.finish(())
            })));
        }
        // The outputs of a state in doubt are not handed out, and the server must stop asking for them.
        outputs.secrets = present;
        self.finish(())
    }

    /// Returns what the spec asked for and did not get. Dependants run again at a new version, so it changes only if a
    /// value has.
    fn note_outputs(&mut self, Published { outputs, shortfall, warning }: Published) -> Attempt<String> {
        let version = match self.record.outputs.take() {
            Some(earlier) if earlier.digest == outputs.digest => earlier.version,
            _ => self.workspace.get()?.key.digest([&outputs.digest, &self.assignment.run.pod_uid]),
        };
        self.record.outputs = Some(Outputs { version, ..outputs });
        self.record.warning = warning;
        Ok(shortfall)
    }
}
