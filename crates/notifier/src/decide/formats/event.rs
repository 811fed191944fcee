//! Writes a Kubernetes Event.

use jiff::Timestamp;
use k8s_openapi::{
    api::core::v1::{Event, EventSource, ObjectReference},
    apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time},
};
use terrace_core::text::shorten;

use crate::decide::notice::{About, Kind, Notice, Topic};

const COMPONENT: &str = "terrace-notifier";
/// The limit of the API `events.k8s.io`, through which this Event can also be read.
const MESSAGE_BYTES: usize = 1024;

/// Its name comes from the notice's id, so the API server refuses a second copy.
pub fn event(notice: &Notice, at: Timestamp) -> Event {
    let About { kind, namespace, name, uid } = notice.about.clone();
    let next = notice.command.as_ref().map_or_else(|| notice.next.clone(), |it| format!("{} {it}", notice.next));
    let text = shorten(&notice.text, MESSAGE_BYTES.saturating_sub(next.len() + "… ".len()));
    let is_warning = matches!(notice.topic, Topic::Failed | Topic::Drifted);
    Event {
        metadata: ObjectMeta {
            name: Some(format!("terrace.{}", notice.id)),
            // That is where Kubernetes keeps the Events of an object without a namespace.
            namespace: Some(namespace.clone().unwrap_or_else(|| "default".into())),
            ..ObjectMeta::default()
        },
        involved_object: ObjectReference {
            api_version: Some(Kind::API_VERSION.into()),
            kind: Some(kind.to_string()),
            namespace,
            name: Some(name),
            uid: Some(uid),
            ..ObjectReference::default()
        },
        type_: Some(if is_warning { "Warning" } else { "Normal" }.into()),
        reason: Some(notice.reason.clone()),
        message: Some(format!("{text} {next}").trim_start().into()),
        source: Some(EventSource { component: Some(COMPONENT.into()), host: None }),
        reporting_component: Some(COMPONENT.into()),
        first_timestamp: Some(Time(at)),
        last_timestamp: Some(Time(at)),
        count: Some(1),
        ..Event::default()
    }
}
