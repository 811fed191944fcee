//! Chooses the manifests that the journal's state calls for, and completes each one for sending.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    annotations::{KEEP, MIGRATED_TO, PHASE, outlives_release},
    changes,
    damage::Damage,
    immutable,
    observe::{Mark, View},
    planned::Planned,
    pod_template, succession, transition, workload,
};
use crate::{
    api::{
        names,
        release::{
            Direction,
            journal::{Stage, State, Target},
        },
    },
    manifest::{self, edit, stored_form},
    wire::{id::Id, observed::Object},
};

/// The serving revision's resources, with the target's prerequisites laid over them.
pub(super) fn plan<'a>(view: &'a View, state: &State) -> Result<Vec<Planned<'a>>, Damage> {
    let mut plan = Vec::new();
    if state.is_served_by_runner() {
        return Ok(plan);
    }
    if let Some(serving) = &state.serving {
        for manifest in &view.content(serving)?.resources {
            let planned = Planned::new(view, manifest, Mark { revision: serving.number, early: false });
            let stays = planned.child.is_some_and(|live| {
                (serving.direction == Direction::Rollback && holds_data(live))
                    || view.mark_of(live).is_some_and(|live| live.revision > serving.number)
            });
            plan.push(Planned { stays, ..planned });
        }
    }
    let preparing = |target: &&Target| {
        target.revision.rendered.is_none() && matches!(target.stage, Stage::Prerequisites | Stage::PreJobs)
    };
    if let Some(target) = state.target.as_ref().filter(preparing) {
        add_prerequisites(view, state, target, &mut plan)?;
    }
    succession::give_way(view, state, &mut plan);
    let targets = workload::scale_targets(plan.iter().map(|planned| planned.manifest));
    for planned in &mut plan {
        planned.has_autoscaler = targets.contains(&(planned.id.kind, planned.id.name));
    }
    Ok(plan)
}

fn add_prerequisites<'a>(
    view: &'a View,
    state: &State,
    target: &Target,
    plan: &mut Vec<Planned<'a>>,
) -> Result<(), Damage> {
    let mut positions: BTreeMap<Id, usize> = plan.iter().map(|planned| planned.id).zip(0..).collect();
    let source = changes::of(state, &target.revision).and_then(|change| change.source);
    let left = source.map(|source| view.journal.content(source)).transpose()?;
    // The Jobs of a revision that was rolled back need its identities again.
    let accounts = left.iter().flat_map(|left| &left.resources).filter(|it| Id::of(it).is_core("ServiceAccount"));
    for manifest in view.content(&target.revision)?.resources.iter().chain(accounts) {
        let early = Planned::new(view, manifest, Mark { revision: target.revision.number, early: true });
        let id = early.id;
        // A claim grows before the Jobs, because the API server may refuse that.
        let is_asked = manifest::annotation(manifest, PHASE).is_some()
            || early.child.is_some_and(|live| id.is_claim() && immutable::grows(live, manifest));
        match positions.get(&id).map(|position| &mut plan[*position]) {
            Some(planned) if planned.mark.early => {}
            Some(planned)
                if is_asked
                    || (is_new_prerequisite(view, id, target)
                        && immutable::conflict(planned.manifest, manifest).is_some()) =>
            {
                *planned = early;
            }
            None if is_asked || is_new_prerequisite(view, id, target) => {
                positions.insert(id, plan.len());
                plan.push(early);
            }
            _ => {}
        }
    }
    Ok(())
}

/// A rollback leaves these alone: the database stays migrated, and an older server may not even open its files.
fn holds_data(child: &Object) -> bool {
    Id::observed(child).is_claim() || manifest::annotation(&child.last_applied(), PHASE).is_some()
}

/// One that is left from an earlier revision, or was handed over, may be in use by the old Pods.
fn is_new_prerequisite(view: &View, id: Id, target: &Target) -> bool {
    let is_free =
        |mark: Mark| mark.early && (mark.revision == target.revision.number || !is_read_by_old_pods(view, id));
    (id.is_core("ConfigMap") || id.is_core("ServiceAccount") || id.is_claim())
        && id.among(view.children).is_none_or(|live| view.mark_of(live).is_some_and(is_free))
}

/// Workloads that were handed over may read a ConfigMap that was missing until an earlier target made it.
fn is_read_by_old_pods(view: &View, id: Id) -> bool {
    let is_old = |child: &&Object| child.kind != "Job" && view.mark_of(child).is_none_or(|mark| !mark.early);
    let reads_it = |mut spec: Value| pod_template::config_map_names(&mut spec).into_iter().any(|name| name == id.name);
    id.is_core("ConfigMap") && view.children.iter().filter(is_old).filter_map(|child| child.spec().ok()).any(reads_it)
}

/// What to send for `planned`. With nothing, a child that is there is kept as it is.
pub(super) fn render(view: &View, state: &State, planned: &Planned) -> Option<Value> {
    let id = planned.id;
    if planned.stays || !view.kinds.has(id.api_version, id.kind) {
        return None;
    }
    if planned.child.is_none() && (view.foreign(id).is_some() || makes_way(view, state, planned)) {
        return None;
    }
    let mut manifest = planned.manifest.clone();
    edit::set(&mut manifest, &["metadata"], "namespace", view.namespace());
    edit::set(&mut manifest, &["metadata", "annotations"], names::REVISION_ANNOTATION, view.mark_text(planned.mark));
    if let Some(schema) = state.schema.as_ref().filter(|_| id.is_claim()) {
        edit::set(&mut manifest, &["metadata", "annotations"], MIGRATED_TO, schema.image.as_str());
    }
    if outlives_release(planned.manifest) {
        edit::set(&mut manifest, &["metadata"], "ownerReferences", view.keeper()?);
    }
    workload::adjust(view, &mut manifest, planned, state.stamp.as_deref());
    transition::complete_families(&mut manifest, planned);
    transition::next_step(view, planned, &manifest).or_else(|| {
        stored_form::respell(&mut manifest, || planned.live());
        Some(manifest)
    })
}

/// Whether it was deleted so that the spec's version of it, which it could not be updated to, can take its place.
fn makes_way(view: &View, state: &State, planned: &Planned) -> bool {
    let Ok(wanted) = &view.wanted else { return false };
    let is_coming = wanted.digest != state.pinned || state.target.as_ref().is_some_and(|it| it.stage < Stage::Rollout);
    let successor = is_coming.then(|| wanted.content.find(planned.id)).flatten();
    successor.is_some_and(|successor| immutable::conflict(planned.manifest, successor).is_some())
}

/// Whether a child that the deployed revision does not have is to be deleted.
///
/// One without this Release's mark was handed over and never applied, so nothing says that it is spent.
pub(crate) fn is_removable(view: &View, state: &State, child: &Object) -> bool {
    // A stale view may show as a child what the runner has taken over, so only the runner removes anything.
    if state.is_served_by_runner() {
        return false;
    }
    if state.serving.as_ref().is_none_or(|serving| serving.direction == Direction::Rollback && holds_data(child)) {
        return false;
    }
    let is_given_up = || manifest::annotation(&child.last_applied(), KEEP) == Some("false");
    view.mark_of(child).is_some() && (!Id::observed(child).is_claim() || is_given_up())
}
