//! Implements `terrace explain`, which says in words what the server would answer to a request.

use std::fmt::Write;

use clap::Args;
use serde_json::Value;
use terrace_core::{
    api::{decision::DecisionName, duration::Duration},
    text::json,
};

use super::{golden, request};
use crate::{
    cli::output::{BAD, BOLD, BUSY, Exit, GOOD, Output, paint, safe},
    explanation::{Entry, Explanation, explain, meaning},
};

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    request: request::Arguments,
    #[command(flatten)]
    output: Output,
}

pub(super) fn run(Arguments { mut request, output }: Arguments) -> anyhow::Result<Exit> {
    // A golden file or a capture is explained at its own time.
    if request.now.is_none() && request.file.with_file_name("response.json").is_file() {
        request.now = Some(golden::time_of(&request.file)?);
    }
    let (text, answer) = request.answer()?;
    let decision: DecisionName = answer.decision.parse()?;
    let explanation = explain(&json::from_str(&text)?, answer, decision)?;
    output.print(&explanation, || in_words(&explanation, decision))?;
    Ok(Exit::Done)
}

fn in_words(it: &Explanation, decision: DecisionName) -> String {
    let place = if it.namespace.is_empty() { String::new() } else { format!(" in {}", it.namespace) };
    let mut text = paint(BOLD, format!("{} {}{place} {}.", it.kind, it.name, meaning(it.kind, decision))) + "\n";
    let mut line = |line: String| writeln!(text, "{line}").unwrap_or_default();
    for rule in &it.related_resources {
        let words = |value: &Value| value.as_str().unwrap_or_default().to_string();
        let which = match (rule["names"].as_array(), rule["labelSelector"]["matchLabels"].as_object()) {
            (Some(names), _) => names.iter().map(words).collect::<Vec<_>>().join(", "),
            (_, Some(labels)) => labels
                .iter()
                .map(|(key, value)| format!("labelled {key}={}", words(value)))
                .collect::<Vec<_>>()
                .join(", "),
            _ => "all in the namespace".into(),
        };
        line(safe(format!("  {}: {which}", words(&rule["resource"]))));
    }
    if decision == DecisionName::Customize {
        return text;
    }
    line(safe(format!("It is {}: {}\n", it.reason, it.message)));
    let groups = [
        ("create", GOOD, &it.created),
        ("update", BUSY, &it.updated),
        ("delete", BAD, &it.deleted),
        ("keep  ", BOLD, &it.kept),
    ];
    if groups.iter().all(|(_, _, entries)| entries.is_empty()) {
        line("It has no children.".into());
    }
    for (verb, style, entries) in groups {
        for Entry { kind, name, note } in entries {
            let note = if note.is_empty() { String::new() } else { format!(" ({note})") };
            line(format!("  {} {}", paint(style, verb), safe(format!("{kind} {name}{note}"))));
        }
    }
    let delay =
        it.resync_after_seconds.and_then(|seconds| jiff::SignedDuration::try_from_secs_f64(seconds.ceil()).ok());
    line(match (it.finalized, delay) {
        (Some(true), _) => "\nIts finalizer is removed.".into(),
        (_, Some(delay)) => format!("\nIt is looked at again in {}, or when something changes.", Duration(delay)),
        _ => "\nIt is looked at again when something changes.".into(),
    });
    text
}
