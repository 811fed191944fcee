//! Takes a person's word on what an earlier life has left: to carry on from it, or to forget it.
//!
//! The server cannot write to what is not a child, so it only waits and says why. [`confirm`] and [`forget`] find all
//! that there is to do, and change nothing. [`carry_out`] then writes. Any write may be the last, and asking again
//! finds the rest.

mod environment;
mod forget;
mod journals;
mod leftovers;
mod release;
mod repository;
mod stack;
mod task;
mod writes;

use anyhow::{Context, bail, ensure};
use kube::api::{DynamicObject, ListParams};
use terrace_core::version::Image;

pub use self::task::{Effect, Next, Task};
use crate::{
    cluster::{Cluster, plain},
    objects,
    refusal::Refusal,
    target::{Kind, Target},
};

/// What waits for a confirmation.
#[derive(Default)]
pub struct Waiting {
    pub tasks: Vec<Task>,
    /// Why the other objects need more than a yes. One of those does not hold up the rest.
    pub obstacles: Vec<anyhow::Error>,
}

/// Looks at `target`, or else at the whole namespace. `image` is the version that one Release's data is at, where its
/// journal is missing or says otherwise.
pub async fn confirm(cluster: &Cluster, target: Option<&Target>, image: Option<&str>) -> anyhow::Result<Waiting> {
    if let Some(image) = image {
        ensure!(target.is_some_and(|it| it.kind == Kind::Release), "an image can be given only for one Release");
        Image::parse(image).map_err(|cause| Refusal::BadImage { cause })?;
    }
    let mut waiting = Waiting::default();
    for (kind, parent) in parents(cluster, target).await? {
        let found = match kind {
            Kind::Environment => environment::task(cluster, &parent).await,
            Kind::Stack => stack::task(cluster, &parent).await,
            Kind::Release => release::task(cluster, &parent, image).await,
            Kind::Repository => repository::task(cluster, &parent).await,
            Kind::Proposal => Ok(None),
        };
        match found {
            Ok(task) => waiting.tasks.extend(task),
            Err(error) if target.is_some() => return Err(error),
            Err(error) => waiting.obstacles.push(error),
        }
    }
    Ok(waiting)
}

/// Looks for what a deleted Release or Stack has left. The task never removes data or a state.
pub async fn forget(cluster: &Cluster, target: &Target) -> anyhow::Result<Option<Task>> {
    match target.kind {
        Kind::Release => forget::release(cluster, target).await,
        Kind::Stack => forget::stack(cluster, target).await,
        Kind::Proposal => bail!("a Proposal leaves nothing to forget"),
        Kind::Repository => bail!("a Repository leaves nothing to forget; its Stacks do"),
        Kind::Environment => bail!("an Environment leaves nothing to forget; its Stacks and Releases do"),
    }
}

pub async fn carry_out(cluster: &Cluster, tasks: &[Task]) -> anyhow::Result<()> {
    for task in tasks {
        for write in &task.writes {
            write.carry_out(cluster).await.context("stopped half way; run this again to finish")?;
        }
    }
    Ok(())
}

/// The one that is named, or else the namespace's Environment, its Stacks, its Releases and its Repositories.
async fn parents(cluster: &Cluster, target: Option<&Target>) -> anyhow::Result<Vec<(Kind, DynamicObject)>> {
    if let Some(target) = target {
        return Ok(vec![(target.kind, cluster.get(target).await?)]);
    }
    let mut all: Vec<_> =
        environment::of_namespace(cluster).await.map(|it| (Kind::Environment, it)).into_iter().collect();
    for kind in [Kind::Stack, Kind::Release] {
        let listed = cluster.parents(kind).list(&ListParams::default()).await;
        let listed = listed.map_err(plain).with_context(|| format!("cannot list the {kind}s"))?;
        all.extend(listed.into_iter().map(|parent| (kind, parent)));
    }
    // An earlier installation has no such kind, and a role that was written for it has no right on it.
    match cluster.parents(Kind::Repository).list(&ListParams::default()).await {
        Ok(listed) => all.extend(listed.into_iter().map(|parent| (Kind::Repository, parent))),
        Err(error) if objects::is_absent(&error) || objects::is_forbidden(&error) => {}
        Err(error) => return Err(plain(error).context("cannot list the Repositories")),
    }
    Ok(all)
}
