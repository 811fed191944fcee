//! Implements `terrace destroy`.
//!
//! It shows what would go, from the state or else from a plan, and asks before it deletes the Stack.

use std::time::Duration;

use anyhow::{Context, ensure};
use clap::Args;
use terrace_cluster::{
    Cluster, End, Stack, Target,
    destroy::{Destroy, Doomed, Listing},
    plan::Review,
    watch::Options,
};
use terrace_core::text::plural;

use super::{
    approve, flags,
    terminal::{self, Interruptions},
    watch,
};
use crate::cli::output::{self, Exit};

const ASK_FOR_PLAN: &str = "Put it in `mode: Destroy` to get a plan? You are asked again before anything is destroyed.";

#[derive(Args)]
pub(crate) struct Arguments {
    /// The Stack.
    #[arg(value_name = "NAME", value_parser = flags::stack)]
    target: Target,
    /// Do not ask. A rule or a doubt that asks for approval still holds the destroy.
    #[arg(short, long)]
    yes: bool,
    /// Destroy it even though an Environment, a Repository or a GitOps tool may make it again.
    #[arg(long)]
    force: bool,
    /// Stop following after this long, such as 90s or 10m. The destroy goes on.
    #[arg(long, value_name = "DURATION", value_parser = flags::timeout)]
    timeout: Option<Duration>,
}

/// What came of showing the plan of a trial.
enum Answer {
    /// It has the plan if a person has read it, since only then does the yes answer the rules that ask.
    Delete(Option<Box<Review>>),
    Stop(Exit),
}

pub(super) async fn run(arguments: Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let target = &arguments.target;
    let stack = Stack::read(cluster, target).await?;
    let Some(destroy) = Destroy::prepare(&stack, arguments.force).await? else {
        terminal::tell(format!("{target} is already being destroyed."));
        return finish(&arguments, cluster).await;
    };
    if let Some(wait) = &destroy.dependants {
        terminal::warn(wait);
    }
    match destroy.survey().await? {
        Doomed::Listed(listing) => {
            let question = list(target, &listing)?;
            destroy.check_policy(&listing)?;
            if !agrees(&arguments, &question).await? {
                return Ok(Exit::No);
            }
            Box::pin(destroy.delete(&listing)).await?;
            finish(&arguments, cluster).await
        }
        Doomed::Unlisted { resources } => {
            let count = resources.map_or("resources".into(), |count| plural(count, "resource"));
            terminal::say(format!("{target} has {count} in a state that only a run can list."))?;
            if !agrees(&arguments, ASK_FOR_PLAN).await? {
                return Ok(Exit::No);
            }
            Box::pin(destroy_after_trial(destroy, &arguments, cluster)).await
        }
    }
}

/// Prints what would go, and returns the question to ask about it.
fn list(target: &Target, listing: &Listing) -> anyhow::Result<String> {
    let count = listing.addresses().len();
    if count == 0 {
        terminal::say(format!("{target} has no resources."))?;
        return Ok(format!("Delete {target}?"));
    }
    for address in listing.addresses() {
        output::print(&output::paint(output::BAD, format!("  delete {}", address.replace('\n', " "))))?;
    }
    Ok(format!("Destroy {} and delete {target}?", plural(count as u64, "resource")))
}

async fn agrees(Arguments { target, yes, .. }: &Arguments, question: &str) -> anyhow::Result<bool> {
    if *yes {
        return Ok(true);
    }
    ensure!(terminal::can_ask(), "there is no terminal to ask on. Add --yes to destroy {target}");
    let agreed = terminal::confirm(question).await?;
    if !agreed {
        terminal::tell("Nothing was destroyed.");
    }
    Ok(agreed)
}

/// Ctrl-C stops only the waiting and the asking, so that the trial is always ended.
async fn destroy_after_trial(destroy: Destroy, arguments: &Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let mut interruptions = Interruptions::catch()?;
    let trial = destroy.begin_trial().await?;
    let outcome = match interruptions.allow(ask_about_plan(arguments, cluster)).await {
        Ok(Answer::Delete(approved)) => {
            trial.delete(approved.as_deref()).await?;
            return interruptions.allow(finish(arguments, cluster)).await;
        }
        Ok(Answer::Stop(exit)) => Ok(exit),
        Err(error) => Err(error),
    };
    trial.withdraw().await?;
    outcome
}

async fn ask_about_plan(arguments: &Arguments, cluster: &Cluster) -> anyhow::Result<Answer> {
    let target = &arguments.target;
    let ended = watch::follow(cluster, target, Options { timeout: arguments.timeout, until_gone: false }).await?;
    let planned = ended.stack()?.with_context(|| format!("{target} is gone"))?;
    let (question, shown) = match ended.end {
        End::NeedsApproval => {
            let mut review = Review::read(&planned).await?;
            approve::show(&planned, &mut review).await?;
            (format!("Destroy all this and delete {target}?"), Some(Box::new(review)))
        }
        End::Ready => (format!("Nothing is left to destroy. Delete {target}?"), None),
        other => return Ok(Answer::Stop(other.into())),
    };
    if !agrees(arguments, &question).await? {
        return Ok(Answer::Stop(Exit::No));
    }
    Ok(Answer::Delete(if arguments.yes { None } else { shown }))
}

/// Follows the deleted Stack until it is gone.
async fn finish(Arguments { target, yes, timeout, .. }: &Arguments, cluster: &Cluster) -> anyhow::Result<Exit> {
    let options = Options { timeout: *timeout, until_gone: true };
    approve::see_through(cluster, target, options, !yes && terminal::can_ask()).await
}
