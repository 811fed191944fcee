//! Runs a user's Job at most once, however stale the view.
//!
//! The Job is created suspended, and let go only once a receipt names its UID: a copy made again from a stale view
//! has another UID, and never runs. A second receipt keeps the result after the Job is gone. Receipts are
//! ControllerRevisions, which are immutable, so the first decision to take a name wins it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Job;
use crate::{
    api::{common::Hook, names},
    manifest::{self, merge},
    text::json::FieldError,
    wire::{
        child::Child,
        observed::{Object, Request},
        related::Rules,
    },
};

const RECEIPT_VERSION: u32 = 1;

/// One fact about a Job. A stored format.
#[derive(Debug, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct Receipt {
    version: u32,
    job_uid: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    failure: Option<String>,
    /// In a first receipt: this Job is never let go, and a stand-in runs in its place.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    replaced: bool,
}

impl Receipt {
    fn naming(job_uid: &str) -> Self {
        Self { version: RECEIPT_VERSION, job_uid: job_uid.into(), failure: None, replaced: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It has not been let go, and was not to be started.
    Skipped,
    /// With what keeps its Pod from running, if that is known.
    UnderWay(Option<String>),
    Succeeded,
    Failed(String),
}

/// What the Job is told, and how its Pods are found.
pub struct Context<'a> {
    pub labels: &'a BTreeMap<String, String>,
    pub env: &'a [(&'a str, String)],
}

/// What to do about a Job that has not been let go. One that has is always seen through.
#[derive(Clone, Copy)]
pub enum Intent<'a> {
    Start(&'a Hook, &'a Context<'a>),
    /// It may be due again later, and a receipt that is not yet in view may already name it.
    Keep,
    GiveUp,
}

/// The name of the Job that does the work of the one called `name`: its own, or that of a stand-in.
pub fn acting_name(request: &Request, name: &str) -> Result<String, FieldError> {
    let mut name = name.to_owned();
    while has_room_for_stand_in(&name) && needs_stand_in(request, &name)? {
        name.push('r');
    }
    Ok(name)
}

fn has_room_for_stand_in(name: &str) -> bool {
    name.len() < 63
}

fn needs_stand_in(request: &Request, name: &str) -> Result<bool, FieldError> {
    let started = read_receipt(request, &format!("{name}-started"))?;
    let ended = read_receipt(request, &format!("{name}-ended"))?;
    // Once a stand-in is chosen it stays so, even if the Job that it stands in for is deleted.
    let stand_in_has_started = find(request, "apps/v1", "ControllerRevision", &format!("{name}r-started")).is_some();
    if stand_in_has_started || started.as_ref().is_some_and(|started| started.replaced) {
        return Ok(true);
    }
    if let Some(ended) = ended {
        // A stale view takes a Job that a foreground deletion has removed for one that a person gave up, and may write
        // its second receipt too late for that deletion to remove it. The loss of the first receipt tells the two apart.
        return Ok(ended.failure == Some(vanished(name)) && started.is_none() && request.parent.is_being_deleted());
    }
    // Nothing can let an orphan go any more, so another Job takes its place, unless it is only a copy.
    let Some(orphan) = orphan(request, name)? else { return Ok(false) };
    let is_chosen = started.is_none_or(|started| orphan.object.metadata.uid == *started.job_uid);
    Ok(is_chosen && !was_let_go(&orphan))
}

