//! Says whether `spec.windows` let a change start now, and when that next changes.
//!
//! A window goes by the clock on the wall. So hours that a change of the clocks skips are not in it, and hours that
//! come twice are in it both times. The zones are those that Terrace was built with, so every replay agrees.

use jiff::{
    SignedDuration, Timestamp, ToSpan,
    civil::{Date, DateTime, Time, Weekday},
    tz::{TimeZone, TimeZoneDatabase},
};

use crate::{
    api::{signature::Signature, window::Window},
    text::{checks::check, json::FieldError},
};

const MOST_WINDOWS: usize = 50;
/// A weekly window that a change of the clocks skips once opens again within this many days.
const DAYS_AHEAD: usize = 16;
const DAY: SignedDuration = SignedDuration::from_hours(24);
const DAY_NAMES: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// Whether a change may start.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opening {
    /// It is inside a window, or there are none.
    Open {
        until: Option<Timestamp>,
    },
    /// It is outside every window, but a person has opened one.
    OpenedBy {
        name: String,
        until: Timestamp,
    },
    Closed {
        until: Timestamp,
    },
}

impl Opening {
    /// `signature` is that of [`Deed::OpenWindow`](crate::api::signature::Deed::OpenWindow). An error's path begins
    /// at `windows`.
    pub fn at(now: Timestamp, windows: &[Window], signature: Option<Signature>) -> Result<Self, FieldError> {
        let windows = read_all(windows)?;
        if windows.is_empty() {
            return Ok(Self::Open { until: None });
        }
        let is_open = |at: Timestamp| windows.iter().any(|window| window.contains(at));
        let mut edges: Vec<Timestamp> = windows.iter().flat_map(|window| window.edges_around(now)).collect();
        edges.retain(|edge| *edge > now);
        edges.sort();
        let was_open = is_open(now);
        let change = edges.into_iter().find(|edge| is_open(*edge) != was_open);
        if was_open {
            return Ok(Self::Open { until: change });
        }
        let opened = signature.and_then(|it| Some((it.subject.parse::<Timestamp>().ok()?, it.name)));
        Ok(match opened {
            Some((until, name)) if now < until => Self::OpenedBy { name, until },
            _ => Self::Closed { until: change.unwrap_or(Timestamp::MAX) },
        })
    }

    /// When the next window opens, if none is open.
    pub fn closed_until(&self) -> Option<Timestamp> {
        if let Self::Closed { until } = self { Some(*until) } else { None }
    }

    /// When to look again, although nothing else has changed.
    pub fn changes_at(&self) -> Option<Timestamp> {
        match self {
            Self::Open { until } => *until,
            Self::OpenedBy { until, .. } | Self::Closed { until } => Some(*until),
        }
    }

    /// Who lets a change start that the windows would not.
    pub fn opened_by(&self) -> Option<&str> {
        if let Self::OpenedBy { name, .. } = self { Some(name) } else { None }
    }
}

pub(crate) fn validate(windows: &[Window]) -> Result<(), FieldError> {
    read_all(windows).map(drop)
}

/// A window that has been read.
struct Hours {
    /// Empty means every day.
    days: Vec<Weekday>,
    /// Both count from the midnight that begins the day on which it opens.
    start: SignedDuration,
    end: SignedDuration,
    zone: TimeZone,
}

fn read_all(windows: &[Window]) -> Result<Vec<Hours>, FieldError> {
    check(windows.len() <= MOST_WINDOWS, "windows", "at most 50 windows are allowed")?;
    let read = |(index, window)| Hours::read(window).map_err(|error| error.within(&format!("windows[{index}]")));
    windows.iter().enumerate().map(read).collect()
}

impl Hours {
    fn read(window: &Window) -> Result<Self, FieldError> {
        if let Some(unknown) = window.unknown.keys().next() {
            return Err(FieldError::new(unknown, "unknown field; a window has days, start, end and timeZone"));
        }
        let lists_no_day = window.days.as_ref().is_some_and(Vec::is_empty);
        check(!lists_no_day, "days", "name at least one day, or leave the field out for every day")?;
        let mut days = Vec::new();
        for (index, name) in window.days.iter().flatten().enumerate() {
            let cause = "expected Mon, Tue, Wed, Thu, Fri, Sat or Sun";
            days.push(weekday(name).ok_or_else(|| FieldError::new(format!("days[{index}]"), cause))?);
        }
        let start = time_of_day(&window.start).filter(|start| *start < DAY);
        let start = start.ok_or_else(|| FieldError::new("start", "expected a time from 00:00 to 23:59"))?;
        let end = time_of_day(&window.end);
        let end = end.ok_or_else(|| FieldError::new("end", "expected a time from 00:00 to 24:00"))?;
        check(start != end, "end", "the same as start. For a whole day, give 00:00 and 24:00")?;
        let zone = match &window.time_zone {
            None => Some(TimeZone::UTC),
            Some(name) => TimeZoneDatabase::bundled().get(name.trim()).ok().filter(|zone| !zone.is_unknown()),
        };
        let zone = zone.ok_or_else(|| FieldError::new("timeZone", "not a known zone, such as Europe/Berlin or UTC"))?;
        Ok(Self { days, start, end: if end < start { end + DAY } else { end }, zone })
    }

