//! Where a Release with no journal starts from.
//!
//! Any sign of an earlier life stops it until `adopt` explains that sign. An `adopt` may have been left in the spec long
//! ago, so one that the signs contradict explains nothing.

use super::{changes, lives::Earlier, status, validate::Wanted, view::View, workload};
use crate::{
    api::release::{
        Direction,
        journal::{Schema, State},
    },
    health,
    manifest::Id,
    names,
    observed::Object,
    text,
};

/// What a person must say before the Release can begin, in sentences.
type Checked = Result<(), String>;

/// The first state, or what a person must say before there can be one.
pub fn first_state(view: &View, wanted: &Wanted) -> Result<State, String> {
    let adopt = wanted.spec.adopt.as_ref();
    let image = adopt.and_then(|adopt| adopt.image.as_deref());
    let last_revision = view.children.iter().filter_map(|child| view.mark_of(child)).map(|mark| mark.revision).max();
    if last_revision.is_some() || !view.jobs.is_empty() || status::tells_of_journal(view) {
        check_after_loss(view, image, &wanted.spec.image)?;
    } else if let Some(image) = image {
        check_image(view, wanted, image)?;
    } else if adopt.is_some() {
        check_install(view, wanted)?;
    } else {
        check_nothing_is_there(view, wanted)?;
    }
    Ok(State {
        last_revision: last_revision.unwrap_or(0),
        inherited: last_revision.unwrap_or(0),
        schema: image.map(|image| Schema { image: image.into(), entry: None }),
        ..State::default()
    })
}

/// After its own journal is lost, `adopt` must name what runs now, or what is wanted and may have been migrated to.
fn check_after_loss(view: &View, image: Option<&str>, wanted: &str) -> Checked {
    if let Some((_, job)) = view.jobs.iter().find(|(_, job)| job.end.is_none() && !job.is_suspended()) {
        return Err(format!("The Release's journal is gone. Waiting for Job {} to end.", job.name()));
    }
    let containers = view.children.iter().filter(|child| child.kind != "Job").flat_map(health::containers);
    let mut running: Vec<String> = containers.map(|container| container.image).collect();
    if running.is_empty() {
        running.extend(status::last_image(view));
    }
    match image {
        Some(image) if image == wanted || running.is_empty() || running.iter().any(|it| it == image) => Ok(()),
        _ => Err("The Release's journal is gone, so it cannot know which migrations have run. Set spec.adopt.image \
                  to the version that the database is at: the one that the workloads run, or spec.image. If the data \
                  is gone too, delete the Release and create it again."
            .into()),
    }
}

fn check_nothing_is_there(view: &View, wanted: &Wanted) -> Checked {
    let traces = traces(view, wanted);
    if let Some(earlier) = view.earlier.as_ref().filter(|it| !traces.is_empty() || bears_on(it, wanted)) {
        return Err(format!("{} {}", left_by(earlier), ways_on(view, earlier)));
    }
    if !traces.is_empty() {
        let found: Vec<String> = traces.iter().map(|it| Id::observed(it).to_string()).collect();
        let needs_handing_over = |it: &&Object| !Id::observed(it).is_claim() && is_left_behind(it);
        let remedy = if traces.iter().any(needs_handing_over) {
            format!("An earlier Release left that. To carry on from it, run {}.", view.command("confirm"))
        } else {
            "Set spec.adopt.image to the version that is there, or spec.adopt.install to run the install Jobs.".into()
        };
        let found = text::first_few(&found, found.len());
        return Err(format!("Found {found}, and cannot know which migrations have run. {remedy}"));
    }
    if view.parent.label(names::RESTORED_LABEL).is_some() && !wanted.content.hooks.is_empty() {
        return Err(format!(
            "The Release was restored without its journal, so it cannot know which migrations have run. Run {}, or set \
             spec.adopt.install to run the install Jobs.",
            view.command("confirm")
        ));
    }
    Ok(())
}

fn check_install(view: &View, wanted: &Wanted) -> Checked {
    if let Some(earlier) = view.earlier.as_ref().filter(|earlier| bears_on(earlier, wanted)) {
        return Err(format!("spec.adopt.install is not followed. {} {}", left_by(earlier), ways_on(view, earlier)));
    }
    for object in traces(view, wanted) {
        let id = Id::observed(object);
        let sign = match &object.metadata.annotations.migrated_to {
            Some(image) => format!("the annotation terrace.dev/migrated-to of {id} says that its data is at {image}"),
            None if !id.is_claim() && has_mark(object) => format!("an earlier Release has rolled out {id}"),
            None => continue,
        };
        return Err(format!(
            "spec.adopt.install is not followed, since {sign}. Set spec.adopt.image instead. If the data is gone, run {}.",
            view.command("forget")
        ));
    }
    Ok(())
}

