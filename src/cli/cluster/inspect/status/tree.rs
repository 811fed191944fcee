//! Arranges objects under their owners.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use kube::{ResourceExt, api::DynamicObject};
use terrace_core::api::health::Health;

use super::{
    entry::{Entry, SyncError},
    workload,
    world::World,
};
use crate::cli::cluster::inspect::{
    objects::kind_of,
    standing::{Standing, items, text},
};

/// Metacontroller tries a failed sync again within this time, so an older error has passed.
const LONGEST_BACKOFF: SignedDuration = SignedDuration::from_mins(20);

/// An owner is above what it owns, so owners that form a cycle make no endless tree.
fn level(object: &DynamicObject) -> u8 {
    match kind_of(object) {
        "Environment" => 0,
        "Stack" | "Release" => 1,
        _ => 2,
    }
}

pub struct Tree<'a> {
    world: &'a World,
    now: Timestamp,
    by_uid: HashMap<&'a str, &'a DynamicObject>,
    by_owner: HashMap<&'a str, Vec<&'a DynamicObject>>,
}

impl<'a> Tree<'a> {
    pub fn new(world: &'a World, now: Timestamp) -> Self {
        let by_uid = world.objects.iter().filter_map(|it| Some((it.metadata.uid.as_deref()?, it))).collect();
        let mut by_owner = HashMap::<_, Vec<_>>::new();
        for object in &world.objects {
            for owner in object.owner_references() {
                by_owner.entry(&*owner.uid).or_default().push(object);
            }
        }
        Self { world, now, by_uid, by_owner }
    }

