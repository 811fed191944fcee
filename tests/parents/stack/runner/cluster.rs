//! A run's reads and writes in its namespace.

use serde_json::{Value, json};
use terrace::names;
use terrace_core::{
    api::stack::record::{self, Record},
    job::Pod,
    stack::run::{RecordVersion, StoredRecord, precedence::Upstream},
    wire::observed::Object,
};

use crate::world::{World, core, text};

impl World {
    /// Creates or patches a ConfigMap or a Secret, and gives it a new resource version as the API server would.
    pub fn write(&mut self, kind: &str, name: &str, patch: &Value) -> &mut Self {
        if !self.has(kind, name) {
            self.put(core(kind, name));
        }
        let version = text(&self.get(kind, name)["metadata"]["resourceVersion"]).parse().unwrap_or(0) + 1;
        self.patch(kind, name, patch).patch(kind, name, &json!({"metadata": {"resourceVersion": version.to_string()}}))
    }

    pub fn stored_record(&self, stack: &str) -> Option<StoredRecord> {
        let map = self.get("ConfigMap", &names::record(stack));
        let (record, metadata) = (Record::parse(map["data"][record::KEY].as_str()?).unwrap(), &map["metadata"]);
        let version = RecordVersion {
            uid: text(&metadata["uid"]).into(),
            resource_version: text(&metadata["resourceVersion"]).into(),
        };
        let confirmed = metadata["annotations"][names::CONFIRMED_ANNOTATION].as_str().map(String::from);
        Some(StoredRecord { record, version, confirmed })
    }

    pub fn write_record(&mut self, record: &Record, over: Option<&RecordVersion>) -> Option<RecordVersion> {
        let (stack, json) = (self.stack_name(), serde_json::to_string(record).unwrap());
        if self.stored_record(&stack).map(|stored| stored.version).as_ref() != over {
            return None;
        }
        self.write("ConfigMap", &names::record(&stack), &json!({"data": {record::KEY: json}}));
        Some(self.stored_record(&stack)?.version)
    }

    /// It has no data, since the hook reads none.
    pub fn write_own_secret(&mut self, name: &str, role: &str) {
        let annotations = json!({names::STACK_NAME_ANNOTATION: self.stack_name()});
        self.write(
            "Secret",
            name,
            &json!({"metadata": {"labels": {names::ROLE_LABEL: role}, "annotations": annotations}}),
        );
    }

    pub fn own_secrets(&self, roles: &[&str]) -> Vec<String> {
        let is_wanted = |name: &String| {
            let metadata = &self.get("Secret", name)["metadata"];
            metadata["annotations"][names::STACK_NAME_ANNOTATION] == self.stack_name()
                && roles.contains(&text(&metadata["labels"][names::ROLE_LABEL]))
        };
        self.names("Secret").into_iter().filter(is_wanted).collect()
    }

    pub fn death_of(&self, pod: &str) -> Option<String> {
        if !self.has("Pod", pod) {
            return Some(format!("Pod {pod} is gone"));
        }
        let json = self.get("Pod", pod).to_string();
        let object: Object = serde_json::from_str(&json).unwrap();
        Pod::read(&object)?.death()
    }

    pub fn upstream(&self, name: String, is_direct: bool) -> Option<Upstream> {
        let stack = self.get("Stack", &name);
        Some(Upstream {
            record: self.stored_record(&name)?.record,
            generation: stack["metadata"]["generation"].as_i64()?,
            spec: serde_json::from_value(stack["spec"].clone()).unwrap(),
            name,
            is_direct,
        })
    }

    pub fn ask_upstream(&mut self, name: &str, number: Option<u64>) -> Option<u64> {
        let number = number.unwrap_or(self.stored_record(name)?.record.sequence + 1);
        let annotations = json!({names::WANTED_RUN_ANNOTATION: number.to_string()});
        self.write("ConfigMap", &names::record(name), &json!({"metadata": {"annotations": annotations}}));
        Some(number)
    }
}
