//! Reads a Proposal's notices, which become Events and never messages.

use super::{
    draft::{Draft, command},
    object::Object,
};
use crate::decide::notice::{Kind, Topic};

pub(super) fn drafts(proposal: &Object) -> Vec<Draft> {
    let describe = command("kubectl describe", Kind::Proposal, proposal);
    if let Some(stalled) = proposal.holding("Stalled") {
        return vec![Draft::stalled(stalled, "").then("Mend the cause. To see how it stands:", describe)];
    }
    let Some(ready) = proposal.holding("Ready") else { return Vec::new() };
    let key = format!("{}/{}", ready.observed_generation, proposal.status.plan.id);
    let draft = Draft::new(Topic::Finished, &ready.reason, key, "is planned", &ready.message);
    vec![draft.then("To see what it would change:", describe)]
}
