//! Gives [the logic of a Release's runner](terrace_core::deploy) a real API server and a real Helm.
//!
//! The command line uses the same [`RealWorld`] for `terrace diff` and `terrace render`, and so does a Proposal.

mod api;
mod dialect;
mod discovery;
mod extent;
mod fetching;
mod helm;
mod host;
mod links;
mod repositories;
mod sandbox;
mod sources;
mod stand_in;
mod world;

use std::{fs, path::Path, process::ExitCode};

use anyhow::Context;
use terrace_core::deploy::{self, RunnerId, Site};

pub use self::world::{Access, RealWorld};
pub(crate) use self::{sandbox::Exhibit, stand_in::StandIn};
use crate::pod::{PRIVATE_DIR, cluster::Cluster, contact, stop::Stop};

/// What the Job tells its Pod.
#[derive(clap::Args)]
pub struct Assignment {
    #[arg(long, env = "TERRACE_NAMESPACE")]
    namespace: String,
    #[arg(long, env = "TERRACE_RELEASE")]
    release: String,
    #[arg(long, env = "TERRACE_RELEASE_UID")]
    release_uid: String,
    #[arg(long, env = "TERRACE_JOURNAL")]
    journal: String,
    #[arg(long, env = "TERRACE_POD")]
    pod: String,
    #[arg(long, env = "TERRACE_POD_UID")]
    pod_uid: String,
}

/// Does the Release's tasks until there is none.
pub async fn deploy(assignment: Assignment) -> ExitCode {
    match serve(assignment).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => crate::pod::give_up(&error),
    }
}

async fn serve(
    Assignment { namespace, release, release_uid, journal, pod, pod_uid }: Assignment,
) -> anyhow::Result<()> {
    let stop = Stop::listen()?;
    let work = async {
        let cluster = Cluster::connect(&namespace, &release)?;
        contact::establish(&cluster).await?;
        fs::create_dir_all(PRIVATE_DIR)?;
        let world = RealWorld::in_pod(cluster.into_client(), &namespace, Path::new(PRIVATE_DIR))?;
        let job = pod.rsplit_once('-').map_or(pod.as_str(), |(job, _)| job).into();
        let site = Site { world: &world, namespace: &namespace, name: &release, uid: &release_uid };
        let served = Box::pin(deploy::serve(&site, &RunnerId { pod: pod.clone(), pod_uid, job, journal })).await;
        served.map_err(|cause| anyhow::anyhow!(world.secrets.scrub(&cause)))
    };
    // Any step can be cut short, since the next runner takes the task up again.
    tokio::select! {
        done = Box::pin(work) => done,
        () = stop.requested() => anyhow::bail!("it was stopped, because its Pod was evicted or deleted"),
    }
}

/// Copies `helm` from this image into the volume that the runner's container shares with it.
pub fn install_helm(folder: &Path) -> anyhow::Result<()> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let helm = std::env::split_paths(&path).map(|place| place.join("helm")).find(|helm| helm.is_file());
    let helm = helm.context("the image has no `helm` on its PATH. Check the Terrace server's --helm-image")?;
    fs::copy(helm, folder.join("bin/helm")).map(drop).context("cannot copy `helm`")
}
