//! Implements `terrace replan`, which asks for one plan with options, and `terrace cancel`.

use std::time::Duration;

use clap::Args;
use terrace_cluster::{
    Cluster, End, Stack, Target,
    cancel::{self, CancelStep},
    plan::Review,
    replan::{self, Asked, PlanOptions, Planned},
    watch::Options,
};
use terrace_core::{
    api::stack::{Verdict, record::Outcome},
    plan::address::Address,
};

use super::{
    approve, flags,
    screen::Screen,
    terminal::{self, Interruptions},
    watch,
};
use crate::cli::output::Exit;

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = flags::stack)]
    stack: Target,
    /// Replace this instance of a resource, even though nothing in it has changed. It may be repeated.
    #[arg(long, value_name = "ADDRESS")]
    replace: Vec<Address>,
    /// Plan only this resource or module, with what it depends on. It may be repeated.
    #[arg(long, value_name = "ADDRESS")]
    target: Vec<Address>,
    /// Only bring the state and the outputs up to date with the real world.
    #[arg(long, conflicts_with = "replace")]
    refresh_only: bool,
    /// Give up each wait after this long, such as 90s or 10m. The request stays. The default, and 0s, is never.
    #[arg(long, value_name = "DURATION", value_parser = flags::timeout)]
    timeout: Option<Duration>,
}

pub(super) async fn run(arguments: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let Arguments { stack: target, replace, target: targets, refresh_only, timeout } = arguments;
    let texts = |addresses: Vec<Address>| addresses.iter().map(Address::to_string).collect();
    let options = PlanOptions { replace: texts(replace), target: texts(targets), refresh_only };
    let stack = Stack::read(cluster, &target).await?;
    let mut interruptions = Interruptions::catch()?;
    let asked = replan::ask(&stack, options).await?;
    let followed = interruptions.allow(Box::pin(follow(&stack, &asked, timeout, cluster))).await;
    if followed.is_err() {
        terminal::tell(format!("\nThe replan may still wait or run. {} ends it.", stack.command("cancel", "")));
    }
    followed
}

async fn follow(stack: &Stack, asked: &Asked, timeout: Option<Duration>, cluster: &Cluster) -> anyhow::Result<Exit> {
    let screen = Screen::about(stack.target());
    let limit = timeout.filter(|limit| !limit.is_zero()).unwrap_or(Duration::MAX);
    let planned = tokio::time::timeout(limit, asked.planned(screen.listener())).await;
    screen.close();
    let Ok(planned) = planned else {
        terminal::tell(format!(
            "Gave up waiting: the time is up. {} withdraws the replan.",
            stack.command("cancel", "")
        ));
        return Ok(Exit::TimedOut);
    };
    match planned? {
        Planned::Pending => see_through(stack, cluster, Options { timeout, until_gone: false }).await,
        Planned::Dropped(entry) => {
            terminal::say(&entry.message)?;
            Ok(Exit::done_if(entry.result == Outcome::Unchanged.to_string()))
        }
    }
}

/// A replan that stays keeps the Stack from its other work. So one that is declined or denied is withdrawn.
async fn see_through(stack: &Stack, cluster: &Cluster, options: Options) -> anyhow::Result<Exit> {
    let ended = watch::follow(cluster, stack.target(), options).await?;
    let Some(now) = ended.stack()? else { return Ok(ended.end.into()) };
    let is_denied = now.status().last_run.as_ref().is_some_and(|run| run.result == Outcome::Denied.to_string());
    if ended.end != End::NeedsApproval && ended.end != End::Ready && !is_denied {
        return Ok(ended.end.into());
    }
    let mut review = Review::read(&now).await?;
    approve::show(&now, &mut review).await?;
    // In `mode: Plan` the Stack is Ready, and the plan is all that there is to get.
    let can_apply = review.plan.verdict == Verdict::Ask && ended.end == End::NeedsApproval;
    if can_apply && !terminal::can_ask() {
        let approve = stack.command("approve", &format!("--yes --plan {}", review.plan.id));
        terminal::tell(format!("To approve it, run {approve}. To withdraw it, run {}.", stack.command("cancel", "")));
        return Ok(Exit::NeedsApproval);
    }
    if can_apply && approve::ask(&review).await? {
        approve::approve(&now, &review).await?;
        return approve::see_through(cluster, stack.target(), options, true).await;
    }
    replan::withdraw(stack).await?;
    terminal::tell("The replan is withdrawn.");
    Ok(Exit::done_if(ended.end == End::Ready))
}

pub(super) async fn cancel(target: &Target, cluster: &Cluster) -> anyhow::Result<Exit> {
    let stack = Stack::read(cluster, target).await?;
    let (mut exit, mut printed) = (None, Vec::new());
    let report = |step: CancelStep| {
        let is_in_time = match &step {
            CancelStep::Ended(entry) => entry.as_ref().is_some_and(|entry| !entry.account.cancelled_by.is_empty()),
            _ => true,
        };
        if let CancelStep::ApprovalWithdrawn { rivals, .. } = &step {
            terminal::warn_of(rivals);
        }
        exit = Some(Exit::done_if(is_in_time));
        printed.push(terminal::say(describe(&stack, &step)));
    };
    Box::pin(cancel::cancel(&stack, report)).await?;
    printed.into_iter().collect::<Result<(), _>>()?;
    if exit.is_none() {
        let suspend = stack.command("suspend", "");
        terminal::say(format!(
            "{target} has no run, replan, command or approval to cancel. {suspend} keeps new runs from starting."
        ))?;
    }
    Ok(exit.unwrap_or(Exit::Done))
}

fn describe(stack: &Stack, step: &CancelStep) -> String {
    match step {
        CancelStep::CommandTakenBack => "The command that waited is taken back.".into(),
        CancelStep::Stopping { job } => {
            format!("Job {job} is told to stop. The engine finishes the calls that it has begun, and saves the state.")
        }
        CancelStep::WillNotRun { job } => format!("Job {job} has not begun its run, and will end as soon as it does."),
        CancelStep::Ended(None) => "The run had ended first, with nothing to do.".into(),
        CancelStep::Ended(Some(entry)) if entry.account.cancelled_by.is_empty() => {
            format!("Run {} had ended first, as {}.", entry.run, entry.result)
        }
        CancelStep::Ended(Some(entry)) => {
            format!(
                "Run {} has ended as {}. {} says how the Stack stands.",
                entry.run,
                entry.result,
                stack.command("status", "")
            )
        }
        CancelStep::ReplanWithdrawn => "The replan is withdrawn.".into(),
        CancelStep::ApprovalWithdrawn { id, .. } => format!("The approval of {id} is withdrawn."),
    }
}