    fn owner(&self, object: &DynamicObject) -> Option<&'a DynamicObject> {
        let owners = object.owner_references().iter().filter_map(|owner| self.by_uid.get(&*owner.uid));
        owners.copied().find(|owner| level(owner) < level(object))
    }

    pub fn roots(&self) -> Vec<Entry> {
        let mut roots: Vec<_> = self.world.objects.iter().filter(|it| self.owner(it).is_none()).collect();
        roots.sort_by_key(|it| &it.metadata.namespace);
        // Two generations of Flux can each have a HelmRelease of one name. The newer is listed first.
        let mut seen = HashSet::new();
        roots.retain(|it| seen.insert((kind_of(it), &it.metadata.namespace, &it.metadata.name)));
        let entries = roots.into_iter().map(|object| self.entry(object));
        entries.filter(|entry| entry.kind != "Service" || !entry.ready || !entry.addresses.is_empty()).collect()
    }

    pub fn entry(&self, object: &DynamicObject) -> Entry {
        if level(object) == 2 {
            return self.workload(object);
        }
        let standing = Standing(object);
        let owned = self.by_owner.get(&*object.uid().unwrap_or_default()).into_iter().flatten();
        let mut children: Vec<_> = owned.filter(|it| level(it) > level(object)).map(|it| self.entry(it)).collect();
        // What is missing, or of another kind, is known only from the status.
        for listed in items(&object.data["status"]["resources"]) {
            let (kind, name) = (text(&listed["kind"]), text(&listed["name"]));
            let health = serde_json::from_value(listed["health"].clone()).unwrap_or(Health::Healthy);
            if health != Health::Healthy && !children.iter().any(|it| it.kind == kind && it.name == name) {
                let namespace = object.namespace().or(object.data["status"]["namespace"].as_str().map(String::from));
                let mut entry = Entry { kind: kind.into(), namespace, name: name.into(), ..Entry::default() };
                workload::set_health(&mut entry, health, text(&listed["message"]));
                children.push(entry);
            }
        }
        let endpoints = items(&object.data["status"]["endpoints"]).iter().filter(|it| it["kind"] == "Ingress");
        let addresses = endpoints.filter(|_| level(object) == 1).map(|it| text(&it["address"]).to_string()).collect();
        Entry {
            kind: kind_of(object).into(),
            namespace: object.namespace(),
            name: object.name_any(),
            state: standing.reason().into(),
            ready: standing.is_ready(),
            style: standing.style(),
            message: standing.message().into(),
            warnings: standing.drift().map(String::from).into_iter().collect(),
            sync_error: self.sync_error(object),
            addresses,
            children,
            ..Entry::default()
        }
    }

    fn workload(&self, object: &DynamicObject) -> Entry {
        let mut entry = workload::entry(object, self.world.node_address.as_deref());
        let Some(release) = self.owner(object) else { return entry };
        // The Release also looks at the Pods, and so knows more of the cause.
        let is_this = |it: &&serde_json::Value| it["kind"] == *entry.kind && it["name"] == *entry.name;
        let listed = items(&release.data["status"]["resources"]).iter().find(is_this);
        if let Some(listed) = listed.filter(|it| !entry.ready && it["health"] == *entry.state) {
            entry.message = text(&listed["message"]).into();
        }
        let quoted = format!("\"{}\"", entry.name);
        entry.sync_error = self.sync_error(release).filter(|error| error.message.contains(&quoted));
        entry
    }

    /// No Event says that an error has passed, so it is taken to have once something has changed since.
    fn sync_error(&self, parent: &DynamicObject) -> Option<SyncError> {
        let own = self.world.sync_errors.iter().filter(|it| Some(&it.subject.uid) == parent.metadata.uid.as_ref());
        let (last, standing) = (own.max_by_key(|event| (event.at, event.order))?, Standing(parent));
        let (at, written_at) = (Some(last.at), standing.status_written_at());
        let is_relevant = if standing.is_ready() {
            at > written_at && self.now.duration_since(last.at) < LONGEST_BACKOFF
        } else {
            at >= standing.edited_at() && (at >= written_at || standing.message().contains("Events"))
        };
        is_relevant.then(|| SyncError { at: last.at, message: last.message.clone() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::cli::cluster::inspect::{events::Event, objects::parse};

    fn minute(number: u32) -> String {
        format!("2026-01-01T00:{number:02}:00Z")
    }

    /// Edited at minute 10. Its status was written at minute 20.
    fn stack(ready: &str, message: &str) -> Value {
        let writes = json!([
            {"time": minute(10), "fieldsV1": {}},
            {"time": minute(20), "fieldsV1": {}, "subresource": "status"},
        ]);
        json!({
            "apiVersion": "terrace.dev/v1alpha1", "kind": "Stack",
            "metadata": {"name": "a", "uid": "a", "generation": 1, "managedFields": writes},
            "status": {"conditions": [{"type": "Ready", "status": ready, "message": message, "observedGeneration": 1}]},
        })
    }

    #[test]
    fn a_sync_error_is_shown_only_while_it_may_still_hold() {
        let asks = "This Stack's Events say why.";
        for (ready, message, uid, at, is_shown) in [
            ("False", "", "a", 20, true),
            ("False", "", "earlier", 20, false),
            ("False", "", "a", 15, false),
            ("False", asks, "a", 15, true),
            ("False", asks, "a", 5, false),
            ("True", "", "a", 45, true),
            ("True", "", "a", 25, false),
        ] {
            let events = parse(json!([{"metadata": {}, "involvedObject": {"uid": uid}, "lastTimestamp": minute(at)}]));
            let objects = parse(json!([stack(ready, message)]));
            let world = World { objects, sync_errors: vec![Event::read(&events[0])], node_address: None };
            let roots = Tree::new(&world, minute(50).parse().unwrap()).roots();
            assert_eq!(roots[0].sync_error.is_some(), is_shown, "{ready} {message} {uid} {at}");
        }
    }

    #[test]
    fn owners_go_by_uid_and_a_cycle_hides_nothing() {
        let object = |kind: &str, uid: &str, owner: &str| {
            let owners = json!([{"apiVersion": "v1", "kind": "Release", "name": "a", "uid": owner}]);
            json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": uid, "uid": uid, "ownerReferences": owners}})
        };
        let objects =
            json!([object("Release", "a", "b"), object("Deployment", "b", "a"), object("Deployment", "c", "old")]);
        let world = World { objects: parse(objects), ..World::default() };
        let roots = Tree::new(&world, Timestamp::UNIX_EPOCH).roots();
        let shape: Vec<_> = roots.iter().map(|root| (&*root.name, root.children.len())).collect();
        assert_eq!(shape, [("a", 1), ("c", 0)]);
    }
}
