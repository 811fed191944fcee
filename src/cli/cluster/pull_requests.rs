//! Writes the lines of `terrace status` about a Repository's pull requests.

use terrace_core::api::repository::{CheckState, Part, PartState, PullReport};

use crate::cli::output::{BAD, BUSY, DIM, GOOD, one_line, paint};

/// One line for the pull request, and an indented one for each of its parts and notes.
pub(super) fn lines(PullReport { number, head, state, check, summary, parts, notes, .. }: &PullReport) -> Vec<String> {
    let style = match check {
        CheckState::Success => GOOD,
        CheckState::Pending => BUSY,
        CheckState::Failure => BAD,
    };
    let (label, place) = (paint(DIM, format!("Pull request {number}:")), one_line(&format!("{state} at {head:.7}")));
    let mut lines = vec![format!("{label} {place}  {}  {}", paint(style, check.to_string()), one_line(summary))];
    lines.extend(parts.iter().map(|part| format!("  {}", of_part(part))));
    lines.extend(notes.iter().map(|note| format!("  {} {}", paint(BUSY, "Note:"), one_line(note))));
    lines
}

fn of_part(part: &Part) -> String {
    let Part { kind, name, state, proposal, plan, changes, is_destructive, approved_by, note, message } = part;
    let style = match state {
        PartState::Denied | PartState::Failed => BAD,
        PartState::Allowed | PartState::Applied | PartState::Unchanged => GOOD,
        PartState::Asks | PartState::Waiting | PartState::Running | PartState::NotPlanned => BUSY,
    };
    let sentences = [
        (changes, format!("{changes}{}.", if *is_destructive { " (destructive)" } else { "" })),
        (plan, format!("Its id is {plan}.")),
        (approved_by, format!("Approved by {approved_by}.")),
        (note, note.clone()),
        (message, message.clone()),
        (proposal, format!("See proposal/{proposal}.")),
    ];
    let known: Vec<String> = sentences.into_iter().filter(|(fact, _)| !fact.is_empty()).map(|(_, said)| said).collect();
    let line =
        format!("{kind} {}  {}  {}", one_line(name), paint(style, state.to_string()), one_line(&known.join(" ")));
    line.trim_end().into()
}
