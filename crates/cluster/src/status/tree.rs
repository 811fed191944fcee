//! Arranges objects under their owners, and describes each.

use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;
use terrace_core::api::health::{Endpoint, Health};

use super::{
    entry::{Entry, SyncError},
    repository, workload,
    world::World,
};
use crate::{
    objects::{events::Event, is_owned_by, kind_of, read},
    parent::{Parent, Standing, SyncDoubt},
};

/// An owner is above what it owns, so owners that form a cycle make no endless tree.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Level {
    Top,
    Member,
    Workload,
}

fn level(object: &DynamicObject) -> Level {
    match kind_of(object) {
        "Environment" | "Repository" => Level::Top,
        "Stack" | "Release" | "Proposal" => Level::Member,
        _ => Level::Workload,
    }
}

/// What a Release's or an Environment's status says of one of its resources.
#[derive(Deserialize)]
struct Listed {
    kind: String,
    name: String,
    health: Health,
    #[serde(default)]
    message: String,
}

/// Each is read on its own, so that a health which this version does not know hides no other resource.
fn listed_by(parent: &DynamicObject) -> impl Iterator<Item = Listed> {
    let resources = parent.data["status"]["resources"].as_array();
    resources.into_iter().flatten().filter_map(read)
}

pub(super) struct Tree<'a> {
    world: &'a World,
    now: Timestamp,
    by_uid: HashMap<&'a str, &'a DynamicObject>,
    by_owner: HashMap<&'a str, Vec<&'a DynamicObject>>,
}

