//! Decides what state a Release with no journal starts from, or what a person must say before it can start.
//!
//! Any sign of an earlier life stops the Release until `adopt` explains that sign. An `adopt` may have been left in the
//! spec long ago, so one that the signs contradict explains nothing.

use super::{changes, jobs, last_status, lives::Earlier, observe::View, pod_template, validate::Wanted};
use crate::{
    api::{
        names,
        release::{
            Direction,
            journal::{Schema, State},
        },
    },
    health,
    job::Job,
    text,
    wire::{id::Id, observed::Object},
};

/// What a person must say before the Release can begin, in sentences.
type Checked = Result<(), String>;

/// While a Job of a lost journal still runs, nobody can say what the data is at.
pub(crate) fn check_that_no_job_runs(view: &View) -> Result<(), String> {
    // Not only the Jobs with this Release's prefix: the journal may have been an earlier Release's.
    let mut jobs = view.children.of_kind("batch/v1", "Job").filter_map(|job| Job::read(job).ok());
    match jobs.find(|job| job.end.is_none() && !job.is_suspended()) {
        Some(job) => Err(format!("The Release's journal is gone. Waiting for Job {} to end.", job.name())),
        None => Ok(()),
    }
}

/// The first state, or what a person must say before there can be one.
pub(crate) fn first_state(view: &View, wanted: &Wanted) -> Result<State, String> {
    let adopt = wanted.spec.adopt.as_ref();
    let image = adopt.and_then(|adopt| adopt.image.as_deref());
    let last_revision = view.children.iter().filter_map(|child| view.mark_of(child)).map(|mark| mark.revision).max();
    let has_jobs = view.children.of_kind("batch/v1", "Job").next().is_some();
    if last_revision.is_some() || has_jobs || last_status::tells_of_journal(view) {
        let adopted = check_after_loss(view, image, &wanted.spec.image)?;
        check_against_memory(view, wanted, adopted)?;
        check_against_jobs(view, adopted)?;
    } else if let Some(adopted) = image {
        check_against_memory(view, wanted, adopted)?;
        check_against_workloads(view, wanted, adopted)?;
    } else if adopt.is_some() {
        check_install(view, wanted)?;
    } else {
        check_nothing_is_there(view, wanted)?;
    }
    // GitOps may put back a value of `terrace.dev/run` that only the earlier Release has seen.
    let earlier = view.earlier.as_ref().and_then(|earlier| earlier.state().ok());
    Ok(State {
        triggers: earlier.map(|state| state.triggers).unwrap_or_default(),
        last_revision: last_revision.unwrap_or(0),
        inherited: last_revision.unwrap_or(0),
        schema: image.map(|image| Schema { image: image.into(), entry: None }),
        ..State::default()
    })
}

/// After its own journal is lost, `adopt` must name what runs now, or what is wanted and may have been migrated to.
fn check_after_loss<'a>(view: &View, image: Option<&'a str>, wanted: &str) -> Result<&'a str, String> {
    let containers = view.children.iter().filter(|child| child.kind != "Job").flat_map(health::containers);
    let mut running: Vec<String> = containers.map(|container| container.image).collect();
    // The runner's workloads are not among the children, and a chart's version is no image.
    if running.is_empty() {
        running.extend(last_status::last_image(view));
    }
    match image {
        Some(image) if image == wanted || running.is_empty() || running.iter().any(|it| it == image) => Ok(image),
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
    if view.parent.label(names::RESTORED_LABEL).is_some() && may_have_hooks(wanted) {
        return Err(format!(
            "The Release was restored without its journal, so it cannot know which migrations have run. Run {} with \
             --image and the version that the data is at, or set spec.adopt.install to run the install Jobs.",
            view.command("confirm")
        ));
    }
    Ok(())
}

fn check_install(view: &View, wanted: &Wanted) -> Checked {
    if let Some(earlier) = view.earlier.as_ref().filter(|earlier| bears_on(earlier, wanted)) {
        let field = if wanted.spec.adopt.as_ref().is_some_and(|adopt| adopt.helm) { "helm" } else { "install" };
        return Err(format!("spec.adopt.{field} is not followed. {} {}", left_by(earlier), ways_on(view, earlier)));
    }
    for object in traces(view, wanted) {
        let id = Id::observed(object);
        let sign = match &object.metadata.annotations.migrated_to {
            Some(image) => format!("the annotation terrace.dev/migrated-to of {id} says that its data is at {image}"),
            // One that another Release still has is reported later, as a name that is taken.
            None if !id.is_claim() && has_mark(object) && !is_anothers(view, object) => {
                format!("an earlier Release has rolled out {id}")
            }
            None => continue,
        };
        return Err(format!(
            "spec.adopt.install is not followed, since {sign}. Set spec.adopt.image instead. If the data is gone, run {}.",
            view.command("forget")
        ));
    }
    Ok(())
}

