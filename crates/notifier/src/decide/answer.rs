//! Says what a receiver's answer means for the notice that was sent.

use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimeParser};

/// A mistaken header must not silence a receiver for good.
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(24);

/// Each cause is in our own words, so that it cannot hold a URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Answer {
    Delivered,
    /// The receiver takes nothing for now. It may have said how long that lasts.
    Away {
        cause: String,
        wait: Option<SignedDuration>,
    },
    /// The receiver will not take this notice, but may take the next.
    Refused {
        cause: String,
    },
}

impl Answer {
    pub fn away(cause: impl Into<String>) -> Self {
        Self::Away { cause: cause.into(), wait: None }
    }

    /// A revoked or mistyped URL counts as away, so that its notices wait for the operator to mend it.
    pub fn of_http(status: u16, retry_after: Option<&str>, now: Timestamp) -> Self {
        let cause = format!("it answered with HTTP {status}");
        match status {
            200..=299 => Self::Delivered,
            300..=399 => Self::away(format!("{cause}, and redirects are not followed")),
            400 | 413 | 415 | 422 => Self::Refused { cause },
            401 | 403 | 404 | 410 => Self::away(format!("{cause}, so its URL may be wrong or revoked")),
            _ => Self::Away { cause, wait: retry_after.and_then(|header| wait(header, now)) },
        }
    }
}

/// `Retry-After` is a date or a number of seconds, to which Discord adds a fraction.
fn wait(header: &str, now: Timestamp) -> Option<SignedDuration> {
    let wait = match header.trim().parse::<f64>() {
        Ok(seconds) => SignedDuration::try_from_secs_f64(seconds).ok()?,
        Err(_) => DateTimeParser::new().parse_timestamp(header).ok()?.duration_since(now),
    };
    Some(wait.clamp(SignedDuration::ZERO, LONGEST_WAIT))
}
