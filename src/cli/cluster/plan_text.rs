//! Lays out the engine's own text of a plan: what loses something comes first, and each line has a colour.
//!
//! Only the order and the colours depend on the engine's wording. A text that is not recognised is shown as it is.

use terrace_cluster::plan::outline::{action_of, heading};
use terrace_core::api::stack::Action;

use crate::cli::output;

pub(super) fn lines(text: &str, is_cut_short: bool) -> impl Iterator<Item = String> {
    destructive_first(text.trim_matches('\n'), is_cut_short).into_iter().map(colour)
}

fn is_heading(line: &str) -> bool {
    heading(line).is_some()
}

/// The lines below a heading look like one, and give its reasons in any words.
fn is_destructive(line: &str) -> bool {
    let own = heading(line).filter(|(address, _)| !address.starts_with('('));
    own.and_then(|(_, words)| action_of(words))
        .is_some_and(|action| action != Action::Unknown && action.is_destructive())
}

/// The lines of an engine's plan, with the resources that lose something moved before the others.
fn destructive_first(text: &str, is_cut_short: bool) -> Vec<&str> {
    let mut lines: Vec<&str> = text.lines().collect();
    let Some(title) = lines.iter().position(|line| line.ends_with("will perform the following actions:")) else {
        return lines;
    };
    let start = lines.len().min(title + 2);
    let length = lines[start..].iter().position(|line| line.starts_with(char::is_alphabetic));
    let end = length.map_or(lines.len(), |length| start + length);
    let mut blocks: Vec<&[&str]> = lines[start..end].chunk_by(|a, b| !(a.is_empty() && is_heading(b))).collect();
    // One that was cut in two stays beside the notice that says so, which is the last line.
    let whole = blocks.len().saturating_sub(usize::from(is_cut_short && end + 1 == lines.len()));
    blocks[..whole].sort_by_key(|block| !is_destructive(block[0]));
    let sorted = blocks.concat();
    lines.splice(start..end, sorted);
    lines
}

fn colour(line: &str) -> String {
    match line.trim_start().split(' ').next() {
        _ if is_destructive(line) => output::paint(output::BAD.bold(), line),
        _ if is_heading(line) => output::paint(output::BOLD, line),
        Some("+") => output::paint(output::GOOD, line),
        Some("-" | "-/+" | "+/-") => output::paint(output::BAD, line),
        Some("~") => output::paint(output::BUSY, line),
        _ => output::safe(line),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TITLE: &str = "  # x.drifted has changed\n\nOpenTofu will perform the following actions:\n\n";
    const CREATE: &str = "  # x.a[\"will be destroyed\"] will be created\n  + a = <<-EOT\n\n        # x.b will be destroyed\n    EOT\n\n";
    const DELETE: &str = "  # x.z will be destroyed\n  # (because it is not in configuration)\n  - resource {}\n\n";

    #[test]
    fn whole_resources_are_moved_and_no_line_is_lost() {
        let sorted = |text: &str, is_cut_short| destructive_first(text, is_cut_short).join("\n");
        let text = format!("{TITLE}{CREATE}{DELETE}Last line");
        assert_eq!(sorted(&text, false), format!("{TITLE}{DELETE}{CREATE}Last line"));
        assert_eq!(sorted(&text, true), text);
        for kept in ["Changes to Outputs:", TITLE.trim_end()] {
            assert_eq!(sorted(kept, false), kept);
        }
    }
}
