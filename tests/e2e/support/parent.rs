//! What a user does with any of Terrace's kinds.

use std::{
    ops::Deref,
    sync::atomic::{AtomicU32, Ordering},
};

use super::{Value, json, kubectl, read, until};

#[derive(Debug)]
pub struct Status(Value);

impl Deref for Status {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Status {
    pub fn condition(&self, kind: &str) -> &Value {
        self["conditions"].as_array().and_then(|all| all.iter().find(|one| one["type"] == kind)).unwrap_or(&Value::Null)
    }

    pub fn reason(&self) -> &str {
        self.condition("Ready")["reason"].as_str().unwrap_or_default()
    }

    pub fn message(&self) -> &str {
        self.condition("Ready")["message"].as_str().unwrap_or_default()
    }

    pub fn plan_id(&self) -> &str {
        self["plan"]["id"].as_str().unwrap()
    }

    /// The reason of the condition `Drifted`.
    pub fn drift(&self) -> &str {
        self.condition("Drifted")["reason"].as_str().unwrap_or_default()
    }

    #[track_caller]
    pub fn saying(self, words: &str) -> Self {
        assert!(self.message().contains(words), "expected {words:?} in {:?}", self.message());
        self
    }
}

pub trait Parent {
    /// As in a URL: `stacks`.
    const RESOURCE: &str;

    fn name(&self) -> &str;

    fn namespace(&self) -> Option<&str>;

    fn object(&self) -> Option<Value> {
        let scope = self.namespace().map(|namespace| format!("namespaces/{namespace}/")).unwrap_or_default();
        read(&format!("/apis/terrace.dev/v1alpha1/{scope}{}/{}", Self::RESOURCE, self.name()))
    }

    #[track_caller]
    fn kubectl(&self, verb: &str, arguments: &[&str]) -> &Self {
        let scope = self.namespace().map_or(Vec::new(), |namespace| vec!["--namespace", namespace]);
        kubectl(&[&[verb, Self::RESOURCE, self.name()], &scope[..], arguments].concat());
        self
    }

    /// The status, if it describes the current spec.
    fn status(&self) -> Status {
        let mut parent = self.object().unwrap_or_default();
        let current = parent["status"]["observedGeneration"] == parent["metadata"]["generation"];
        Status(if current { parent["status"].take() } else { Value::Null })
    }

    #[track_caller]
    fn until(&self, what: &str, holds: impl Fn(&Status) -> bool) -> Status {
        until(what, || {
            let status = self.status();
            if holds(&status) { Ok(status) } else { Err(status.to_string()) }
        })
    }

    #[track_caller]
    fn is(&self, reason: &str) -> Status {
        self.until(reason, |status| status.reason() == reason)
    }

    #[track_caller]
    fn says(&self, reason: &str, words: &str) -> Status {
        self.until(&format!("{reason}: {words}"), |status| {
            status.reason() == reason && status.message().contains(words)
        })
    }

    #[track_caller]
    fn edit(&self, spec: Value) -> &Self {
        self.kubectl("patch", &["--type=merge", "-p", &json!({"spec": spec}).to_string()])
    }

    #[track_caller]
    fn annotate(&self, key: &str, value: &str) -> &Self {
        self.kubectl("annotate", &["--overwrite", &format!("{key}={value}")])
    }

    /// Gives `terrace.dev/run` a new value.
    #[track_caller]
    fn trigger(&self) -> &Self {
        static TRIGGERS: AtomicU32 = AtomicU32::new(1);
        self.annotate("terrace.dev/run", &TRIGGERS.fetch_add(1, Ordering::Relaxed).to_string())
    }

    #[track_caller]
    fn delete(&self, cascade: &str) -> &Self {
        self.kubectl("delete", &["--wait=false", &format!("--cascade={cascade}")])
    }

    #[track_caller]
    fn is_gone(&self) {
        until(&format!("{}/{} to go", Self::RESOURCE, self.name()), || {
            self.object().map_or(Ok(()), |parent| Err(parent["status"].to_string()))
        });
    }
}