    /// Its start and its end on the wall's clock, if it opens on `day`.
    fn on(&self, day: Date) -> Option<(DateTime, DateTime)> {
        if !self.days.is_empty() && !self.days.contains(&day.weekday()) {
            return None;
        }
        let midnight = day.to_datetime(Time::midnight());
        Some((midnight.checked_add(self.start).ok()?, midnight.checked_add(self.end).ok()?))
    }

    fn contains(&self, at: Timestamp) -> bool {
        let clock = self.zone.to_datetime(at);
        let days = [Some(clock.date()), clock.date().yesterday().ok()];
        days.into_iter().flatten().filter_map(|day| self.on(day)).any(|(start, end)| (start..end).contains(&clock))
    }

    /// Every moment of the coming days at which it may open or close, and some that have passed.
    fn edges_around(&self, now: Timestamp) -> Vec<Timestamp> {
        let yesterday = self.zone.to_datetime(now).date().saturating_sub(1.day());
        let mut edges: Vec<Timestamp> = self.zone.following(now).take(2).map(|change| change.timestamp()).collect();
        for (start, end) in yesterday.series(1.day()).take(DAYS_AHEAD + 1).filter_map(|day| self.on(day)) {
            for clock in [start, end] {
                let moments = self.zone.to_ambiguous_timestamp(clock);
                edges.extend(moments.earlier().into_iter().chain(moments.later()));
            }
        }
        edges
    }
}

/// Takes `Mon`, `Tues` or `Monday`, in any case.
fn weekday(name: &str) -> Option<Weekday> {
    let name = name.trim().to_lowercase();
    let index = DAY_NAMES.iter().position(|whole| name.len() >= 3 && whole.starts_with(&name))?;
    Weekday::from_monday_zero_offset(index.try_into().ok()?).ok()
}

