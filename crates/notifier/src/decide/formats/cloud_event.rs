//! Writes a `CloudEvent` in the structured mode of its HTTP binding.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::decide::notice::{About, Kind, Notice};

/// Receivers drop repeats by `source` and `id`, so neither depends on the configuration or on when it is sent.
pub(super) fn body(notice: &Notice, at: Timestamp, cluster: Option<&str>) -> Value {
    let About { kind, namespace, name, .. } = &notice.about;
    let scope = namespace.as_ref().map(|namespace| format!("namespaces/{namespace}/")).unwrap_or_default();
    let mut data = json!(notice.facts);
    for (field, value) in [
        ("cluster", json!(cluster)),
        ("object", json!(notice.about)),
        ("notice", json!(notice.topic)),
        ("reason", json!(notice.reason)),
        ("title", json!(notice.title)),
        ("text", json!(notice.text)),
        ("next", json!(notice.next)),
        ("command", json!(notice.command)),
    ] {
        if !value.is_null() {
            data[field] = value;
        }
    }
    json!({
        "specversion": "1.0",
        "id": notice.id,
        "source": format!("/apis/{}/{scope}{}/{name}", Kind::API_VERSION, kind.plural()),
        "type": format!("dev.terrace.{kind}.{}", notice.topic).to_lowercase(),
        "subject": name,
        "time": at,
        "datacontenttype": "application/json",
        "data": data,
    })
}
