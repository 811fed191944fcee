//! Works out, without a cluster, what a change from one spec to another would do.
//!
//! It assumes that the first spec is deployed and complete.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    changes,
    content::{self, Content, PinnedHook},
    immutable, references,
    validate::{self, Wanted},
    workload,
};
use crate::{
    api::{
        names,
        release::{
            After, Direction, Downgrade, ReleaseSpec, When,
            journal::{Schema, Stage, State},
            tasks::Address,
        },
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
        // A runner asks the API server about all of this.
        for (index, resource) in self.0.content.resources.iter().enumerate().filter(|_| !self.0.spec.has_runner()) {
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
    if old.into_iter().chain([new]).any(|side| side.0.spec.chart.is_some()) {
        return Err(FieldError::new(
            "spec.chart",
            "only a rendering shows what a chart would change. Use `terrace diff`",
        ));
    }
    let (old, new) = (old.map(|old| &old.0), &new.0);
    let adopted = || new.spec.adopt.as_ref()?.image.clone();
    let from = old.map(|old| old.spec.image.clone()).or_else(adopted);
    let direction = changes::direction(from.as_deref(), &new.spec.image);
    let goes_down = direction == Direction::Downgrade;
    let denied = goes_down && new.spec.downgrade == Downgrade::Deny;

    let source = old.filter(|_| goes_down).unwrap_or(new);
    let left = from.as_deref().filter(|_| goes_down).and_then(|image| Image::parse(image).ok());
    let mut jobs = Vec::new();
    // Without a change of version, only an upgrade hook that has itself changed runs.
    let (lists, is_update) =
        (if direction == Direction::Update { Direction::Upgrade } else { direction }, direction == Direction::Update);
    for phase in [Stage::PreJobs, Stage::PostJobs].into_iter().filter_map(|stage| changes::list_name(lists, stage)) {
        let has_changed = |hook: &PinnedHook| {
            let name = format!("{phase}/{}", hook.name);
            hook.when == When::Changed
                && old.is_some_and(|old| old.content.digest_of_hook(&name) != new.content.digest_of_hook(&name))
        };
        let mut hooks: Vec<&PinnedHook> =
            source.content.hooks.get(phase).filter(|_| !denied).into_iter().flatten().collect();
        hooks.sort_by_key(|hook| hook.after == After::Healthy);
        for hook in hooks.into_iter().filter(|hook| !is_update || has_changed(hook)) {
            let mut job = hook.job.clone();
            left.as_ref().map(|left| content::set_image(&mut job, left));
            let image = job["template"]["spec"]["containers"][0]["image"].as_str().unwrap_or_default().into();
            jobs.push(PlannedJob { phase: phase.into(), name: hook.name.clone(), image });
        }
    }

    let resources = differences(old.map(Wanted::resources).unwrap_or_default(), new.resources());
    let changed = old.is_none_or(|old| old.digest != new.digest);
    Ok(Preview { direction, from, to: new.spec.image.clone(), changed, denied, jobs, resources })
}

fn differences(old: &[Value], new: &[Value]) -> Differences {
    let before: BTreeMap<Id, &Value> = old.iter().map(|resource| (Id::of(resource), resource)).collect();
    let mut found = Differences::default();
    for resource in new {
        let id = Id::of(resource);
        match before.get(&id) {
            None => found.added.push(id.to_string()),
            Some(before) if *before != resource => found.changed.push(id.to_string()),
            Some(_) => {}
        }
    }
    let kept: BTreeSet<Id> = new.iter().map(Id::of).collect();
    found.removed.extend(old.iter().map(Id::of).filter(|id| !kept.contains(id)).map(|id| id.to_string()));
    found
}

/// The resources of a spec with their images set, and then a Job for each hook.
pub fn manifests(spec: &ReleaseSpec, namespace: &str) -> Result<Vec<Value>, FieldError> {
    let wanted = validate::wanted(spec.clone(), namespace, "/", &Declared::any(), &Settings::default())?;
    let mut manifests = wanted.resources().to_vec();
    for (list, hooks) in &wanted.content.hooks {
        manifests.extend(hooks.iter().map(|hook| {
            let metadata =
                json!({"name": hook.name, "annotations": {names::HOOK_ANNOTATION: format!("{list}/{}", hook.name)}});
            json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": hook.job})
        }));
    }
    Ok(manifests)
}

/// The objects that Metacontroller has applied for a Release with this journal. `packed` is as for [`owed_jobs`].
pub fn children(namespace: &str, state: &State, packed: impl Fn(u64) -> Option<String>) -> Vec<Address> {
    let serving = state.serving.as_ref().filter(|_| !state.is_served_by_runner());
    let content = serving.and_then(|serving| Content::unpack(&packed(serving.entry)?).ok());
    let resources = content.iter().flat_map(|content| content.resources.iter());
    resources.map(|resource| Address { namespace: namespace.into(), ..Address::of(resource) }).collect()
}

/// The Jobs of `spec.hooks` that would run if a Release with this journal got this spec.
///
/// `packed` gives the content of the journal's entry with a number.
pub fn owed_jobs(
    spec: &ReleaseSpec,
    namespace: &str,
    state: &State,
    packed: impl Fn(u64) -> Option<String>,
) -> Result<Vec<PlannedJob>, FieldError> {
    let wanted = validate::wanted(spec.clone(), namespace, "/", &Declared::any(), &Settings::default())?;
    let content_of = |entry: u64| Content::unpack(&packed(entry)?).ok();
    let mut state = state.clone();
    let adopted = spec.adopt.as_ref().and_then(|adopt| adopt.image.clone()).filter(|_| state.last_revision == 0);
    state.schema = state.schema.or(adopted.map(|image| Schema { image, entry: None }));
    changes::begin(&mut state, &spec.image);
    let serving = state.serving.as_ref().and_then(|serving| content_of(serving.entry));
    changes::follow_hooks(&mut state, serving.as_ref(), &wanted.content);
    let change = state.changes.iter().find(|change| changes::leads_to(change, &spec.image));
    let left = change.and_then(|change| content_of(change.source?));
    let mut jobs = Vec::new();
    for stage in [Stage::PreJobs, Stage::PostJobs] {
        let mut owed = changes::owed_in(left.as_ref().unwrap_or(&wanted.content), &state, change, stage);
        owed.sort_by_key(|(_, hook)| hook.after == After::Healthy);
        jobs.extend(owed.into_iter().map(|(name, hook)| PlannedJob {
            phase: name.split('/').next().unwrap_or_default().into(),
            name: hook.name.clone(),
            image: content::images_in(&hook.job).first().copied().unwrap_or_default().into(),
        }));
    }
    Ok(jobs)
}
