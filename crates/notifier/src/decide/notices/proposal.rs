//! Reads a Proposal's notices, which become Events and never messages.

use super::{
    draft::{Draft, command},
    object::Object,
};
use crate::decide::notice::{Kind, Topic};

pub(super) fn drafts(proposal: &Object) -> Vec<Draft> {
    let terrace = |verb: &str| command(&format!("terrace {verb}"), Kind::Proposal, proposal);
    if let Some(stalled) = proposal.holding("Stalled") {
        let draft = Draft::stalled(stalled, "");
        return vec![match stalled.reason.as_str() {
            "InvalidSpec" => draft.then("Correct the spec:", command("kubectl edit", Kind::Proposal, proposal)),
            _ => draft.then("Mend the cause. To read its log:", terrace("logs")),
        }];
    }
    let Some(ready) = proposal.holding("Ready") else { return Vec::new() };
    let key = format!("{}/{}", ready.observed_generation, proposal.status.plan.id);
    let draft = Draft::new(Topic::Finished, &ready.reason, key, "is planned", &ready.message);
    vec![draft.then("To see what it would change:", terrace("plan"))]
}
