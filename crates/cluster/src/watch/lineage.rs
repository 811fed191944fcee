//! Knows who owns whom. Nothing is forgotten, since an Event can come after its object has gone.

use std::collections::{HashMap, HashSet};

use kube::{ResourceExt, api::DynamicObject};
use terrace_core::api::names;

use crate::objects::events::{Event, Subject};

/// Kubernetes cuts the start of a generated name to this many bytes, and adds [`RANDOM_BYTES`].
const STEM_BYTES: usize = 58;
const RANDOM_BYTES: usize = 5;

#[derive(Default)]
pub(super) struct Lineage {
    root: String,
    /// By UID.
    owners: HashMap<String, Vec<String>>,
    /// For a Pod that went before it could be seen: the controllers that have said that they made something.
    makers: HashSet<Subject>,
    /// For a Job that went before it could be seen: what the names of each parent's Jobs begin with, by its UID.
    prefixes: HashMap<String, String>,
}

impl Lineage {
    pub(super) fn of(root: &str) -> Self {
        Self { root: root.into(), ..Self::default() }
    }

    pub(super) fn learn(&mut self, kind: &str, object: &DynamicObject) {
        let uid = object.uid().unwrap_or_default();
        if matches!(kind, "Stack" | "Release" | "Proposal") {
            self.prefixes.insert(uid.clone(), names::child_prefix(kind, &object.name_any(), &uid));
        }
        self.owners.insert(uid, object.owner_references().iter().map(|owner| owner.uid.clone()).collect());
    }

    pub(super) fn learn_from(&mut self, event: &Event) {
        if event.reason == "SuccessfulCreate" {
            self.makers.insert(event.subject.clone());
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

    pub(super) fn includes(&self, Subject { kind, name, uid }: &Subject) -> bool {
        if self.owners.contains_key(uid) || !matches!(kind.as_str(), "Pod" | "Job") {
            return self.descends(uid);
        }
        let by_name = self.prefixes.iter().filter(|(_, prefix)| name.starts_with(*prefix)).map(|(parent, _)| parent);
        let makers = self.makers.iter().filter(|maker| kind == "Pod" && is_named_by(name, maker));
        by_name.chain(makers.map(|maker| &maker.uid)).any(|owner| self.descends(owner))
    }

    /// Whether the Job is a run or a hook, and not, say, a CronJob's.
    pub(super) fn is_own_job(&self, uid: &str) -> bool {
        let mut owners = self.owners.get(uid).into_iter().flatten();
        owners.any(|owner| self.prefixes.contains_key(owner) && self.descends(owner))
    }
}

/// Whether `maker` would give one of its Pods that name: its own, and then an index, random letters, or for a Job both.
fn is_named_by(pod: &str, maker: &Subject) -> bool {
    let stem = format!("{}-", maker.name);
    if pod.len() == STEM_BYTES + RANDOM_BYTES && stem.get(..STEM_BYTES).is_some_and(|cut| pod.starts_with(cut)) {
        return true;
    }
    let Some(rest) = pod.strip_prefix(&stem) else { return false };
    let is_index = |text: &str| text.parse::<u32>().is_ok();
    match rest.split_once('-') {
        None if maker.kind == "StatefulSet" => is_index(rest),
        None => rest.len() == RANDOM_BYTES,
        Some((index, random)) => maker.kind == "Job" && is_index(index) && random.len() == RANDOM_BYTES,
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
        let long = "l".repeat(60);
        for (kind, name) in [("ReplicaSet", "web-5d"), ("StatefulSet", "db"), ("Job", "seed"), ("DaemonSet", &long)] {
            let maker = json!({"kind": kind, "name": name, "uid": "set"});
            let event = json!({"metadata": {}, "involvedObject": maker, "reason": "SuccessfulCreate"});
            lineage.learn_from(&Event::read(&serde_json::from_value(event).unwrap()));
        }
        let [own, earlier] = ["release", "earlier"].map(|uid| names::child_prefix("Release", "x", uid) + "1");
        for name in ["web-5d-x7k2p", "db-0", "seed-3-x7k2p", &format!("{}x7k2p", &long[..58]), &own] {
            assert!(lineage.includes(&subject("Pod", name, "gone")), "{name}");
        }
        for name in ["web-6f-x7k2p", "db-proxy", "db-proxy-0", "seed-other-x7k2p", &earlier] {
            assert!(!lineage.includes(&subject("Pod", name, "gone")), "{name}");
        }
        assert!(!lineage.includes(&subject("Pod", "db-0", "other")));
    }
}
