//! The health of each kind.

#![allow(clippy::unwrap_used, clippy::panic)]

mod health {
    pub mod builtin;
    pub mod conditions;
    pub mod peers;
    pub mod shared;
    pub mod workloads;
}

use serde_json::{Value, json};
use terrace::health::{Assessment, of_json};

const THEN: &str = "2026-01-01T00:00:00Z";

/// An object at generation 2.
#[derive(Clone)]
struct Case(Value);

impl Case {
    /// From `apps/v1 Deployment`, and the rest of the object.
    fn new(kind: &str, mut rest: Value) -> Self {
        let (api_version, kind) = kind.split_once(' ').unwrap();
        (rest["apiVersion"], rest["kind"]) = (api_version.into(), kind.into());
        rest["metadata"] = json!({"name": "x", "generation": 2});
        Self(rest)
    }

    fn set(&self, path: &str, value: impl Into<Value>) -> Self {
        let mut edited = self.clone();
        *path.split('.').fold(&mut edited.0, |inner, key| &mut inner[key]) = value.into();
        edited
    }

    /// Sets numbers in the status: `replicas=3 readyReplicas=1`.
    fn counts(&self, counts: &str) -> Self {
        counts
            .split(' ')
            .map(|count| count.split_once('=').unwrap())
            .fold(self.clone(), |case, (key, count)| case.set(&format!("status.{key}"), count.parse::<i64>().unwrap()))
    }

    /// Each is `Type=Status[@generation] [Reason [message]]`.
    fn conditions(&self, conditions: &[&str]) -> Self {
        let read = |text: &&str| {
            let mut words = text.splitn(3, ' ');
            let (kind, status) = words.next().unwrap().split_once('=').unwrap();
            let (status, seen) = status.split_once('@').map_or((status, None), |(it, at)| (it, at.parse::<i64>().ok()));
            json!({"type": kind, "status": status, "observedGeneration": seen, "reason": words.next(),
                "message": words.next(), "lastTransitionTime": THEN})
        };
        self.set("status.conditions", conditions.iter().map(read).collect::<Value>())
    }

    fn ready_when(&self, value: &str) -> Self {
        self.set("metadata.annotations", json!({"terrace.dev/ready-when": value}))
    }

    fn assess(&self) -> Assessment {
        of_json(&self.0.to_string()).unwrap()
    }

    /// `expected` is `Health` or `Health: message`.
    #[track_caller]
    fn is(&self, expected: &str) -> Assessment {
        let found = self.assess();
        let (health, message) = expected.split_once(": ").unwrap_or((expected, ""));
        assert_eq!((&*format!("{:?}", found.health), &*found.message), (health, message), "{}", self.0);
        assert!(health == "Failed" || found.failed_at.is_none(), "{found:?}");
        found
    }

    /// Failed, at the time of its condition.
    #[track_caller]
    fn failed(&self, message: &str) {
        assert_eq!(self.is(&format!("Failed: {message}")).failed_at, THEN.parse().ok());
    }
}
