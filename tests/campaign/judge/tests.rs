//! Planted logs, in which a comma ends a line.

use super::{Offence, Violation, judge};

const INSTALLED: &str = "start a install 0 1, work a, end a, serve 1, deployed 1 1, \
    want x y, gate s-1-b0-p, apply s-1-p, applying s-1-p, create x.1, create y.1, applied, state x.1 y.1";
const MIGRATED: &str = "start b migrate 1 2, end b, start c index 1 2, end c";

fn log(lines: &str) -> String {
    format!("{INSTALLED}, {}", lines.replace("MIGRATED", MIGRATED)).replace(", ", "\n")
}

#[test]
fn what_a_person_asked_for_is_no_violation() {
    for lines in [
        "MIGRATED, serve 1, serve 2, start d tidy 1 2, end d, deployed 2 2",
        "start b migrate 1 2, fault killed, retry migrate 2, start c migrate 1 2, end c",
        "start b migrate 1 2, end b, start c migrate 1 3, end c",
        "start b migrate 1 2, adopt 2, serve 2, deployed 2 2, start c migrate 2 3",
        "remove x.1, remove y.1, create x.2, create y.2, applied",
        "want y z, destroy x.1, create z.1, applied, want, destroy y.1, destroy z.1, gone",
    ] {
        assert_eq!(judge(&log(lines)).err(), None, "{lines}");
    }
}

#[test]
fn each_offence_is_found_at_its_line() {
    for (offence, lines) in [
        (Offence::RanTwice, "start b install 0 1"),
        (Offence::RanTwice, "start b migrate 1 2, start c migrate 1 2"),
        (Offence::RanTwice, "start b migrate 1 2, retry index 2, start c migrate 1 2"),
        (Offence::RanTwice, "start b migrate 1 2, retry migrate 2, start c migrate 1 2, start d migrate 1 2"),
        (Offence::RanTwice, "apply s-1-q"),
        (Offence::RanTwice, "gate s-1-b0-q"),
        (Offence::Overlapped, "start b migrate 1 2, start c migrate 1 3, work b"),
        (Offence::Overlapped, "start b migrate 1 2, start c migrate 1 3, end c, end b"),
        (Offence::Overlapped, "apply s-2-p, applying s-1-p"),
        (Offence::OutOfOrder, "start b migrate 1 2, start c index 1 2"),
        (Offence::OutOfOrder, "start b migrate 1 2, end b, start c migrate 2 3"),
        (Offence::OutOfOrder, "start b migrate 1 3, end b, start c migrate 1 2"),
        (Offence::OutOfOrder, "MIGRATED, start d tidy 1 2"),
        (Offence::ForgotAVersion, "start b install 0 2"),
        (Offence::ForgotAVersion, "MIGRATED, serve 2, start d migrate 1 3"),
        (Offence::ServedBeforeMigration, "start b migrate 1 2, end b, start c index 1 2, serve 2"),
        (Offence::CreatedTwice, "remove y.1, create x.2"),
        (Offence::DestroyedUnasked, "destroy x.1"),
        (Offence::LeftBehind, "want, destroy x.1, gone"),
        (Offence::LostState, "state x.1"),
        (Offence::ReadyIsFalse, "want x y z, applied"),
        (Offence::ReadyIsFalse, "want x, applied"),
        (Offence::ReadyIsFalse, "MIGRATED, serve 2, deployed 2 2"),
        (Offence::ReadyIsFalse, "MIGRATED, serve 2, start d tidy 1 2, end d, deployed 2 1"),
        (Offence::ReadyIsFalse, "adopt 2, deployed 2 2"),
        (Offence::DeletionAdmitted, "admitted the namespace"),
        (Offence::NeverSettled, "stuck at Waiting"),
        (Offence::UnreadableLine, "start b migrate 1"),
        (Offence::UnreadableLine, "serve latest"),
    ] {
        let log = log(lines);
        assert_eq!(judge(&log).err(), Some(Violation { offence, line: log.lines().count() }), "{lines}");
    }
}
