//! `terrace confirm` and `terrace forget`: a person's word on what an earlier life has left.
//!
//! The hook cannot write to what is not a child, so it only waits and says why. These commands find all that there is to
//! do, show it, ask once, and then write. Any write may be the last, and running the command again does the rest.

mod environment;
mod forget;
mod journals;
mod leftovers;
mod release;
mod stack;
mod writes;

use anyhow::{Context, ensure};
use clap::Args;
use kube::api::{DynamicObject, ListParams};
use terrace_core::version::Image;

use self::writes::Write;
use super::terminal::{self, say};
use crate::cli::{
    cluster::{
        Connection,
        connection::plain,
        target::{Kind, Target},
    },
    output::Exit,
};

#[derive(Args)]
pub struct Asking {
    /// Do not ask.
    #[arg(long, short)]
    yes: bool,
    /// Only show what would be done.
    #[arg(long, conflicts_with = "yes")]
    dry_run: bool,
}

#[derive(Args)]
pub struct Confirm {
    /// KIND/NAME. The default is all that waits in the namespace.
    target: Option<Target>,
    /// The version that a Release's data is at, where its journal is missing or says otherwise.
    #[arg(long, requires = "target")]
    image: Option<String>,
    #[command(flatten)]
    asking: Asking,
}

#[derive(Args)]
pub struct Forget {
    /// release/NAME or stack/NAME.
    target: Target,
    #[command(flatten)]
    asking: Asking,
}

/// What is to be done for one parent.
struct Task {
    /// What a person agrees to, in sentences.
    description: String,
    writes: Vec<Write>,
}

pub async fn confirm(Confirm { target, image, asking }: Confirm, cluster: &Connection) -> anyhow::Result<Exit> {
    if let Some(image) = &image {
        ensure!(
            target.as_ref().is_some_and(|it| it.kind == Kind::Release),
            "--image is for one Release: give release/NAME"
        );
        Image::parse(image).map_err(|cause| anyhow::anyhow!("--image: {cause}"))?;
    }
    let mut tasks = Vec::new();
    let mut is_complete = true;
    for (kind, parent) in parents(cluster, target.as_ref()).await? {
        let found = match kind {
            Kind::Environment => environment::task(cluster, &parent).await,
            Kind::Stack => stack::task(cluster, &parent).await,
            Kind::Release => release::task(cluster, &parent, image.as_deref()).await,
        };
        match found {
            Ok(task) => tasks.extend(task),
            Err(error) if target.is_some() => return Err(error),
            // One Release that needs more than a yes must not hold up the others.
            Err(error) => {
                terminal::warn(format!("{error:#}."));
                is_complete = false;
            }
        }
    }
    if tasks.is_empty() && is_complete {
        say(format!("Nothing waits for a confirmation in {}.", cluster.namespace))?;
    }
    let exit = carry_out(&tasks, &asking, "Is that what the databases and the infrastructure are at?", cluster).await?;
    Ok(if is_complete { exit } else { Exit::No })
}

pub async fn forget(Forget { target, asking }: Forget, cluster: &Connection) -> anyhow::Result<Exit> {
    let task = match target.kind {
        Kind::Release => forget::release(cluster, &target).await?,
        Kind::Stack => forget::stack(cluster, &target).await?,
        Kind::Environment => anyhow::bail!("an Environment leaves nothing to forget; its Stacks and Releases do"),
    };
    if task.is_none() {
        say(format!("No earlier {target} has left anything to forget in {}.", cluster.namespace))?;
    }
    carry_out(task.as_slice(), &asking, "Forget it?", cluster).await
}

/// The one that is named, or else the namespace's Environment, its Stacks and its Releases.
async fn parents(cluster: &Connection, target: Option<&Target>) -> anyhow::Result<Vec<(Kind, DynamicObject)>> {
    if let Some(target) = target {
        return Ok(vec![(target.kind, cluster.get(target).await?)]);
    }
    let mut all: Vec<_> =
        environment::of_namespace(cluster).await.map(|it| (Kind::Environment, it)).into_iter().collect();
    for kind in [Kind::Stack, Kind::Release] {
        let listed = cluster.parents(kind).list(&ListParams::default()).await;
        let listed = listed.map_err(plain).with_context(|| format!("cannot list the {kind:?}s"))?;
        all.extend(listed.into_iter().map(|parent| (kind, parent)));
    }
    Ok(all)
}

async fn carry_out(tasks: &[Task], asking: &Asking, question: &str, cluster: &Connection) -> anyhow::Result<Exit> {
    tasks.iter().try_for_each(|task| say(&task.description))?;
    if tasks.is_empty() || asking.dry_run {
        return Ok(Exit::Done);
    }
    ensure!(asking.yes || terminal::can_ask(), "there is no terminal to ask on. Add --yes to go on");
    if !asking.yes && !terminal::confirm(question).await? {
        say("Nothing was changed.")?;
        return Ok(Exit::No);
    }
    for write in tasks.iter().flat_map(|task| &task.writes) {
        write.carry_out(cluster).await.context("stopped half way; run this again to finish")?;
    }
    say("Done.")?;
    Ok(Exit::Done)
}
