//! What an Event says, whichever of the two Event APIs wrote it.

use jiff::Timestamp;
use kube::api::DynamicObject;

use super::{
    screen::DIM,
    standing::{created_at, one_line, text, time},
};
use crate::cli::output;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Subject {
    pub kind: String,
    pub name: String,
    pub uid: String,
}

#[derive(Clone, Debug)]
pub struct Event {
    pub subject: Subject,
    pub reason: String,
    pub message: String,
    /// When it last happened.
    pub at: Timestamp,
    /// Orders the Events of one second.
    pub order: u64,
    is_warning: bool,
    /// The component, and its host.
    source: String,
}

impl Event {
    pub fn read(object: &DynamicObject) -> Self {
        let event = &object.data;
        let [kind, name, uid] = ["kind", "name", "uid"].map(|key| text(&event["involvedObject"][key]).into());
        let times = [&event["series"]["lastObservedTime"], &event["lastTimestamp"], &event["eventTime"]];
        let component = event["source"]["component"].as_str().unwrap_or(text(&event["reportingComponent"]));
        let source: Vec<_> =
            [component, text(&event["source"]["host"])].into_iter().filter(|it| !it.is_empty()).collect();
        Self {
            subject: Subject { kind, name, uid },
            reason: text(&event["reason"]).into(),
            message: text(&event["message"]).into(),
            at: times.into_iter().find_map(time).unwrap_or_else(|| created_at(object)),
            order: object.metadata.resource_version.as_ref().and_then(|it| it.parse().ok()).unwrap_or_default(),
            is_warning: event["type"] == "Warning",
            source: source.join(" on "),
        }
    }

    /// The Pod that a controller says it has made.
    pub fn created_pod(&self) -> Option<&str> {
        let mut words = self.message.split(' ').skip(1);
        let is_of_pod = words.next()?.trim_end_matches(':').eq_ignore_ascii_case("pod");
        words.next().filter(|_| is_of_pod && self.reason == "SuccessfulCreate")
    }

    pub fn line(&self) -> String {
        let Self { subject: Subject { kind, name, .. }, reason, message, source, .. } = self;
        let (style, level) = if self.is_warning { (output::BUSY, "Warning") } else { (DIM, "Event") };
        let source = if source.is_empty() { String::new() } else { format!(" ({source})") };
        format!("  {}", output::paint(style, one_line(&format!("{level} {kind} {name}: {reason}: {message}{source}"))))
    }
}
