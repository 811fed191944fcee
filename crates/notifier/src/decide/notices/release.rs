//! Reads a Release's notices. The end of a revision comes from its history, and the rest from how it stands now.

use terrace_core::text::sentence;

use super::{
    draft::{Draft, command},
    object::{Condition, Entry, Object},
};
use crate::decide::notice::{Facts, Kind, Topic};

pub(super) fn drafts(release: &Object) -> Vec<Draft> {
    let mut drafts = Vec::new();
    for (index, ending) in release.status.history.iter().enumerate().rev() {
        if let Some(mut draft) = ended(release, ending).filter(|_| release.has_lived_through(ending)) {
            // The status may show an ending a moment before the journal has it, and until then it can still change.
            draft.is_provisional = index == 0 && release.status.awaits_write;
            drafts.push(draft);
        }
    }
    drafts.extend(release.holding("Drifted").map(|drift| drifted(release, drift)));
    let stalled = release.holding("Stalled").filter(|stalled| !repeats_an_ending(release, stalled));
    drafts.extend(stalled.map(|stalled| failed(release, stalled)));
    drafts
}

fn terrace(verb: &str, release: &Object) -> String {
    command(&format!("terrace {verb}"), Kind::Release, release)
}

fn ended(release: &Object, ending: &Entry) -> Option<Draft> {
    let Entry { revision, direction, result, message, .. } = ending;
    let version = ending.chart.as_ref().unwrap_or(&ending.image);
    // The numbers start again if the journal is lost.
    let key = format!("{revision}/{}", ending.started_at.unwrap_or_default());
    let mut draft = match result.as_str() {
        "Deployed" if direction != "Removal" => {
            let predicate = if direction == "Rollback" { "is rolled back" } else { "is deployed" };
            let text = format!("{direction} to revision {revision} ({version}).");
            Draft::new(Topic::Finished, result, key, predicate, &text)
                .then("Nothing needs doing. To see its revisions:", terrace("history", release))
        }
        "Failed" => {
            let text = format!("{direction} to revision {revision} ({version}) failed. {}", sentence(message));
            Draft::new(Topic::Failed, result, key, "has failed", &text)
                .then("Change the spec, or mend the cause and try again:", terrace("retry", release))
        }
        _ => return None,
    };
    draft.at = ending.finished_at;
    draft.facts = Facts { revision: Some(*revision), version: Some(version.clone()), ..Facts::default() };
    Some(draft)
}

/// The message lists the edited fields, so another edit of the same revision is news too.
fn drifted(release: &Object, edits: &Condition) -> Draft {
    let revision = release.status.current.revision;
    let key = format!("{revision}/{}", edits.message);
    let mut draft = Draft::new(Topic::Drifted, "Drifted", key, "has drifted", &edits.message)
        .then("Put the change into the spec, or have it undone. To see how it stands:", terrace("status", release));
    draft.facts.revision = Some(revision);
    draft
}

/// While a revision's failure is held, a newer spec can be refused for the same reason. Only the cause tells them apart.
fn repeats_an_ending(release: &Object, stalled: &Condition) -> bool {
    let failure = release.status.history.first().filter(|ending| ending.result == "Failed");
    let is_cause = |ending: &Entry| stalled.message.contains(ending.message.trim_end_matches(['…', '.']));
    stalled.reason == "RolledBack" || (stalled.reason == "Failed" && failure.is_some_and(is_cause))
}

fn failed(release: &Object, stalled: &Condition) -> Draft {
    if matches!(stalled.reason.as_str(), "InvalidSpec" | "Denied") {
        return Draft::stalled(stalled, "").then("Correct the spec:", command("kubectl edit", Kind::Release, release));
    }
    Draft::stalled(stalled, &release.status.current.revision.to_string())
        .then("Mend the cause. To see how it stands:", terrace("status", release))
}
