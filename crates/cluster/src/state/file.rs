//! Checks that a text is a state, and says whether one state may replace another.

use anyhow::ensure;
use serde::Deserialize;
use serde_json::{Map, Value};
use terrace_core::{api::stack::Action, plan::summary::Change, wire::observed::or_default};
use terrace_runner::engine::objects;

const PLAIN_OVER_ENCRYPTED: &str = "it is plain text and the present state is encrypted, so OpenTofu could read it only \
    with an `unencrypted` method as its fallback. `tofu state push` in the module encrypts it";

/// OpenTofu leaves the lineage and serial of an encrypted state readable.
#[derive(Deserialize)]
pub(crate) struct StateFile {
    pub(crate) lineage: String,
    pub(crate) serial: u64,
    version: Option<u64>,
    encrypted_data: Option<String>,
    #[serde(default, deserialize_with = "or_default")]
    outputs: Map<String, Value>,
    #[serde(default, deserialize_with = "or_default")]
    resources: Vec<Value>,
}

impl StateFile {
    pub(crate) fn parse(json: &str) -> anyhow::Result<Self> {
        let state: Self = terrace_core::text::json::from_str(json)?;
        ensure!(state.version == Some(4) || state.is_encrypted(), "version: only states of format 4 are understood");
        Ok(state)
    }

    pub(crate) fn is_encrypted(&self) -> bool {
        self.encrypted_data.is_some()
    }

    fn is_empty(&self) -> bool {
        !self.is_encrypted() && self.outputs.is_empty() && self.resources.is_empty()
    }

    /// Whether this is `other`, or a later version of it.
    pub(crate) fn follows(&self, other: &Self) -> bool {
        let is_same = self.encrypted_data == other.encrypted_data
            && self.outputs == other.outputs
            && self.resources == other.resources;
        self.lineage == other.lineage && (self.serial > other.serial || (self.serial == other.serial && is_same))
    }

    /// Why the engines would not push this over `present` unless forced.
    pub(crate) fn conflict_with(&self, present: &Self) -> Option<String> {
        let Self { lineage, serial, .. } = self;
        if present.is_encrypted() && !self.is_encrypted() {
            Some(PLAIN_OVER_ENCRYPTED.into())
        } else if present.is_empty() || present.lineage.is_empty() || self.follows(present) {
            None
        } else if *lineage != present.lineage {
            Some(format!("it is unrelated to the present state: its lineage is {lineage}, not {}", present.lineage))
        } else if *serial < present.serial {
            Some(format!("it is older than the present state: its serial is {serial}, not {}", present.serial))
        } else {
            Some(format!("it differs from the present state, and has the same serial, {serial}"))
        }
    }
}

/// What a destroy would do to the state `json`, under the addresses that its plan would have.
pub(crate) fn deletions(json: &str) -> Vec<Change> {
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
