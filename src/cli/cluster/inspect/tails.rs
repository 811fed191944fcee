//! Prints containers' logs, each line once, however often the connection drops.

use std::{
    collections::{HashSet, VecDeque},
    hash::{DefaultHasher, Hash, Hasher},
    time::Duration,
};

use futures_util::AsyncBufReadExt;
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::{Api, Client, ResourceExt, api::LogParams};
use tokio::task::JoinSet;

use super::screen::{DIM, Screen};
use crate::cli::{cluster::connection::plain, output};

pub const PAUSE: Duration = Duration::from_secs(1);
/// How often a server may refuse a log before it is given up. One that has just started refuses for a moment.
const REFUSALS: u32 = 5;

/// One run of one container.
pub struct Tail {
    pods: Api<Pod>,
    pod: String,
    pod_uid: Option<String>,
    container: String,
    restarts: i32,
    prefix: String,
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
    pub fn all(client: &Client, pod: &Pod, label: Option<&str>) -> Vec<Self> {
        let has_started = |status: &&ContainerStatus| {
            let mut states = status.state.iter().chain(&status.last_state);
            is_running(status) || states.any(|state| state.terminated.is_some())
        };
        let only = pod.spec.as_ref().map(|spec| &spec.containers[..]).filter(|all| all.len() == 1);
        let tail = |status: &ContainerStatus| {
            let is_only = only.is_some_and(|only| only[0].name == status.name);
            let label = label.map(|label| if is_only { label.into() } else { format!("{label}/{}", status.name) });
            Self {
                pods: Api::namespaced(client.clone(), &pod.namespace().unwrap_or_default()),
                pod: pod.name_any(),
                pod_uid: pod.uid(),
                container: status.name.clone(),
                restarts: status.restart_count,
                prefix: label.map(|label| output::paint(DIM, format!("  {label} | "))).unwrap_or_default(),
                cursor: Cursor::default(),
            }
        };
        statuses(pod).filter(has_started).map(tail).collect()
    }

    pub fn failure(&self, error: kube::Error) -> String {
        format!("cannot read the log of Pod {}, container {}: {}", self.pod, self.container, plain(error))
    }

    /// Prints what has not been printed yet.
    pub async fn read(&mut self, follow: bool, screen: &Screen) -> kube::Result<()> {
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
                screen.line(&format!("{}{}", self.prefix, output::safe(line)));
            }
            bytes.clear();
        }
        Ok(())
    }

    /// A stream also ends when a proxy tires of it, so only a read after the container's end is the last.
    async fn read_on(&mut self, screen: &Screen) -> kube::Result<bool> {
        let pod = self.pods.get_opt(&self.pod).await?.filter(|pod| pod.uid() == self.pod_uid);
        let is_this =
            |status: &&ContainerStatus| status.name == self.container && status.restart_count == self.restarts;
        let Some(runs) = pod.iter().flat_map(statuses).find(is_this).map(is_running) else { return Ok(false) };
        self.read(runs, screen).await.map(|()| runs)
    }

    /// Whether the log could be read to its end.
    async fn follow(mut self, screen: Screen) -> bool {
        let mut refusals = 0;
        loop {
            match self.read_on(&screen).await {
                Ok(false) => return true,
                Ok(true) => refusals = 0,
                Err(error @ kube::Error::Api(_)) if refusals == REFUSALS => {
                    screen.note(&self.failure(error));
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
pub struct Tails {
    started: HashSet<(Option<String>, String, i32)>,
    tasks: JoinSet<bool>,
}

impl Tails {
    pub fn follow(&mut self, tails: Vec<Tail>, screen: &Screen) {
        for tail in tails {
            if self.started.insert((tail.pod_uid.clone(), tail.container.clone(), tail.restarts)) {
                self.tasks.spawn(tail.follow(screen.clone()));
            }
        }
    }

    /// Waits for their ends, and says whether all could be read.
    pub async fn finish(&mut self) -> bool {
        let mut are_whole = true;
        while let Some(ended) = self.tasks.join_next().await {
            are_whole &= ended.unwrap_or(false);
        }
        are_whole
    }
}

/// A log can be asked for only from a whole second, and its two streams are not quite in order. So a new read starts
/// a little early, and the lines that were printed since then are left out.
#[derive(Default)]
struct Cursor {
    newest: Option<Timestamp>,
    recent: VecDeque<(Timestamp, u64)>,
    repeats: VecDeque<(Timestamp, u64)>,
}

impl Cursor {
    fn start(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.newest?.as_second() - 1).ok()
    }

    fn rewind(&mut self) -> Option<Timestamp> {
        let start = self.start();
        self.repeats = self.recent.iter().copied().filter(|(at, _)| Some(*at) >= start).collect();
        start
    }

    /// The line without its time, unless it has been printed.
    fn admit<'a>(&mut self, stamped: &'a str) -> Option<&'a str> {
        let (stamp, line) = stamped.split_once(' ').unwrap_or((stamped, ""));
        let Ok(at) = stamp.parse::<Timestamp>() else { return Some(stamped) };
        let mut hasher = DefaultHasher::new();
        line.hash(&mut hasher);
        let mark = (at, hasher.finish());
        if let Some(index) = self.repeats.iter().position(|repeat| *repeat == mark) {
            self.repeats.remove(index);
            return None;
        }
        self.newest = self.newest.max(Some(at));
        self.recent.push_back(mark);
        while self.recent.front().is_some_and(|(at, _)| Some(*at) < self.start()) {
            self.recent.pop_front();
        }
        Some(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_that_is_cut_anywhere_is_printed_once() {
        let log = [("01.5", "a"), ("04.9", "same"), ("04.9", "same"), ("05.1", ""), ("04.95", "late"), ("09", "z")];
        let stamped = log.map(|(second, line)| format!("2026-01-01T00:00:{second}Z {line}"));
        for cut in 0..=log.len() {
            let (mut cursor, mut printed) = (Cursor::default(), Vec::new());
            for end in [cut, cut, log.len(), log.len()] {
                let since = cursor.rewind();
                let sent = stamped[..end].iter().filter(|it| it.split(' ').next().unwrap().parse().ok() >= since);
                printed.extend(sent.filter_map(|line| cursor.admit(line)));
            }
            assert_eq!(printed, log.map(|(_, line)| line), "{cut}");
        }
    }
}
