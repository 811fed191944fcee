//! Runs `policy.checks` on a plan, one after another. A check that cannot be run fails the run, and never passes it.

use std::rc::Rc;

use crate::{
    api::stack::Objection,
    stack::run::{
        ending::{Attempt, Ending},
        machine::{Checking, Machine, Step, Then, then},
    },
};

impl Machine {
    /// Hands the objections to the plan `json` to `then`.
    pub(super) fn run_checks(&mut self, json: Rc<str>, then: Then<Vec<Objection>>) -> Attempt<Step> {
        self.checking = Some(Checking { json, done: 0, objections: Vec::new(), then });
        self.run_next_check()
    }

    fn run_next_check(&mut self) -> Attempt<Step> {
        let (spec, checking) = (self.spec()?, self.checking.take().ok_or_else(Ending::out_of_turn)?);
        let Some(check) = spec.policy.checks.get(checking.done) else {
            return self.go_on(checking.then, Ok(checking.objections));
        };
        let json = self.checking.insert(checking).json.clone();
        Ok(Step::RunCheck(check.clone(), json, then(Self::note_check)))
    }

    fn note_check(&mut self, printed: Option<String>) -> Attempt<Step> {
        let spec = self.spec()?;
        let checking = self.checking.as_mut().ok_or_else(Ending::out_of_turn)?;
        let check = &spec.policy.checks[checking.done];
        checking.objections.extend(printed.map(|printed| check.objection(&printed)));
        checking.done += 1;
        self.run_next_check()
    }
}
