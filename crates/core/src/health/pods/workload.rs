//! Finds the Pod that best explains why a workload is not ready.

use std::collections::HashMap;

use serde::Deserialize;

use super::{Pod, Template};
use crate::wire::observed::{Labels, Object, Objects, Text, or_default};

#[derive(Deserialize)]
struct Spec<'a> {
    #[serde(borrow)]
    selector: Selector<'a>,
    #[serde(borrow)]
    template: Template<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    /// A StatefulSet's.
    #[serde(borrow)]
    update_revision: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Selector<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    match_labels: Labels<'a>,
    #[serde(borrow, deserialize_with = "or_default")]
    match_expressions: Vec<Requirement<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Requirement<'a> {
    #[serde(borrow)]
    key: Text<'a>,
    #[serde(borrow)]
    operator: Text<'a>,
    #[serde(borrow, deserialize_with = "or_default")]
    values: Vec<Text<'a>>,
}

impl Selector<'_> {
    /// An empty one, which no workload may have, selects nothing.
    pub fn selects(&self, labels: &Labels) -> bool {
        let holds = |requirement: &Requirement| {
            let value = labels.get(&*requirement.key);
            let is_listed = value.is_some_and(|value| requirement.values.iter().any(|listed| **listed == **value));
            match &*requirement.operator {
                "In" => is_listed,
                "NotIn" => !is_listed,
                "Exists" => value.is_some(),
                "DoesNotExist" => value.is_none(),
                _ => false,
            }
        };
        !(self.match_labels.is_empty() && self.match_expressions.is_empty())
            && includes(labels, &self.match_labels)
            && self.match_expressions.iter().all(holds)
    }
}

fn includes(labels: &Labels, wanted: &Labels) -> bool {
    wanted.iter().all(|(key, value)| labels.get(&**key).is_some_and(|found| **found == **value))
}

/// A migration's Pod often has the labels of the Deployment beside it.
fn belongs_to_another(pod: &Object, workload: &Object) -> bool {
    pod.controller().is_some_and(|owner| {
        if owner.kind == "ReplicaSet" && workload.kind != "ReplicaSet" {
            owner.name.rsplit_once('-').is_none_or(|(stem, _hash)| stem != workload.name())
        } else {
            *owner.kind != *workload.kind || owner.name != workload.name()
        }
    })
}

struct Member<'a> {
    pod: Pod<'a>,
    /// Of the template that it was made from.
    hash: Option<Text<'a>>,
    fits_template: bool,
}

impl<'a> Member<'a> {
    fn read(
        object: &'a Object<'a>,
        labels: &Labels<'a>,
        workload: &Object,
        spec: &Spec,
        status: &Status,
    ) -> Option<Self> {
        if !spec.selector.selects(labels)
            || object.metadata.namespace != *workload.metadata.namespace
            || belongs_to_another(object, workload)
        {
            return None;
        }
        let pod = Pod::read(object).filter(|pod| !pod.has_ended())?;
        let has_labels = includes(labels, spec.template.labels());
        let hash = labels.get("pod-template-hash").or_else(|| labels.get("controller-revision-hash")).cloned();
        let fits_template = match &hash {
            Some(hash) if !status.update_revision.is_empty() => **hash == *status.update_revision,
            _ => {
                let own = pod.spec();
                let mut wanted = spec.template.spec.all();
                has_labels && wanted.all(|it| own.container(&it.name).is_some_and(|found| *found.image == *it.image))
            }
        };
        Some(Self { pod, hash, fits_template })
    }
}

/// The Pods in view, with their labels, which are read once for all workloads.
pub struct Neighbours<'a> {
    pods: Vec<(&'a Object<'a>, Labels<'a>)>,
    /// The positions of those with each label, by its key and then its value.
    by_label: HashMap<Text<'a>, HashMap<Text<'a>, Vec<usize>>>,
}

impl<'a> Neighbours<'a> {
    pub fn among(related: &'a Objects<'a>) -> Self {
        Self::of(related.of_kind("v1", "Pod"))
    }

    /// `pods` are in the order of their names.
    pub fn of(pods: impl Iterator<Item = &'a Object<'a>>) -> Self {
        let pods = pods.filter(|pod| !pod.is_being_deleted());
        let pods: Vec<_> = pods.map(|pod| (pod, pod.labels())).collect();
        let mut by_label = HashMap::<_, HashMap<_, Vec<_>>>::new();
        for (position, (_, labels)) in pods.iter().enumerate() {
            for (key, value) in labels {
                by_label.entry(key.clone()).or_default().entry(value.clone()).or_default().push(position);
            }
        }
        Self { pods, by_label }
    }

    /// The positions of the Pods that meet the selector's rarest demand for a label.
    fn candidates(&self, selector: &Selector) -> Vec<usize> {
        let with = |key: &Text, value: &Text| {
            let positions = self.by_label.get(&**key).and_then(|by_value| by_value.get(&**value));
            positions.map_or(&[][..], Vec::as_slice)
        };
        let exact = selector.match_labels.iter().map(|(key, value)| vec![with(key, value)]);
        let listed = selector.match_expressions.iter().filter(|requirement| requirement.operator == "In");
        let listed = listed.map(|it| it.values.iter().map(|value| with(&it.key, value)).collect());
        let rarest = exact.chain(listed).min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let mut positions = rarest.map_or_else(|| (0..self.pods.len()).collect(), |lists| lists.concat());
        positions.sort_unstable();
        positions
    }

    /// What they say about why `workload` is not ready. Those of its newest template come first.
    pub fn obstacle_of(&self, workload: &Object) -> Option<String> {
        let (spec, status): (Spec, Status) = (workload.spec().ok()?, workload.status().unwrap_or_default());
        let candidates = self.candidates(&spec.selector).into_iter().map(|position| &self.pods[position]);
        let members: Vec<Member> =
            candidates.filter_map(|(pod, labels)| Member::read(pod, labels, workload, &spec, &status)).collect();
        // Age alone would mislead after a rollback, and images alone when only a variable has changed.
        let newest = members.iter().max_by_key(|it| (it.fits_template, it.pod.object.metadata.creation_timestamp))?;
        let is_old = |it: &Member| (it.fits_template, &it.hash) != (newest.fits_template, &newest.hash);
        let waits: Vec<_> = members.iter().filter_map(|it| Some((is_old(it), it.pod.wait()?, &it.pod))).collect();
        let (is_old, best, _) = waits.iter().min_by_key(|(is_old, wait, _)| (*is_old, wait.rank))?;
        // Replicas crash out of step, so the one to name is the first by name, even if it is up just now.
        let (_, _, pod) = waits.iter().find(|(age, wait, _)| age == is_old && wait.reads_like(best))?;
        Some(best.describe(&pod.title()))
    }
}