/// Takes the Job with this [`acting_name`] one step on, adding to `changed` the children to create or change, and to
/// `dropped` the ones to delete.
pub fn advance(
    request: &Request,
    name: &str,
    intent: Intent,
    changed: &mut Vec<Child>,
    dropped: &mut Vec<String>,
) -> Result<Progress, FieldError> {
    let namespace = &request.parent.metadata.namespace;
    let job = find(request, "batch/v1", "Job", name).map(Job::read).transpose()?;
    let (started_name, ended_name) = (format!("{name}-started"), format!("{name}-ended"));
    let started = read_receipt(request, &started_name)?;
    let ended = read_receipt(request, &ended_name)?;

    if let Some(orphan) = orphan(request, name)?.filter(|orphan| was_let_go(orphan) && ended.is_none()) {
        return Ok(progress_of(&orphan, request));
    }
    let Some(chosen) = ended.as_ref().or(started.as_ref()).map(|receipt| receipt.job_uid.clone()) else {
        match (job, intent) {
            (None, Intent::Start(hook, context)) => {
                changed.push(Child::new(&suspended_job(
                    name,
                    namespace,
                    &hook.name,
                    hook.job.json().clone(),
                    context,
                ))?);
            }
            (Some(job), Intent::Start(..)) if job.object.is_being_deleted() => {}
            // It was let go, and has lost its receipt. While it is there, it speaks for itself.
            (Some(job), Intent::Start(..)) if may_have_been_collected(&job, &request.parent) && was_let_go(&job) => {
                return Ok(progress_of(&job, request));
            }
            (Some(job), Intent::Start(..)) => {
                let replaced = has_room_for_stand_in(name) && may_have_been_collected(&job, &request.parent);
                let data = Receipt { replaced, ..Receipt::naming(&job.object.metadata.uid) };
                changed.push(receipt(&started_name, namespace, &data)?);
            }
            (Some(_), Intent::GiveUp) => dropped.push(name.into()),
            (_, Intent::Keep) | (None, Intent::GiveUp) => {}
        }
        return Ok(if matches!(intent, Intent::Start(..)) { Progress::UnderWay(None) } else { Progress::Skipped });
    };

    let (job, copy) = match job {
        Some(job) if job.object.metadata.uid == *chosen => (Some(job), None),
        other => (None, other),
    };
    dropped.extend(copy.map(|copy| copy.name().into()));
    if let Some(ended) = ended {
        return Ok(ended.failure.map_or(Progress::Succeeded, Progress::Failed));
    }
    // The first receipt was written after the Job had been seen, so a Job that is absent now is gone, not late.
    let failure = match &job {
        None => Some(vanished(name)),
        Some(job) => match &job.end {
            Some(end) if end.succeeded => None,
            Some(_) => Some(job.failure(&request.related)),
            None => {
                changed.push(Child::new(&let_go(manifest::kept_job(job.object)))?);
                return Ok(Progress::UnderWay(job.obstacle(&request.related)));
            }
        },
    };
    changed.push(receipt(&ended_name, namespace, &Receipt { failure, ..Receipt::naming(&chosen) })?);
    Ok(Progress::UnderWay(None))
}

fn vanished(name: &str) -> String {
    format!("Job {name} was deleted before it finished")
}

fn was_let_go(job: &Job) -> bool {
    job.end.is_some() || !job.is_suspended()
}

/// The Job of that name, if an orphaning deletion has taken it from the children.
fn orphan<'a>(request: &'a Request, name: &str) -> Result<Option<Job<'a>>, FieldError> {
    let is_child = request.children.find("batch/v1", "Job", name).is_some();
    find(request, "batch/v1", "Job", name).filter(|_| !is_child).map(Job::read).transpose()
}

/// How a Job that was let go stands by its own status.
fn progress_of(job: &Job, request: &Request) -> Progress {
    match &job.end {
        Some(end) if end.succeeded => Progress::Succeeded,
        Some(_) => Progress::Failed(job.failure(&request.related)),
        None => Progress::UnderWay(job.obstacle(&request.related)),
    }
}

/// Whether a foreground deletion may have removed this Job and its receipt, although a stale view still shows the Job.
///
/// A plain receipt for such a Job would make it look as if a person had given it up. The receipt that replaces it has
/// the same name, so it loses to a plain one that was written before the deletion and is not yet in view.
fn may_have_been_collected(job: &Job, parent: &Object) -> bool {
    parent.metadata.deletion_timestamp.is_some_and(|deleted_at| job.created_at() <= deleted_at)
}

/// An orphaning deletion takes a parent's children out of its requests, while their names stay taken.
pub fn ask_for_orphans(rules: &mut Rules, parent: &Object) {
    let metadata = &parent.metadata;
    for (api_version, resource) in [("batch/v1", "jobs"), ("apps/v1", "controllerrevisions")] {
        rules.labelled(api_version, resource, &metadata.namespace, ("controller-uid", &metadata.uid));
    }
}

/// A child, or one that was a child until an orphaning deletion.
fn find<'a>(request: &'a Request, api_version: &str, kind: &str, name: &str) -> Option<&'a Object<'a>> {
    let orphan = || request.related.find(api_version, kind, name).filter(|object| !object.has_owner());
    request.children.find(api_version, kind, name).or_else(orphan)
}

fn read_receipt(request: &Request, name: &str) -> Result<Option<Receipt>, FieldError> {
    let found = find(request, "apps/v1", "ControllerRevision", name);
    let read = |object: &Object| match object.data::<Receipt>() {
        Ok(receipt) if receipt.version == RECEIPT_VERSION => Ok(receipt),
        Ok(_) => Err(object.locate("children", FieldError::new("data.version", "a newer Terrace wrote this receipt"))),
        Err(error) => Err(object.locate("children", error)),
    };
    found.map(read).transpose()
}

