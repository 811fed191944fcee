//! Works out, without a cluster, what a change from one spec to another would do.
//!
//! It assumes that the first spec is deployed and complete.

use serde::Serialize;
use serde_json::Value;

use super::{
    changes, content, immutable, references,
    validate::{self, Wanted},
    workload,
};
use crate::{
    api::{
        release::{Direction, Downgrade, journal::Stage},
        settings::Settings,
    },
    manifest::builtin,
    text::json::{self, FieldError},
    version::Image,
    wire::{id::Id, kinds::Declared, observed::Objects},
};

/// A valid spec that is not an object in the cluster.
pub struct Side(Wanted);

impl Side {
    pub fn of(spec: &Value, namespace: &str, kinds: &Declared, settings: &Settings) -> Result<Self, FieldError> {
        let mut release = serde_json::json!({"apiVersion": crate::api::API_VERSION, "spec": spec});
        crate::manifest::drop_idle_nulls(&mut release);
        let spec = json::from_value(&release["spec"]).map_err(|error| error.within("spec"))?;
        // No object's name has a slash, so this prefix reserves none.
        validate::wanted(spec, namespace, "/", kinds, settings).map(Self)
    }

    /// A resource as the Release would apply it to `live`, apart from its own marks.
    pub fn as_first_applied(&self, id: Id, live: &Value) -> Option<Value> {
        let (content, live) = (&self.0.content, live.to_string());
        let mut manifest = content.find(id)?.clone();
        let live = json::from_str(&live).ok();
        let has_autoscaler = workload::scale_targets(content.resources.iter()).contains(&(id.kind, id.name));
        if workload::is_scaled_by_others(&manifest, live.as_ref(), has_autoscaler, &Objects::default()) {
            manifest.get_mut("spec").and_then(Value::as_object_mut).map(|spec| spec.remove("replicas"));
        }
        Some(manifest)
    }

    /// What the server checks only when it pins a revision.
    pub(crate) fn check_whole(&self, old: Option<&Self>) -> Result<(), FieldError> {
        for (index, resource) in self.0.content.resources.iter().enumerate() {
            let before = old.and_then(|old| old.0.content.find(Id::of(resource)));
            let conflict = before.and_then(|before| immutable::conflict(before, resource));
            let mut checked = conflict.map_or_else(|| builtin::check_types(resource), Err);
            if before.is_some_and(|before| references::check(before).is_ok()) {
                checked = checked.and_then(|()| references::check(resource));
            }
            checked.map_err(|error| error.within(&format!("spec.resources[{index}]")))?;
        }
        self.0.content.pack().map(drop)
    }
}

#[derive(Serialize)]
pub struct Preview {
    pub direction: Direction,
    pub from: Option<String>,
    pub to: String,
    /// Whether there would be a new revision.
    pub changed: bool,
    pub denied: bool,
    /// In their order.
    pub jobs: Vec<PlannedJob>,
    pub resources: Differences,
}

#[derive(Serialize)]
pub struct PlannedJob {
    /// Its list, such as `preUpgrade`.
    pub phase: String,
    pub name: String,
    /// Of its first container.
    pub image: String,
}

#[derive(Default, Serialize)]
pub struct Differences {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
}

pub fn between(old: Option<&Side>, new: &Side) -> Result<Preview, FieldError> {
    new.check_whole(old)?;
    let (old, new) = (old.map(|old| &old.0), &new.0);
    let adopted = || new.spec.adopt.as_ref()?.image.clone();
    let from = old.map(|old| old.spec.image.clone()).or_else(adopted);
    let direction = changes::direction(from.as_deref(), &new.spec.image);
    let goes_down = direction == Direction::Downgrade;
    let denied = goes_down && new.spec.downgrade == Downgrade::Deny;

    let source = old.filter(|_| goes_down).unwrap_or(new);
    let left = from.as_deref().filter(|_| goes_down).and_then(|image| Image::parse(image).ok());
    let mut jobs = Vec::new();
    for phase in [Stage::PreJobs, Stage::PostJobs].into_iter().filter_map(|stage| changes::list_name(direction, stage))
    {
        for hook in source.content.hooks.get(phase).filter(|_| !denied).into_iter().flatten() {
            let mut job = hook.job.clone();
            left.as_ref().map(|left| content::set_image(&mut job, left));
            let image = job["template"]["spec"]["containers"][0]["image"].as_str().unwrap_or_default().into();
            jobs.push(PlannedJob { phase: phase.into(), name: hook.name.clone(), image });
        }
    }

    let mut resources = Differences::default();
    for resource in &new.content.resources {
        let id = Id::of(resource);
        match old.and_then(|old| old.content.find(id)) {
            None => resources.added.push(id.to_string()),
            Some(before) if before != resource => resources.changed.push(id.to_string()),
            Some(_) => {}
        }
    }
    let before = old.iter().flat_map(|old| &old.content.resources).map(Id::of);
    resources.removed.extend(before.filter(|id| new.content.find(*id).is_none()).map(|id| id.to_string()));
    let changed = old.is_none_or(|old| old.digest != new.digest);
    Ok(Preview { direction, from, to: new.spec.image.clone(), changed, denied, jobs, resources })
}
