//! The API server: one namespace of objects, and the history that caches replay.

use std::{collections::BTreeMap, rc::Rc};

use jiff::Timestamp;
use serde_json::{Value, json};

pub const NAMESPACE: &str = "shop";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Stack,
    Job,
    ControllerRevision,
    Pod,
    ConfigMap,
    Secret,
    ServiceAccount,
    Deployment,
}

impl Kind {
    pub const ALL: [Self; 8] = [
        Self::Stack,
        Self::Job,
        Self::ControllerRevision,
        Self::Pod,
        Self::ConfigMap,
        Self::Secret,
        Self::ServiceAccount,
        Self::Deployment,
    ];

    pub fn api_version(self) -> &'static str {
        match self {
            Self::Stack => "terrace.dev/v1alpha1",
            Self::Job => "batch/v1",
            Self::ControllerRevision | Self::Deployment => "apps/v1",
            _ => "v1",
        }
    }

    pub fn of_resource(resource: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|kind| format!("{kind:?}s").to_lowercase() == resource)
    }
}

/// One version of an object.
pub struct Object {
    pub kind: Kind,
    pub name: String,
    pub uid: String,
    pub owner: Option<String>,
    pub deleting: bool,
    pub json: Value,
    pub text: String,
}

impl Object {
    pub fn has_finalizer(&self, name: &str) -> bool {
        self.json["metadata"]["finalizers"].as_array().is_some_and(|all| all.iter().any(|held| held == name))
    }

    pub fn generation(&self) -> i64 {
        self.json["metadata"]["generation"].as_i64().unwrap()
    }

    /// The reason of the first condition, which is `Ready`.
    pub fn reason(&self) -> &str {
        text(&self.json["status"]["conditions"][0]["reason"])
    }
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub struct Event {
    pub at: i64,
    pub object: Rc<Object>,
    pub removed: bool,
}

pub type Store = BTreeMap<String, Rc<Object>>;

#[derive(Default)]
pub struct Api {
    /// Seconds since the schedule began.
    pub now: i64,
    pub writes: u64,
    stores: [Store; Kind::ALL.len()],
    history: [Vec<Event>; Kind::ALL.len()],
}

impl Api {
    pub fn time(&self) -> Timestamp {
        Timestamp::from_second(1_767_225_600 + self.now).unwrap()
    }

    pub fn get(&self, kind: Kind, name: &str) -> Option<Rc<Object>> {
        self.stores[kind as usize].get(name).cloned()
    }

    pub fn list(&self, kind: Kind) -> Vec<Rc<Object>> {
        self.stores[kind as usize].values().cloned().collect()
    }

    pub fn owned_by(&self, uid: &str) -> Vec<Rc<Object>> {
        self.stores.iter().flat_map(Store::values).filter(|it| it.owner.as_deref() == Some(uid)).cloned().collect()
    }

    pub fn history(&self, kind: Kind) -> &[Event] {
        &self.history[kind as usize]
    }

    /// Does nothing if the name is taken.
    pub fn create(&mut self, kind: Kind, name: &str, mut json: Value) {
        if self.get(kind, name).is_some() {
            return;
        }
        json["apiVersion"] = kind.api_version().into();
        json["kind"] = format!("{kind:?}").into();
        let metadata = &mut json["metadata"];
        metadata["name"] = name.into();
        metadata["namespace"] = NAMESPACE.into();
        metadata["uid"] = format!("uid-{}", self.writes).into();
        metadata["generation"] = 1.into();
        metadata["creationTimestamp"] = json!(self.time());
        self.store(kind, json, false);
    }

    /// An edit that changes nothing is no write. One that takes the last finalizer off a deleted object removes it.
    pub fn update(&mut self, kind: Kind, name: &str, edit: impl FnOnce(&mut Value)) {
        let Some(old) = self.get(kind, name) else { return };
        let mut json = old.json.clone();
        edit(&mut json);
        if json == old.json {
            return;
        }
        let deleting = !json["metadata"]["deletionTimestamp"].is_null();
        if json.get("spec") != old.json.get("spec") || deleting != old.deleting {
            json["metadata"]["generation"] = (old.generation() + 1).into();
        }
        let removed = deleting && json["metadata"]["finalizers"].as_array().is_none_or(Vec::is_empty);
        self.store(kind, json, removed);
    }

    pub fn put(&mut self, kind: Kind, name: &str, edit: impl FnOnce(&mut Value)) {
        if self.get(kind, name).is_some() {
            return self.update(kind, name, edit);
        }
        let mut json = json!({});
        edit(&mut json);
        self.create(kind, name, json);
    }

    /// `finalizer` is the garbage collector's, for a foreground or an orphaning deletion.
    pub fn delete(&mut self, kind: Kind, name: &str, finalizer: Option<&str>) {
        let now = json!(self.time());
        self.update(kind, name, |json| {
            if json["metadata"]["deletionTimestamp"].is_null() {
                json["metadata"]["deletionTimestamp"] = now;
                if let Some(finalizer) = finalizer {
                    add_finalizer(json, finalizer);
                }
            }
        });
    }

    pub fn remove_finalizer(&mut self, kind: Kind, name: &str, finalizer: &str) {
        self.update(kind, name, |json| {
            if let Some(Value::Array(all)) = json["metadata"].get_mut("finalizers") {
                all.retain(|held| held != finalizer);
            }
        });
    }

    fn store(&mut self, kind: Kind, mut json: Value, removed: bool) {
        self.writes += 1;
        json["metadata"]["resourceVersion"] = self.writes.to_string().into();
        let metadata = &json["metadata"];
        let object = Rc::new(Object {
            kind,
            name: text(&metadata["name"]).into(),
            uid: text(&metadata["uid"]).into(),
            owner: metadata["ownerReferences"][0]["uid"].as_str().map(String::from),
            deleting: !metadata["deletionTimestamp"].is_null(),
            text: json.to_string(),
            json,
        });
        let event = Event { at: self.now, object, removed };
        event.replay(&mut self.stores[kind as usize]);
        self.history[kind as usize].push(event);
    }
}

impl Event {
    pub fn replay(&self, store: &mut Store) {
        if self.removed {
            store.remove(&self.object.name);
        } else {
            store.insert(self.object.name.clone(), self.object.clone());
        }
    }
}

pub fn add_finalizer(json: &mut Value, finalizer: &str) {
    let mut all = json["metadata"]["finalizers"].as_array().cloned().unwrap_or_default();
    all.push(finalizer.into());
    json["metadata"]["finalizers"] = all.into();
}
