//! Implements `terrace confirm` and `terrace forget`. They show all that there is to do, ask once, and then write.

use anyhow::ensure;
use clap::Args;
use terrace_cluster::{
    Cluster, Kind, Target,
    memory::{self, Effect, Next, Task, Waiting},
};
use terrace_core::{
    api::release::Direction,
    text::{self, plural},
};

use super::{
    refusals,
    terminal::{self, say},
};
use crate::cli::output::Exit;

#[derive(Args)]
struct Asking {
    /// Do not ask.
    #[arg(long, short)]
    yes: bool,
    /// Only show what would be done.
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
}

#[derive(Args)]
pub(crate) struct Confirm {
    /// KIND/NAME. The default is all that waits in the namespace.
    target: Option<Target>,
    /// The version that a Release's data is at, where its journal is missing or says otherwise.
    #[arg(long, requires = "target")]
    image: Option<String>,
    #[command(flatten)]
    asking: Asking,
}

#[derive(Args)]
pub(crate) struct Forget {
    /// release/NAME or stack/NAME.
    target: Target,
    #[command(flatten)]
    asking: Asking,
}

pub(super) async fn confirm(Confirm { target, image, asking }: Confirm, cluster: &Cluster) -> anyhow::Result<Exit> {
    let is_of_release = target.as_ref().is_some_and(|target| target.kind == Kind::Release);
    ensure!(image.is_none() || is_of_release, "--image is for one Release: give release/NAME");
    let Waiting { tasks, obstacles } = memory::confirm(cluster, target.as_ref(), image.as_deref()).await?;
    for obstacle in &obstacles {
        terminal::warn(format!("{}.", refusals::explain(obstacle)));
    }
    if tasks.is_empty() && obstacles.is_empty() {
        say(format!("Nothing waits for a confirmation in {}.", cluster.namespace()))?;
    }
    let exit = carry_out(&tasks, &asking, "Is that what the databases and the infrastructure are at?", cluster).await?;
    Ok(if obstacles.is_empty() { exit } else { Exit::No })
}

pub(super) async fn forget(Forget { target, asking }: Forget, cluster: &Cluster) -> anyhow::Result<Exit> {
    let task = memory::forget(cluster, &target).await?;
    if task.is_none() {
        say(format!("No earlier {target} has left anything to forget in {}.", cluster.namespace()))?;
    }
    carry_out(task.as_slice(), &asking, "Forget it?", cluster).await
}

async fn carry_out(tasks: &[Task], asking: &Asking, question: &str, cluster: &Cluster) -> anyhow::Result<Exit> {
    for task in tasks {
        say(sentences(task).join(" "))?;
    }
    if tasks.is_empty() || asking.dry_run {
        return Ok(Exit::Done);
    }
    if !terminal::may_change(question, asking.yes).await? {
        return Ok(Exit::No);
    }
    memory::carry_out(cluster, tasks).await?;
    say("Done.")?;
    Ok(Exit::Done)
}

/// Says what a person agrees to.
fn sentences(Task { target, effect, .. }: &Task) -> Vec<String> {
    let mut said = Vec::new();
    match effect {
        Effect::OwnsAgain { objects, unlisted } => {
            said.push(format!("{target} owns {} again, and takes that down when it goes.", objects.join(", ")));
            if !unlisted.is_empty() {
                said.push(format!("It leaves alone {}, which its spec does not list.", unlisted.join(", ")));
            }
        }
        Effect::TakesStacksBack { stacks, others } => {
            if !stacks.is_empty() {
                let (count, names) = (plural(stacks.len() as u64, "Stack"), text::first_few(stacks, stacks.len()));
                said.push(format!("{target} owns {count} again, with the specs that Git has now: {names}."));
            }
            if *others > 0 {
                said.push(format!(
                    "{target} takes over {} that an earlier one left.",
                    plural(*others as u64, "object")
                ));
            }
        }
        Effect::TrustsRecord { resources } => {
            let count = plural(*resources, "resource");
            said.push(format!("{target} carries on with {count}, and applies what its policy allows."));
        }
        Effect::CarriesOn { journal, owes_jobs, next } => {
            said.push(format!("{target} carries on from a journal {journal}."));
            if *owes_jobs {
                said.push("It asks again before each Job that this change still owes.".into());
            }
            said.extend(next.as_ref().map(what_follows));
        }
        Effect::TidiesUp { objects } => {
            let count = plural(*objects as u64, "object");
            said.push(format!("{target} takes over, or deletes as spent, {count} that an earlier Release left."));
        }
        Effect::BeginsJournal { image, next } => {
            said.push(format!("{target} begins a new journal, with the data at {image}."));
            said.push(what_follows(next));
        }
        Effect::ForgetsRelease { journal, next_installs, has_pins, staying } => {
            said.push(match journal {
                Some(journal) => format!("This forgets the earlier {target}, which has left a journal {journal}."),
                None => format!("This forgets the earlier {target}."),
            });
            if *next_installs {
                said.push("The next one runs its install Jobs, so do this only if the data is gone.".into());
            }
            if *has_pins {
                said.push(
                    "It deletes the rendered revisions too, which may be the last copies of their passwords.".into(),
                );
            }
            if !staying.is_empty() {
                let staying = text::first_few(staying, staying.len());
                said.push(format!("It leaves {staying} in place, so that one also needs spec.adopt.install."));
            }
        }
        Effect::ForgetsStack { deleted } => said.push(format!(
            "This deletes {}. The state stays, and so do those that a push replaced, but they no longer keep the \
             namespace from being deleted.",
            deleted.join(", ")
        )),
    }
    said
}

fn what_follows(Next { direction, image }: &Next) -> String {
    match direction {
        _ if image.is_empty() => {
            "If its chart or its values differ from what was last applied, the upgrade hooks follow.".into()
        }
        Direction::Update => "No Job runs for that version.".into(),
        _ => format!("Its spec has {image}, so the Jobs of {direction} follow."),
    }
}
