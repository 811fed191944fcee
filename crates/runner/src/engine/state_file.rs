//! Reads a state as the engines store it, and compares one with another.
//!
//! A run and the command line both use it, so they agree on what is encrypted and on which state may replace which.

use anyhow::ensure;
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value};
use terrace_core::{
    api::stack::{Action, record::StateIdentity},
    plan::summary::Change,
    stack::command::push_conflict,
    wire::observed::or_default,
};

use super::objects;

const PLAIN_OVER_ENCRYPTED: &str = "it is plain text and the present state is encrypted, so OpenTofu could read it only \
    with an `unencrypted` method as its fallback. `tofu state push` in the module encrypts it";

/// OpenTofu leaves the lineage and serial of an encrypted state readable.
#[derive(Deserialize)]
pub struct StateFile {
    pub lineage: String,
    pub serial: u64,
    version: Option<u64>,
    encrypted_data: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    outputs: Map<String, Value>,
    #[serde(default, deserialize_with = "or_default")]
    resources: Vec<Value>,
}

impl StateFile {
    pub fn parse(json: &str) -> anyhow::Result<Self> {
        let state: Self = terrace_core::text::json::from_str(json)?;
        ensure!(state.version == Some(4) || state.is_encrypted(), "version: only states of format 4 are understood");
        Ok(state)
    }

    /// Returns nothing for any text but an encrypted state.
    pub fn parse_encrypted(json: &str) -> Option<Self> {
        // A plain state can be very large, and reading only this field skips its resources.
        #[derive(Deserialize)]
        struct Envelope {
            #[serde(rename = "encrypted_data")]
            _encrypted_data: IgnoredAny,
        }
        serde_json::from_str::<Envelope>(json).ok()?;
        Self::parse(json).ok().filter(Self::is_encrypted)
    }

    pub fn is_encrypted(&self) -> bool {
        self.encrypted_data.is_some()
    }

    fn is_empty(&self) -> bool {
        !self.is_encrypted() && self.outputs.is_empty() && self.resources.is_empty()
    }

    /// Whether this is the very state that a run has read, and found to have no resources. Of an encrypted state,
    /// nothing else can tell that.
    pub fn is_known_to_be_empty(&self, known: Option<&StateIdentity>) -> bool {
        known.is_some_and(|known| known.resources == 0 && known.lineage == self.lineage && known.serial == self.serial)
    }

    /// Whether both have the same resources and outputs, whatever their serials and the engine that wrote them.
    pub(crate) fn has_contents_of(&self, other: &Self) -> bool {
        self.encrypted_data == other.encrypted_data
            && self.outputs == other.outputs
            && self.resources == other.resources
    }

    /// Whether this is `other`, or a later version of it.
    pub fn follows(&self, other: &Self) -> bool {
        let is_same = self.has_contents_of(other);
        self.lineage == other.lineage && (self.serial > other.serial || (self.serial == other.serial && is_same))
    }

    /// Why the engines would not push this over `present` unless forced.
    pub fn conflict_with(&self, present: &Self) -> Option<String> {
        let Self { lineage, serial, .. } = self;
        if present.is_encrypted() && !self.is_encrypted() {
            Some(PLAIN_OVER_ENCRYPTED.into())
        } else if present.is_empty() || present.lineage.is_empty() || self.follows(present) {
            None
        } else {
            push_conflict((&present.lineage, present.serial), (lineage, *serial))
                .or_else(|| Some(format!("it differs from the present state, and has the same serial, {serial}")))
        }
    }
}

/// What a destroy would do to the state `json`, under the addresses that its plan would have.
pub fn deletions(json: &str) -> Vec<Change> {
    let delete = |objects::Object { address, kind, .. }| Change {
        address,
        previous_address: None,
        kind,
        action: Action::Delete,
    };
    objects::in_state(json).into_iter().map(delete).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn state(lineage: &str, serial: u64, names: &[&str]) -> StateFile {
        StateFile::parse(&text(lineage, serial, names)).unwrap()
    }

    fn text(lineage: &str, serial: u64, names: &[&str]) -> String {
        let instances: Vec<Value> = names.iter().map(|name| json!({"index_key": name})).collect();
        let resource =
            json!({"module": "module.m[0]", "mode": "managed", "type": "t", "name": "n", "instances": instances});
        let resources =
            if names.is_empty() { json!([]) } else { json!([resource, {"mode": "data", "instances": [{}]}]) };
        json!({"version": 4, "lineage": lineage, "serial": serial, "resources": resources}).to_string()
    }

    #[test]
    fn only_the_same_or_a_later_state_replaces_one_that_holds_something() {
        let present = state("a", 5, &["x"]);
        for (pushed, conflict) in [
            (state("a", 6, &[]), None),
            (state("a", 5, &["x"]), None),
            (state("a", 5, &["y"]), Some("same serial")),
            (state("a", 4, &["x"]), Some("older")),
            (state("b", 9, &["x"]), Some("unrelated")),
        ] {
            let found = pushed.conflict_with(&present);
            assert_eq!(found.is_some(), conflict.is_some(), "{found:?}");
            assert!(found.unwrap_or_default().contains(conflict.unwrap_or_default()));
            assert_eq!(pushed.conflict_with(&state("c", 20, &[])), None);
        }
        let encrypted = StateFile::parse(r#"{"lineage": "c", "serial": 1, "encrypted_data": "eA=="}"#).unwrap();
        assert!(present.conflict_with(&encrypted).is_some());
        assert!(state("c", 2, &["x"]).conflict_with(&encrypted).unwrap().contains("plain text"));
    }

    #[test]
    fn an_encrypted_state_is_empty_only_at_the_serial_that_a_run_has_read() {
        let json = r#"{"lineage": "a", "serial": 4, "encrypted_data": "eA==", "encryption_version": "v0"}"#;
        let encrypted = StateFile::parse_encrypted(json).unwrap();
        let known = |lineage: &str, serial, resources| StateIdentity {
            lineage: lineage.into(),
            serial,
            resources,
            ..StateIdentity::default()
        };
        assert!(encrypted.is_known_to_be_empty(Some(&known("a", 4, 0))));
        for other in [None, Some(known("a", 3, 0)), Some(known("b", 4, 0)), Some(known("a", 4, 1))] {
            assert!(!encrypted.is_known_to_be_empty(other.as_ref()), "{other:?}");
        }
        assert!(
            StateFile::parse_encrypted(r#"{"version": 4, "lineage": "a", "serial": 4, "resources": []}"#).is_none()
        );
    }

    #[test]
    fn other_json_is_no_state() {
        for json in ["", "{}", r#"{"format_version": "1.0"}"#, r#"{"version": 3, "lineage": "a", "serial": 1}"#] {
            assert!(StateFile::parse(json).is_err(), "{json}");
        }
    }

    #[test]
    fn a_destroy_takes_each_managed_instance() {
        let addresses: Vec<String> = deletions(&text("a", 1, &["x", "y"])).into_iter().map(|it| it.address).collect();
        assert_eq!(addresses, [r#"module.m[0].t.n["x"]"#, r#"module.m[0].t.n["y"]"#]);
    }
}
