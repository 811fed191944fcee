//! Stands in for Slack, Teams, Discord and a receiver of `CloudEvents`, and enforces the limits that each states.

use std::{
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};

use serde_json::Value;
use terrace_notifier::decide::config::Format;

use super::https::{Request, Response, Server, respond};

pub const FORMATS: [Format; 4] = [Format::Slack, Format::Teams, Format::Discord, Format::CloudEvents];
/// The part of each URL that must appear in no log.
pub const TOKEN: &str = "s3cr3t-t0ken";

#[derive(Default)]
pub struct State {
    pub accepted: Vec<Value>,
    /// Why each request that broke a limit was refused.
    pub offences: Vec<String>,
    /// While it is set, every request gets 503.
    pub is_away: bool,
    /// While it is set, a message is accepted and its answer is kept back.
    pub is_slow: bool,
    times: Vec<Instant>,
}

pub struct Service {
    pub server: Server,
    pub state: Arc<Mutex<State>>,
}

impl Service {
    pub fn start(format: Format, address: &str) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let server = Server::start_at(address, move |request| {
            let response = shared.lock().unwrap().answer(format, request);
            while shared.lock().unwrap().is_slow {
                std::thread::sleep(Duration::from_millis(20));
            }
            response
        });
        Self { server, state }
    }

    pub fn url(&self) -> String {
        format!("https://{}/hooks/{TOKEN}", self.server.host)
    }
}

impl State {
    fn answer(&mut self, format: Format, request: &Request) -> Response {
        if self.is_away {
            return respond(503, "{}");
        }
        let (most, seconds) = match format {
            Format::Slack => (1, 1),
            Format::Teams => (4, 1),
            Format::Discord => (30, 60),
            Format::CloudEvents => (usize::MAX, 1),
        };
        if self.times.iter().filter(|time| time.elapsed() < Duration::from_secs(seconds)).count() >= most {
            self.offences.push("too fast".into());
            let mut response = respond(429, "{}");
            response.headers_mut().insert("Retry-After", seconds.into());
            return response;
        }
        let is_addressed = request.method == "POST" && request.path.ends_with(TOKEN);
        let checked = require(is_addressed, "no such hook")
            .and(require(format != Format::Discord || request.query.contains("wait=true"), "a loss would be silent"))
            .and(check(format, &request.content_type, &request.body));
        match checked {
            Ok(body) => {
                self.times.push(Instant::now());
                self.accepted.push(body);
                respond(if format == Format::Teams { 202 } else { 200 }, "{}")
            }
            Err(offence) => {
                self.offences.push(offence);
                // Real servers repeat the request's path in their errors.
                respond(400, &request.path)
            }
        }
    }
}

fn require(holds: bool, offence: &str) -> Result<(), String> {
    if holds { Ok(()) } else { Err(offence.into()) }
}

/// The services count as JavaScript does.
fn fits(text: &Value, most: usize) -> bool {
    text.as_str().is_some_and(|text| (1..=most).contains(&text.encode_utf16().count()))
}

/// Returns the body, if the service would take it.
pub fn check(format: Format, content_type: &str, text: &str) -> Result<Value, String> {
    let body: Value = serde_json::from_str(text).map_err(|error| error.to_string())?;
    let expected = if format == Format::CloudEvents { "application/cloudevents+json" } else { "application/json" };
    require(content_type.split(';').next() == Some(expected), "wrong content type")?;
    match format {
        Format::Slack => {
            let blocks = body["blocks"].as_array().map_or(&[][..], Vec::as_slice);
            require(fits(&body["text"], 40_000) && blocks.len() <= 50, "no text, or too many blocks")?;
            let mut sections = blocks.iter().filter(|block| block["type"] == "section");
            require(sections.all(|section| fits(&section["text"]["text"], 3000)), "a section is empty or too long")?;
        }
        Format::Teams => {
            let attachment = &body["attachments"][0];
            let is_card = attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
                && attachment["content"]["type"] == "AdaptiveCard"
                && attachment["content"]["version"] == "1.4";
            require(body["type"] == "message" && is_card, "not an Adaptive Card")?;
            require(text.len() <= 28_000, "over 28 KB")?;
        }
        Format::Discord => require(fits(&body["content"], 2000), "the content is empty or too long")?,
        Format::CloudEvents => {
            let has_attributes = ["id", "source", "type"].iter().all(|name| fits(&body[name], usize::MAX));
            require(body["specversion"] == "1.0" && has_attributes, "a required attribute is missing")?;
            let is_legal = |name: &String| name.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit());
            require(body.as_object().unwrap().keys().all(is_legal), "an attribute's name is illegal")?;
            require(text.len() <= 64 << 10, "over 64 KiB")?;
        }
    }
    Ok(body)
}
