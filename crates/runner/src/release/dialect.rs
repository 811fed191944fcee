//! Has Helm itself read the manifests and values that are YAML only to Helm.
//!
//! Its parser takes much that the standard forbids, such as `"it\'s"` or a comment with no space before it, and charts
//! that were only ever tried with Helm rely on that.

use std::fs;

use serde_json::json;
use terrace_core::{deploy::helm_record, stack::run::Attempt};

use super::{helm::run_helm, world::RealWorld};

/// A chart whose one template prints its value `text` as JSON, which is YAML to everyone.
const READER: [(&str, &str); 2] = [
    ("Chart.yaml", "{apiVersion: v2, name: reader, version: 1.0.0}"),
    ("templates/object.yaml", "{{ fromYaml .Values.text | toJson }}"),
];

impl RealWorld {
    /// The same stream, with JSON in the place of each document that is not standard YAML.
    pub(super) async fn in_standard_yaml(&self, stream: &str) -> Attempt<String> {
        let mut standard = String::new();
        for document in helm_record::documents_in(stream) {
            if helm_record::objects_in(document).is_ok() {
                standard.push_str(document);
                continue;
            }
            let chart = tempfile::tempdir_in(self.scratch.path())?;
            fs::create_dir(chart.path().join("templates"))?;
            for (name, content) in READER.into_iter().chain([("values.yaml", &*json!({"text": document}).to_string())])
            {
                fs::write(chart.path().join(name), content)?;
            }
            let read = run_helm(&self.shell(), &["template", &chart.path().to_string_lossy()]).await?;
            // If Helm cannot read it either, the error about the original says more.
            standard.push_str(if read.contains("\n{\"Error\":") { document } else { &read });
        }
        Ok(standard)
    }
}
