//! Sorts a stream's objects into resources, hooks, and what a Release cannot hold.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::hooks::{self, Timing};
use crate::{
    api::common::Hook,
    builtin, hook_jobs, json,
    kinds::Declared,
    manifest::{self, Id},
    names, release,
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

#[derive(Default)]
pub struct Sorted {
    pub resources: Vec<Value>,
    pub hooks: BTreeMap<&'static str, Vec<Value>>,
    /// Each as it came, with the reason.
    pub left_out: Vec<(Value, String)>,
    pub warnings: Vec<String>,
}

pub fn sort(objects: Vec<Value>, namespace: &str, kinds: &Declared) -> Sorted {
    let is_workload = |object: &&Value| {
        Timing::of(object).is_none() && !hooks::is_job(object) && object["spec"]["template"].is_object()
    };
    let last_wave = objects.iter().filter(is_workload).map(hooks::weight).max();
    // Argo CD runs a Sync hook between waves, so the earlier waves are its prerequisites.
    let runs_before_rollout = |object: &Value| Some(hooks::weight(object)) < last_wave;
    let amid = objects.iter().filter(|object| hooks::is_job(object) && Timing::of(object).is_some_and(|it| it.is_amid));
    let early_wave = amid.filter(|job| runs_before_rollout(job)).map(hooks::weight).max();

    let (mut sorted, mut jobs) = (Sorted::default(), Vec::new());
    for object in objects {
        let mut timing = Timing::of(&object);
        if let Some(timing) = timing.as_mut().filter(|timing| timing.is_amid) {
            timing.settle(runs_before_rollout(&object));
        }
        if let Some(reason) = out_of_reach(&object, timing.as_ref(), namespace) {
            sorted.left_out.push((object, reason));
        } else if hooks::is_job(&object) || (timing.is_some() && Id::of(&object).is_core("Pod")) {
            jobs.push((object, timing));
        } else {
            let is_early = timing.is_some_and(|timing| timing.is_early()) || Some(hooks::weight(&object)) < early_wave;
            sorted.add_resource(object, is_early, namespace, kinds);
        }
    }
    // A plain Job starts with the workloads, so it comes before the post hooks.
    jobs.sort_by_cached_key(|(job, timing)| {
        (timing.as_ref().is_some_and(|it| !it.is_amid || it.is_early()), hooks::weight(job), name_of(job).to_string())
    });
    for (job, timing) in jobs {
        sorted.add_hook(job, timing);
    }
    sorted
}

fn name_of(object: &Value) -> &str {
    let metadata = &object["metadata"];
    metadata["name"].as_str().or(metadata["generateName"].as_str()).unwrap_or("job").trim_end_matches(['-', '.'])
}

fn out_of_reach(object: &Value, timing: Option<&Timing>, namespace: &str) -> Option<String> {
    let elsewhere = object["metadata"]["namespace"].as_str().filter(|own| !own.is_empty() && *own != namespace);
    match (timing.filter(|timing| !timing.is_usable()), elsewhere) {
        (Some(timing), _) if timing.is_test() => Some("it is a test".into()),
        (Some(timing), _) => {
            Some(format!("it is a hook for {}, which a Release does not have", timing.others.join(" and ")))
        }
        _ if hooks::is_job(object) && object["spec"]["suspend"] == true => {
            Some("it is suspended, and a hook would run".into())
        }
        (_, Some(other)) => Some(format!("it is in the namespace {other}, and the Release in {namespace}")),
        _ => None,
    }
}

impl Sorted {
    fn add_resource(&mut self, object: Value, is_early: bool, namespace: &str, kinds: &Declared) {
        let id = Id::of(&object);
        let cleaned = match id.kind {
            _ if kinds.has(id.api_version, id.kind) => self.clean(&object, namespace, kinds),
            kind if (kind.starts_with("Cluster") && kind != "Cluster")
                || CLUSTER_SCOPED.contains(&kind.trim_end_matches("Binding")) =>
            {
                Err("it is cluster-scoped".into())
            }
            "Secret" => Err("a Release's spec is no place for secret values".into()),
            "Role" | "RoleBinding" => Err("a Release does not grant rights".into()),
            kind => Err(format!(
                "the controller does not declare its kind. If yours does, add --kind {}/{kind}",
                id.api_version
            )),
        };
        let mut resource = match cleaned {
            Ok(resource) => resource,
            Err(reason) => return self.left_out.push((object, reason)),
        };
        // A chart may have one object twice: as a hook, so that it exists early, and as itself.
        let twin =
            self.resources.iter().position(|known| Id::of(known) == id).map(|index| self.resources.remove(index));
        let was_early = twin.as_ref().is_some_and(|twin| manifest::annotation(twin, release::PHASE).is_some());
        if let Some(mut twin) = twin {
            let is_hook = Timing::of(&object).is_some();
            if is_hook && !was_early {
                std::mem::swap(&mut twin, &mut resource);
            }
            let which = if is_hook == was_early { "the last" } else { "the one that is no hook" };
            self.warnings.push(format!("{id} comes twice, and {which} is kept."));
        }
        if manifest::annotation(&resource, "helm.sh/resource-policy") == Some("keep") && !id.is_claim() {
            self.warnings
                .push(format!("{id} is one that Helm would keep. A Release keeps only claims, so it goes with it."));
        }
        if is_early || was_early {
            resource["metadata"]["annotations"][release::PHASE] = "BeforeHooks".into();
        }
        self.resources.push(resource);
    }

    fn clean(&mut self, object: &Value, namespace: &str, kinds: &Declared) -> Result<Value, String> {
        let mut resource = object.clone();
        hooks::strip_annotations(&mut resource);
        self.drop_overridden_variables(Id::of(object), &mut resource);
        // An object that was read from a cluster.
        if let Some(metadata) = resource["metadata"].as_object_mut() {
            metadata.retain(|key, _| !["uid", "resourceVersion", "managedFields"].contains(&key.as_str()));
        }
        if let Some(annotations) = resource.pointer_mut("/metadata/annotations").and_then(Value::as_object_mut) {
            annotations.retain(|key, _| {
                !key.ends_with("/last-applied-configuration") && key != "deployment.kubernetes.io/revision"
            });
        }
        let cleaned = manifest::clean_all(vec![resource], namespace, kinds, builtin::check_types);
        let explain = |error: json::FieldError| {
            error.to_string().trim_start_matches("spec.resources[0]").trim_start_matches(['.', ':', ' ']).to_string()
        };
        cleaned.map(|mut cleaned| cleaned.remove(0)).map_err(explain)
    }

    fn add_hook(&mut self, object: Value, timing: Option<Timing>) {
        let id = Id { name: name_of(&object), ..Id::of(&object) };
        let mut job = hooks::job_spec(&object);
        self.drop_overridden_variables(id, &mut job);
        let is_taken = |name: &String| self.hooks.values().flatten().any(|hook| hook["name"] == *name);
        let candidates = (2..).map(|number| format!("{}-{number}", id.name)).map(|name| names::label_value(&name));
        let name = [names::label_value(id.name)].into_iter().chain(candidates).take(1000).find(|name| !is_taken(name));
        let hook = json!({"name": name, "job": job});
        if let Err(error) = json::from_value::<Hook>(&hook).and_then(|hook| hook_jobs::validate("", &[hook])) {
            let reason = error.to_string().trim_start_matches("[0].").to_string();
            return self.left_out.push((object, reason));
        }
        let mut warn = |text: String| self.warnings.push(format!("{id} {text}"));
        if object["spec"].get("ttlSecondsAfterFinished").is_some_and(|ttl| !ttl.is_null()) {
            warn("loses its ttlSecondsAfterFinished: a Release keeps its last Jobs.".into());
        }
        let advice = "If the workloads wait for it, move it to preInstall and preUpgrade.";
        match &timing {
            None => warn(format!("is no hook, and becomes a post Job. {advice}")),
            Some(timing) if !timing.others.is_empty() => {
                warn(format!("will not run for {}.", timing.others.join(" or ")));
            }
            Some(timing) if timing.is_amid && timing.is_early() => {
                warn("is a Sync hook, and by its wave becomes a pre Job.".into());
            }
            Some(timing) if timing.is_amid => {
                warn(format!("is a Sync hook, and by its wave becomes a post Job. {advice}"));
            }
            Some(_) => {}
        }
        for list in timing.map_or(hooks::POST.to_vec(), |timing| timing.lists) {
            self.hooks.entry(list).or_default().push(hook.clone());
        }
    }

    /// Kubernetes takes the last of two variables with one name, and Metacontroller cannot keep both.
    fn drop_overridden_variables(&mut self, id: Id, value: &mut Value) {
        if let Some(env) = value.get_mut("env").and_then(Value::as_array_mut) {
            let all = std::mem::take(env);
            for (index, entry) in all.iter().enumerate() {
                let name = entry["name"].as_str();
                let namesakes = || all.iter().enumerate().filter(|(_, other)| other["name"].as_str() == name);
                match name.filter(|_| namesakes().any(|(_, it)| it != entry) && namesakes().any(|(at, _)| at > index)) {
                    Some(name) => {
                        let is_used = all[index..]
                            .iter()
                            .any(|it| it["value"].as_str().is_some_and(|it| it.contains(&format!("$({name})"))));
                        let more = if is_used {
                            " Another variable refers to it, and its value will change: mend that."
                        } else {
                            ""
                        };
                        self.warnings.push(format!("{id} sets {name} twice, and the last is kept.{more}"));
                    }
                    None => env.push(entry.clone()),
                }
            }
        }
        match value {
            Value::Object(fields) => fields.values_mut().for_each(|it| self.drop_overridden_variables(id, it)),
            Value::Array(items) => items.iter_mut().for_each(|it| self.drop_overridden_variables(id, it)),
            _ => {}
        }
    }

    /// The Secrets that were left out, and without which a workload or an upgrade's Job cannot start.
    pub fn needed_secrets(&self) -> BTreeSet<&str> {
        fn uses(value: &Value, secret: &str) -> bool {
            let names_it = |(key, it): (&String, &Value)| {
                ["secret", "secretRef", "secretKeyRef"].contains(&key.as_str())
                    && (it["name"] == secret || it["secretName"] == secret)
                    && it["optional"] != true
            };
            match value {
                Value::Object(fields) => fields.iter().any(|field| names_it(field) || uses(field.1, secret)),
                Value::Array(items) => items.iter().any(|item| uses(item, secret)),
                _ => false,
            }
        }
        let upgrade_hooks =
            self.hooks.iter().filter(|(list, _)| list.ends_with("Upgrade")).flat_map(|(_, hooks)| hooks);
        let users: Vec<&Value> = self.resources.iter().chain(upgrade_hooks).collect();
        let secrets = self.left_out.iter().map(|(object, _)| Id::of(object)).filter(|id| id.is_core("Secret"));
        secrets.map(|id| id.name).filter(|name| users.iter().any(|user| uses(user, name))).collect()
    }
}
