//! Implements `terrace plan`.

use clap::Args;
use terrace_cluster::{
    Cluster, Kind, Stack, Target,
    history::{self, Kept, people},
    plan::Review,
};
use terrace_runner::store::plan::is_cut_short;

use super::{
    flags, plan_text,
    propose::{self, Proposing},
    review::render,
    terminal,
};
use crate::cli::output::{self, Exit, Output};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Stack, proposal/NAME, or with --ref release/NAME.
    #[arg(value_name = "NAME", value_parser = target)]
    target: Target,
    /// The plan of an earlier run, by its number in `terrace history`.
    #[arg(long, value_name = "NUMBER")]
    run: Option<u64>,
    #[command(flatten)]
    proposing: Proposing,
    #[command(flatten)]
    output: Output,
}

fn target(text: &str) -> Result<Target, String> {
    text.parse()
        .ok()
        .filter(|target: &Target| [Kind::Proposal, Kind::Release].contains(&target.kind))
        .map_or_else(|| flags::stack(text), Ok)
}

pub(super) async fn run(arguments: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let Arguments { target, run, proposing, output } = arguments;
    if target.kind == Kind::Proposal {
        anyhow::ensure!(run.is_none() && proposing.proposed().is_none(), "--run, --from and --ref are for a Stack");
        return propose::show(&target, output, cluster).await.map(|_| Exit::Done);
    }
    if let Some(proposed) = proposing.proposed() {
        return proposing.run(&target, proposed, output, cluster).await;
    }
    if target.kind == Kind::Release {
        // This is a mistake in the arguments, so it ends as the others do, with status 2.
        let message = "without --ref, this command is for Stacks. For a Release, give --ref, or use `terrace diff`\n";
        clap::Error::raw(clap::error::ErrorKind::MissingRequiredArgument, message).exit();
    }
    let stack = Stack::read(cluster, &target).await?;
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
        Some(text) => plan_text::lines(text, is_cut_short(text)).collect(),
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
