//! Reads an Event, whichever of the two Event APIs wrote it.

use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;

use super::reading::{created_at, read};

/// The object that an Event is about.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Subject {
    pub kind: String,
    pub name: String,
    pub uid: String,
}

/// A Kubernetes Event.
#[derive(Clone, Debug)]
pub struct Event {
    pub subject: Subject,
    pub reason: String,
    pub message: String,
    /// When it last happened.
    pub at: Timestamp,
    pub is_warning: bool,
    /// The component that reported it, and that component's host. Either may be empty.
    pub component: String,
    pub host: String,
    /// Orders the Events of one second.
    pub(crate) order: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stored {
    involved_object: Subject,
    reason: String,
    message: String,
    #[serde(rename = "type")]
    level: String,
    source: Source,
    reporting_component: String,
    series: Option<Series>,
    last_timestamp: Option<Timestamp>,
    event_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Source {
    component: Option<String>,
    host: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Series {
    last_observed_time: Option<Timestamp>,
}

impl Event {
    pub(crate) fn read(object: &DynamicObject) -> Self {
        let stored: Stored = read(&object.data);
        let last_of_series = stored.series.and_then(|series| series.last_observed_time);
        let times = [last_of_series, stored.last_timestamp, stored.event_time];
        Self {
            subject: stored.involved_object,
            reason: stored.reason,
            message: stored.message,
            at: times.into_iter().flatten().next().unwrap_or_else(|| created_at(object)),
            is_warning: stored.level == "Warning",
            component: stored.source.component.unwrap_or(stored.reporting_component),
            host: stored.source.host,
            order: object.resource_version().unwrap_or_default().parse().unwrap_or_default(),
        }
    }

    /// The newest of the `events` that are about `object`.
    pub(crate) fn latest_about<'a>(object: &DynamicObject, events: &'a [Self]) -> Option<&'a Self> {
        let own = events.iter().filter(|event| Some(&event.subject.uid) == object.metadata.uid.as_ref());
        own.max_by_key(|event| (event.at, event.order))
    }
}
