//! Remembers the values of `terrace.dev/run` that are used up, in the form that a record and a journal store.
//!
//! A GitOps tool puts an old value back after each `terrace retry`, and that must not count as one more.

use serde::{Deserialize, Serialize};

/// A value that is put back counts as recent again, so the one in Git is not forgotten however many follow it.
const REMEMBERED: usize = 200;

/// Digests of the values, the latest last.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(transparent)]
pub struct Triggers(Vec<String>);

impl Triggers {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, digest: &str) -> bool {
        self.0.iter().any(|known| known == digest)
    }

    pub fn add(&mut self, digest: &str) {
        self.0.retain(|known| known != digest);
        self.0.push(digest.into());
        self.0.drain(..self.0.len().saturating_sub(REMEMBERED));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_that_keeps_coming_back_is_never_forgotten() {
        let mut triggers = Triggers::default();
        for number in 0..3 * REMEMBERED {
            triggers.add("in Git");
            triggers.add(&number.to_string());
        }
        assert_eq!((triggers.has("in Git"), triggers.has("0"), triggers.0.len()), (true, false, REMEMBERED));
    }
}
