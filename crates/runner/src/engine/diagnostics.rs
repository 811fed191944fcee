//! Reads the engine's errors, and keeps only the fields that are safe to show.
//!
//! Snippets of source are dropped, since one line of a variables file can hold every secret.

use std::fmt;

use serde::Deserialize;

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(crate) struct Diagnostic {
    pub severity: String,
    pub summary: String,
    pub detail: String,
    pub address: String,
    pub range: Option<Range>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub(crate) struct Range {
    pub filename: String,
    start: Position,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
struct Position {
    line: u64,
}

/// Who holds the state's lock.
#[derive(Debug, PartialEq, Eq)]
pub struct Lock {
    pub id: String,
    /// `user@host`.
    pub who: String,
    pub created: String,
}

impl Lock {
    pub fn host(&self) -> &str {
        self.who.rsplit('@').next().unwrap_or_default()
    }
}

impl std::fmt::Display for Lock {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "locked by {}, since {} (lock {})", self.who, self.created, self.id)
    }
}

impl Diagnostic {
    pub(crate) fn is_error(&self) -> bool {
        self.severity == "error"
    }

    /// A Secret or an upstream may have more keys than the module uses. The Stack has its own warning for `spec.vars`.
    pub(crate) fn is_about_spare_variable(&self) -> bool {
        let is_spare = self.summary == "Values for undeclared variables"
            || (self.summary == "Value for undeclared variable" && self.detail.contains("~terrace-"));
        is_spare && !self.is_error()
    }

    pub(crate) fn mentions(&self, words: &str) -> bool {
        self.summary.contains(words) || self.detail.split_whitespace().collect::<Vec<_>>().join(" ").contains(words)
    }

    pub(crate) fn lock(&self) -> Option<Lock> {
        let field =
            |name: &str| self.detail.lines().find_map(|line| Some(line.trim().strip_prefix(name)?.trim().to_string()));
        let acquiring = !self.summary.contains("releasing") && self.detail.contains("Lock Info");
        acquiring.then(|| Lock {
            id: field("ID:").unwrap_or_default(),
            who: field("Who:").unwrap_or_default(),
            created: field("Created:").unwrap_or_default(),
        })
    }

    /// Whether a variable, rather than the world, is at fault. `validate` does not see these.
    pub(crate) fn is_about_inputs(&self) -> bool {
        const SUMMARIES: [&str; 5] = [
            "No value for required variable",
            "Invalid value for input variable",
            "Invalid value for variable",
            "Instance cannot be destroyed",
            "Resource instance cannot be destroyed",
        ];
        SUMMARIES.contains(&self.summary.as_str())
            || self.range.as_ref().is_some_and(|range| range.filename.contains(".tfvars"))
    }

    /// Whether an error of `init` lies in the configuration, and not in fetching what that names.
    pub(crate) fn is_about_configuration(&self) -> bool {
        const FETCHING: [&str; 9] =
            ["download", "registry", "query", "install", "retriev", "access", "not found", "version", "failed"];
        let summary = self.summary.to_lowercase();
        self.range.is_some()
            && (summary.starts_with("unsupported") || !FETCHING.iter().any(|word| summary.contains(word)))
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(range) = &self.range {
            // The runner names its own files after the fields that they came from.
            let name =
                range.filename.find("/spec.backend").map_or(&*range.filename, |slash| &range.filename[slash + 1..]);
            write!(f, "{name}:{}: ", range.start.line)?;
        }
        f.write_str(&self.summary)?;
        if !self.address.is_empty() {
            write!(f, " ({})", self.address)?;
        }
        if !self.detail.trim().is_empty() {
            write!(f, ": {}", self.detail.trim())?;
        }
        Ok(())
    }
}

/// Reads the errors of a command that has no `-json`, or has it only in recent versions.
pub(crate) fn from_text(text: &str) -> Vec<Diagnostic> {
    let mut found: Vec<Diagnostic> = Vec::new();
    for line in text.lines() {
        let line = line.strip_prefix("│ ").unwrap_or(line);
        let heading = [("Error: ", "error"), ("Warning: ", "warning")]
            .into_iter()
            .find_map(|(prefix, severity)| Some((severity, line.strip_prefix(prefix)?)));
        if let Some((severity, summary)) = heading {
            found.push(Diagnostic { severity: severity.into(), summary: summary.into(), ..Diagnostic::default() });
        } else if let Some(current) = found.last_mut() {
            match place(line) {
                Some(range) => current.range = Some(range),
                None if is_snippet(line) => {}
                None => current.detail.extend([line, "\n"]),
            }
        }
    }
    found.retain(Diagnostic::is_error);
    found
}

fn place(line: &str) -> Option<Range> {
    let (filename, rest) = line.strip_prefix("  on ")?.split_once(" line ")?;
    Some(Range { filename: filename.into(), start: Position { line: rest.split([',', ':']).next()?.parse().ok()? } })
}

fn is_snippet(line: &str) -> bool {
    let line = line.trim();
    line.is_empty()
        || line.starts_with(['│', '├', '╷', '╵'])
        || line.split_once(':').is_some_and(|(start, _)| start.parse::<u64>().is_ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_errors_keep_their_place_and_lose_their_snippet() {
        let text = "\nWarning: Old\n\nIgnored.\n\nError: Invalid expression\n\n  on a b.tfvars line 12, in x:\n  12: pw = hunter2 ]\n    \
                    ├────────\n    │ var.pw is \"hunter2\"\n\nExpected the start\nof an expression.\n";
        let found: Vec<String> = from_text(text).iter().map(Diagnostic::to_string).collect();
        assert_eq!(found, ["a b.tfvars:12: Invalid expression: Expected the start\nof an expression."]);
    }

    #[test]
    fn a_lock_names_its_holder() {
        let text = "Error: Error acquiring the state lock\n\nLock Info:\n  ID:        6f1\n  Path:\n  Who:       a@b@pod-1\n  Created:   noon\n";
        let lock = from_text(text)[0].lock().unwrap();
        assert_eq!((lock.id.as_str(), lock.host(), lock.created.as_str()), ("6f1", "pod-1", "noon"));
    }
}
