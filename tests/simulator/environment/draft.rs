//! An Environment's spec, as its user thinks of it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::model::{Kind, Object, text};

/// The ConfigMap that the runs of the Environment's Stacks use.
pub const KEYS: &str = "keys";
/// A Stack that the Environment does not own.
pub const THEIRS: &str = "theirs";
pub const RUNNER: &str = "terrace-runner";

/// What may be listed, each after the entry that it needs.
pub const ENTRIES: [(Kind, &str, Option<&str>); 6] = [
    (Kind::ConfigMap, KEYS, None),
    (Kind::ResourceQuota, "runs", None),
    (Kind::Stack, "net", Some(KEYS)),
    (Kind::Stack, "db", Some("net")),
    (Kind::Stack, "cache", Some(KEYS)),
    (Kind::Release, "app", Some("net")),
];

#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    pub version: i64,
    pub orphans: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Draft {
    pub entries: BTreeMap<&'static str, Entry>,
    /// The list has one bad entry, and nothing else.
    pub is_invalid: bool,
    pub ttl: Option<i64>,
}

fn need_of(name: &str) -> Option<&'static str> {
    ENTRIES.iter().find(|entry| entry.1 == name)?.2
}

pub fn upstream_of(name: &str) -> Option<&'static str> {
    need_of(name).filter(|need| *need != KEYS)
}

pub fn is_active(kind: Kind) -> bool {
    matches!(kind, Kind::Stack | Kind::Release)
}

pub fn version_of(member: &Object) -> i64 {
    let spec = &member.json["spec"];
    spec["vars"]["version"].as_i64().unwrap_or_else(|| text(&spec["image"]).trim_start_matches("app:").parse().unwrap())
}

pub fn destroys(stack: &Object) -> bool {
    stack.json["spec"]["deletionPolicy"] == "Destroy"
}

impl Draft {
    pub fn of(names: &[&'static str]) -> Self {
        let mut draft = Self::default();
        for name in names {
            draft.add(name, 0);
        }
        draft
    }

    /// With what it needs.
    pub fn add(&mut self, name: &'static str, version: i64) {
        self.entries.entry(name).or_insert(Entry { version, orphans: false });
        if let Some(need) = need_of(name) {
            self.add(need, version);
        }
    }

    /// With what needs it.
    pub fn remove(&mut self, name: &str) {
        self.entries.remove(name);
        for (_, dependant, _) in ENTRIES.into_iter().filter(|entry| entry.2 == Some(name)) {
            self.remove(dependant);
        }
    }

    pub fn listed(&self) -> impl Iterator<Item = (Kind, &'static str, Entry)> {
        ENTRIES.into_iter().filter_map(|(kind, name, _)| Some((kind, name, *self.entries.get(name)?)))
    }

    pub fn orphans(&self, name: &str) -> bool {
        !self.is_invalid && self.entries.get(name).is_some_and(|entry| entry.orphans)
    }

    pub fn spec(&self) -> Value {
        let mut spec = json!({});
        spec["resources"] = if self.is_invalid {
            let mut misspelt = manifest(Kind::Stack, "db", Entry::default());
            misspelt["spec"]["deletionpolicy"] = "Orphan".into();
            json!([misspelt])
        } else {
            self.listed().map(|(kind, name, entry)| manifest(kind, name, entry)).collect()
        };
        if let Some(ttl) = self.ttl {
            spec["ttl"] = format!("{ttl}s").into();
        }
        spec
    }
}

pub fn manifest(kind: Kind, name: &str, Entry { version, orphans }: Entry) -> Value {
    let needs: Value = upstream_of(name).into_iter().map(|stack| json!({"stack": stack})).collect();
    let mut json = json!({"apiVersion": kind.api_version(), "kind": format!("{kind:?}"), "metadata": {"name": name}});
    match kind {
        Kind::Stack => {
            json["spec"] =
                json!({"sources": [{"files": {"main.tf": ""}}], "vars": {"version": version}, "needs": needs});
            if orphans {
                json["spec"]["deletionPolicy"] = "Orphan".into();
            }
        }
        Kind::Release => {
            let job = json!({"template": {"spec": {"containers": [{"name": "job", "image": "app"}]}}});
            let hooks = json!({"preInstall": [{"name": "create", "job": job}]});
            json["spec"] = json!({"image": format!("app:{version}"), "needs": needs, "hooks": hooks});
        }
        Kind::ResourceQuota => json["spec"] = json!({"hard": {"pods": (10 + version).to_string()}}),
        _ => json["data"] = json!({"version": version.to_string()}),
    }
    json
}
