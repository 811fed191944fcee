//! Reads an Environment's notices. It has no history, so each is told once for each generation of its spec.

use super::{
    draft::{Draft, command},
    object::Object,
};
use crate::decide::notice::{Kind, Topic};

pub(super) fn drafts(environment: &Object) -> Vec<Draft> {
    let status = command("terrace status", Kind::Environment, environment);
    let edit = command("kubectl edit", Kind::Environment, environment);
    if let Some(stalled) = environment.holding("Stalled") {
        let draft = Draft::stalled(stalled, "");
        return vec![match stalled.reason.as_str() {
            "InvalidSpec" => draft.then("Correct the spec:", edit),
            _ => draft.then("Mend the cause. To see how its members stand:", status),
        }];
    }
    let Some(ready) = environment.ready() else { return Vec::new() };
    let key = format!("{}/{}", ready.reason, ready.observed_generation);
    let finished = |predicate| Draft::new(Topic::Finished, &ready.reason, key, predicate, &ready.message);
    match ready.reason.as_str() {
        "Available" => vec![finished("is available").then("Nothing needs doing. To see its members:", status)],
        "Expired" => vec![finished("has expired").then("To bring it back, change its spec:", edit)],
        _ => Vec::new(),
    }
}
