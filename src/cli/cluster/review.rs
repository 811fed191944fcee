//! Renders a plan with its verdict, for each command that shows one.

use terrace_cluster::plan::Review;
use terrace_core::{
    api::stack::{Objection, PlanStatus, ProviderUpgrade, Verdict, record::HIDDEN},
    stack::counts,
};

use super::plan_text;
use crate::cli::output;

const HAS_HIDDEN: &str =
    "*** stands for a value from a Secret. To show one that is no secret, list its key in spec.publicKeys.";

/// What each of `policy.checks` that has failed has printed.
pub(super) fn objections(plan: &PlanStatus) -> Vec<String> {
    let mut lines = Vec::new();
    for Objection { check, verdict, message } in &plan.objections {
        let style = if *verdict == Verdict::Deny { output::BAD } else { output::BUSY };
        lines.push(output::paint(style, format!("The check {check} objects ({verdict:?}):")));
        lines.extend(message.lines().map(|line| output::safe(format!("  {line}"))));
    }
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
    let plan = &review.plan;
    let mut lines: Vec<String> = plan.commit.iter().map(|commit| output::safe(format!("Commit: {commit}"))).collect();
    for ProviderUpgrade { provider, from, to } in &plan.provider_upgrades {
        lines.push(output::paint(output::BUSY, format!("Provider: {provider} goes from {from} to {to}.")));
    }
    lines.extend(plan.warnings.iter().map(|warning| output::paint(output::BUSY, format!("Warning: {warning}"))));
    lines.extend(plan.failed_checks.iter().map(|check| output::paint(output::BAD, format!("Failed check: {check}"))));
    lines.extend(objections(plan));
    lines.extend(review.scope().map(|scope| output::paint(output::BUSY, scope)));
    lines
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