/// The time since midnight, from `9:00` or `22:30`.
fn time_of_day(text: &str) -> Option<SignedDuration> {
    match text.trim() {
        "24:00" => Some(DAY),
        text => Some(Time::strptime("%H:%M", text).ok()?.duration_since(Time::midnight())),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn windows(list: Value) -> Vec<Window> {
        serde_json::from_value(list).unwrap()
    }

    /// The first moments after `from` at which the windows open or close, each with what they then are.
    fn changes(list: Value, from: &str, count: usize) -> Vec<String> {
        let (windows, mut now) = (windows(list), from.parse().unwrap());
        let next = |_| {
            now = Opening::at(now, &windows, None).unwrap().changes_at().unwrap();
            let is_closed = Opening::at(now, &windows, None).unwrap().closed_until().is_some();
            format!("{} {}", if is_closed { "closes" } else { "opens" }, now.strftime("%m-%d %H:%M"))
        };
        (0..count).map(next).collect()
    }

    fn berlin(day: &str, start: &str, end: &str) -> Value {
        json!([{"days": [day], "start": start, "end": end, "timeZone": "Europe/Berlin"}])
    }

    #[test]
    fn a_window_past_midnight_belongs_to_the_day_on_which_it_opens() {
        let seen = changes(berlin("Mon", "22:00", "2:00"), "2026-01-05T00:30:00Z", 3);
        assert_eq!(seen, ["opens 01-05 21:00", "closes 01-06 01:00", "opens 01-12 21:00"]);
    }

    #[test]
    fn hours_that_the_clocks_skip_are_not_in_a_window() {
        // On 29 March 2026, Berlin's clocks go from 02:00 to 03:00, at 01:00 UTC.
        let spring = |list| changes(list, "2026-03-28T12:00:00Z", 2);
        assert_eq!(spring(berlin("Sat", "22:00", "04:00")), ["opens 03-28 21:00", "closes 03-29 02:00"]);
        assert_eq!(spring(berlin("Sun", "02:30", "04:00")), ["opens 03-29 01:00", "closes 03-29 02:00"]);
        assert_eq!(spring(berlin("Sun", "01:00", "02:30")), ["opens 03-29 00:00", "closes 03-29 01:00"]);
        assert_eq!(spring(berlin("Sun", "02:10", "02:50")), ["opens 04-05 00:10", "closes 04-05 00:50"]);
    }

    #[test]
    fn hours_that_come_twice_are_in_a_window_both_times() {
        // On 25 October 2026, they go from 03:00 back to 02:00, at 01:00 UTC.
        let autumn = |list, count| changes(list, "2026-10-24T12:00:00Z", count);
        assert_eq!(autumn(berlin("Sat", "22:00", "04:00"), 2), ["opens 10-24 20:00", "closes 10-25 03:00"]);
        assert_eq!(
            autumn(berlin("Sun", "02:30", "04:00"), 4),
            ["opens 10-25 00:30", "closes 10-25 01:00", "opens 10-25 01:30", "closes 10-25 03:00"]
        );
    }

    #[test]
    fn windows_that_meet_are_one_and_a_whole_week_never_closes() {
        let weekend = json!([{"days": ["saturday", "SUN"], "start": "00:00", "end": "24:00"}]);
        assert_eq!(changes(weekend, "2026-01-01T00:00:00Z", 2), ["opens 01-03 00:00", "closes 01-05 00:00"]);
        let always = windows(json!([{"start": "00:00", "end": "24:00"}]));
        let opening = Opening::at("2026-01-01T00:00:00Z".parse().unwrap(), &always, None).unwrap();
        assert_eq!(opening, Opening::Open { until: None });
    }

    #[test]
    fn no_change_is_missed_in_any_zone() {
        let mut random = fastrand::Rng::with_seed(1);
        let zones = [("America/Santiago", "04-04"), ("Australia/Lord_Howe", "10-03"), ("America/New_York", "10-31")];
        for _ in 0..60 {
            let (zone, day) = random.choice(zones).unwrap();
            let [start, end] = [(); 2].map(|()| format!("{}:{}", (random.u8(22..28)) % 24, 10 * random.u8(1..6)));
            if start == end {
                continue;
            }
            let list = windows(json!([{"start": start, "end": end, "timeZone": zone}]));
            let hours = Hours::read(&list[0]).unwrap();
            let mut now: Timestamp = format!("2026-{day}T00:00:00Z").parse().unwrap();
            for _ in 0..6 {
                let change = Opening::at(now, &list, None).unwrap().changes_at().unwrap();
                let first = now.series(10.minutes()).find(|at| hours.contains(*at) != hours.contains(now));
                assert_eq!(Some(change), first, "{list:?}");
                now = change;
            }
        }
    }

    #[test]
    fn a_person_opens_a_window_only_until_the_time_that_they_have_signed() {
        let (list, now) = (windows(berlin("Mon", "22:00", "23:00")), "2026-01-01T12:00:00Z".parse().unwrap());
        let opener = |until: &str| {
            let signature = Signature { subject: until.into(), name: "ada".into() };
            Opening::at(now, &list, Some(signature)).unwrap().opened_by().map(String::from)
        };
        assert_eq!(
            ["2026-01-01T12:00:01Z", "2026-01-01T12:00:00Z", "soon"].map(opener),
            [Some("ada".into()), None, None]
        );
    }

    #[test]
    fn a_window_that_cannot_be_read_is_an_error() {
        for (window, path) in [
            (json!({"start": "22:00", "end": "23:00", "timeZone": "Europe/Berln"}), "timeZone"),
            (json!({"start": "22:00", "end": "23:00", "timeZone": "Etc/Unknown"}), "timeZone"),
            (json!({"start": "22:00", "end": "23:00", "timeZone": ""}), "timeZone"),
            (json!({"start": "22:00", "end": "23:00", "timezone": "Europe/Berlin"}), "timezone"),
            (json!({"start": "22:00", "end": "23:00", "days": ["Mon", "Mon-Fri"]}), "days[1]"),
            (json!({"start": "22:00", "end": "23:00", "days": []}), "days"),
            (json!({"start": "24:00", "end": "23:00"}), "start"),
            (json!({"start": "10:00 pm", "end": "23:00"}), "start"),
            (json!({"start": "22:00"}), "end"),
            (json!({"start": "22:00", "end": "22:00"}), "end"),
        ] {
            let error = Opening::at(Timestamp::UNIX_EPOCH, &windows(json!([window])), None).unwrap_err();
            assert!(error.to_string().starts_with(&format!("windows[0].{path}: ")), "{error}");
        }
    }
}