fn check_image(view: &View, wanted: &Wanted, adopted: &str) -> Checked {
    if let Some(earlier) = &view.earlier
        && !earlier.state().is_ok_and(|state| agrees_with(&state, adopted))
    {
        return Err(format!(
            "spec.adopt.image is not followed, since it would repeat migrations. {} {}",
            left_by(earlier),
            ways_on(view, earlier)
        ));
    }
    for object in traces(view, wanted) {
        let noted = object.metadata.annotations.migrated_to.as_deref();
        // Two versions may have no order. A claim's is then believed, unless a journal, which is never older, vouches.
        let is_contradicted = |noted: &&str| view.earlier.is_none() && !is_at_least(adopted, noted);
        let is_higher = |image: &String| changes::direction(Some(image), adopted) == Direction::Downgrade;
        let running = health::containers(object).into_iter().map(|container| container.image);
        let higher = noted.map(String::from).into_iter().chain(running).find(is_higher);
        let sign = match (higher, noted.filter(is_contradicted)) {
            (Some(image), _) => format!("is lower than {image}"),
            (None, Some(image)) => format!("is not {image}"),
            (None, None) => continue,
        };
        return Err(format!(
            "spec.adopt.image {sign}, which {} has had. Set it to the version that the data is at. If that was \
             restored, remove the claims' annotation terrace.dev/migrated-to, and the newer workloads.",
            Id::observed(object)
        ));
    }
    Ok(())
}

/// Whether `image` is known to be the version `other`, or a higher one.
fn is_at_least(image: &str, other: &str) -> bool {
    matches!(changes::direction(Some(image), other), Direction::Update | Direction::Downgrade)
}

/// Whether a Release can start from `adopted` without running a Job that the journal with this `state` has run.
pub fn agrees_with(state: &State, adopted: &str) -> bool {
    let named = state.target.iter().filter(|target| target.job.is_some()).map(|target| &target.revision.image);
    let failed = state.failure.iter().filter(|failure| failure.job.is_some()).map(|failure| &failure.revision.image);
    let begun = state.changes.iter().filter(|change| !change.succeeded.is_empty()).map(|change| &change.to);
    let reached: Vec<&String> = named.chain(failed).chain(begun).collect();
    // A change that was begun and that a person has finished is beyond the schema, even where versions have no order.
    let schema = state.schema.iter().map(|schema| &schema.image).filter(|_| reached.iter().all(|it| *it != adopted));
    schema.chain(reached.iter().copied()).all(|image| is_at_least(adopted, image))
}

/// Whether what the earlier Release did makes a difference to this one. Without hooks, only a downgrade does.
fn bears_on(earlier: &Earlier, wanted: &Wanted) -> bool {
    let goes_down = |state: State| changes::direction_to(&state, &wanted.spec.image) == Direction::Downgrade;
    !wanted.content.hooks.is_empty() || earlier.state().map_or(true, goes_down)
}

fn left_by(earlier: &Earlier) -> String {
    let what = match earlier.state() {
        Ok(state) => summary(&state),
        Err(_) => "that cannot be read".into(),
    };
    format!("An earlier Release of this name has left a journal (ControllerRevision {}) {what}.", earlier.entry.name())
}

/// What a journal says about the data, as in "a journal with the data at …".
pub fn summary(state: &State) -> String {
    let unfinished = state.failure.as_ref().map(|failure| (&failure.revision.image, "has failed"));
    let unfinished = unfinished.or(state.target.as_ref().map(|target| (&target.revision.image, "was under way")));
    match (&state.schema, unfinished) {
        (Some(schema), None) => format!("with the data at {}", schema.image),
        (Some(schema), Some((to, how))) => format!("with the data at {}, where a change to {to} {how}", schema.image),
        (None, Some((to, how))) => format!("where an install of {to} {how}"),
        (None, None) => "where nothing was installed".into(),
    }
}

fn ways_on(view: &View, earlier: &Earlier) -> String {
    let carry_on = if earlier.is_whole(view.related) {
        format!("To carry on from it, run {}, with --image if the data is at another version", view.command("confirm"))
    } else {
        format!("To carry on, run {} with --image and the version that the data is at", view.command("confirm"))
    };
    format!("{carry_on}. If the data is gone, run {}.", view.command("forget"))
}

/// Why nothing moves while only a part of an earlier journal has been handed over.
pub fn half_handed_over(view: &View, entry: &Object) -> String {
    format!(
        "ControllerRevision {} is part of this Release's journal, and has not been handed over. If that lasts, run {}.",
        entry.name(),
        view.command("confirm")
    )
}

/// Whether a Release has applied the object, which nothing controls any more.
pub fn is_left_behind(object: &Object) -> bool {
    has_mark(object) && object.label("controller-uid").is_some() && object.owners().iter().all(|it| !it.controller)
}

fn has_mark(object: &Object) -> bool {
    object.metadata.annotations.revision.as_deref().is_some_and(|mark| mark.contains('@'))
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
