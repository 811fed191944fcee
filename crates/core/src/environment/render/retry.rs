//! Passes the Environment's `terrace.dev/run` on to a Stack or a Release.
//!
//! That member tries again at each value that is new to it.

use serde_json::Value;

use crate::{
    api::names,
    environment::observe::View,
    manifest,
    wire::{id::Id, observed::Object},
};

const RUN: &str = "terrace.dev/run";
/// The value that has been passed on.
const PASSED_ON: &str = "terrace.dev/environment-run";
/// The value that the member's own manifest had then.
const LISTED: &str = "terrace.dev/listed-run";

/// The annotations to lay over those of the member's manifest.
pub(super) fn annotations(view: &View, member: &Value) -> Vec<(&'static str, String)> {
    let live = Id::of(member).among(view.children);
    let applied = live.map(Object::last_applied).unwrap_or_default();
    let listed = manifest::annotation(member, RUN);
    let token = match (view.parent.metadata.annotations.run.as_deref(), manifest::annotation(&applied, PASSED_ON)) {
        (Some(run), _) => names::digest([run, listed.unwrap_or_default()], 16),
        // The member may never have had its listed value by itself, and would take that for one more try.
        (None, Some(token)) if listed.is_some() && listed == manifest::annotation(&applied, LISTED) => token.into(),
        (None, _) => return Vec::new(),
    };
    // A value that was set on the member since this one was passed on stays.
    let is_passed_on = manifest::annotation(&applied, PASSED_ON) == Some(&token);
    let own = live.filter(|_| is_passed_on).and_then(|live| live.metadata.annotations.run.as_deref());
    let mut annotations = vec![(RUN, own.unwrap_or(&token).into()), (PASSED_ON, token)];
    annotations.extend(listed.map(|listed| (LISTED, listed.into())));
    annotations
}
