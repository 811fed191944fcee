//! Implements `terrace approve`, and asks the same question in the middle of `apply` and `destroy`.

use anyhow::{bail, ensure};
use clap::Args;
use terrace_cluster::{
    Cluster, Kind, Stack, Target,
    plan::{self, Approval, Outlook, Review},
    proposal, select,
    watch::Options,
};
use terrace_core::{
    api::stack::{PlanStatus, Verdict},
    stack::counts,
};

use super::{
    flags::{self, Selection},
    review::render,
    terminal, watch,
};
use crate::cli::output::{self, Exit};

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = flags::stack, required_unless_present = "selector")]
    target: Option<Target>,
    #[command(flatten)]
    selection: Selection,
    /// Do not show the plan or ask. It needs --plan.
    #[arg(short, long, requires = "plan")]
    yes: bool,
    /// Approve only if the plan has this id, which may be a Proposal's. With a selector, give it once for each plan.
    #[arg(long, value_name = "ID", value_delimiter = ',')]
    plan: Vec<String>,
}

pub(super) async fn run(arguments: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let Arguments { target, selection, yes, plan: wanted } = arguments;
    let Some(target) = target else { return Box::pin(approve_several(cluster, &selection, yes, &wanted)).await };
    let stack = Stack::read(cluster, &target).await?;
    let review = Review::read(&stack).await?;
    let is_wanted = wanted.is_empty() || wanted.iter().any(|it| review.has_id(it));
    // Whoever may not list Proposals is told about the Stack's own plan.
    if !is_wanted && let Ok(Some((name, proposed))) = proposal::find_plan(&stack, &wanted).await {
        return approve_ahead(&stack, &name, &proposed, yes).await;
    }
    review.check_approvable(&stack)?;
    let id = &review.plan.id;
    ensure!(is_wanted, "the plan of {target} is {id}, not {}, so nothing was approved", wanted.join(" or "));
    // A "no" to the question would seem to stop the apply.
    if review.is_approved && !yes {
        terminal::say(format!("{id} is already approved. {} withdraws that.", stack.command("cancel", "")))?;
        return Ok(Exit::Done);
    }
    ensure!(
        yes || terminal::can_ask(),
        "there is no terminal to ask on. Read the plan with {}, then add `--yes --plan {id}`",
        stack.command("plan", "")
    );
    approve_one(&stack, review, yes).await
}

async fn approve_ahead(stack: &Stack, name: &str, proposed: &PlanStatus, yes: bool) -> anyhow::Result<Exit> {
    let id = &proposed.id;
    terminal::tell(format!("{id} ({}) is the plan of Proposal {name}.", counts(proposed)));
    if !terminal::may_change("Approve it ahead?", yes).await? {
        return Ok(Exit::No);
    }
    let approval = plan::approve_ahead(stack, proposed).await?;
    report(id, &approval)?;
    terminal::say("It is applied if the Stack makes the same plan, once those sources arrive.")?;
    Ok(Exit::Done)
}

/// Each plan is shown and asked about, or else named by its id. So no plan is approved that nobody has seen.
async fn approve_several(
    cluster: &Cluster,
    selection: &Selection,
    yes: bool,
    wanted: &[String],
) -> anyhow::Result<Exit> {
    let selector = selection.selector.as_deref().unwrap_or_default();
    let mut waiting = Vec::new();
    for (cluster, target) in select::matching(cluster, Kind::Stack, selector, selection.all_namespaces).await? {
        let stack = Stack::read(&cluster, &target).await?;
        if stack.has_plan_to_approve() {
            waiting.push((format!("{target} in {}", cluster.namespace()), Review::read(&stack).await?, stack));
        }
    }
    if let Some(unknown) = wanted.iter().find(|id| waiting.iter().all(|(_, review, _)| !review.has_id(id))) {
        bail!("no Stack that matches {selector} waits with {unknown}, so nothing was approved");
    }
    if waiting.is_empty() {
        terminal::say(format!("No Stack that matches {selector} has a plan to approve."))?;
    }
    let (mut exit, mut unasked) = (Exit::Done, Vec::new());
    for (name, review, stack) in waiting {
        let is_wanted = wanted.is_empty() || wanted.iter().any(|id| review.has_id(id));
        output::print(&output::paint(output::BOLD, format!("{name}: {} ({}).", review.plan.id, counts(&review.plan))))?;
        if !is_wanted || !(yes || terminal::can_ask()) {
            terminal::tell(format!("It is not approved. Read it with {}.", stack.command("plan", "")));
            unasked.push(review.plan.id);
            continue;
        }
        // One Stack that the user may not change must not keep the others waiting.
        let result = approve_one(&stack, review, yes).await.unwrap_or_else(|error| {
            terminal::warn(format!("{error:#}"));
            Exit::No
        });
        exit = if result == Exit::Done { exit } else { result };
    }
    if !unasked.is_empty() {
        terminal::tell(format!("To approve those, add `--yes --plan {}`.", unasked.join(",")));
    }
    Ok(if exit == Exit::Done && !unasked.is_empty() { Exit::NeedsApproval } else { exit })
}

async fn approve_one(stack: &Stack, mut review: Review, yes: bool) -> anyhow::Result<Exit> {
    if !yes {
        show(stack, &mut review).await?;
        if !ask(&review).await? {
            return Ok(Exit::No);
        }
    }
    match approve(stack, &review).await? {
        Outlook::Applies => {}
        Outlook::OutsideWindow(opens_at) => {
            let open = stack.command("open-window", "");
            terminal::warn(format!("It is applied in the next window, which opens at {opens_at}, or after {open}."));
        }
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
    stack.remains().into_iter().for_each(terminal::warn);
    Ok(())
}

pub(super) async fn ask(review: &Review) -> anyhow::Result<bool> {
    let agreed = terminal::confirm(&format!("Approve {}?", review.plan.id)).await?;
    if !agreed {
        terminal::tell("This plan was not approved.");
    }
    Ok(agreed)
}

pub(super) async fn approve(stack: &Stack, review: &Review) -> anyhow::Result<Outlook> {
    let approval = plan::approve(stack, review).await?;
    report(&review.plan.id, &approval)?;
    Ok(approval.outlook)
}

fn report(id: &str, approval: &Approval) -> anyhow::Result<()> {
    terminal::say(format!("Approved {id}."))?;
    terminal::warn_of(&approval.rivals);
    if let Some(cause) = &approval.unsigned {
        terminal::warn(format!("The history will not have your name: {cause:#}."));
    }
    Ok(())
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