/// An earlier journal and the claims know what the data was last at, and `adopt` must not say less.
fn check_against_memory(view: &View, wanted: &Wanted, adopted: &str) -> Checked {
    if let Some(earlier) = &view.earlier
        && !earlier.is_overruled_for(view.parent)
        && !earlier.state().is_ok_and(|state| is_settled_at(&state, adopted))
    {
        return Err(format!(
            "spec.adopt.image is not followed, since it could repeat or skip a migration. {} {}",
            left_by(earlier),
            ways_on(view, earlier)
        ));
    }
    for claim in traces(view, wanted) {
        let Some(noted) = claim.metadata.annotations.migrated_to.as_deref() else { continue };
        let has_order = changes::direction(Some(adopted), noted) != changes::direction(Some(noted), adopted);
        let relation = match changes::direction(Some(noted), adopted) {
            Direction::Downgrade => "is lower than",
            // A claim that was only used by name is behind. Without an order, only a journal can show that.
            Direction::Upgrade if !has_order && view.earlier.is_none() => "is not",
            _ => continue,
        };
        return Err(format!(
            "spec.adopt.image {relation} {noted}, which {} has in its annotation terrace.dev/migrated-to. Set it to the \
             version that the data is at. If that was restored, run {} with --image.",
            Id::observed(claim),
            view.command("confirm")
        ));
    }
    Ok(())
}

/// The Jobs that are kept show a change that has left the adopted version, even if the workloads have not yet.
fn check_against_jobs(view: &View, adopted: &str) -> Checked {
    let jobs = view.children.of_kind("batch/v1", "Job").filter_map(|job| Job::read(job).ok());
    let mut begun: Vec<Job> = jobs.filter(|job| !job.is_suspended()).collect();
    // Their names end in a number, so the longer is the later.
    begun.sort_by_key(|job| (job.created_at(), job.name().len(), job.name()));
    let has_adopted_as = |job: &Job, variable: &str| {
        jobs::told(job, variable).is_some_and(|image| changes::direction(Some(&image), adopted) == Direction::Update)
    };
    if begun.last().is_some_and(|latest| has_adopted_as(latest, jobs::TO_IMAGE)) {
        return Ok(());
    }
    let Some(job) = begun.iter().find(|job| has_adopted_as(job, jobs::FROM_IMAGE)) else { return Ok(()) };
    Err(format!(
        "The Release's journal is gone, and Job {} has begun to take the data on from spec.adopt.image. Set that to the \
         version that the data is at. If it is right, delete the Job, whose hook then runs again.",
        job.name()
    ))
}

fn check_against_workloads(view: &View, wanted: &Wanted, adopted: &str) -> Checked {
    let is_higher = |image: &String| changes::direction(Some(image), adopted) == Direction::Downgrade;
    for workload in traces(view, wanted) {
        if let Some(image) = health::containers(workload).into_iter().map(|container| container.image).find(is_higher) {
            return Err(format!(
                "spec.adopt.image is lower than {image}, which {} runs. Set it to the version that the data is at. If \
                 that was restored, delete the newer workloads.",
                Id::observed(workload)
            ));
        }
    }
    Ok(())
}

/// Whether a journal has the data at the version `image`, with no change begun beyond it.
fn is_settled_at(state: &State, image: &str) -> bool {
    state.changes.is_empty() && changes::direction_to(state, image) == Direction::Update
}

/// Whether what the earlier Release did makes a difference to this one. Without hooks, only a downgrade does.
fn bears_on(earlier: &Earlier, wanted: &Wanted) -> bool {
    let goes_down = |state: State| changes::direction_to(&state, &wanted.spec.image) == Direction::Downgrade;
    earlier.state().map_or(true, |state| !state.is_blank() && (may_have_hooks(wanted) || goes_down(state)))
}

/// A chart's hooks are known only once it is rendered.
fn may_have_hooks(wanted: &Wanted) -> bool {
    !wanted.content.hooks.is_empty() || wanted.spec.chart.is_some()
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
    let is_removed = state.runner.as_ref().is_some_and(|runner| runner.is_removed);
    match (&state.schema, unfinished.filter(|_| !is_removed || state.schema.is_none())) {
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
pub(crate) fn half_handed_over(view: &View, entry: &Object) -> String {
    format!(
        "ControllerRevision {} is part of this Release's journal, and has not been handed over. If that lasts, run {}.",
        entry.name(),
        view.command("confirm")
    )
}

/// Whether a Release has applied the object, which nothing controls any more.
pub(crate) fn is_left_behind(object: &Object) -> bool {
    has_mark(object) && object.label("controller-uid").is_some() && object.controller().is_none()
}

fn is_anothers(view: &View, object: &Object) -> bool {
    object.controller().is_some_and(|owner| owner.name != view.parent.name())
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
        if id.is_claim() || pod_template::template(resource).is_some() {
            found.extend(find(id));
        }
        for name in pod_template::claim_names(resource) {
            found.extend(find(Id { api_version: "v1", kind: "PersistentVolumeClaim", name: &name }));
        }
    }
    found
}
