//! Where a Release with no journal starts from.

use super::{changes, status, validate::Wanted, view::View, workload};
use crate::{
    api::release::{
        Direction,
        journal::{Schema, State},
    },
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
        check_after_loss(view, image, &wanted.spec.image)?;
    } else if let Some(image) = image {
        check_not_outdated(view, wanted, image)?;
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
    // This answer clears the status, and that write comes back after any deletion.
    if status::tells_of_journal(view) {
        return Err("The Release's journal is gone. Waiting to see whether the Release is being deleted.".into());
    }
    Ok(State {
        last_revision: last_revision.unwrap_or(0),
        inherited: last_revision.unwrap_or(0),
        schema: image.map(|image| Schema { image: image.into(), entry: None }),
        ..State::default()
    })
}

/// An `adopt` that was left in the spec long ago would repeat every migration since.
fn check_not_outdated(view: &View, wanted: &Wanted, adopted: &str) -> Result<(), String> {
    let is_higher = |image: &String| changes::direction(Some(image), adopted) == Direction::Downgrade;
    for object in traces(view, wanted) {
        let noted = object.metadata.annotations.migrated_to.as_deref().map(String::from);
        let running = health::containers(object).into_iter().map(|container| container.image);
        if let Some(image) = noted.into_iter().chain(running).find(is_higher) {
            return Err(format!(
                "spec.adopt.image is lower than {image}, which {} has had. Set it to the version that the data is at. \
                 If that was restored, remove the claims' annotation terrace.dev/migrated-to, and the newer workloads.",
                Id::observed(object)
            ));
        }
    }
    Ok(())
}

/// Likewise, it must name what runs now, or what is wanted and may have been migrated to.
fn check_after_loss(view: &View, image: Option<&str>, wanted: &str) -> Result<(), String> {
    if let Some((_, job)) = view.jobs.iter().find(|(_, job)| job.end.is_none() && !job.is_suspended()) {
        return Err(format!("The Release's journal is gone. Waiting for Job {} to end.", job.name()));
    }
    let running: Vec<_> =
        view.children.iter().filter(|child| child.kind != "Job").flat_map(health::containers).collect();
    match image {
        Some(image)
            if image == wanted || running.is_empty() || running.iter().any(|container| container.image == image) =>
        {
            Ok(())
        }
        _ => Err("The Release's journal is gone, so it cannot know which migrations have run. Set spec.adopt.image \
                  to the version that the database is at: the one that the workloads run, or spec.image."
            .into()),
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
