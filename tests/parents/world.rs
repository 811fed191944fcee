//! One parent, the objects around it, and a clock.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use terrace::{
    hook::{self, Route},
    names,
    settings::Settings,
};

use crate::stack::Outside;

pub const NAMESPACE: &str = "prod";
pub const LAST_APPLIED: &str = "metacontroller.k8s.io/last-applied-configuration";

pub struct World {
    pub parent: Value,
    /// By kind and name.
    pub objects: BTreeMap<(String, String), Value>,
    pub now: Timestamp,
    /// Kinds whose writes the API server refuses.
    pub refused: Vec<&'static str>,
    /// Fills in the API server's defaults, and says whether it accepts the object.
    pub admit: fn(&mut Value) -> bool,
    /// Whether the parent has stopped matching its controller's selector.
    pub is_unselected: bool,
    /// The UIDs of the children that an orphaning deletion has taken from the parent.
    pub orphans: Vec<Value>,
    /// What a Stack's runs work with beyond the cluster.
    pub outside: Outside,
    pub response: Value,
    uids: u32,
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn key(object: &Value) -> (String, String) {
    (text(&object["kind"]).into(), text(&object["metadata"]["name"]).into())
}

/// As a JSON merge patch.
pub fn merge(target: &mut Value, patch: &Value) {
    let Some(fields) = patch.as_object() else { return target.clone_from(patch) };
    if !target.is_object() {
        *target = json!({});
    }
    for (name, value) in fields {
        if value.is_null() {
            target.as_object_mut().unwrap().remove(name);
        } else {
            merge(&mut target[name], value);
        }
    }
}

pub fn with(mut object: Value, patch: &Value) -> Value {
    merge(&mut object, patch);
    object
}

/// An empty object of the core API group.
pub fn core(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}})
}

