//! Checks what must be in place before a change begins: `needs`, `waitFor`, and free names for the Release's objects.

use std::collections::BTreeMap;

use super::{adoption, chart_inputs, content::Content, observe::View};
use crate::{
    api::{
        API_VERSION, names,
        reason::Reason,
        release::{ReleaseNeed, ReleaseSpec, tasks::Checkout},
    },
    health, manifest,
    stack::dependencies,
    status::upstream,
    text,
    wire::id::Id,
};

/// The first thing that is missing, in a sentence.
pub(crate) fn unmet(view: &View, spec: &ReleaseSpec) -> Option<String> {
    let needed = spec.needs.iter().find_map(|need| unmet_need(view, need));
    let unhealthy = || unhealthy(view, spec).map(|cause| text::sentence(&format!("Waiting for {cause}")));
    needed.or_else(unhealthy).or_else(|| chart_inputs::missing(spec, view.related)).or_else(|| before_push(view, spec))
}

/// What a chart that follows a Repository waits for: its commits, and the parents that the same push has changed.
///
/// For a moment after a push, such a parent's status still says that all is done.
fn before_push(view: &View, spec: &ReleaseSpec) -> Option<String> {
    let chart = spec.chart.as_ref().filter(|chart| chart.follows_repository())?;
    let needed = spec.needs.iter().filter_map(|need| need.stack.as_ref());
    let mut stacks = needed.chain(chart.stacks().map(|stack| &stack.name));
    let mut releases = spec.needs.iter().filter_map(|need| need.release.as_ref());
    view.indexes
        .missing(&chart.sources)
        .or_else(|| stacks.find_map(|name| dependencies::owed_push(name, &view.indexes, view.related)))
        .or_else(|| releases.find_map(|name| push_owed_by_release(view, name)))
}

fn push_owed_by_release(view: &View, name: &str) -> Option<String> {
    let release = view.related.find(API_VERSION, "Release", name)?;
    let (chart, status) = (release.spec::<ReleaseSpec>().ok()?.chart?, release.status::<Checkout>().ok()?);
    let is_behind = view.indexes.has_moved(&chart.sources, &status.commits, &status.loaded);
    is_behind.then(|| format!("Waiting for Release {name} to deploy the push first."))
}

fn unmet_need(view: &View, need: &ReleaseNeed) -> Option<String> {
    let related = view.related;
    if let Some(stack) = &need.stack {
        upstream::unmet("Stack", stack, Reason::Applied, "spec.needs", related)
            .or_else(|| upstream::outputs_of(stack, related).err())
    } else if let Some(release) = &need.release {
        upstream::unmet("Release", release, Reason::Deployed, "spec.needs", related)
    } else {
        let secret = need.secret.as_ref().filter(|secret| related.find("v1", "Secret", secret).is_none())?;
        Some(format!("Secret {secret} does not exist. Create it, or change spec.needs."))
    }
}

/// The first object of `waitFor` that is not healthy, as `Kind name: why`.
pub(super) fn unhealthy(view: &View, spec: &ReleaseSpec) -> Option<String> {
    let (wait, cause) = health::first_unhealthy(&spec.wait_for, view.related)?;
    Some(format!("{} {}: {cause}", wait.kind, wait.name))
}

/// Found now, it stops the change before its migrations.
pub(super) fn taken_name(view: &View, content: &Content) -> Option<String> {
    content.resources.iter().map(Id::of).filter(|id| !id.is_claim()).find_map(|id| {
        let (object, whose) = view.foreign(id)?;
        if adoption::is_left_behind(object) {
            return Some(format!(
                "{id} is left from an earlier Release. To hand it over, run {}.",
                view.command("confirm")
            ));
        }
        Some(format!("{id} {whose}. {}.", manifest::remedy_for_name(object, view.parent)))
    })
}

/// A digest of the outputs of each needed Stack whose outputs are in view.
pub(super) fn outputs(view: &View, spec: &ReleaseSpec) -> BTreeMap<String, String> {
    let digest = |stack: &String| {
        let outputs = upstream::outputs_of(stack, view.related).ok()?.outputs;
        let parts = outputs.iter().flat_map(|(name, output)| [name, &output.digest]);
        Some((stack.clone(), names::digest(parts, 16)))
    };
    spec.needs.iter().filter_map(|need| need.stack.as_ref()).filter_map(digest).collect()
}
