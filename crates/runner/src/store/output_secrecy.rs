//! Decides which outputs are secret, and remembers why.
//!
//! A password that was rotated in its Secret may still be in an output, though this run has never seen it. So an output
//! that was secret stays so while it is unchanged, unless all that made it secret has since turned out to be public.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use terrace_core::plan::identity::Key;

use crate::pod::secrets::Secrets;

/// On the Secret of outputs. It holds [`Causes`].
pub(crate) const ANNOTATION: &str = "terrace.dev/secret-because";
const VERSION: u32 = 1;
/// Stands for a cause that no key can make public.
const FOR_GOOD: &str = "always";
/// Annotations have little room, and an output with more secrets than this is not one that will turn out plain.
const MOST_CAUSES: usize = 8;

/// A stored format.
#[derive(Deserialize, Serialize)]
pub(super) struct Causes {
    version: u32,
    /// For each secret output, keyed digests of the values in it that made it so. Older runners wrote none.
    outputs: BTreeMap<String, BTreeSet<String>>,
}

impl Default for Causes {
    fn default() -> Self {
        Self { version: VERSION, outputs: BTreeMap::new() }
    }
}

impl Causes {
    /// What cannot be read counts as unknown, which keeps outputs secret.
    pub(super) fn parse(text: &str) -> Self {
        serde_json::from_str(text).ok().filter(|causes: &Self| causes.version == VERSION).unwrap_or_default()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.outputs.is_empty()
    }
}

pub(super) struct Candidate<'a> {
    pub name: &'a str,
    pub value: &'a Value,
    pub sensitive: bool,
    /// Whether it was last published as secret, with this very value.
    pub was_secret: bool,
}

pub(super) struct Secrecy<'a> {
    secrets: &'a Secrets,
    key: &'a Key,
    earlier: Causes,
    /// The causes of the outputs that have been judged so far.
    pub causes: Causes,
}

impl<'a> Secrecy<'a> {
    pub(super) fn new(secrets: &'a Secrets, key: &'a Key, earlier: Causes) -> Self {
        Self { secrets, key, earlier, causes: Causes::default() }
    }

    pub(super) fn is_secret(&mut self, output: &Candidate) -> bool {
        if !output.sensitive && !output.was_secret && !self.secrets.are_in(output.value) {
            return false;
        }
        let found = self.secrets.found_in(output.value);
        if output.sensitive || found.len() > MOST_CAUSES {
            self.causes.outputs.insert(output.name.into(), BTreeSet::from([FOR_GOOD.into()]));
            return true;
        }
        let mut causes = BTreeSet::new();
        if output.was_secret {
            match self.earlier.outputs.remove(output.name) {
                Some(earlier) => causes = earlier,
                None if self.secrets.is_plain_throughout(output.value) => {}
                // Its causes stay unknown, so that the next run asks the same question again.
                None => return true,
            }
            for public in self.secrets.public_values() {
                causes.remove(&self.digest(output, &public));
            }
        }
        causes.extend(found.iter().map(|secret| self.digest(output, secret)));
        if causes.is_empty() {
            return false;
        }
        self.causes.outputs.insert(output.name.into(), causes);
        true
    }

    /// The output's own value is part of it, so a digest that an older runner left behind says nothing of a new value.
    fn digest(&self, output: &Candidate, cause: &str) -> String {
        self.key.digest([output.name, &output.value.to_string(), cause])
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// One run's judgement of an output. `stored` is the annotation, which is absent before the first run.
    fn judge(value: &str, entries: &[(&str, &str)], public: &[&str], stored: &mut Option<String>) -> bool {
        let secrets = Secrets::default();
        secrets.list_as_public(&public.iter().map(|key| (*key).into()).collect::<Vec<_>>());
        for (key, value) in entries {
            secrets.add_entry(&[key], *value);
        }
        let key = Key::new(&[7; 32]).unwrap();
        let mut secrecy = Secrecy::new(&secrets, &key, Causes::parse(stored.as_deref().unwrap_or_default()));
        let output = Candidate { name: "url", value: &json!(value), sensitive: false, was_secret: stored.is_some() };
        let is_secret = secrecy.is_secret(&output);
        *stored = is_secret.then(|| json!(secrecy.causes).to_string());
        is_secret
    }

    #[test]
    fn an_output_turns_plain_once_its_only_cause_is_listed() {
        let (value, entries, mut stored) = ("https://db.internal/i-0abc123", [("HOST", "db.internal")], None);
        assert!(judge(value, &entries, &[], &mut stored));
        assert!(!stored.as_ref().unwrap().contains("db.internal"));
        assert!(!judge(value, &entries, &["HOST"], &mut stored));
    }

    #[test]
    fn a_rotated_password_keeps_its_output_secret() {
        let (value, mut stored) = ("old-one@db.internal", None);
        assert!(judge(value, &[("HOST", "db.internal"), ("PASSWORD", "old-one")], &[], &mut stored));
        for _ in 0..2 {
            assert!(judge(value, &[("HOST", "db.internal"), ("PASSWORD", "new-one")], &["HOST"], &mut stored));
        }
    }

    #[test]
    fn without_recorded_causes_an_output_turns_plain_only_if_it_has_no_room_for_a_secret() {
        let entries = [("AWS_REGION", "eu-west-1")];
        assert!(!judge("eu-west-1a", &entries, &[], &mut Some(String::new())));
        let mut stored = Some(String::new());
        for _ in 0..2 {
            assert!(judge("old-one@eu-west-1", &entries, &[], &mut stored));
        }
    }
}
