//! `terrace approve`, and the same question in the middle of `apply` and `destroy`.

use anyhow::{bail, ensure};
use clap::Args;
use serde_json::json;
use terrace_core::api::stack::Verdict;

use super::{
    owners,
    plan::Review,
    stack::{self, Stack},
    terminal,
};
use crate::cli::{
    cluster::{
        Connection,
        inspect::watch::{self, Follow},
        target::Target,
    },
    output::{self, Exit},
};

#[derive(Args)]
pub struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = stack::name)]
    target: Target,
    /// Do not show the plan or ask. It needs --plan.
    #[arg(short, long, requires = "plan")]
    yes: bool,
    /// Approve only if the plan has this id.
    #[arg(long, value_name = "ID")]
    plan: Option<String>,
}

pub async fn run(Arguments { target, yes, plan }: Arguments, cluster: &Connection) -> anyhow::Result<Exit> {
    let stack = Stack::read(cluster, &target).await?;
    let mut review = Review::summary(&stack).await?;
    check(&review, &target)?;
    let id = review.plan.id.clone();
    if let Some(wanted) = plan {
        let is_same = wanted == id || review.former_id.as_ref() == Some(&wanted);
        ensure!(is_same, "the plan of {target} is {id}, not {wanted}, so nothing was approved");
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
    let after = approve(&stack, &id).await?;
    if let Some(newer) = after.status.plan.as_ref().filter(|newer| newer.id != id) {
        terminal::warn(format!(
            "The plan has changed since it was shown, and the approval does not cover the new one. See {}.",
            stack.command("plan", "")
        ));
        return Ok(if newer.verdict == Verdict::Ask { Exit::NeedsApproval } else { Exit::No });
    }
    let spec = &after.object.data["spec"];
    if spec["suspend"] == true {
        terminal::warn(format!("The Stack is suspended, so nothing is applied until {}.", stack.command("resume", "")));
    } else if spec["mode"] == "Plan" && !after.is_deleted() {
        terminal::warn("The Stack is in `mode: Plan`, so nothing is applied until that is changed.");
    }
    Ok(Exit::Done)
}

fn check(Review { plan, applied, .. }: &Review, target: &Target) -> anyhow::Result<()> {
    ensure!(!plan.id.is_empty(), "the plan of {target} has no changes, so there is nothing to approve");
    ensure!(!applied, "an apply has already used {}, so there is nothing to approve", plan.id);
    match plan.verdict {
        Verdict::Ask => Ok(()),
        Verdict::Allow => bail!("the policy allows {}, so there is nothing to approve", plan.id),
        Verdict::Deny => {
            bail!("{} is denied by {}, and cannot be approved. Change the module or the policy", plan.id, plan.held_by)
        }
    }
}

pub async fn show(stack: &Stack<'_>, review: &mut Review) -> anyhow::Result<()> {
    review.read_text(stack).await?;
    output::print(&review.render())?;
    if let Some(failed) = &stack.status.failed_apply {
        terminal::warn(format!("The last apply (Job {}) failed. {}", failed.job, failed.message));
    }
    if !stack.status.untracked.is_empty() {
        let untracked = stack.status.untracked.join(", ");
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

async fn approve<'a>(stack: &Stack<'a>, id: &str) -> anyhow::Result<Stack<'a>> {
    let after = stack.edit(json!({"approvedPlan": id})).await?;
    terminal::say(format!("Approved {id}."))?;
    owners::warn_of_undoing(&stack.object, &after, "approvedPlan");
    Stack::of(stack.cluster, stack.target, after)
}

/// Follows a Stack to its end, and shows each plan that waits on the way. With `may_ask`, the person can approve it.
pub async fn see_through(
    cluster: &Connection,
    target: &Target,
    options: Follow,
    may_ask: bool,
) -> anyhow::Result<Exit> {
    loop {
        let ended = Box::pin(watch::follow(cluster, target, options)).await?;
        let Some(object) = ended.object else { return Ok(ended.exit) };
        let stack = Stack::of(cluster, target, object)?;
        // Reported drift leaves the Stack Ready, though the module is not applied.
        let drifted = stack.status.last_run.as_ref().is_some_and(|run| run.result == "Drifted");
        if !(ended.exit == Exit::NeedsApproval || (ended.exit == Exit::Done && drifted)) {
            return Ok(ended.exit);
        }
        let mut review = Review::summary(&stack).await?;
        show(&stack, &mut review).await?;
        check(&review, target)?;
        if !may_ask {
            let command = stack.command("approve", &format!("--yes --plan {}", review.plan.id));
            terminal::tell(format!("To approve it, run {command}."));
            return Ok(Exit::NeedsApproval);
        }
        if !ask(&review).await? {
            return Ok(Exit::No);
        }
        approve(&stack, &review.plan.id).await?;
    }
}