fn receipt(name: &str, namespace: &str, data: &Receipt) -> Result<Child, FieldError> {
    Child::new(&json!({
        "apiVersion": "apps/v1",
        "kind": "ControllerRevision",
        "metadata": {"name": name, "namespace": namespace},
        "revision": 0,
        "data": data,
    }))
}

pub fn let_go(mut manifest: Value) -> Value {
    if !manifest["spec"].is_object() {
        manifest["spec"] = json!({});
    }
    manifest["spec"]["suspend"] = false.into();
    manifest
}

pub fn suspended_job(name: &str, namespace: &str, hook: &str, mut spec: Value, context: &Context) -> Value {
    spec["suspend"] = true.into();
    default(&mut spec["backoffLimit"], 0);
    let template = &mut spec["template"];
    default(&mut template["spec"]["restartPolicy"], "Never");
    for (key, value) in context.labels {
        template["metadata"]["labels"][key] = value.as_str().into();
    }
    for list in ["initContainers", "containers"] {
        for container in template["spec"].get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            // Ours come first, so that the user's own values can refer to them.
            let own = container["env"].as_array().cloned().unwrap_or_default();
            let told = context.env.iter().filter(|(name, _)| own.iter().all(|entry| entry["name"] != *name));
            let told: Vec<Value> = told.map(|(name, value)| variable(name, value)).collect();
            container["env"] = told.into_iter().chain(own).collect();
        }
    }
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {
            "name": name,
            "namespace": namespace,
            "labels": context.labels,
            "annotations": {names::HOOK_ANNOTATION: hook},
        },
        "spec": spec,
    })
}

/// The API server drops an empty value, so Metacontroller would find a difference to write on every sync.
fn variable(name: &str, value: &str) -> Value {
    if value.is_empty() { json!({"name": name}) } else { json!({"name": name, "value": literal(value)}) }
}

fn default(field: &mut Value, value: impl Into<Value>) {
    if field.is_null() {
        *field = value.into();
    }
}

/// Keeps the kubelet from expanding `$(NAME)` in an environment value.
pub fn literal(value: &str) -> String {
    value.replace('$', "$$")
}

/// Checks a list of hooks at `path`.
pub fn validate(path: &str, hooks: &[Hook]) -> Result<(), FieldError> {
    if hooks.len() > 50 {
        return Err(FieldError::new(path, "at most 50 hooks are allowed"));
    }
    for (index, hook) in hooks.iter().enumerate() {
        let refuse = |field: &str, cause: &str| Err(FieldError::new(format!("{path}[{index}].{field}"), cause));
        if !names::is_label_value(&hook.name) || hook.name.is_empty() {
            return refuse("name", "expected up to 63 letters, digits, dashes, dots and underscores");
        }
        if hooks[..index].iter().any(|earlier| earlier.name == hook.name) {
            return refuse("name", "an earlier hook has the same name");
        }
        if hook.job.ttl_seconds_after_finished.is_some() {
            return refuse(
                "job.ttlSecondsAfterFinished",
                "not allowed: the Job could vanish before its result is read",
            );
        }
        if hook.job.selector.is_some() {
            return refuse("job.selector", "not allowed: Kubernetes makes one for each Job");
        }
        let Some(pod) = hook.job.template.spec.as_ref().filter(|pod| !pod.containers.is_empty()) else {
            return refuse("job.template.spec.containers", "at least one container is required");
        };
        if !matches!(pod.restart_policy.as_deref(), None | Some("Never" | "OnFailure")) {
            return refuse("job.template.spec.restartPolicy", "expected Never or OnFailure");
        }
        for (at, container) in pod.containers.iter().enumerate() {
            if !names::is_dns_label(&container.name) || container.image.as_deref().is_none_or(str::is_empty) {
                return refuse(&format!("job.template.spec.containers[{at}]"), "needs a legal name and an image");
            }
        }
        if hook.job.json().to_string().len() > MANIFEST_BYTES {
            return refuse("job", "larger than 100 KiB: move scripts and data into a ConfigMap");
        }
        // Letting a Job go is an update, which Kubernetes refuses if it changes the template.
        merge::check_keys(hook.job.json()).map_err(|error| error.within(&format!("{path}[{index}].job")))?;
    }
    Ok(())
}

/// Metacontroller copies a child into an annotation, and all annotations together may hold 256 KiB.
pub const MANIFEST_BYTES: usize = 100 * 1024;
