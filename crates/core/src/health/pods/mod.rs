//! Reads what Pods say about themselves. They serve only to explain, so one that cannot be read is passed over.

mod obstacle;
mod sidecar;
#[cfg(test)]
mod tests;
mod workload;

use jiff::Timestamp;
use serde::Deserialize;

use crate::{
    text,
    wire::observed::{Labels, Object, Raw, SeenConditions, Text, or_default, time},
};

pub use sidecar::Sidecar;
pub use workload::{Neighbours, Selector};

pub struct Pod<'a> {
    object: &'a Object<'a>,
    status: PodStatus<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Template<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    metadata: TemplateMetadata<'a>,
    #[serde(borrow)]
    pub spec: PodSpec<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct TemplateMetadata<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    labels: Labels<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    pub containers: Vec<ContainerSpec<'a>>,
    #[serde(borrow, deserialize_with = "or_default")]
    pub init_containers: Vec<ContainerSpec<'a>>,
    #[serde(borrow)]
    restart_policy: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ContainerSpec<'a> {
    #[serde(borrow)]
    pub name: Text<'a>,
    #[serde(borrow)]
    pub image: Text<'a>,
    /// `Always` makes an init container a sidecar.
    #[serde(borrow)]
    restart_policy: Text<'a>,
    #[serde(borrow)]
    resources: Option<Raw<'a>>,
}

#[derive(Deserialize)]
struct Resources {
    limits: Limits,
}

#[derive(Deserialize)]
struct Limits {
    memory: String,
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
    ready: bool,
    restart_count: u32,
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
    running: Option<serde::de::IgnoredAny>,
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
    #[serde(deserialize_with = "time")]
    started_at: Option<Timestamp>,
    #[serde(deserialize_with = "time")]
    finished_at: Option<Timestamp>,
}

impl<'a> Template<'a> {
    pub fn labels(&self) -> &Labels<'a> {
        &self.metadata.labels
    }
}

impl<'a> PodSpec<'a> {
    fn all(&self) -> impl Iterator<Item = &ContainerSpec<'a>> {
        self.init_containers.iter().chain(&self.containers)
    }

    fn container(&self, name: &str) -> Option<&ContainerSpec<'a>> {
        self.all().find(|container| container.name == name)
    }

    /// Where a container that ran out of memory did so.
    fn memory_bound(&self, container: &str) -> String {
        let resources = self.container(container).and_then(|container| container.resources);
        match resources.and_then(|raw| serde_json::from_str::<Resources>(raw.get()).ok()) {
            Some(resources) => format!("at its limit of {}", resources.limits.memory),
            None => "on its node, having no limit of its own".into(),
        }
    }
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

    fn spec(&self) -> PodSpec<'a> {
        self.object.spec().unwrap_or_default()
    }

    fn title(&self) -> String {
        format!("Pod {}", self.object.name())
    }

    /// Why it died, if it did.
    pub fn death(&self) -> Option<String> {
        self.death_as(&self.title())
    }

    /// [`Self::death`], for a message that has named the Pod already.
    pub(crate) fn own_death(&self) -> Option<String> {
        self.death_as("the Pod")
    }

    fn death_as(&self, pod: &str) -> Option<String> {
        let failed = self.containers().find_map(|container| {
            container.state.terminated.as_ref().filter(|end| end.exit_code != 0).map(|end| (&container.name, end))
        });
        let cause = match failed {
            Some((container, end)) if end.reason == "OOMKilled" => {
                format!("{pod} ran out of memory {}", self.spec().memory_bound(container))
            }
            _ if !self.status.reason.is_empty() => {
                format!("{pod} was stopped ({}): {}", self.status.reason, self.status.message)
            }
            Some((_, end)) if end.exit_code == 137 => format!("{pod} was killed (SIGKILL, exit code 137)"),
            Some((container, end)) => {
                let said = if end.message.is_empty() { String::new() } else { format!(": {}", end.message.trim()) };
                format!("container {container} of {pod} exited with code {}{said}", end.exit_code)
            }
            None => return None,
        };
        Some(text::shorten(&cause, 2000))
    }
}
