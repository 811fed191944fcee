//! Windows, for Releases of either sort: when one has really been open, and the person who opens one.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use terrace_core::api::signature::{Deed, Signature};

use crate::{
    model::{Kind, Object, Weather, World, text},
    subject::Invariant,
};

/// The minutes of a schedule that are in a window.
const MINUTES: [i64; 3] = [0, 3, 7];
const OPENED_SECONDS: i64 = 25;

#[derive(Clone, Default)]
pub struct Windows {
    pub are_set: bool,
    /// The seconds for which a person has opened one.
    opened: Vec<Range<i64>>,
}

impl Windows {
    pub fn spec() -> Value {
        let window =
            |minute: i64| serde_json::json!({"start": format!("0:{minute:02}"), "end": format!("0:{:02}", minute + 1)});
        MINUTES.map(window).into()
    }

    fn is_open(&self, second: i64) -> bool {
        !self.are_set || MINUTES.contains(&(second / 60)) || self.opened.iter().any(|opened| opened.contains(&second))
    }
}

/// `event` is part of a change that was asked for at the second `since`. It may come late, but not before a window.
pub fn require_one_since(world: &mut World, since: i64, event: &str) {
    let (windows, now) = (&world.release.windows, world.api.now);
    let (was_open, is_open) = ((since..=now).any(|second| windows.is_open(second)), windows.is_open(now));
    world.require(was_open, Invariant::WindowsAreKept, || format!("{event}, with no window since {since}s"));
    if !is_open {
        world.reach("went on after the window", event);
    }
}

/// As [`require_one_since`], since the time in a field of the object's metadata.
///
/// A change's first Job is created suspended, and needs a window after that, however early the change was accepted.
pub fn require_one_since_its(world: &mut World, object: &Object, field: &str) {
    let time: Timestamp = text(&object.json["metadata"][field]).parse().unwrap();
    let since = world.api.now - world.api.time().duration_since(time).as_secs();
    require_one_since(world, since, &format!("{} goes ahead after its {field}", object.name));
}

/// Opens a window if the status offers that. In a storm the person is slow to, so that changes have to wait.
pub fn open_if_told(world: &mut World, release: &Object) {
    if !text(&release.json["status"]["conditions"][0]["message"]).contains("`terrace open-window") {
        return;
    }
    world.reach(if release.deleting { "a deletion waited for a window" } else { "waited for a window" }, &release.name);
    if world.weather > Weather::Calm && world.random.bool() {
        return;
    }
    world.reach("opened a window", &release.name);
    let until = world.api.time() + SignedDuration::from_secs(OPENED_SECONDS);
    let signature = Signature { subject: until.to_string(), name: "ada".into() }.value(&release.uid);
    world.release.windows.opened.push(world.api.now..world.api.now + OPENED_SECONDS);
    world.api.update(Kind::Release, &release.name, |json| {
        json["metadata"]["annotations"][Deed::OpenWindow.annotation()] = signature.into();
    });
}

/// `status.nextWindow` moves on from day to day, so a Release is quiet for good only without windows.
pub fn take_away(world: &mut World, name: &str) {
    world.release.windows.are_set = false;
    world.api.update(Kind::Release, name, |json| json["spec"]["windows"] = Value::Array(Vec::new()));
}
