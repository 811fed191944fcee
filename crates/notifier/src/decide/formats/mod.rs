//! Writes a notice as each receiver takes it, within that receiver's limits.
//!
//! A notice's text can hold whatever a module or a chart prints. Every format puts it where nothing is interpreted, and
//! cuts only that text, so the command always arrives whole.

mod cloud_event;
mod discord;
mod event;
mod slack;
mod teams;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

pub use self::event::event;
use super::{config::Format, notice::Notice};

impl Format {
    /// `at` is when the news happened, or else when it was first seen.
    pub fn body(self, notice: &Notice, at: Timestamp, cluster: Option<&str>) -> Value {
        let title = cluster.map_or_else(|| notice.title.clone(), |cluster| format!("{} in {cluster}", notice.title));
        // A message that has waited for its receiver must not pass for fresh news.
        let time = at.strftime("%Y-%m-%d %H:%M UTC").to_string();
        match self {
            Self::Slack => slack::body(notice, &title, &time),
            Self::Teams => teams::body(notice, &title, &time),
            Self::Discord => discord::body(notice, &title, &time),
            Self::CloudEvents => cloud_event::body(notice, at, cluster),
        }
    }

    pub fn content_type(self) -> &'static str {
        if self == Self::CloudEvents { "application/cloudevents+json; charset=utf-8" } else { "application/json" }
    }

    /// The pause between an answer and the next request.
    pub fn pause(self) -> SignedDuration {
        SignedDuration::from_millis(match self {
            // Slack takes one a second.
            Self::Slack => 1000,
            // Teams takes four a second. CloudEvents have no limit, but each message costs two writes of the ledger.
            Self::Teams | Self::CloudEvents => 250,
            // Discord states no fixed rate, and is known to allow a channel 30 a minute.
            Self::Discord => 2000,
        })
    }
}
