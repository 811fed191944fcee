//! What Jobs say about themselves.

use jiff::Timestamp;
use serde::Deserialize;

pub use crate::pods::Pod;
use crate::{
    json::FieldError,
    observed::{Object, Objects, SeenConditions},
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

#[derive(Deserialize)]
struct JobSpec {
    suspend: bool,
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

    pub fn is_suspended(&self) -> bool {
        self.object.spec::<JobSpec>().is_ok_and(|spec| spec.suspend)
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
