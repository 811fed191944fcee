//! Remembers how far a log has been read.

use std::{
    collections::VecDeque,
    hash::{DefaultHasher, Hash, Hasher},
};

use jiff::Timestamp;

/// A log can be asked for only from a whole second, and its two streams are not quite in order. So a new read starts
/// a little early, and the lines that were reported since then are left out.
#[derive(Default)]
pub(super) struct Cursor {
    newest: Option<Timestamp>,
    recent: VecDeque<(Timestamp, u64)>,
    repeats: VecDeque<(Timestamp, u64)>,
}

impl Cursor {
    fn start(&self) -> Option<Timestamp> {
        Timestamp::from_second(self.newest?.as_second() - 1).ok()
    }

    /// Prepares for a new read, and returns the time to ask from.
    pub(super) fn rewind(&mut self) -> Option<Timestamp> {
        let start = self.start();
        self.repeats = self.recent.iter().copied().filter(|(at, _)| Some(*at) >= start).collect();
        start
    }

    /// The line without its time, unless it has been reported.
    pub(super) fn admit<'a>(&mut self, stamped: &'a str) -> Option<&'a str> {
        let (stamp, line) = stamped.split_once(' ').unwrap_or((stamped, ""));
        let Ok(at) = stamp.parse::<Timestamp>() else { return Some(stamped) };
        let mut hasher = DefaultHasher::new();
        line.hash(&mut hasher);
        let mark = (at, hasher.finish());
        if let Some(index) = self.repeats.iter().position(|repeat| *repeat == mark) {
            self.repeats.remove(index);
            return None;
        }
        self.newest = self.newest.max(Some(at));
        self.recent.push_back(mark);
        while self.recent.front().is_some_and(|(at, _)| Some(*at) < self.start()) {
            self.recent.pop_front();
        }
        Some(line)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_that_is_cut_anywhere_is_printed_once() {
        let log = [("01.5", "a"), ("04.9", "same"), ("04.9", "same"), ("05.1", ""), ("04.95", "late"), ("09", "z")];
        let stamped = log.map(|(second, line)| format!("2026-01-01T00:00:{second}Z {line}"));
        for cut in 0..=log.len() {
            let (mut cursor, mut printed) = (Cursor::default(), Vec::new());
            for end in [cut, cut, log.len(), log.len()] {
                let since = cursor.rewind();
                let sent = stamped[..end].iter().filter(|it| it.split(' ').next().unwrap().parse().ok() >= since);
                printed.extend(sent.filter_map(|line| cursor.admit(line)));
            }
            assert_eq!(printed, log.map(|(_, line)| line), "{cut}");
        }
    }
}
