//! Says when an object's status and the rest of it were last written, by the cluster's clock.

use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject};
use serde_json::Value;

/// The annotations that ask for another try, as `managedFields` names them.
const RETRY_KEYS: [&str; 3] = ["f:terrace.dev/run", "f:terrace.dev/succeeded", "f:terrace.dev/window-opened-by"];

#[derive(Clone, Copy)]
pub(crate) struct Writes<'a>(pub(crate) &'a DynamicObject);

impl<'a> Writes<'a> {
    /// When each writer last wrote, and the fields that it owns, among the writers of the status or those of the rest.
    fn entries(self, of_status: bool) -> impl Iterator<Item = (Timestamp, &'a Value)> {
        let entries = self.0.managed_fields().iter();
        let chosen = entries.filter(move |entry| (entry.subresource.as_deref() == Some("status")) == of_status);
        chosen.filter_map(|entry| Some((entry.time.as_ref()?.0, &entry.fields_v1.as_ref()?.0)))
    }

    pub(crate) fn status_written_at(self) -> Option<Timestamp> {
        self.entries(true).map(|(at, _)| at).max()
    }

    /// A deletion counts as an edit.
    pub(crate) fn edited_at(self) -> Option<Timestamp> {
        let deleted_at = self.0.metadata.deletion_timestamp.as_ref().map(|at| at.0);
        self.entries(false).map(|(at, _)| at).chain(deleted_at).max()
    }

    /// Asking for another try does not move the generation, so only the times show a status that may predate it.
    pub(crate) fn status_may_predate_retry(self) -> bool {
        self.entries(false).any(|(at, fields)| {
            let annotations = &fields["f:metadata"]["f:annotations"];
            RETRY_KEYS.iter().any(|key| annotations.get(key).is_some()) && Some(at) >= self.status_written_at()
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_status_from_before_either_kind_of_retry_is_doubted() {
        let is_doubted = |key: &str, second: u8| {
            let entries = json!([
                {"time": "2026-01-01T00:00:05Z", "subresource": "status", "fieldsV1": {}},
                {"time": format!("2026-01-01T00:00:0{second}Z"), "fieldsV1": {"f:metadata": {"f:annotations": {key: {}}}}},
            ]);
            Writes(&serde_json::from_value(json!({"metadata": {"managedFields": entries}})).unwrap())
                .status_may_predate_retry()
        };
        assert!(is_doubted("f:terrace.dev/run", 6) && is_doubted("f:terrace.dev/succeeded", 6));
        assert!(!is_doubted("f:terrace.dev/succeeded", 4) && !is_doubted("f:other", 6));
    }
}
