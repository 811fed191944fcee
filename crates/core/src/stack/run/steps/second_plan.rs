//! Plans once more after an apply, to learn which differences are perpetual.
//!
//! Some values never take: a service drops them, or another resource sets them too. In a later plan, such a difference
//! looks exactly like a hand edit. Only a plan that is made before anyone could edit anything tells the two apart.

use std::{collections::BTreeSet, time::Duration};

use crate::{
    api::stack::{DriftMode, PlanOptions},
    plan::document::Plan,
    stack::run::{
        cause,
        ending::{Attempt, Ending},
        machine::{Machine, Step, then},
    },
};

/// These providers keep their resources in the state or in the Pod, so whatever they are given takes.
const SELF_CONTAINED: [&str; 5] =
    ["/builtin/terraform", "/hashicorp/null", "/hashicorp/random", "/hashicorp/local", "/hashicorp/tls"];

impl Machine {
    pub(super) fn look_for_perpetual_diffs(&mut self) -> Attempt<Step> {
        // Under `drift: Correct`, nothing waits on whether a difference is a hand edit.
        // After a partial apply, what a whole plan still wants has merely not been applied.
        if self.spec()?.drift == DriftMode::Correct || self.options().is_some_and(PlanOptions::is_partial) {
            return self.finish(());
        }
        if !self.workspace.get()?.files.reads_clock && !has_set_real_values(&self.planned()?.document()?) {
            return self.finish(());
        }
        // Once the record says that the apply has succeeded, the death of this Pod is no crash.
        Ok(self.save_record(then(Self::let_clock_move)))
    }

    fn let_clock_move(&mut self, (): ()) -> Attempt<Step> {
        self.say("Planning once more, to find perpetual diffs.");
        if !self.workspace.get()?.files.reads_clock {
            return self.plan_after_apply(());
        }
        // `plantimestamp()` counts whole seconds.
        Ok(Step::Pause(Duration::from_secs(1), then(Self::plan_after_apply).or_else(Self::do_without_second_plan)))
    }

    fn plan_after_apply(&mut self, (): ()) -> Attempt<Step> {
        Ok(Step::PlanAfterApply(then(Self::learn_habits).or_else(Self::do_without_second_plan)))
    }

    fn learn_habits(&mut self, json: String) -> Attempt<Step> {
        let (spec, workspace, applied) = (self.spec()?, self.workspace.get()?, self.planned()?);
        let again = match workspace.parse_plan(&json) {
            Ok(again) => again,
            Err(unreadable) => return self.do_without_second_plan(unreadable),
        };
        let undone: BTreeSet<&str> = applied.origins.addresses(|why| why.undoes_hand_edit).collect();
        let mut learned = self.baseline.clone();
        learned.note_second_plan(&applied.document()?, &undone, &again, &workspace.key);
        self.record.habits = cause::habits(&workspace.trace(&again, &learned, &spec));
        self.save_baseline(learned, &self.left_state()?, then(Self::finish))
    }

    /// The apply has succeeded whatever happens here, so a failure is only logged.
    fn do_without_second_plan(&mut self, failure: Ending) -> Attempt<Step> {
        self.say(format!("A perpetual diff may later be taken for a hand edit. {}", failure.message));
        self.finish(())
    }
}

fn has_set_real_values(plan: &Plan) -> bool {
    plan.resource_changes.iter().any(|resource| {
        let is_set = resource.change.actions.iter().any(|action| action == "create" || action == "update");
        is_set && !SELF_CONTAINED.iter().any(|provider| resource.provider_name.ends_with(provider))
    })
}
