//! Reads what a Release brings to its Proposal.

use serde_json::json;

use super::{
    spec,
    subject::{Ground, Obstacle, Planned},
};
use crate::{
    api::{
        API_VERSION, names,
        proposal::ProposalSpec,
        reason::Reason,
        release::{ReleaseSpec, ReleaseStatus},
        settings::Settings,
    },
    release::validate,
    status::upstream,
    wire::{kinds::Declared, observed::Objects},
};

pub(super) fn ground(own: &ProposalSpec, related: &Objects, settings: &Settings) -> Result<Ground, Obstacle> {
    let name = &own.release;
    let wait = |cause: &str| Obstacle::Wait(format!("Release {name} {cause}"));
    let release = related.find(API_VERSION, "Release", name);
    let release = release.ok_or_else(|| wait("does not exist. Create it, or change spec.release."))?;
    // No object's name has a slash, so this prefix reserves none.
    let valid = |spec| validate::wanted(spec, &release.metadata.namespace, "/", &Declared::any(), settings);
    let theirs = release.spec().and_then(valid).map_err(|error| wait(&format!("must be mended first: {error}")))?.spec;
    if release.is_being_deleted() {
        return Err(wait("is being deleted."));
    }
    // A suspension changes no plan.
    let arrived = ReleaseSpec { suspend: false, ..spec::arrived_in_release(own, &theirs).map_err(Obstacle::Invalid)? };
    let ReleaseStatus { current, target, .. } = release.status().unwrap_or_default();
    let revisions = [current.map(|it| it.revision), target.map(|it| it.revision)];
    Ok(Ground {
        basis: names::digest([&*json!([arrived, revisions]).to_string(), &release.metadata.uid], 16),
        planned: Planned::Release(Box::new(arrived.runner.unwrap_or_default().into())),
        is_applying: matches!(upstream::state_of(release), Some(Reason::RunningHook | Reason::RollingOut)),
    })
}
