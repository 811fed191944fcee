//! Implements `terrace check-plan`, which tries a policy on a plan from `show -json`.

use std::path::PathBuf;

use anyhow::{anyhow, ensure};
use clap::Args;
use serde::Deserialize;
use terrace_core::{
    api::stack::{PlanStatus, Policy, StackSpec, Verdict},
    plan::{document::Plan, summary::Summary, verdict},
    text::json,
};

use crate::cli::{
    documents, input,
    output::{BAD, BUSY, Exit, GOOD, Output, paint, safe},
    pick,
};

#[derive(Args)]
pub(crate) struct Arguments {
    /// What `tofu show -json PLAN` or `terraform show -json PLAN` printed, or - for standard input.
    #[arg(value_name = "PLAN.json")]
    plan: PathBuf,
    /// A Stack whose policy to use, instead of the default one.
    #[arg(long, value_name = "FILE")]
    stack: Option<PathBuf>,
    /// Which Stack, if the file has several.
    #[arg(long, requires = "stack")]
    name: Option<String>,
    /// Exit with 3 for Ask, and with 1 for Deny.
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(arguments: &Arguments) -> anyhow::Result<Exit> {
    #[derive(Deserialize)]
    struct Shape {
        planned_values: Option<serde::de::IgnoredAny>,
        resource_changes: Option<serde::de::IgnoredAny>,
        values: Option<serde::de::IgnoredAny>,
    }
    let policy = policy(arguments)?;
    let (text, file) = (documents::json_text(&arguments.plan)?, input::name(&arguments.plan));
    let advice = "It takes what `tofu show -json PLAN` prints";
    let plan = Plan::parse(&text).map_err(|cause| anyhow!("{file}: {cause}. {advice}"))?;
    ensure!(!plan.errored, "{file}: the plan failed, so its changes are incomplete");
    // `show -json` without a plan prints the state, which would pass for a plan that changes nothing.
    let shape: Shape = json::from_str(&text)?;
    let is_plan = shape.planned_values.or(shape.resource_changes).is_some() || !plan.output_changes.is_empty();
    ensure!(is_plan && shape.values.is_none(), "{file}: this is a state, not a plan. {advice}");

    let summary = Summary::of(&plan);
    let ruling = verdict::rule_on(&policy, &summary, false);
    let status = PlanStatus { verdict: ruling.verdict, held_by: ruling.held_by, ..summary.status() };
    arguments.output.print(&status, || in_words(&status))?;
    if !policy.checks.is_empty() {
        crate::cli::output::note("The Stack's policy.checks were not run, and may make the verdict stricter.");
    }
    Ok(match status.verdict {
        Verdict::Ask if arguments.exit_code => Exit::NeedsApproval,
        Verdict::Deny if arguments.exit_code => Exit::No,
        _ => Exit::Done,
    })
}

/// A misspelt rule would match more than it seems to, so it is refused.
fn policy(arguments: &Arguments) -> anyhow::Result<Policy> {
    let Some(file) = &arguments.stack else { return Ok(Policy::default()) };
    let stack = pick::require(file, "Stack", arguments.name.as_deref())?;
    let mut spec = stack.manifest()["spec"].clone();
    terrace_core::api::verbatim::drop_nulls(&mut spec);
    // A file that is written only to try a policy needs no sources.
    if let Some(fields) = spec.as_object_mut() {
        fields.insert("sources".into(), serde_json::json!([{"files": {}}]));
    }
    json::strictly(&spec).map(|spec: StackSpec| spec.policy).map_err(|error| stack.fault(error.within("spec")))
}

fn in_words(status: &PlanStatus) -> String {
    let PlanStatus { add, change, destroy, import, forget, moved, held_by, .. } = status;
    let invoke = status.invoke.map(|count| format!(", {count} to invoke")).unwrap_or_default();
    let outputs = if status.outputs_changed { " Outputs change." } else { "" };
    let mut lines = vec![format!(
        "{add} to add, {change} to change, {destroy} to destroy, {import} to import, {forget} to forget, {moved} to move{invoke}.{outputs}"
    )];
    lines.extend(
        status.destructive.iter().map(|it| format!("  {} {}", paint(BAD, it.action.to_string()), safe(&it.address))),
    );
    lines.extend(status.destructive_omitted.map(|more| format!("  and {more} more")));
    lines.push(match status.verdict {
        Verdict::Allow => paint(GOOD, "Allow"),
        Verdict::Ask => paint(BUSY, format!("Ask, by {held_by}")),
        Verdict::Deny => paint(BAD, format!("Deny, by {held_by}")),
    });
    lines.join("\n")
}
