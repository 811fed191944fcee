//! Sorts a stream's objects into resources, hooks, and what a Release cannot hold.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use terrace_core::{
    release,
    wire::{id::Id, kinds::Declared},
};

use super::{
    jobs::{self, Hooks},
    references,
    resources::Resources,
    rest::LeftOut,
    timing::{self, Timing},
    warnings::Warnings,
};

const CLUSTER_SCOPED: [&str; 14] = [
    "APIService",
    "CSIDriver",
    "CustomResourceDefinition",
    "GatewayClass",
    "IngressClass",
    "MutatingWebhookConfiguration",
    "Namespace",
    "PersistentVolume",
    "PodSecurityPolicy",
    "PriorityClass",
    "RuntimeClass",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingWebhookConfiguration",
];

pub(super) struct Sorted {
    pub resources: Vec<Value>,
    pub hooks: BTreeMap<&'static str, Vec<Value>>,
    pub left_out: Vec<LeftOut>,
    pub warnings: Warnings,
}

pub(super) fn sort(objects: &[Value], namespace: &str, kinds: &Declared, has_runner: bool) -> Sorted {
    let (waves, scope) =
        (Waves::of(objects), Scope { namespace, kinds, has_runner, stream: objects.iter().map(Id::of).collect() });
    let (mut resources, mut hooks) = (Resources::new(namespace, kinds, has_runner), Hooks::default());
    let (mut left_out, mut warnings, mut jobs) = (Vec::new(), Warnings::default(), Vec::new());
    let refused = |object: &Value, reason| LeftOut { object: object.clone(), reason, leaves_a_gap: true };
    for object in objects {
        let timing = waves.timing_of(object);
        if has_runner && stays_as_it_is(object, timing.as_ref(), namespace) {
            left_out
                .extend(resources.add(object, None, false, &mut warnings).err().map(|reason| refused(object, reason)));
            continue;
        }
        if let Some(excluded) = scope.exclusion(object, timing.as_ref()) {
            left_out.push(excluded);
            continue;
        }
        if let Some(key) = timing::unreadable_weight(object) {
            warnings.about(jobs::id_of(object), format!("has no whole number in {key}, which is taken as 0."));
        }
        if becomes_hook(object, timing.as_ref()) {
            jobs.push((object, timing));
        } else {
            let is_early = timing.as_ref().is_some_and(Timing::is_early) || waves.precedes_a_job(object);
            let added = resources.add(object, timing.as_ref(), is_early, &mut warnings);
            left_out.extend(added.err().map(|reason| refused(object, reason)));
        }
    }
    // A plain Job starts with the workloads, so it comes before the post hooks.
    jobs.sort_by_key(|(job, timing)| {
        (timing.as_ref().is_some_and(|it| !it.is_amid || it.is_early()), timing::weight(job), jobs::id_of(job).name)
    });
    for (job, timing) in jobs {
        left_out.extend(hooks.add(job, timing.as_ref(), &mut warnings).err().map(|reason| refused(job, reason)));
    }

    let (resources, hooks) = (resources.into_manifests(), hooks.lists);
    // The workloads run without a ConfigMap that none of them names, such as a large dashboard.
    let in_use = references::config_maps(resources.iter().chain(hooks.values().flatten()));
    for entry in &mut left_out {
        let id = Id::of(&entry.object);
        entry.leaves_a_gap &= !id.is_core("ConfigMap") || in_use.contains(id.name);
    }
    Sorted { resources, hooks, left_out, warnings }
}

/// Whether a runner takes it as a resource, since `spec.hooks` could not hold it.
fn stays_as_it_is(object: &Value, timing: Option<&Timing>, namespace: &str) -> bool {
    let is_elsewhere = namespace_of(object).is_some_and(|own| own != namespace);
    let cannot_be_hook = jobs::is_job(object) && (is_elsewhere || object["spec"]["suspend"] == true);
    timing.map_or(cannot_be_hook, Timing::is_only_for_deletion)
}

fn becomes_hook(object: &Value, timing: Option<&Timing>) -> bool {
    jobs::is_job(object) || (timing.is_some() && Id::of(object).is_core("Pod"))
}

/// Whether a Release could hold it, as far as its kind says.
pub(crate) fn is_of_a_held_kind(object: &Value, kinds: &Declared) -> bool {
    let id = Id::of(object);
    kinds.has(id.api_version, id.kind) || becomes_hook(object, Timing::of(object).as_ref())
}

