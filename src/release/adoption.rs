//! Where a Release with no journal starts from.

use super::{validate::Wanted, view::View, workload};
use crate::{
    api::release::journal::{Schema, State},
    health,
    manifest::Id,
    observed::Object,
    text,
};

/// The first state, or what a person must say before there can be one.
pub fn first_state(view: &View, wanted: &Wanted) -> Result<State, String> {
    let adopt = wanted.spec.adopt.as_ref();
    let image = adopt.and_then(|adopt| adopt.image.as_deref());
    let last_revision = view.children.iter().filter_map(|child| view.mark_of(child)).map(|mark| mark.revision).max();
    if last_revision.is_some() || !view.jobs.is_empty() {
        check_after_loss(view, image)?;
    } else if adopt.is_none() {
        let found: Vec<String> = traces(view, wanted).into_iter().map(|it| Id::observed(it).to_string()).collect();
        if !found.is_empty() {
            return Err(format!(
                "Found {}, and cannot know which migrations have run. Set spec.adopt.image to the version that is \
                 there, or spec.adopt.install to run the install Jobs.",
                text::first_few(&found, found.len())
            ));
        }
    }
    Ok(State {
        last_revision: last_revision.unwrap_or(0),
        schema: image.map(|image| Schema { image: image.into(), entry: None }),
        ..State::default()
    })
}

/// An `adopt` that was left in the spec long ago would repeat every migration since, so it must name what runs now.
fn check_after_loss(view: &View, image: Option<&str>) -> Result<(), String> {
    if let Some((_, job)) = view.jobs.iter().find(|(_, job)| job.end.is_none() && !job.is_suspended) {
        return Err(format!("The Release's journal is gone. Waiting for Job {} to end.", job.name()));
    }
    let running: Vec<_> =
        view.children.iter().filter(|child| child.kind != "Job").flat_map(health::containers).collect();
    match image {
        Some(image) if running.is_empty() || running.iter().any(|container| container.image == image) => Ok(()),
        _ => {
            Err("The Release's journal is gone, so it cannot know which migrations have run. Check that the database \
                  is at the version that the workloads run, and set spec.adopt.image to that image."
                .into())
        }
    }
}

/// The claims and workloads that are already there.
fn traces<'a>(view: &View<'a>, wanted: &Wanted) -> Vec<&'a Object<'a>> {
    let find = |id: Id| id.among(view.children).or_else(|| id.among(view.related));
    let mut found = Vec::new();
    for resource in &wanted.content.resources {
        let id = Id::of(resource);
        if id.is_claim() || workload::template(resource).is_some() {
            found.extend(find(id));
        }
        for name in workload::claim_names(resource) {
            found.extend(find(Id { api_version: "v1", kind: "PersistentVolumeClaim", name: &name }));
        }
    }
    found
}
