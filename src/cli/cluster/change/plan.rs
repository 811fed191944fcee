//! `terrace plan`, and the plan as the other commands show it.

use anyhow::{Context, bail};
use clap::Args;
use kube::ResourceExt;
use serde::Serialize;
use terrace_core::{
    api::stack::{
        PlanStatus, ProviderUpgrade, Verdict,
        record::{HIDDEN, Outcome, Phase},
    },
    stack::counts,
};
use terrace_runner::{
    pod::cluster::data_of,
    store::plan::{CUT_SHORT, ID_ANNOTATION, TEXT_KEY},
};

use super::{
    stack::{self, Stack},
    terminal,
};
use crate::cli::{
    cluster::{Connection, target::Target},
    output::{self, Exit, Output},
};

const OUTDATED: &str = "This plan may be out of date: the spec has changed since, or a later run could not plan.";

const UNASKED: &str = "Nobody asked for these changes, and they are no drift, so nothing waits for them. The next apply \
    includes them, or you can approve them now.";
const HAS_HIDDEN: &str =
    "*** stands for a value from a Secret. To show one that is no secret, list its key in spec.publicKeys.";

#[derive(Args)]
pub struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = stack::name)]
    target: Target,
    #[command(flatten)]
    output: Output,
}

pub async fn run(Arguments { target, output }: Arguments, cluster: &Connection) -> anyhow::Result<Exit> {
    let stack = Stack::read(cluster, &target).await?;
    let mut review = Review::summary(&stack).await?;
    // Whoever may not read Secrets still gets the summary.
    if let Err(error) = review.read_text(&stack).await {
        terminal::warn(format!("Only the plan's summary is shown: {error:#}"));
    }
    output.print(&review, || review.render())?;
    Ok(Exit::Done)
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    #[serde(flatten)]
    pub plan: PlanStatus,
    /// An apply has used it up.
    pub applied: bool,
    /// The spec has changed since it was made, or a later run could not plan.
    outdated: bool,
    cut_short: bool,
    text: Option<String>,
    /// How the last run ended. A plan that left the Stack `Unchanged` has only what providers and modules do by themselves.
    #[serde(skip)]
    outcome: Option<Outcome>,
    /// The id that an earlier Terrace gave the same plan.
    #[serde(skip)]
    pub former_id: Option<String>,
}

impl Review {
    pub async fn summary(stack: &Stack<'_>) -> anyhow::Result<Self> {
        let plan = stack.status.plan.clone();
        let plan = plan.with_context(|| format!("{} has no plan. {}", stack.target, stack.standing()))?;
        let record = stack.record().await?;
        let kept = record.plan.filter(|kept| kept.summary.id == plan.id).unwrap_or_default();
        let (applied, former_id) = (kept.applied, kept.former_id);
        let ended_early = record.last.as_ref().is_some_and(|last| {
            last.run.phase == Phase::Planning
                && (last.outcome.is_failure() || matches!(last.outcome, Outcome::Locked | Outcome::Postponed))
        });
        let outcome = record.last.as_ref().map(|last| last.outcome);
        let planned_for = record.last.map(|last| last.run).or(record.active).map(|run| run.order.generation);
        let outdated = !applied && (ended_early || planned_for < stack.object.metadata.generation);
        Ok(Self { plan, applied, outdated, cut_short: false, text: None, outcome, former_id })
    }

    /// Takes the text only if it is this very plan's.
    pub async fn read_text(&mut self, stack: &Stack<'_>) -> anyhow::Result<()> {
        let Some(name) = self.plan.secret.as_ref().filter(|_| !self.plan.id.is_empty()) else { return Ok(()) };
        let secret = stack.own_secret(name).await?.with_context(|| {
            format!("Secret {name}, which had the plan's text, is gone. {} plans again", stack.command("retry", ""))
        })?;
        if secret.annotations().get(ID_ANNOTATION) != Some(&self.plan.id) {
            bail!("a run is replacing the plan {}. Try again in a moment", self.plan.id);
        }
        let text = String::from_utf8_lossy(&data_of(&secret).remove(TEXT_KEY).unwrap_or_default()).into_owned();
        self.cut_short = text.starts_with(CUT_SHORT);
        self.text = Some(text);
        Ok(())
    }