impl<'a> Tree<'a> {
    pub(super) fn new(world: &'a World, now: Timestamp) -> Self {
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

    pub(super) fn roots(&self) -> Vec<Entry> {
        let mut roots: Vec<_> = self.world.objects.iter().filter(|it| self.owner(it).is_none()).collect();
        roots.sort_by_key(|it| &it.metadata.namespace);
        // Two generations of Flux can each have a HelmRelease of one name. The newer is listed first.
        let mut seen = HashSet::new();
        roots.retain(|it| seen.insert((kind_of(it), &it.metadata.namespace, &it.metadata.name)));
        let entries = roots.into_iter().map(|object| self.entry(object));
        entries.filter(|entry| entry.kind != "Service" || !entry.ready || !entry.addresses.is_empty()).collect()
    }

    /// The object that was asked for. A Repository also has below it what follows it, which is otherwise elsewhere.
    pub(super) fn chosen(&self, object: &DynamicObject) -> Entry {
        let mut entry = self.entry(object);
        if kind_of(object) == "Repository" {
            for other in self.world.objects.iter().filter(|it| !is_owned_by(it, object)) {
                let follows = repository::followed_refs(other, &entry.name);
                if !follows.is_empty() {
                    entry.children.push(Entry { follows, children: Vec::new(), ..self.entry(other) });
                }
            }
        }
        entry
    }

    fn entry(&self, object: &DynamicObject) -> Entry {
        let endpoints: Vec<Endpoint> = match level(object) {
            Level::Workload => return self.workload(object),
            Level::Member => read(&object.data["status"]["endpoints"]),
            Level::Top => Vec::new(),
        };
        // A Service shows its own addresses, but an Ingress has no entry.
        let ingresses = endpoints.into_iter().filter(|endpoint| endpoint.kind == "Ingress");
        let parent = Parent::of(object);
        let Standing { state, message, mood } = parent.standing();
        let mut entry = Entry {
            kind: kind_of(object).into(),
            namespace: object.namespace(),
            name: object.name_any(),
            state,
            ready: parent.is_ready(),
            mood,
            message,
            warnings: Vec::from_iter(parent.drift().map(String::from)),
            sync_error: self.sync_error(object),
            addresses: ingresses.map(|ingress| ingress.address).collect(),
            children: self.children(object),
            ..Entry::default()
        };
        repository::describe(&mut entry, object);
        entry
    }

    fn children(&self, parent: &DynamicObject) -> Vec<Entry> {
        let owned = self.by_owner.get(&*parent.uid().unwrap_or_default()).into_iter().flatten();
        let mut children: Vec<_> = owned.filter(|it| level(it) > level(parent)).map(|it| self.entry(it)).collect();
        // What is missing, or of another kind, is known only from the status.
        for Listed { kind, name, health, message } in listed_by(parent) {
            if health != Health::Healthy && !children.iter().any(|it| it.kind == kind && it.name == name) {
                let namespace = parent.namespace().or_else(|| read(&parent.data["status"]["namespace"]));
                let mut entry = Entry { kind, namespace, name, ..Entry::default() };
                entry.set_health(health, &message);
                children.push(entry);
            }
        }
        children
    }

    fn workload(&self, object: &DynamicObject) -> Entry {
        let mut entry = workload::entry(object, self.world.node_address.as_deref());
        let Some(release) = self.owner(object) else { return entry };
        // The Release also looks at the Pods, and so knows more of the cause.
        if let Some(listed) = listed_by(release).find(|it| it.kind == entry.kind && it.name == entry.name)
            && !entry.ready
            && listed.health.to_string() == entry.state
        {
            entry.message = listed.message;
        }
        // Metacontroller's Event is about the Release. Only the name that the API server quotes ties it to a child.
        let quoted = format!("\"{}\"", entry.name);
        entry.sync_error = self.sync_error(release).filter(|error| error.message.contains(&quoted));
        entry
    }

    fn sync_error(&self, object: &DynamicObject) -> Option<SyncError> {
        let last = Event::latest_about(object, &self.world.sync_errors)?;
        let may_still_hold = SyncDoubt::of(object).may_still_hold(last.at, self.now);
        may_still_hold.then(|| SyncError { at: last.at, message: last.message.clone() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::objects::parse;

    fn minute(number: u32) -> String {
        format!("2026-01-01T00:{number:02}:00Z")
    }

    /// Edited at minute 10. Its status was written at minute 20.
    fn stack(ready: &str, awaits_write: bool) -> Value {
        let writes = json!([
            {"time": minute(10), "fieldsV1": {}},
            {"time": minute(20), "fieldsV1": {}, "subresource": "status"},
        ]);
        json!({
            "apiVersion": "terrace.dev/v1alpha1", "kind": "Stack",
            "metadata": {"name": "a", "uid": "a", "generation": 1, "managedFields": writes},
            "status": {
                "conditions": [{"type": "Ready", "status": ready, "observedGeneration": 1}],
                "awaitsWrite": awaits_write,
            },
        })
    }

    #[test]
    fn a_sync_error_is_shown_only_while_it_may_still_hold() {
        for (ready, awaits_write, uid, at, is_shown) in [
            ("False", false, "a", 20, true),
            ("False", false, "earlier", 20, false),
            ("False", false, "a", 15, false),
            ("False", true, "a", 15, true),
            ("False", true, "a", 5, false),
            ("True", false, "a", 45, true),
            ("True", false, "a", 25, false),
        ] {
            let events = parse(json!([{"metadata": {}, "involvedObject": {"uid": uid}, "lastTimestamp": minute(at)}]));
            let objects = parse(json!([stack(ready, awaits_write)]));
            let world = World { objects, sync_errors: vec![Event::read(&events[0])], node_address: None };
            let roots = Tree::new(&world, minute(50).parse().unwrap()).roots();
            assert_eq!(roots[0].sync_error.is_some(), is_shown, "{ready} {awaits_write} {uid} {at}");
        }
    }

    #[test]
    fn a_repository_has_its_own_stacks_below_it_and_its_followers_only_when_it_is_chosen() {
        let api_version = "terrace.dev/v1alpha1";
        let object = |kind: &str, name: &str, spec: Value| json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "uid": name}, "spec": spec});
        let from = |name: &str| json!({"sources": [{"repository": {"name": name, "ref": "main"}}]});
        let (mut infra, mut made) = (object("Repository", "infra", json!({})), object("Stack", "made", from("infra")));
        infra["status"] = json!({"pullRequests": [{"number": 6, "state": "OfANewerServer"}, {"number": 7}]});
        made["metadata"]["ownerReferences"] = json!([
            {"apiVersion": "v1", "kind": "Namespace", "name": "shop", "uid": "shop"},
            {"apiVersion": api_version, "kind": "Repository", "name": "infra", "uid": "infra", "controller": true},
        ]);
        let chart = object("Release", "chart", json!({"chart": from("infra")}));
        let objects = parse(json!([infra, made, object("Stack", "other", from("other")), chart]));
        let world = World { objects, ..World::default() };
        let tree = Tree::new(&world, Timestamp::UNIX_EPOCH);
        let names = |entries: &[Entry]| entries.iter().map(|it| it.name.clone()).collect::<Vec<_>>().join(" ");

        let roots = tree.roots();
        assert_eq!([names(&roots), names(&roots[0].children)], ["infra other chart", "made"]);
        let chosen = tree.chosen(&world.objects[0]);
        assert_eq!(names(&chosen.children), "made chart");
        assert_eq!(chosen.children[0].repository.as_deref(), Some("infra"));
        assert_eq!(chosen.children[1].follows, ["main"]);
        assert_eq!(chosen.pull_requests.iter().map(|it| it.number).collect::<Vec<_>>(), [7]);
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
