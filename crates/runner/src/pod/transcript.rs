//! Remembers what a run has logged, for its history. Of a very long log it keeps the start and the end.

use std::collections::VecDeque;

/// Twice this fits into one Secret beside a plan's text, even if neither compresses well.
const HALF_BYTES: usize = 200 * 1024;

#[derive(Default)]
pub(crate) struct Transcript {
    start: String,
    left_out: usize,
    end: VecDeque<String>,
    end_bytes: usize,
}

impl Transcript {
    pub(crate) fn add(&mut self, text: &str) {
        for line in text.lines() {
            let line = format!("{}\n", terrace_core::text::shorten(line, HALF_BYTES / 10));
            if self.end.is_empty() && self.start.len() + line.len() <= HALF_BYTES {
                self.start += &line;
                continue;
            }
            self.end_bytes += line.len();
            self.end.push_back(line);
            while self.end_bytes > HALF_BYTES {
                self.end_bytes -= self.end.pop_front().map_or(0, |dropped| dropped.len());
                self.left_out += 1;
            }
        }
    }

    pub(crate) fn text(&self) -> String {
        let gap = if self.left_out == 0 { String::new() } else { format!("[{} lines are left out.]\n", self.left_out) };
        [&self.start, &gap].into_iter().chain(&self.end).map(String::as_str).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_log_keeps_its_first_and_last_lines_and_counts_the_rest() {
        let mut transcript = Transcript::default();
        (0..100_000).for_each(|number| transcript.add(&format!("line {number:04}")));
        let text = transcript.text();
        assert!(text.starts_with("line 0000\n") && text.ends_with("line 99999\n") && text.len() < 2 * HALF_BYTES + 50);
        assert!(text.contains(&format!("[{} lines are left out.]", 100_001 - text.lines().count())));
    }
}
