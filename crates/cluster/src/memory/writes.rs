//! Carries out the writes that a task is made of.
//!
//! A change of metadata or a deletion reaches only the very object that was read. An edit of a parent goes by its name.

use std::time::Duration;

use anyhow::{Context, ensure};
use kube::{
    ResourceExt,
    api::{DeleteParams, Patch, Preconditions},
};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use super::leftovers::Found;
use crate::{
    cluster::{Cluster, our_patch, plain},
    parent::Parent,
    target::Target,
};

/// How long Metacontroller is given to look at an edit.
const PATIENCE: Duration = Duration::from_mins(1);

pub(super) enum Write {
    /// Merges this into an object's metadata.
    Metadata(Found, Value),
    Delete(Found),
    /// Merges this into a parent.
    Edit(Target, Value),
    /// Sets a Release's `adopt.image`, and waits until the server has seen it. Each kind has its own cache, so a later
    /// write could otherwise overtake this one.
    Adopt(Target, String),
}

impl Write {
    pub(super) async fn carry_out(&self, cluster: &Cluster) -> anyhow::Result<()> {
        match self {
            Self::Metadata(found, metadata) => {
                let mut patch = json!({"metadata": metadata});
                patch["metadata"]["uid"] = json!(found.object.uid());
                let patched = found.api.patch(&found.object.name_any(), &our_patch(), &Patch::Merge(patch)).await;
                patched.map(drop).map_err(plain).with_context(|| format!("cannot change {found}"))
            }
            Self::Delete(found) => {
                let as_read = Preconditions { uid: found.object.uid(), resource_version: None };
                let parameters = DeleteParams::background().preconditions(as_read);
                let deleted = found.api.delete_opt(&found.object.name_any(), &parameters).await;
                deleted.map(drop).map_err(plain).with_context(|| format!("cannot delete {found}"))
            }
            Self::Edit(target, patch) => cluster.edit(target, patch).await.map(drop),
            Self::Adopt(target, image) => adopt(cluster, target, image).await,
        }
    }
}

async fn adopt(cluster: &Cluster, target: &Target, image: &str) -> anyhow::Result<()> {
    cluster.edit(target, &json!({"spec": {"adopt": {"image": image, "install": null}}})).await?;
    let deadline = Instant::now() + PATIENCE;
    loop {
        let parent = cluster.get(target).await?;
        ensure!(parent.data["spec"]["adopt"]["image"] == image, "something has put spec.adopt of {target} back");
        if Parent::of(&parent).is_observed() {
            return Ok(());
        }
        ensure!(Instant::now() < deadline, "nothing has looked at {target}. See `terrace doctor`");
        sleep(Duration::from_millis(300)).await;
    }
}
