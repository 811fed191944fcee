//! A saved plan: what it would change, how the engine shows it, and the state that its apply leaves.

use std::rc::Rc;

use serde_json::value::to_raw_value;
use terrace_core::plan::{
    baseline::{Baseline, Instance},
    document::Plan,
    identity::Key,
};

use super::cloud::{self, Change, Resources, State};

#[derive(Clone, Debug)]
pub struct SavedPlan {
    /// The id that Terrace has given it.
    pub id: String,
    pub changes: Vec<Change>,
    /// What `show -json` prints.
    pub json: Rc<str>,
    /// The state that it was made against.
    pub state: State,
    /// The real resources, as its refresh found them.
    pub found: Resources,
    /// The id of the request whose options it has.
    pub replan: Option<String>,
    pub is_partial: bool,
}

impl SavedPlan {
    /// The state after the first `made` changes, with all that the refresh had found. What has been edited since is not
    /// in it. An apply that has changed nothing writes no state, and a first state gets `new_lineage`.
    pub fn state_after(&self, made: usize, new_lineage: u64) -> Option<State> {
        let only_refreshes = self.is_partial && self.changes.is_empty();
        if made == 0 && !only_refreshes {
            return None;
        }
        let mut state = self.state.clone();
        if state.serial == 0 {
            state.lineage = new_lineage;
        }
        state.serial += 1;
        for (address, known) in &mut state.resources {
            // After a restore, the state can be behind even in a resource that needs no change.
            if let Some(real) = self.found.get(address).filter(|_| self.changes.iter().all(|it| it.address != *address))
            {
                known.clone_from(real);
            }
        }
        for change in &self.changes {
            state.resources.extend(change.before.clone().map(|real| (change.address.clone(), real)));
        }
        for change in &self.changes[..made] {
            change.make_in(&mut state.resources);
        }
        Some(state)
    }

    /// Has `baseline` take what the apply of this plan has left in `state`.
    pub fn note_in(&self, baseline: &mut Baseline, state: &State, failed: Option<&Change>, key: &Key) {
        let attributes = |(address, value): (&String, &String)| to_raw_value(&cloud::stored(address, value)).unwrap();
        let values: Vec<_> = state.resources.iter().map(attributes).collect();
        let instances: Vec<Instance> = (state.resources.keys().zip(&values))
            .map(|(address, values)| Instance { address: address.clone(), attributes: Some(values) })
            .collect();
        let has_failed = |address: &str| failed.is_some_and(|change| change.address == address);
        baseline.note_apply(&Plan::parse(&self.json).unwrap(), &instances, &has_failed, key);
    }
}
