//! Prepares the Job of the hook whose turn it is, with the ConfigMaps that it reads. The Job's manifest is suspended.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{changes, content, damage::Damage, observe::View, pod_template::config_map_names, resources, transition};
use crate::{
    api::{
        duration::Duration,
        names,
        release::{
            Direction,
            journal::{HookJob, State, Target},
        },
    },
    job::{
        Job,
        template::{self, Context},
    },
    version::Image,
    wire::id::Id,
};

pub(crate) const FROM_IMAGE: &str = "TERRACE_FROM_IMAGE";
pub(crate) const TO_IMAGE: &str = "TERRACE_TO_IMAGE";

pub(super) struct Prepared {
    /// Suspended.
    pub job: Value,
    /// The Job's own copies of the ConfigMaps whose names still have other content.
    pub copies: Vec<Value>,
    /// Whether each of the Release's ConfigMaps that it reads, or the copy of it, is in view with the right content.
    pub has_config_maps: bool,
}

impl Prepared {
    /// How long its Pod can outlive it.
    pub(super) fn grace(&self) -> Duration {
        let seconds = self.job["spec"]["template"]["spec"]["terminationGracePeriodSeconds"].as_i64();
        Duration::seconds(seconds.unwrap_or(30).clamp(0, 86_400) + 5)
    }
}

/// The target's Job, unless that has failed. A chart's Job is the runner's business, and does not count.
pub(super) fn active(state: &State) -> Option<(&Target, &HookJob)> {
    let target = state.target.as_ref().filter(|target| !target.failed && !target.revision.has_runners_hooks())?;
    Some((target, target.job.as_ref()?))
}

pub(super) fn prepare(view: &View, state: &State, target: &Target, job: &HookJob) -> Result<Prepared, Damage> {
    let owed = changes::owed(view, state, &target.revision, target.stage)?;
    let hook = owed.into_iter().find(|(name, _)| *name == job.hook);
    let (_, hook) =
        hook.ok_or_else(|| Damage(format!("its last entry names the hook {}, which the revision lacks", job.hook)))?;
    // A hook that runs because it has changed leads from the version to itself.
    let image = &target.revision.image;
    let (from_image, direction, source) = changes::of(state, &target.revision)
        .map_or((image, Direction::Update, None), |change| (&change.from, change.direction, change.source));
    let (from, to) = (Image::parse(from_image).ok(), Image::parse(&target.revision.image).ok());
    let mut spec = hook.job.clone();
    // An adopted version has no revision to bring its own downgrade hooks, so the spec's run with its image.
    if let Some(from) = from.as_ref().filter(|_| direction == Direction::Downgrade) {
        content::set_image(&mut spec, from);
    }

    let origin = source.map_or_else(|| view.content(&target.revision), |source| view.journal.content(source))?;
    let plan = resources::plan(view, state)?;
    let mut copies = BTreeMap::new();
    let mut has_config_maps = true;
    for name in config_map_names(&mut spec["template"]["spec"]) {
        let id = Id { api_version: "v1", kind: "ConfigMap", name: name.as_str().unwrap_or_default() };
        let Some(index) = origin.resources.position(id) else { continue };
        let wanted = &origin.resources[index];
        let has_same_data = |other: &Value| ["data", "binaryData"].iter().all(|field| other[field] == wanted[field]);
        let shared = plan.iter().find(|planned| planned.id == id && !planned.stays && has_same_data(planned.manifest));
        if let Some(shared) = shared {
            // The rollout that was to bring this content may have been cut short by the Job's own target.
            has_config_maps &= shared.child.is_some_and(|live| transition::has_arrived(view, shared, live));
        } else {
            let copy_name = format!("{}{index}", copy_prefix(job));
            let mut copy = wanted.clone();
            copy["metadata"] = json!({"name": copy_name, "namespace": view.namespace()});
            has_config_maps &= Id::of(&copy).among(view.children).is_some();
            *name = copy_name.into();
            copies.insert(index, copy);
        }
    }

    let version = |image: &Option<Image>| image.as_ref().map(|image| image.version().into()).unwrap_or_default();
    let env = [
        ("TERRACE_RELEASE", view.parent.name().into()),
        ("TERRACE_DIRECTION", direction.to_string()),
        (FROM_IMAGE, from_image.clone()),
        (TO_IMAGE, target.revision.image.clone()),
        ("TERRACE_FROM_VERSION", version(&from)),
        ("TERRACE_TO_VERSION", version(&to)),
    ];
    let labels = names::job_labels(names::RELEASE_LABEL, view.parent.name());
    let context = Context { labels: &labels, env: &env };
    let job = template::suspended_job(&job.name, view.namespace(), &job.hook, spec, &context);
    Ok(Prepared { job, copies: copies.into_values().collect(), has_config_maps })
}

/// What a Job was told in one of Terrace's variables.
pub(super) fn told(job: &Job, variable: &str) -> Option<String> {
    let spec: Value = job.object.spec().ok()?;
    let containers = spec["template"]["spec"]["containers"].as_array()?;
    let mut entries = containers.iter().filter_map(|container| container["env"].as_array()).flatten();
    Some(entries.find(|entry| entry["name"] == variable)?["value"].as_str()?.into())
}

pub(crate) fn copy_prefix(job: &HookJob) -> String {
    format!("{}-c", job.name)
}
