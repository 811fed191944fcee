//! Implements `terrace plan`, and renders a plan for the other commands that show one.

use clap::Args;
use terrace_cluster::{
    Cluster, Kind, Stack, Target,
    history::{self, Kept},
    plan::Review,
};
use terrace_core::{
    api::stack::{
        Objection, PlanStatus, ProviderUpgrade, Verdict,
        record::{HIDDEN, Outcome},
    },
    stack::counts,
};
use terrace_runner::store::plan::TEXT_BYTES;

use super::{
    flags,
    history::people,
    plan_text,
    propose::{self, Proposing},
    terminal,
};
use crate::cli::output::{self, Exit, Output};

const OUTDATED: &str = "This plan may be out of date: the spec has changed since, or a later run could not plan.";

const UNASKED: &str = "Nobody asked for these changes, and they are no drift, so nothing waits for them. The next apply \
    includes them, or you can approve them now.";
const HAS_HIDDEN: &str =
    "*** stands for a value from a Secret. To show one that is no secret, list its key in spec.publicKeys.";

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Stack, or proposal/NAME.
    #[arg(value_name = "NAME", value_parser = stack_or_proposal)]
    target: Target,
    /// The plan of an earlier run, by its number in `terrace history`.
    #[arg(long, value_name = "NUMBER")]
    run: Option<u64>,
    #[command(flatten)]
    proposing: Proposing,
    #[command(flatten)]
    output: Output,
}

fn stack_or_proposal(text: &str) -> Result<Target, String> {
    text.parse().ok().filter(|target: &Target| target.kind == Kind::Proposal).map_or_else(|| flags::stack(text), Ok)
}

pub(super) async fn run(arguments: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let Arguments { target, run, proposing, output } = arguments;
    if target.kind == Kind::Proposal {
        anyhow::ensure!(run.is_none() && proposing.proposed().is_none(), "--run, --from and --ref are for a Stack");
        return propose::show(&target, output, cluster).await.map(|_| Exit::Done);
    }
    let stack = Stack::read(cluster, &target).await?;
    if let Some(proposed) = proposing.proposed() {
        return proposing.run(&stack, proposed, output, cluster).await;
    }
    if let Some(number) = run {
        let kept = history::kept(&stack, number).await?;
        output.print(&kept, || render_kept(&stack, &kept))?;
        return Ok(Exit::Done);
    }
    let mut review = Review::read(&stack).await?;
    // Whoever may not read Secrets still gets the summary.
    if let Err(error) = review.read_text(&stack).await {
        terminal::warn(format!("Only the plan's summary is shown: {error:#}"));
    }
    output.print(&review, || render(&review))?;
    Ok(Exit::Done)
}

fn render_kept(stack: &Stack, Kept { entry, text, .. }: &Kept) -> String {
    let (account, number) = (&entry.account, entry.run);
    let mut lines = match text {
        Some(text) => plan_text::lines(text, text.len() > TEXT_BYTES).collect(),
        None => vec![format!("No text of a plan is kept. See {}.", stack.command("logs", &format!("--run {number}")))],
    };
    lines.push(String::new());
    lines.extend((!account.commit.is_empty()).then(|| output::safe(format!("Commit: {}", account.commit))));
    if !account.plan.is_empty() {
        lines.push(output::paint(output::BOLD, format!("{}: {}.", account.plan, account.changes)));
    }
    let ended = format!(
        "Run {number} ended as {} at {}. {} {}",
        entry.result,
        entry.finished_at,
        people(account),
        entry.message
    );
    lines.push(output::one_line(&ended));
    lines.join("\n")
}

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
        let verdict = format!("No changes. {}", if review.outdated { OUTDATED } else { "" }).trim_end().into();
        return [remarks(plan), vec![verdict]].concat().join("\n");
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
        lines.extend(text.contains(HIDDEN).then(|| HAS_HIDDEN.into()));
    }
    // These come last, so that a long plan does not push them off the screen.
    lines.extend(remarks(plan));
    lines.push(output::paint(output::BOLD, format!("{}: {}.", plan.id, counts(plan))));
    // `held_by` is worded to follow "held by".
    let because = plan.held_by.replace(", and by ", ", and of ");
    lines.push(output::safe(match plan.verdict {
        _ if review.applied && review.outcome.is_some_and(Outcome::is_failure) => {
            "An apply has already used it. The last run has failed, so the world may not match it.".into()
        }
        _ if review.applied => "An apply has already used it.".into(),
        Verdict::Ask if review.is_approved => match review.next_window {
            Some(opens_at) => format!("It is approved, and waits for the window that opens at {opens_at}."),
            None => "It is approved, and has not been applied yet.".into(),
        },
        Verdict::Ask if review.outcome == Some(Outcome::Unchanged) => UNASKED.into(),
        Verdict::Allow if review.is_proposed => "The policy would allow it.".into(),
        Verdict::Ask if review.is_proposed => format!("It would need approval, because of {because}."),
        Verdict::Deny if review.is_proposed => format!("It would be denied by {}.", plan.held_by),
        Verdict::Allow => "The policy allows it.".into(),
        Verdict::Ask => format!("It needs approval, because of {because}."),
        Verdict::Deny => format!("It is denied by {}.", plan.held_by),
    }));
    let warnings = [
        (review.cut_short, "The text was cut short, so some changes are not shown. The counts cover all of them."),
        (review.outdated, OUTDATED),
    ];
    lines.extend(warnings.iter().filter(|(holds, _)| *holds).map(|(_, text)| output::paint(output::BUSY, text)));
    lines.join("\n")
}

/// What the plan's changes do not show.
fn remarks(plan: &PlanStatus) -> Vec<String> {
    let mut lines: Vec<String> = plan.commit.iter().map(|commit| output::safe(format!("Commit: {commit}"))).collect();
    for ProviderUpgrade { provider, from, to } in &plan.provider_upgrades {
        lines.push(output::paint(output::BUSY, format!("Provider: {provider} goes from {from} to {to}.")));
    }
    lines.extend(plan.warnings.iter().map(|warning| output::paint(output::BUSY, format!("Warning: {warning}"))));
    lines.extend(plan.failed_checks.iter().map(|check| output::paint(output::BAD, format!("Failed check: {check}"))));
    lines.extend(objections(plan));
    if plan.refresh.is_some() {
        lines.push(output::paint(output::BUSY, "This plan only refreshes: it changes the state, and nothing real."));
    } else if plan.partial {
        lines.push(output::paint(
            output::BUSY,
            "This plan is partial, as with -target: it leaves out a part of the module.",
        ));
    }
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
