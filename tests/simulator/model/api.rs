//! The API server: one namespace of objects, those of no namespace, and the history that caches replay.

use std::{cell::OnceCell, collections::BTreeMap, rc::Rc};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Kind, namespaces};

pub const NAMESPACE: &str = "shop";

/// One version of an object.
pub struct Object {
    pub kind: Kind,
    pub name: String,
    pub uid: String,
    /// The UIDs of all its owners.
    pub owners: Vec<String>,
    /// The UID of the owner that controls it.
    pub controller: Option<String>,
    pub deleting: bool,
    pub json: Value,
    pub text: String,
    /// A desired child that has been found to change nothing in this version. Most syncs send the same one again, and
    /// merging it each time would take a sixth of a search.
    pub already_has: OnceCell<Value>,
}

impl Object {
    pub fn is_controlled_by(&self, owner: &Self) -> bool {
        self.controller.as_ref() == Some(&owner.uid)
    }

    /// The entry in `ownerReferences` of what it controls.
    pub fn as_controller(&self) -> Value {
        let (api_version, kind) = (self.kind.api_version(), &self.json["kind"]);
        json!({"apiVersion": api_version, "kind": kind, "name": self.name, "uid": self.uid, "controller": true})
    }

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

pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn push(list: &mut Value, item: Value) {
    *list = items(list).iter().cloned().chain([item]).collect();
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

    /// The latest version of this very object, and not of a successor under its name.
    pub fn live(&self, object: &Object) -> Option<Rc<Object>> {
        self.get(object.kind, &object.name).filter(|live| live.uid == object.uid)
    }

    pub fn all(&self) -> impl Iterator<Item = &Rc<Object>> {
        self.stores.iter().flat_map(Store::values)
    }

    pub fn list(&self, kind: Kind) -> Vec<Rc<Object>> {
        self.stores[kind as usize].values().cloned().collect()
    }

    pub fn owned_by(&self, uid: &str) -> Vec<Rc<Object>> {
        self.all().filter(|it| it.owners.iter().any(|owner| owner == uid)).cloned().collect()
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
        if kind.is_namespaced() {
            metadata["namespace"] = NAMESPACE.into();
        }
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
        if let Some(Value::Array(owners)) = json["metadata"].get_mut("ownerReferences") {
            owners.dedup();
        }
        if json == old.json {
            return;
        }
        let deleting = !json["metadata"]["deletionTimestamp"].is_null();
        let is_annotated =
            kind == Kind::Deployment && json["metadata"].get("annotations") != old.json["metadata"].get("annotations");
        if json.get("spec") != old.json.get("spec") || is_annotated || deleting != old.deleting {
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
                    push(&mut json["metadata"]["finalizers"], finalizer.into());
                }
                if kind == Kind::Namespace {
                    push(&mut json["metadata"]["finalizers"], namespaces::FINALIZER.into());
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
        let owners = items(&metadata["ownerReferences"]);
        let controller = owners.iter().find(|owner| owner["controller"] == true);
        let object = Rc::new(Object {
            kind,
            name: text(&metadata["name"]).into(),
            uid: text(&metadata["uid"]).into(),
            owners: owners.iter().map(|owner| text(&owner["uid"]).into()).collect(),
            controller: controller.map(|owner| text(&owner["uid"]).into()),
            deleting: !metadata["deletionTimestamp"].is_null(),
            text: json.to_string(),
            json,
            already_has: OnceCell::new(),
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
