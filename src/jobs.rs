//! What Jobs and their Pods say about themselves.

use jiff::Timestamp;
use serde::Deserialize;

use crate::{
    json::FieldError,
    observed::{Object, Objects, SeenConditions, Text, or_default},
    text,
};

pub struct Job<'a> {
    pub object: &'a Object<'a>,
    pub end: Option<JobEnd>,
    pub has_pod: bool,
    pub has_running_pod: bool,
}

pub struct JobEnd {
    pub succeeded: bool,
    pub at: Timestamp,
    pub message: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobStatus<'a> {
    #[serde(borrow)]
    conditions: SeenConditions<'a>,
    active: u32,
    ready: u32,
    terminating: u32,
}

impl<'a> Job<'a> {
    pub fn read(object: &'a Object<'a>) -> Result<Self, FieldError> {
        let status: JobStatus = object.status().map_err(|error| object.locate("children", error))?;
        let end = status.conditions.holding("Complete").or(status.conditions.holding("Failed")).map(|end| JobEnd {
            succeeded: end.kind == "Complete",
            at: end.last_transition_time.or(object.metadata.creation_timestamp).unwrap_or_default(),
            message: end.explanation().into(),
        });
        Ok(Self {
            object,
            end,
            has_pod: status.active > 0 || status.terminating > 0,
            has_running_pod: status.ready > 0,
        })
    }

    pub fn name(&self) -> &'a str {
        self.object.name()
    }

    pub fn created_at(&self) -> Timestamp {
        self.object.metadata.creation_timestamp.unwrap_or_default()
    }

    /// Why it failed: from its Pod if that is in view, else from the Job.
    pub fn failure(&self, related: &Objects) -> String {
        let from_pod = pods_of(self.name(), related).find_map(|pod| pod.death());
        from_pod.or_else(|| self.end.as_ref().map(|end| end.message.clone())).unwrap_or_default()
    }

    /// What keeps its Pod from running.
    pub fn obstacle(&self, related: &Objects) -> Option<String> {
        pods_of(self.name(), related).find_map(|pod| pod.obstacle())
    }
}

/// Pods only explain, so one that cannot be read is passed over.
pub fn pods_of<'a>(job: &'a str, related: &'a Objects<'a>) -> impl Iterator<Item = Pod<'a>> {
    let pods = related.of_kind("v1", "Pod");
    pods.filter(move |pod| pod.label("batch.kubernetes.io/job-name").as_deref() == Some(job)).filter_map(Pod::read)
}

pub struct Pod<'a> {
    object: &'a Object<'a>,
    status: PodStatus<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodStatus<'a> {
    #[serde(borrow)]
    phase: Text<'a>,
    #[serde(borrow)]
    reason: Text<'a>,
    #[serde(borrow)]
    message: Text<'a>,
    #[serde(borrow)]
    conditions: SeenConditions<'a>,
    #[serde(borrow, deserialize_with = "or_default")]
    init_container_statuses: Vec<ContainerStatus<'a>>,
    #[serde(borrow, deserialize_with = "or_default")]
    container_statuses: Vec<ContainerStatus<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus<'a> {
    #[serde(borrow)]
    name: Text<'a>,
    #[serde(borrow)]
    image: Text<'a>,
    #[serde(borrow)]
    state: ContainerState<'a>,
    #[serde(borrow)]
    last_state: ContainerState<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerState<'a> {
    #[serde(borrow)]
    waiting: Option<StateDetail<'a>>,
    #[serde(borrow)]
    terminated: Option<StateDetail<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct StateDetail<'a> {
    #[serde(borrow)]
    reason: Text<'a>,
    #[serde(borrow)]
    message: Text<'a>,
    exit_code: i32,
}

impl<'a> Pod<'a> {
    pub fn read(object: &'a Object<'a>) -> Option<Self> {
        Some(Self { object, status: object.status().ok()? })
    }

    pub fn has_ended(&self) -> bool {
        matches!(&*self.status.phase, "Succeeded" | "Failed")
    }

    pub fn has_container_ended(&self, name: &str) -> bool {
        self.containers().any(|container| container.name == name && container.state.terminated.is_some())
    }

    fn containers(&self) -> impl Iterator<Item = &ContainerStatus<'a>> {
        self.status.init_container_statuses.iter().chain(&self.status.container_statuses)
    }

    pub fn obstacle(&self) -> Option<String> {
        let pod = self.object.name();
        if let Some(unscheduled) = self.status.conditions.with_status("PodScheduled", "False") {
            return Some(format!("Pod {pod} cannot be scheduled: {}", unscheduled.explanation()));
        }
        self.containers().find_map(|container| {
            let waiting = container.state.waiting.as_ref()?;
            match &*waiting.reason {
                "" | "ContainerCreating" | "PodInitializing" => None,
                // The kubelet swings between these, and each swing would be a status write.
                "ErrImagePull" | "ImagePullBackOff" | "ErrImageNeverPull" | "InvalidImageName" => {
                    Some(format!("Pod {pod} cannot pull the image {}", container.image))
                }
                "CrashLoopBackOff" => {
                    let code = container.last_state.terminated.as_ref().map_or(0, |end| end.exit_code);
                    Some(format!("container {} of Pod {pod} keeps crashing, with exit code {code}", container.name))
                }
                reason => Some(format!("Pod {pod} cannot start ({reason}): {}", waiting.message)),
            }
        })
    }

    /// Why it died, if it did.
    pub fn death(&self) -> Option<String> {
        let pod = self.object.name();
        let failed = self.containers().find_map(|container| {
            container.state.terminated.as_ref().filter(|end| end.exit_code != 0).map(|end| (&container.name, end))
        });
        let cause = match failed {
            Some((container, end)) if end.reason == "OOMKilled" => match self.memory_limit(container) {
                Some(limit) => format!("Pod {pod} ran out of memory at its limit of {limit}"),
                None => format!("Pod {pod} ran out of memory on its node, having no limit of its own"),
            },
            _ if !self.status.reason.is_empty() => {
                format!("Pod {pod} was stopped ({}): {}", self.status.reason, self.status.message)
            }
            Some((_, end)) if end.exit_code == 137 => format!("Pod {pod} was killed (SIGKILL, exit code 137)"),
            Some((container, end)) => {
                let said = if end.message.is_empty() { String::new() } else { format!(": {}", end.message.trim()) };
                format!("container {container} of Pod {pod} exited with code {}{said}", end.exit_code)
            }
            None => return None,
        };
        Some(text::shorten(&cause, 2000))
    }

    fn memory_limit(&self, container: &str) -> Option<String> {
        let spec: serde_json::Value = self.object.spec().ok()?;
        let found = spec["containers"].as_array()?.iter().find(|candidate| candidate["name"] == container)?;
        Some(found["resources"]["limits"]["memory"].as_str()?.into())
    }
}
