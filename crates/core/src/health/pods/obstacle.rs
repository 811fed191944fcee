//! Says why a Pod is not ready. The words stay the same while the kubelet retries, since each change is a status write.

use jiff::SignedDuration;

use super::{ContainerStatus, Pod, PodSpec, StateDetail};
use crate::text;

/// After a run this long, the kubelet forgets a container's crashes.
const STEADY_RUN: SignedDuration = SignedDuration::from_mins(10);

/// The best explanation comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    Crashing,
    CannotPull,
    Unschedulable,
    CannotStart,
    Unready,
    Starting,
    /// Ready between two crashes, or recovered: without a clock they look the same.
    Lull,
}

pub(super) struct Obstacle {
    pub rank: Rank,
    container: Option<String>,
    predicate: String,
}

impl Obstacle {
    fn of_pod(rank: Rank, predicate: String) -> Self {
        Self { rank, container: None, predicate }
    }

    fn of_container(rank: Rank, container: &ContainerStatus, predicate: String) -> Self {
        Self { rank, container: Some(container.name.to_string()), predicate }
    }

    pub(crate) fn reads_like(&self, other: &Self) -> bool {
        self.container == other.container && self.predicate == other.predicate
    }

    pub(super) fn describe(&self, pod: &str) -> String {
        let predicate = text::shorten(&text::printable(self.predicate.trim_end_matches(['.', ':', ' ', '\n'])), 1000);
        match &self.container {
            Some(container) => format!("container {container} of {pod} {predicate}"),
            None => format!("{pod} {predicate}"),
        }
    }
}

impl Pod<'_> {
    /// What keeps it from running. A Pod that is merely starting or not ready has no obstacle.
    pub fn obstacle(&self) -> Option<String> {
        self.wait().filter(|wait| wait.rank <= Rank::CannotStart).map(|wait| wait.describe(&self.title()))
    }

    /// Why it is not ready, for a message that has named the Pod already.
    pub(crate) fn own_wait(&self) -> Option<String> {
        self.wait().map(|wait| wait.describe("the Pod"))
    }

    pub(super) fn wait(&self) -> Option<Obstacle> {
        if self.has_ended() {
            return None;
        }
        let (conditions, spec) = (&self.status.conditions, self.spec());
        if let Some(unscheduled) = conditions.with_status("PodScheduled", "False") {
            let predicate = format!("cannot be scheduled: {}", unscheduled.explanation());
            return Some(Obstacle::of_pod(Rank::Unschedulable, predicate));
        }
        let gated = conditions.with_status("Ready", "False").filter(|ready| ready.reason == "ReadinessGatesNotReady");
        let gated = gated.map(|_| Obstacle::of_pod(Rank::Unready, "waits for a readiness gate".into()));
        let of_containers = self.containers().filter_map(|it| crash(it, &spec).or_else(|| hindrance(it, &spec)));
        of_containers.chain(gated).min_by_key(|obstacle| obstacle.rank)
    }
}

/// Whether it is an init container that must end before the others start.
fn is_step(container: &ContainerStatus, spec: &PodSpec) -> bool {
    spec.init_containers.iter().any(|it| it.name == container.name && it.restart_policy != "Always")
}

/// A crash loop goes round terminated, waiting and running. Each of them tells how the last run ended.
fn crash(container: &ContainerStatus, spec: &PodSpec) -> Option<Obstacle> {
    let last = container.last_state.terminated.as_ref();
    let (rank, end) = if let Some(end) = &container.state.terminated {
        let restarts = match &*spec.restart_policy {
            "Always" => end.exit_code != 0 || !is_step(container, spec),
            "OnFailure" => end.exit_code != 0,
            _ => end.exit_code != 0 && container.restart_count > 0,
        };
        restarts.then_some((Rank::Crashing, Some(end)))?
    } else if let Some(waiting) = &container.state.waiting {
        let is_looping = match &*waiting.reason {
            "CrashLoopBackOff" => true,
            "RunContainerError" | "ContainerCreating" | "" => last.is_some(),
            _ => false,
        };
        is_looping.then_some((Rank::Crashing, last))?
    } else {
        let end = last.filter(|end| was_brief(end) && (!container.ready || container.restart_count > 1))?;
        (if container.ready { Rank::Lull } else { Rank::Crashing }, Some(end))
    };
    let predicate = match end {
        Some(end) if end.reason == "OOMKilled" => {
            format!("keeps running out of memory {}", spec.memory_bound(&container.name))
        }
        Some(end) if end.reason == "StartError" => format!("cannot run its command: {}", end.message),
        Some(end) => format!("keeps crashing, with exit code {}", end.exit_code),
        None => "keeps crashing".into(),
    };
    Some(Obstacle::of_container(rank, container, predicate))
}

fn was_brief(run: &StateDetail) -> bool {
    // A command that never started is said to have done so in 1970.
    run.reason == "StartError"
        || run.started_at.zip(run.finished_at).is_none_or(|(start, end)| end.duration_since(start) < STEADY_RUN)
}

fn hindrance(container: &ContainerStatus, spec: &PodSpec) -> Option<Obstacle> {
    let Some(waiting) = &container.state.waiting else {
        let predicate = if is_step(container, spec) { "has not finished" } else { "is running but not ready" };
        let is_unready = container.state.running.is_some() && !container.ready;
        return is_unready.then(|| Obstacle::of_container(Rank::Unready, container, predicate.into()));
    };
    Some(match &*waiting.reason {
        // A volume whose Secret is missing shows nowhere else.
        "" | "ContainerCreating" | "PodInitializing" => {
            Obstacle::of_pod(Rank::Starting, "is being set up; if that lasts, its Events say why".into())
        }
        "ErrImagePull"
        | "ImagePullBackOff"
        | "ErrImageNeverPull"
        | "InvalidImageName"
        | "RegistryUnavailable"
        | "SignatureValidationFailed" => {
            Obstacle::of_pod(Rank::CannotPull, format!("cannot pull the image {}", container.image))
        }
        reason => Obstacle::of_pod(Rank::CannotStart, format!("cannot start ({reason}): {}", waiting.message)),
    })
}
