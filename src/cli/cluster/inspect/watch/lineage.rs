//! Who owns whom. Nothing is forgotten, since an Event can come after its object has gone.

use std::collections::{HashMap, HashSet};

use kube::{ResourceExt, api::DynamicObject};
use terrace_core::api::names;

use crate::cli::cluster::inspect::events::{Event, Subject};

#[derive(Default)]
pub struct Lineage {
    root: String,
    /// By UID.
    owners: HashMap<String, Vec<String>>,
    /// For what went before it could be seen: the maker of each Pod by name, and what each parent's Jobs are called.
    makers: HashMap<String, String>,
    prefixes: HashMap<String, String>,
}

impl Lineage {
    pub fn of(root: &str) -> Self {
        Self { root: root.into(), ..Self::default() }
    }

    pub fn learn(&mut self, kind: &str, object: &DynamicObject) {
        let uid = object.uid().unwrap_or_default();
        if matches!(kind, "Stack" | "Release") {
            self.prefixes.insert(uid.clone(), names::child_prefix(kind, &object.name_any(), &uid));
        }
        self.owners.insert(uid, object.owner_references().iter().map(|owner| owner.uid.clone()).collect());
    }

    pub fn learn_from(&mut self, event: &Event) {
        if let Some(pod) = event.created_pod() {
            self.makers.insert(pod.into(), event.subject.uid.clone());
        }
    }

    fn descends(&self, uid: &str) -> bool {
        let (mut open, mut seen) = (vec![uid], HashSet::new());
        while let Some(uid) = open.pop() {
            if uid == self.root {
                return true;
            }
            if seen.insert(uid) {
                open.extend(self.owners.get(uid).into_iter().flatten().map(String::as_str));
            }
        }
        false
    }

    pub fn includes(&self, Subject { kind, name, uid }: &Subject) -> bool {
        if self.owners.contains_key(uid) || !matches!(kind.as_str(), "Pod" | "Job") {
            return self.descends(uid);
        }
        let by_name = self.prefixes.iter().filter(|(_, prefix)| name.starts_with(*prefix)).map(|(parent, _)| parent);
        by_name.chain(self.makers.get(name).filter(|_| kind == "Pod")).any(|owner| self.descends(owner))
    }

    /// Whether the Job is a run or a hook, and not, say, a CronJob's.
    pub fn is_own_job(&self, uid: &str) -> bool {
        let mut owners = self.owners.get(uid).into_iter().flatten();
        owners.any(|owner| self.prefixes.contains_key(owner) && self.descends(owner))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lineage(objects: &[(&str, &str, &str)]) -> Lineage {
        let mut lineage = Lineage::of("env");
        for (kind, uid, owner) in objects {
            let owner = json!({"apiVersion": "v1", "kind": "Any", "name": "x", "uid": owner});
            let object = json!({"metadata": {"name": "x", "uid": uid, "ownerReferences": [owner]}});
            lineage.learn(kind, &serde_json::from_value(object).unwrap());
        }
        lineage
    }

    fn subject(kind: &str, name: &str, uid: &str) -> Subject {
        Subject { kind: kind.into(), name: name.into(), uid: uid.into() }
    }

    #[test]
    fn descent_goes_by_uid_and_ends_in_a_cycle() {
        let lineage = lineage(&[
            ("Environment", "env", ""),
            ("Release", "release", "env"),
            ("Job", "hook", "release"),
            ("CronJob", "cron", "release"),
            ("Job", "nightly", "cron"),
            ("Pod", "pod", "nightly"),
            ("Job", "namesake", "earlier-release"),
            ("Pod", "a", "b"),
            ("Pod", "b", "a"),
        ]);
        let included =
            ["env", "pod", "namesake", "a", "unknown"].map(|uid| lineage.includes(&subject("Pod", "x", uid)));
        assert_eq!(included, [true, true, false, false, false]);
        assert_eq!(["hook", "nightly", "namesake"].map(|uid| lineage.is_own_job(uid)), [true, false, false]);
    }

    #[test]
    fn what_was_never_seen_is_known_by_its_maker() {
        let mut lineage = lineage(&[("Release", "release", "env"), ("Any", "set", "release"), ("Pod", "other", "z")]);
        for message in ["Created pod: web-1", "create Pod db-0 in StatefulSet db successful"] {
            let event = json!({"metadata": {}, "involvedObject": {"uid": "set"}, "reason": "SuccessfulCreate", "message": message});
            lineage.learn_from(&Event::read(&serde_json::from_value(event).unwrap()));
        }
        let [own, earlier] = ["release", "earlier"].map(|uid| names::child_prefix("Release", "x", uid) + "1");
        let included =
            ["web-1", "db-0", &own, &earlier, "web-2"].map(|it| lineage.includes(&subject("Pod", it, "gone")));
        assert_eq!(included, [true, true, true, false, false]);
        assert!(!lineage.includes(&subject("Pod", "db-0", "other")));
    }
}