    pub fn render(&self) -> String {
        let plan = &self.plan;
        if plan.id.is_empty() {
            let verdict = format!("No changes. {}", if self.outdated { OUTDATED } else { "" }).trim_end().into();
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
        if let Some(text) = &self.text {
            lines.extend(destructive_first(text.trim_matches('\n')).into_iter().map(colour));
            lines.push(String::new());
            lines.extend(text.contains(HIDDEN).then(|| HAS_HIDDEN.into()));
        }
        // These come last, so that a long plan does not push them off the screen.
        lines.extend(remarks(plan));
        lines.push(output::paint(output::BOLD, format!("{}: {}.", plan.id, counts(plan))));
        lines.push(output::safe(match plan.verdict {
            _ if self.applied => "An apply has already used it.".into(),
            Verdict::Ask if self.outcome == Some(Outcome::Unchanged) => UNASKED.into(),
            Verdict::Allow => "The policy allows it.".into(),
            Verdict::Ask => format!("It needs approval, because of {}.", plan.held_by),
            Verdict::Deny => format!("It is denied by {}.", plan.held_by),
        }));
        let warnings = [
            (self.cut_short, "The text was cut short, so some changes are not shown. The counts cover all of them."),
            (self.outdated, OUTDATED),
        ];
        lines.extend(warnings.iter().filter(|(holds, _)| *holds).map(|(_, text)| output::paint(output::BUSY, text)));
        lines.join("\n")
    }
}

/// What the plan's changes do not show.
fn remarks(plan: &PlanStatus) -> Vec<String> {
    let mut lines: Vec<String> = plan.commit.iter().map(|commit| output::safe(format!("Commit: {commit}"))).collect();
    for ProviderUpgrade { provider, from, to } in &plan.provider_upgrades {
        lines.push(output::paint(output::BUSY, format!("Provider: {provider} goes from {from} to {to}.")));
    }
    lines.extend(plan.warnings.iter().map(|warning| output::paint(output::BUSY, format!("Warning: {warning}"))));
    lines.extend(plan.failed_checks.iter().map(|check| output::paint(output::BAD, format!("Failed check: {check}"))));
    if plan.partial {
        lines.push(output::paint(
            output::BUSY,
            "This plan is partial, as with -target: it leaves out a part of the module.",
        ));
    }
    lines
}

fn is_heading(line: &str) -> bool {
    line.starts_with("  # ") || line.starts_with(" # ")
}

fn is_destructive(line: &str) -> bool {
    const ENDINGS: [&str; 5] = [
        "will be destroyed",
        "must be replaced",
        "will be replaced",
        "will no longer be managed",
        "will be removed from",
    ];
    // An instance's key may hold any words.
    is_heading(line) && ENDINGS.iter().any(|ending| line.rsplit("\"]").next().unwrap_or(line).contains(ending))
}

/// The lines of an engine's plan, with the resources that lose something moved before the others.
fn destructive_first(text: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().collect();
    let Some(title) = lines.iter().position(|line| line.ends_with("will perform the following actions:")) else {
        return lines;
    };
    let start = lines.len().min(title + 2);
    let length = lines[start..].iter().position(|line| line.starts_with(char::is_alphabetic));
    let end = length.map_or(lines.len(), |length| start + length);
    let mut blocks: Vec<&[&str]> = lines[start..end].chunk_by(|a, b| !(a.is_empty() && is_heading(b))).collect();
    // One that was cut in two stays beside the notice that says so.
    let whole = blocks.len().saturating_sub(lines.get(end).is_some_and(|line| line.starts_with(CUT_SHORT)).into());
    blocks[..whole].sort_by_key(|block| !is_destructive(block[0]));
    let sorted = blocks.concat();
    lines.splice(start..end, sorted);
    lines
}

fn colour(line: &str) -> String {
    match line.trim_start().split(' ').next() {
        _ if is_destructive(line) => output::paint(output::BAD.bold(), line),
        _ if is_heading(line) => output::paint(output::BOLD, line),
        Some("+") => output::paint(output::GOOD, line),
        Some("-" | "-/+" | "+/-") => output::paint(output::BAD, line),
        Some("~") => output::paint(output::BUSY, line),
        _ => output::safe(line),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TITLE: &str = "  # x.drifted has changed\n\nOpenTofu will perform the following actions:\n\n";
    const CREATE: &str = "  # x.a[\"will be destroyed\"] will be created\n  + a = <<-EOT\n\n        # x.b will be destroyed\n    EOT\n\n";
    const DELETE: &str = "  # x.z will be destroyed\n  # (because it is not in configuration)\n  - resource {}\n\n";

    #[test]
    fn whole_resources_are_moved_and_no_line_is_lost() {
        let sorted = |text: String| destructive_first(&text).join("\n");
        assert_eq!(sorted(format!("{TITLE}{CREATE}{DELETE}Plan: 1")), format!("{TITLE}{DELETE}{CREATE}Plan: 1"));
        for kept in
            [format!("{TITLE}{CREATE}{DELETE}{CUT_SHORT}"), "Changes to Outputs:".into(), TITLE.trim_end().into()]
        {
            assert_eq!(sorted(kept.clone()), kept);
        }
    }

    #[test]
    fn a_plan_says_that_it_was_cut_short_and_obeys_no_control_sequence() {
        let plan = serde_json::json!({
            "id": "plan-1", "destroy": 52, "verdict": "Ask", "heldBy": "a\u{1b}]0;x\u{7}", "destructiveOmitted": 51,
            "destructive": [{"address": "x.z\u{9b}2J", "action": "delete"}],
        });
        let (plan, text) = (serde_json::from_value(plan).unwrap(), Some("a\u{1b}[2J\rb".into()));
        let shown =
            Review { plan, applied: false, outdated: false, cut_short: true, text, outcome: None, former_id: None }
                .render();
        for words in ["delete x.z2J", "and 51 more", "a[2Jb", "because of a]0;x.", "52 to destroy", "was cut short"] {
            assert!(shown.contains(words), "{words} in {shown}");
        }
    }
}