/// Argo CD runs a Sync hook between waves, so the earlier waves are its prerequisites.
struct Waves {
    last_of_workloads: Option<i64>,
    /// Among the Sync hooks that run before that.
    last_of_jobs: Option<i64>,
}

impl Waves {
    fn of(objects: &[Value]) -> Self {
        let is_workload =
            |it: &&Value| Timing::of(it).is_none() && !jobs::is_job(it) && it["spec"]["template"].is_object();
        let last_of_workloads = objects.iter().filter(is_workload).map(timing::weight).max();
        let amid = objects.iter().filter(|it| jobs::is_job(it) && Timing::of(it).is_some_and(|timing| timing.is_amid));
        let last_of_jobs = amid.map(timing::weight).filter(|wave| Some(*wave) < last_of_workloads).max();
        Self { last_of_workloads, last_of_jobs }
    }

    fn timing_of(&self, object: &Value) -> Option<Timing> {
        let mut timing = Timing::of(object)?;
        if timing.is_amid {
            timing.settle(Some(timing::weight(object)) < self.last_of_workloads);
        }
        Some(timing)
    }

    fn precedes_a_job(&self, object: &Value) -> bool {
        Some(timing::weight(object)) < self.last_of_jobs
    }
}

/// What bounds the objects that this Release can hold.
struct Scope<'a> {
    namespace: &'a str,
    kinds: &'a Declared<'a>,
    /// A runner applies any kind, in any namespace.
    has_runner: bool,
    stream: BTreeSet<Id<'a>>,
}

impl Scope<'_> {
    /// None if only its content could keep the object out.
    fn exclusion(&self, object: &Value, timing: Option<&Timing>) -> Option<LeftOut> {
        let (reason, leaves_a_gap) = match self.why_it_never_belongs(object, timing) {
            Some(reason) => (reason, false),
            None => (self.why_it_is_out_of_reach(object)?, !release::images_in(object).is_empty()),
        };
        Some(LeftOut { object: object.clone(), reason, leaves_a_gap })
    }

    fn why_it_never_belongs(&self, object: &Value, timing: Option<&Timing>) -> Option<String> {
        if let Some(timing) = timing.filter(|timing| !timing.is_usable()) {
            let other = || format!("it is a hook for {}, which a Release does not have", timing.others.join(" and "));
            return Some(if timing.is_test() { "it is a test".into() } else { other() });
        }
        if let Some(maker) = controller_of(object).filter(|maker| self.stream.contains(maker)) {
            return Some(format!("{maker} makes it"));
        }
        let reason = match Id::of(object).kind {
            _ if jobs::is_job(object) && object["spec"]["suspend"] == true => "it is suspended, and a hook would run",
            _ if is_of_a_held_kind(object, self.kinds) => return None,
            kind if is_cluster_scoped(kind) => "it is cluster-scoped",
            "Secret" => "a Release's spec is no place for secret values",
            "Role" | "RoleBinding" => "a Release does not grant rights",
            _ => return None,
        };
        Some(reason.into())
    }

    fn why_it_is_out_of_reach(&self, object: &Value) -> Option<String> {
        let (Id { api_version, kind, .. }, namespace) = (Id::of(object), self.namespace);
        let can_be_elsewhere = self.has_runner && !becomes_hook(object, Timing::of(object).as_ref());
        if let Some(other) = namespace_of(object).filter(|own| *own != namespace && !can_be_elsewhere) {
            return Some(format!("it is in the namespace {other}, and the Release in {namespace}"));
        }
        (!is_of_a_held_kind(object, self.kinds)).then(|| {
            format!("the controller does not declare its kind. If yours does, add --kind {api_version}/{kind}")
        })
    }
}

pub(super) fn namespace_of(object: &Value) -> Option<&str> {
    object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty())
}

pub(super) fn is_cluster_scoped(kind: &str) -> bool {
    (kind.starts_with("Cluster") && kind != "Cluster") || CLUSTER_SCOPED.contains(&kind.trim_end_matches("Binding"))
}

fn controller_of(object: &Value) -> Option<Id<'_>> {
    let owner = object["metadata"]["ownerReferences"].as_array()?.iter().find(|owner| owner["controller"] == true)?;
    let [api_version, kind, name] = ["apiVersion", "kind", "name"].map(|field| owner[field].as_str());
    Some(Id { api_version: api_version?, kind: kind?, name: name? })
}