impl World {
    pub fn new(kind: &str, metadata: &Value, spec: &Value) -> Self {
        let mut parent =
            json!({"apiVersion": "terrace.dev/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec});
        let now: Timestamp = "2026-01-01T00:00:00Z".parse().unwrap();
        merge(&mut parent["metadata"], &json!({"uid": "parent-uid", "generation": 1, "creationTimestamp": now}));
        Self {
            parent,
            objects: BTreeMap::new(),
            now,
            refused: Vec::new(),
            admit: |_| true,
            is_unselected: false,
            orphans: Vec::new(),
            outside: Outside::default(),
            response: Value::Null,
            uids: 0,
        }
    }

    pub fn edit(&mut self, patch: &Value) -> &mut Self {
        merge(&mut self.parent["spec"], patch);
        self.bump()
    }

    fn bump(&mut self) -> &mut Self {
        self.parent["metadata"]["generation"] = (self.parent["metadata"]["generation"].as_i64().unwrap() + 1).into();
        self
    }

    pub fn annotate(&mut self, key: &str, value: &str) -> &mut Self {
        self.parent["metadata"]["annotations"][key] = value.into();
        self
    }

    pub fn delete_parent(&mut self) -> &mut Self {
        self.parent["metadata"]["deletionTimestamp"] = json!(self.now);
        self.bump()
    }

    pub fn wait(&mut self, seconds: i64) -> &mut Self {
        self.now += SignedDuration::from_secs(seconds);
        self
    }

    /// Adds an object as someone else would.
    pub fn put(&mut self, mut object: Value) -> &mut Self {
        self.uids += 1;
        let filled = json!({"uid": format!("uid-{}", self.uids), "generation": 1, "creationTimestamp": self.now});
        merge(&mut object["metadata"], &filled);
        // A queue's tickets are ordered by this.
        if object["metadata"]["labels"][names::QUEUE_LABEL].is_string() {
            object["metadata"]["resourceVersion"] = self.uids.to_string().into();
        }
        if object["kind"] != "Namespace" && object["metadata"]["namespace"].is_null() {
            object["metadata"]["namespace"] = NAMESPACE.into();
        }
        self.objects.insert(key(&object), object);
        self
    }

    pub fn patch(&mut self, kind: &str, name: &str, patch: &Value) -> &mut Self {
        merge(self.objects.get_mut(&(kind.into(), name.into())).unwrap_or_else(|| panic!("no {kind} {name}")), patch);
        self
    }

    pub fn remove(&mut self, kind: &str, name: &str) -> &mut Self {
        self.objects.remove(&(kind.into(), name.into())).unwrap_or_else(|| panic!("no {kind} {name}"));
        self
    }

    /// Plays the controller of another Stack or Release.
    pub fn report(&mut self, kind: &str, name: &str, reason: &str, message: &str) -> &mut Self {
        let status = |holds: bool| if holds { "True" } else { "False" };
        let conditions = json!([
            {"type": "Ready", "status": status(["Applied", "Deployed"].contains(&reason)), "reason": reason, "message": message},
            {"type": "Stalled", "status": status(["Failed", "AwaitingApproval"].contains(&reason))},
        ]);
        let status =
            json!({"observedGeneration": self.get(kind, name)["metadata"]["generation"], "conditions": conditions});
        self.patch(kind, name, &json!({"metadata": {"finalizers": ["its-own"]}, "status": status}))
    }

    /// Null if there is none.
    pub fn get(&self, kind: &str, name: &str) -> &Value {
        self.objects.get(&(kind.into(), name.into())).unwrap_or(&Value::Null)
    }

    pub fn has(&self, kind: &str, name: &str) -> bool {
        !self.get(kind, name).is_null()
    }

    pub fn names(&self, kind: &str) -> Vec<String> {
        self.objects.keys().filter(|(of, _)| of == kind).map(|(_, name)| name.clone()).collect()
    }

    pub fn status(&self) -> &Value {
        &self.parent["status"]
    }

    #[track_caller]
    pub fn is(&mut self, reason: &str, words: &str) -> &mut Self {
        let ready = &self.settle().status()["conditions"][0];
        assert!(ready["reason"] == reason && text(&ready["message"]).contains(words), "{ready:#}");
        self
    }

    pub fn answer(&self, route: Route, request: &Value) -> Value {
        let answer = hook::answer(route, request.to_string().as_bytes(), &Settings::default(), self.now);
        serde_json::from_str(&answer.unwrap().body).unwrap()
    }

    fn is_child(&self, object: &Value) -> bool {
        object["metadata"]["labels"]["controller-uid"] == self.parent["metadata"]["uid"]
            && !self.orphans.contains(&object["metadata"]["uid"])
    }

    pub fn request(&self) -> Value {
        let rules = self.answer(Route::Customize, &json!({"parent": self.parent}));
        let is_related =
            |object: &Value| rules["relatedResources"].as_array().unwrap().iter().any(|it| selects(it, object));
        let section = |belongs: &dyn Fn(&Value) -> bool| {
            let mut kinds = json!({});
            for object in self.objects.values().filter(|object| belongs(object)) {
                let kind = format!("{}.{}", text(&object["kind"]), text(&object["apiVersion"]));
                let place = [text(&object["metadata"]["namespace"]), text(&object["metadata"]["name"])].join("/");
                kinds[kind][place.trim_start_matches('/')] = object.clone();
            }
            kinds
        };
        json!({
            "parent": self.parent,
            "children": section(&|object| self.is_child(object)),
            "related": section(&is_related),
            "finalizing": self.is_unselected || !self.parent["metadata"]["deletionTimestamp"].is_null(),
        })
    }

    pub fn sync(&mut self) -> &mut Self {
        self.response = self.answer(Route::Sync, &self.request());
        self.parent["status"] = self.response["status"].clone();
        let desired: BTreeMap<_, _> =
            self.response["children"].as_array().unwrap().iter().map(|it| (key(it), it.clone())).collect();
        let omitted = self.objects.iter().filter(|(key, it)| self.is_child(it) && !desired.contains_key(key));
        for key in omitted.map(|(key, _)| key.clone()).collect::<Vec<_>>() {
            let object = self.objects.get_mut(&key).unwrap();
            if object["metadata"]["finalizers"].is_null() {
                self.objects.remove(&key);
            } else if object["metadata"]["deletionTimestamp"].is_null() {
                object["metadata"]["deletionTimestamp"] = json!(self.now);
            }
        }
        for child in desired.into_values() {
            self.apply(child);
        }
        self
    }

    fn apply(&mut self, mut child: Value) {
        child["metadata"]["labels"]["controller-uid"] = self.parent["metadata"]["uid"].clone();
        let applied = json!({"metadata": {"annotations": {LAST_APPLIED: child.to_string()}}});
        match self.objects.get(&key(&child)) {
            _ if self.refused.contains(&text(&child["kind"])) => {}
            Some(live) if !self.is_child(live) || child["kind"] == "ControllerRevision" => {}
            Some(live) => {
                let mut updated = live.clone();
                let before = serde_json::from_str(text(&live["metadata"]["annotations"][LAST_APPLIED]));
                update(&mut updated, &before.unwrap_or_default(), &child);
                merge(&mut updated, &applied);
                if !(self.admit)(&mut updated) {
                    return;
                }
                if updated["spec"] != live["spec"] {
                    updated["metadata"]["generation"] = (live["metadata"]["generation"].as_i64().unwrap() + 1).into();
                }
                self.objects.insert(key(&child), updated);
            }
            None => {
                merge(&mut child, &applied);
                let mut owners = child["metadata"]["ownerReferences"].as_array().cloned().unwrap_or_default();
                owners.push(json!({
                    "kind": self.parent["kind"],
                    "name": self.parent["metadata"]["name"],
                    "uid": self.parent["metadata"]["uid"],
                    "controller": true,
                }));
                child["metadata"]["ownerReferences"] = owners.into();
                if (self.admit)(&mut child) {
                    self.put(child);
                }
            }
        }
    }

    pub fn settle(&mut self) -> &mut Self {
        for _ in 0..30 {
            let before = (self.parent.clone(), self.objects.clone());
            self.sync();
            if (&self.parent, &self.objects) == (&before.0, &before.1) {
                return self;
            }
        }
        panic!("it does not settle: {:#}", self.status());
    }
}

fn selects(rule: &Value, object: &Value) -> bool {
    let metadata = &object["metadata"];
    let stem = text(&object["kind"]).to_lowercase();
    let labels = rule["labelSelector"]["matchLabels"].as_object();
    rule["apiVersion"] == object["apiVersion"]
        && text(&rule["resource"]).strip_prefix(stem.trim_end_matches('y')).is_some_and(|end| end.len() <= 3)
        && (rule["namespace"].is_null() || rule["namespace"] == metadata["namespace"])
        && rule["names"].as_array().is_none_or(|names| names.contains(&metadata["name"]))
        && labels.into_iter().flatten().all(|(key, value)| metadata["labels"][key] == *value)
}

/// As Metacontroller: what was applied `before` and is no longer `desired` goes, and named items keep their order.
fn update(live: &mut Value, before: &Value, desired: &Value) {
    let namesake = |list: &Value, item: &Value| list.as_array()?.iter().find(|it| it["name"] == item["name"]).cloned();
    let has_names = |items: &[Value]| items.iter().all(|item| item.get("name").is_some());
    match (live, desired) {
        (Value::Object(fields), Value::Object(wanted)) => {
            fields.retain(|name, _| wanted.contains_key(name) || before.get(name).is_none());
            for (name, value) in wanted {
                update(fields.entry(name).or_insert(Value::Null), &before[name], value);
            }
            fields.retain(|_, field| !field.is_null());
        }
        (Value::Array(items), Value::Array(wanted)) if has_names(items) && has_names(wanted) => {
            items.retain(|item| namesake(desired, item).is_some() || namesake(before, item).is_none());
            for value in wanted {
                match items.iter_mut().find(|item| item["name"] == value["name"]) {
                    Some(item) => update(item, &namesake(before, value).unwrap_or_default(), value),
                    None => items.push(value.clone()),
                }
            }
        }
        (live, _) => merge(live, desired),
    }
}
