//! Works out when the next run is due: after a failure, for a periodic check, or after a missed turn.

use jiff::{SignedDuration, Timestamp};

use crate::{
    api::{duration::Duration, names, stack::Retry},
    stack::observe::PreviousStatus,
};

/// The delay after `failures` failed runs in a row.
pub(super) fn backoff(retry: &Retry, failures: u32) -> Duration {
    let halves = (1_i128 << failures.clamp(1, 60)) - 1;
    let millis = (retry.backoff_scale.0.as_millis() * halves / 2).min(retry.max_delay.0.as_millis());
    Duration(SignedDuration::from_millis(i64::try_from(millis).unwrap_or_default()))
}

/// Each Stack has its own moment in the interval, so Stacks that were made together are not checked together. A
/// moment that comes within a tenth of the interval of the last run is passed over.
pub(crate) fn next_check(uid: &str, interval: Duration, last: Timestamp) -> Option<Timestamp> {
    let period = Some(interval.0.as_secs()).filter(|seconds| *seconds > 0)?;
    let offset = i64::from_str_radix(&names::digest([uid, "check"], 12), 16).ok()? % period;
    let earliest = last.as_second() + period / 10 + 1;
    Timestamp::from_second(earliest + (offset - earliest).rem_euclid(period)).ok()
}

/// The later turn that a recurring run waits for, having missed `due`. Else every Stack would run at once after an outage.
pub(crate) fn postponement(
    due: Timestamp,
    interval: Duration,
    previous: &PreviousStatus,
    now: Timestamp,
) -> Option<Timestamp> {
    // Only once, or a Stack whose moment always comes at a busy time would never run.
    let promised = previous.postponed_until.filter(|turn| due < *turn && *turn <= interval.after(now));
    // A Stack that was held up at its moment, as by a dependency, goes on as soon as it can.
    let rests_since = previous.conditions.with_status("Reconciling", "False").and_then(|it| it.last_transition_time);
    let was_resting = rests_since.is_some_and(|since| since <= due);
    promised.or_else(|| Some(first_turn_not_missed(due, interval, now)).filter(|turn| was_resting && due < *turn))
}

fn first_turn_not_missed(due: Timestamp, interval: Duration, now: Timestamp) -> Timestamp {
    let period = interval.0.as_secs().max(1);
    // Long enough for a sync that waits in Metacontroller's queue.
    let leeway = (period / 20).clamp(15, 300);
    let overdue = now.as_second() - due.as_second();
    if overdue <= leeway {
        return due;
    }
    let missed = (overdue - leeway - 1) / period + 1;
    Duration::seconds(missed * period).after(due)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_delay_doubles_up_to_its_limit() {
        let delays = [1, 2, 3, 4, 7, 8, u32::MAX].map(|failures| backoff(&Retry::default(), failures).0.as_millis());
        assert_eq!(delays, [2_500, 7_500, 17_500, 37_500, 317_500, 600_000, 600_000]);
    }

    #[test]
    fn checks_are_spread_over_the_interval_and_then_keep_its_pace() {
        let (hour, start) = (Duration::seconds(3600), Timestamp::constant(1_767_225_600, 0));
        let mut per_six_minutes = [0; 10];
        for stack in 0..1000 {
            let uid = format!("uid-{stack}");
            let first = next_check(&uid, hour, start).unwrap();
            let wait = first.as_second() - start.as_second();
            assert!((361..=3960).contains(&wait));
            per_six_minutes[usize::try_from((wait - 361) / 360).unwrap()] += 1;
            assert_eq!(next_check(&uid, hour, Duration::seconds(30).after(first)), Some(hour.after(first)));
        }
        assert!(per_six_minutes.iter().all(|count| (65..=135).contains(count)), "{per_six_minutes:?}");
    }

    #[test]
    fn a_moment_that_was_missed_by_much_waits_for_its_next_turn() {
        let due = Timestamp::constant(1_767_225_600, 0);
        let start = |interval, late| {
            first_turn_not_missed(due, Duration::seconds(interval), Duration::seconds(late).after(due))
                .duration_since(due)
                .as_secs()
        };
        let starts = [0, 180, 181, 3600, 3780, 3781, 36_001].map(|late| start(3600, late));
        assert_eq!(starts, [0, 0, 3600, 3600, 3600, 7200, 36_000]);
        assert_eq!([start(86_400, 300), start(86_400, 301)], [0, 86_400]);
        assert!((0..100).all(|late| start(15, late) <= late), "a short interval is never waited for");
    }

    #[test]
    fn an_interval_of_zero_is_never() {
        assert_eq!(next_check("uid", Duration::seconds(0), Timestamp::UNIX_EPOCH), None);
    }
}
