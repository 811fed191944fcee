//! Reads from a refusal how long the forge wants to be left alone.

use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimeParser};
use reqwest::header::HeaderMap;

/// GitHub asks for this where it names no time.
pub(crate) const USUAL_WAIT: SignedDuration = SignedDuration::from_mins(1);
/// No forge's quota lasts longer, and a mistaken header must not stop the watcher for good.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(1);
/// A reset below this is a number of seconds to wait, as proxies send it, and not a Unix time.
const EARLIEST_TIME: i64 = 1_000_000_000;

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

/// The wait that the headers name, if they name one.
pub(crate) fn wait(headers: &HeaderMap) -> Option<SignedDuration> {
    let number = |name| header(headers, name)?.parse::<i64>().ok();
    let date = |name| DateTimeParser::new().parse_timestamp(header(headers, name)?).ok();
    // The forge's times are measured against its own clock, which may differ from ours.
    let now = date("date").unwrap_or_else(Timestamp::now);
    // GitHub names the end of the hour in every answer, also while much of its quota is left.
    let is_spent = number("x-ratelimit-remaining").is_none_or(|left| left == 0);
    let reset = number("x-ratelimit-reset").filter(|_| is_spent).or_else(|| number("ratelimit-reset"));

    let seconds = match (number("retry-after"), date("retry-after"), reset) {
        (Some(seconds), ..) => seconds,
        (_, Some(time), _) => time.as_second() - now.as_second(),
        (.., Some(seconds)) if seconds < EARLIEST_TIME => seconds,
        (.., Some(time)) => time - now.as_second(),
        _ => return None,
    };
    Some(SignedDuration::from_secs(seconds.max(1)).min(LONGEST_WAIT))
}
