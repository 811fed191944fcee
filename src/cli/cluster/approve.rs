//! Implements `terrace approve`, and asks the same question in the middle of `apply` and `destroy`.

use anyhow::ensure;
use clap::Args;
use terrace_cluster::{
    Cluster, Stack, Target,
    plan::{self, Outlook, Review},
    watch::Options,
};
use terrace_core::api::stack::Verdict;

use super::{flags, plan::render, terminal, watch};
use crate::cli::output::{self, Exit};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = flags::stack)]
    target: Target,
    /// Do not show the plan or ask. It needs --plan.
    #[arg(short, long, requires = "plan")]
    yes: bool,
    /// Approve only if the plan has this id.
    #[arg(long, value_name = "ID")]
    plan: Option<String>,
}

pub(super) async fn run(Arguments { target, yes, plan }: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let stack = Stack::read(cluster, &target).await?;
    let mut review = Review::read(&stack).await?;
    review.check_approvable(&stack)?;
    let id = review.plan.id.clone();
    if let Some(wanted) = plan {
        ensure!(review.has_id(&wanted), "the plan of {target} is {id}, not {wanted}, so nothing was approved");
    }
    if !yes {
        ensure!(
            terminal::can_ask(),
            "there is no terminal to ask on. Read the plan with {}, then add `--yes --plan {id}`",
            stack.command("plan", "")
        );
        show(&stack, &mut review).await?;
        if !ask(&review).await? {
            return Ok(Exit::No);
        }
    }
    match approve(&stack, &review).await? {
        Outlook::Applies => {}
        Outlook::PlanChanged(verdict) => {
            terminal::warn(format!(
                "The plan has changed since it was shown, and the approval does not cover the new one. See {}.",
                stack.command("plan", "")
            ));
            return Ok(if verdict == Verdict::Ask { Exit::NeedsApproval } else { Exit::No });
        }
        Outlook::Suspended => {
            let resume = stack.command("resume", "");
            terminal::warn(format!("The Stack is suspended, so nothing is applied until {resume}."));
        }
        Outlook::OnlyPlans => {
            terminal::warn("The Stack is in `mode: Plan`, so nothing is applied until that is changed.");
        }
    }
    Ok(Exit::Done)
}

/// Prints the whole plan, and what an earlier apply may have left.
pub(super) async fn show(stack: &Stack, review: &mut Review) -> anyhow::Result<()> {
    review.read_text(stack).await?;
    output::print(&render(review))?;
    if let Some(failed) = &stack.status().failed_apply {
        terminal::warn(format!("The last apply (Job {}) failed. {}", failed.job, failed.message));
    }
    if !stack.status().untracked.is_empty() {
        let untracked = stack.status().untracked.join(", ");
        terminal::warn(format!(
            "An apply crashed or failed, and these may exist without being in the state: {untracked}."
        ));
    }
    Ok(())
}

async fn ask(review: &Review) -> anyhow::Result<bool> {
    let agreed = terminal::confirm(&format!("Approve {}?", review.plan.id)).await?;
    if !agreed {
        terminal::tell("Nothing was approved.");
    }
    Ok(agreed)
}

async fn approve(stack: &Stack, review: &Review) -> anyhow::Result<Outlook> {
    let approval = plan::approve(stack, review).await?;
    terminal::say(format!("Approved {}.", review.plan.id))?;
    terminal::warn_of(&approval.rivals);
    Ok(approval.outlook)
}

/// Follows a Stack to its end, and shows each plan that waits on the way. With `may_ask`, the person can approve it.
pub(super) async fn see_through(
    cluster: &Cluster,
    target: &Target,
    options: Options,
    may_ask: bool,
) -> anyhow::Result<Exit> {
    loop {
        let ended = watch::follow(cluster, target, options).await?;
        let stack = match ended.stack()? {
            Some(stack) if ended.has_plan_to_approve() => stack,
            _ => return Ok(ended.end.into()),
        };
        let mut review = Review::read(&stack).await?;
        show(&stack, &mut review).await?;
        review.check_approvable(&stack)?;
        if !may_ask {
            let command = stack.command("approve", &format!("--yes --plan {}", review.plan.id));
            terminal::tell(format!("To approve it, run {command}."));
            return Ok(Exit::NeedsApproval);
        }
        if !ask(&review).await? {
            return Ok(Exit::No);
        }
        approve(&stack, &review).await?;
    }
}
