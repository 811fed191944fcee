//! Holds what one call of the engine printed, and says how it ended.

use super::diagnostics::{Diagnostic, Lock};
use crate::pod::process::Exit;

pub(crate) struct Output {
    pub exit: Exit,
    pub stdout: String,
    pub diagnostics: Vec<Diagnostic>,
    /// How many resources an apply has reported as created.
    pub created: u64,
}

impl Output {
    pub(crate) fn succeeded(&self) -> bool {
        self.exit.status.success()
    }

    pub(crate) fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.diagnostics.iter().filter(|diagnostic| diagnostic.is_error())
    }

    pub(crate) fn mentions(&self, words: &str) -> bool {
        self.errors().any(|error| error.mentions(words)) || self.exit.stderr.contains(words)
    }

    pub(crate) fn lock(&self) -> Option<Lock> {
        // `init` reports a lock in plain words, outside any diagnostic.
        let plain = || Diagnostic { detail: self.exit.stderr.clone(), ..Diagnostic::default() }.lock();
        self.errors().find_map(Diagnostic::lock).or_else(|| self.errors().next().is_none().then(plain).flatten())
    }

    /// How an apply came to drop calls in flight, whose resources may now exist without being in the state.
    pub(crate) fn crash(&self) -> Option<String> {
        let lost_provider = self.mentions("Plugin did not respond");
        self.abrupt_end()
            .or_else(|| lost_provider.then(|| "a provider crashed or was killed, perhaps for lack of memory".into()))
    }

    pub(crate) fn abrupt_end(&self) -> Option<String> {
        // Go's runtime aborts with the code that also means "the plan has changes".
        let aborted = self.exit.status.code() == Some(2) && self.exit.stderr.contains("goroutine ");
        self.exit.abrupt_end().or_else(|| aborted.then(|| "it crashed, with exit code 2".into()))
    }

    pub(crate) fn may_leave_lock(&self) -> bool {
        self.abrupt_end().is_some() || self.mentions("releasing the state lock")
    }

    pub(crate) fn json(&self) -> &str {
        json_in(&self.stdout)
    }
}

/// The JSON in what the engine has printed. Complaints about the CLI's configuration come before it.
pub fn json_in(stdout: &str) -> &str {
    let start = if stdout.starts_with('{') { Some(0) } else { stdout.find("\n{") };
    start.map_or("", |start| stdout[start..].trim())
}
