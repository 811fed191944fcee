//! Renders a plan with its verdict, for each command that shows one.

use terrace_cluster::plan::{Caution, Review};
use terrace_core::{
    api::stack::{PlanStatus, record::HIDDEN},
    stack::counts,
};

use super::plan_text;
use crate::cli::output;

const HAS_HIDDEN: &str =
    "*** stands for a value from a Secret. To show one that is no secret, list its key in spec.publicKeys.";

/// What each of `policy.checks` that has failed has printed.
pub(super) fn objections(plan: &PlanStatus) -> Vec<String> {
    Caution::of_objections(plan).flat_map(lines_of).collect()
}

fn lines_of(Caution { is_grave, text, detail }: Caution) -> Vec<String> {
    let mut lines = vec![output::paint(if is_grave { output::BAD } else { output::BUSY }, text)];
    lines.extend(detail.lines().map(|line| output::safe(format!("  {line}"))));
    lines
}

pub(super) fn render(review: &Review) -> String {
    let plan = &review.plan;
    if plan.id.is_empty() {
        let verdict = format!("No changes. {}", if review.outdated { Review::OUTDATED } else { "" }).trim_end().into();
        return [remarks(review), vec![verdict]].concat().join("\n");
    }
    let mut lines = Vec::new();
    if !plan.destructive.is_empty() {
        lines.push(output::paint(output::BOLD, "Destructive changes:"));
        let line = |action, address: &str| format!("  {action} {}", address.replace('\n', " "));
        lines.extend(plan.destructive.iter().map(|it| output::paint(output::BAD, line(it.action, &it.address))));
        lines.extend(plan.destructive_omitted.map(|more| format!("  and {more} more")));
        lines.push(String::new());
    }
    if let Some(text) = &review.text {
        lines.extend(plan_text::lines(text, review.cut_short));
        lines.push(String::new());
        lines.extend((text.contains(HIDDEN) && !review.is_of_release).then(|| HAS_HIDDEN.into()));
    }
    // These come last, so that a long plan does not push them off the screen.
    lines.extend(remarks(review));
    lines.push(output::paint(output::BOLD, format!("{}: {}.", plan.id, counts(plan))));
    lines.push(output::safe(review.verdict()));
    let warnings = [(review.cut_short, Review::CUT_SHORT), (review.outdated, Review::OUTDATED)];
    lines.extend(warnings.iter().filter(|(holds, _)| *holds).map(|(_, text)| output::paint(output::BUSY, text)));
    lines.join("\n")
}

/// What the plan's changes do not show.
fn remarks(review: &Review) -> Vec<String> {
    let commit = review.plan.commit.iter().map(|commit| output::safe(format!("Commit: {commit}")));
    commit.chain(review.cautions().into_iter().flat_map(lines_of)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plan_says_that_it_was_cut_short_and_obeys_no_control_sequence() {
        let plan = serde_json::json!({
            "id": "plan-1", "destroy": 52, "verdict": "Ask", "heldBy": "a\u{1b}]0;x\u{7}", "destructiveOmitted": 51,
            "destructive": [{"address": "x.z\u{9b}2J", "action": "delete"}],
        });
        let (plan, text) = (serde_json::from_value(plan).unwrap(), Some("a\u{1b}[2J\rb".into()));
        let shown = render(&Review { plan, cut_short: true, text, ..Review::default() });
        for words in ["delete x.z2J", "and 51 more", "a[2Jb", "because of a]0;x.", "52 to destroy", "was cut short"] {
            assert!(shown.contains(words), "{words} in {shown}");
        }
    }
}
