//! Puts a preview into words, for `terrace diff` and for a Proposal's text.

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::preview::{Action, FieldChange, HookRun, Preview};
use crate::text;

/// What a terminal may show by a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Busy,
    Bad,
    Bold,
}

/// Its text has no line end, and nothing that a terminal would take as a command.
pub type Line = (Tone, String);

pub fn lines(preview: &Preview) -> Vec<Line> {
    let mut lines = Vec::new();
    for change in &preview.objects {
        let (tone, sign) = match change.action {
            Action::Add => (Tone::Good, '+'),
            Action::Change => (Tone::Busy, '~'),
            Action::Remove => (Tone::Bad, '-'),
        };
        lines.push((tone, format!("{sign} {}", one_line(&change.object))));
        lines.extend(change.fields.iter().flat_map(of_field));
    }
    let is_refused = !preview.problems.is_empty();
    if preview.objects.is_empty() && !is_refused {
        let at = one_line(preview.chart.as_ref().unwrap_or(&preview.version));
        lines.push((Tone::Plain, format!("No object would change at {at}.")));
    }
    if preview.jobs.is_empty() || is_refused {
        lines.push((Tone::Plain, "No Job would run.".into()));
    } else {
        lines.extend(of_jobs(&preview.jobs));
    }
    for (opening, list) in [
        ("These would get new Pods", &preview.restarted),
        ("These secret values would change", &preview.changed_secrets),
    ] {
        lines.extend((!list.is_empty()).then(|| (Tone::Bold, format!("{opening}: {}.", one_line(&list.join(", "))))));
    }
    lines.extend(preview.problems.iter().map(|it| (Tone::Bad, format!("Refused: {}", one_line(&text::sentence(it))))));
    lines.extend(preview.notes.iter().map(|note| (Tone::Plain, one_line(note))));
    lines
}

fn of_jobs(jobs: &[HookRun]) -> Vec<Line> {
    let mut rows = vec![("JOB".to_string(), "IMAGE".to_string())];
    rows.extend(jobs.iter().map(|job| (one_line(&job.hook), one_line(&job.image))));
    let width = rows.iter().map(|(hook, _)| hook.chars().count()).max().unwrap_or(0).min(300);
    rows.iter().map(|(hook, image)| (Tone::Plain, format!("{hook:width$}   {image}").trim_end().into())).collect()
}

fn of_field(FieldChange { path, before, after }: &FieldChange) -> Vec<Line> {
    let path = one_line(path);
    let what = match (before, after) {
        // Both are hidden.
        _ if before == after => "changes".into(),
        (Value::String(before), Value::String(after)) if before.contains('\n') || after.contains('\n') => {
            let mut lines = vec![(Tone::Plain, format!("    {path}:"))];
            for change in
                TextDiff::from_lines(before, after).iter_all_changes().filter(|it| it.tag() != ChangeTag::Equal)
            {
                let line = text::printable(change.value().trim_end_matches('\n'));
                let tone = if change.tag() == ChangeTag::Insert { Tone::Good } else { Tone::Bad };
                lines.push((tone, format!("      {} {line}", change.tag())));
            }
            return lines;
        }
        (Value::Null, after) => format!("added, as {}", brief(after)),
        (before, Value::Null) => format!("removed, and was {}", brief(before)),
        (before, after) => format!("{} becomes {}", brief(before), brief(after)),
    };
    vec![(Tone::Plain, format!("    {path}: {what}"))]
}

fn brief(value: &Value) -> String {
    one_line(&text::shorten(&value.to_string(), 200))
}

/// Someone else's text, so that it cannot pass for a line of ours.
pub(super) fn one_line(text: &str) -> String {
    text::printable(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}
