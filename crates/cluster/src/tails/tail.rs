//! Reads the log of one run of one container, or follows those of several at once.

use std::{collections::HashSet, time::Duration};

use futures_util::AsyncBufReadExt;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::{Api, Client, ResourceExt, api::LogParams};
use tokio::task::JoinSet;

use super::cursor::Cursor;
use crate::{
    cluster::plain,
    progress::{Listener, Progress},
};

/// How long to wait before the cluster is asked again.
pub(crate) const PAUSE: Duration = Duration::from_secs(1);
/// How often a server may refuse a log before it is given up. One that has just started refuses for a moment.
const REFUSALS: u32 = 5;

/// One run of one container.
pub(crate) struct Tail {
    pods: Api<Pod>,
    pod: String,
    pod_uid: Option<String>,
    container: String,
    restarts: i32,
    source: Option<String>,
    cursor: Cursor,
}

fn statuses(pod: &Pod) -> impl Iterator<Item = &ContainerStatus> {
    let lists = pod.status.iter().flat_map(|status| [&status.init_container_statuses, &status.container_statuses]);
    lists.flatten().flatten()
}

fn is_running(status: &ContainerStatus) -> bool {
    status.state.as_ref().is_some_and(|state| state.running.is_some())
}

impl Tail {
    /// The containers that have started, init containers first. With a `label`, each line says where it is from.
    pub(crate) fn all(client: &Client, pod: &Pod, label: Option<&str>) -> Vec<Self> {
        let has_started = |status: &&ContainerStatus| {
            let mut states = status.state.iter().chain(&status.last_state);
            is_running(status) || states.any(|state| state.terminated.is_some())
        };
        let only = pod.spec.as_ref().map(|spec| &spec.containers[..]).filter(|all| all.len() == 1);
        let tail = |status: &ContainerStatus| {
            let is_only = only.is_some_and(|only| only[0].name == status.name);
            let source = label.map(|label| if is_only { label.into() } else { format!("{label}/{}", status.name) });
            Self {
                pods: Api::namespaced(client.clone(), &pod.namespace().unwrap_or_default()),
                pod: pod.name_any(),
                pod_uid: pod.uid(),
                container: status.name.clone(),
                restarts: status.restart_count,
                source,
                cursor: Cursor::default(),
            }
        };
        statuses(pod).filter(has_started).map(tail).collect()
    }

    pub(crate) fn failure(&self, error: kube::Error) -> Progress {
        let (pod, container) = (self.pod.clone(), self.container.clone());
        Progress::LogUnreadable { pod, container, cause: plain(error).to_string() }
    }

    /// Reports the lines that have not been reported yet.
    pub(crate) async fn read(&mut self, follow: bool, listener: &Listener) -> kube::Result<()> {
        let (container, since_time) = (Some(self.container.clone()), self.cursor.rewind());
        let parameters = LogParams { container, follow, since_time, timestamps: true, ..LogParams::default() };
        let mut stream = Box::pin(self.pods.log_stream(&self.pod, &parameters).await?);
        let mut bytes = Vec::new();
        while stream.read_until(b'\n', &mut bytes).await.map_err(kube::Error::ReadEvents)? > 0 {
            // A line that was cut off comes whole with the next read.
            if follow && !bytes.ends_with(b"\n") {
                break;
            }
            if let Some(line) = self.cursor.admit(String::from_utf8_lossy(&bytes).trim_end_matches('\n')) {
                listener(Progress::Log { source: self.source.clone(), line: line.into() });
            }
            bytes.clear();
        }
        Ok(())
    }

    /// A stream also ends when a proxy tires of it, so only a read after the container's end is the last.
    async fn read_on(&mut self, listener: &Listener) -> kube::Result<bool> {
        let pod = self.pods.get_opt(&self.pod).await?.filter(|pod| pod.uid() == self.pod_uid);
        let is_this =
            |status: &&ContainerStatus| status.name == self.container && status.restart_count == self.restarts;
        let Some(runs) = pod.iter().flat_map(statuses).find(is_this).map(is_running) else { return Ok(false) };
        self.read(runs, listener).await.map(|()| runs)
    }

    /// Whether the log could be read to its end.
    async fn follow(mut self, listener: Listener) -> bool {
        let mut refusals = 0;
        loop {
            match self.read_on(&listener).await {
                Ok(false) => return true,
                Ok(true) => refusals = 0,
                Err(error @ kube::Error::Api(_)) if refusals == REFUSALS => {
                    listener(self.failure(error));
                    return false;
                }
                Err(kube::Error::Api(_)) => refusals += 1,
                Err(_) => {}
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
}

/// The logs that are being followed. Dropping it stops them.
#[derive(Default)]
pub(crate) struct Tails {
    started: HashSet<(Option<String>, String, i32)>,
    tasks: JoinSet<bool>,
}

impl Tails {
    pub(crate) fn follow(&mut self, tails: Vec<Tail>, listener: &Listener) {
        for tail in tails {
            if self.started.insert((tail.pod_uid.clone(), tail.container.clone(), tail.restarts)) {
                self.tasks.spawn(tail.follow(listener.clone()));
            }
        }
    }

    /// Waits for their ends, and says whether all could be read.
    pub(crate) async fn finish(&mut self) -> bool {
        let mut are_whole = true;
        while let Some(ended) = self.tasks.join_next().await {
            are_whole &= ended.unwrap_or(false);
        }
        are_whole
    }
}
