//! Works out how each member of an Environment is doing, including those that are missing or on their way out.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::children;
use crate::{
    api::{
        API_VERSION,
        environment::{MemberStatus, ReleaseEndpoint, Tally},
        health::{Endpoint, Health},
        names,
        reason::Reason,
    },
    environment::{
        decide,
        observe::View,
        validate::{IDENTITY, is_active},
    },
    health::{self, SILENCE},
    manifest, text,
    wire::{
        id::Id,
        observed::{Object, SeenConditions},
    },
};

#[expect(clippy::struct_excessive_bools, reason = "each is a fact of its own")]
pub(super) struct Member {
    pub status: MemberStatus,
    /// A Stack's or a Release's state, once its status has caught up with its spec.
    pub reason: Option<Reason>,
    pub is_identity: bool,
    pub silent_until: Option<Timestamp>,
    /// Whether it is not created until another member is ready, whose own message then says more.
    pub is_queued: bool,
    /// Whether it is kept from going until it says `Orphan`, as the spec does.
    pub awaits_orphan: bool,
    /// Whether Metacontroller has yet to create or update it.
    pub awaits_write: bool,
    /// Whether a person must confirm what an earlier Environment or Release has left.
    pub awaits_confirmation: bool,
}

/// What the spec lists, in its order, and then what is on its way out.
pub(super) fn assess(view: &View) -> Vec<Member> {
    let wanted = view.wanted.as_ref().ok().filter(|_| !view.is_going);
    let listed = wanted.map_or(&[][..], |wanted| &*wanted.members);
    let is_other = |child: &&Object| {
        let id = Id::observed(child);
        !id.is_core("Namespace") && wanted.is_none_or(|wanted| wanted.members.find(id).is_none())
    };
    let other = |child: &Object| {
        let mut member = observed(view, child);
        if !child.is_being_deleted() && decide::would_destroy_unasked(view, child) {
            member.awaits_orphan = true;
            member.status.message =
                "its deletionPolicy has not become Orphan yet. If that lasts, set it on the Stack itself".into();
        } else if decide::is_doomed(view, child) && member.status.health == Health::Healthy {
            (member.status.health, member.status.message) = (Health::Terminating, "it is to be removed".into());
        }
        member
    };
    listed.iter().map(|it| of_manifest(view, it)).chain(view.children.iter().filter(is_other).map(other)).collect()
}

fn member(id: Id, health: Health, reason: &str, message: &str) -> Member {
    let message = text::shorten(&text::printable(message), 1000);
    let status = MemberStatus { kind: id.kind.into(), name: id.name.into(), health, reason: reason.into(), message };
    let reason = reason.parse().ok();
    Member {
        status,
        reason,
        is_identity: IDENTITY.contains(&id),
        silent_until: None,
        is_queued: false,
        awaits_orphan: false,
        awaits_write: false,
        awaits_confirmation: false,
    }
}

/// Whether an Environment of this name has made the object, which nothing controls any more: as after a restore.
fn is_left_behind(view: &View, object: &Object) -> bool {
    object.label(names::ENVIRONMENT_LABEL).as_deref() == Some(&names::label_value(view.parent.name()))
        && object.label("controller-uid").is_some()
        && object.controller().is_none()
}

fn of_manifest(view: &View, manifest: &Value) -> Member {
    const SEE_EVENTS: &str = "If that lasts, this Environment's SyncError Events say why";
    let id = Id::of(manifest);
    let waiting = |message: &str| member(id, Health::Progressing, "", message);
    let unwritten = |what: &str| Member { awaits_write: true, ..waiting(&format!("{what}. {SEE_EVENTS}")) };
    match (id.among(view.children), view.foreign(id)) {
        _ if children::is_shared(view, id) => member(id, Health::Healthy, "", ""),
        (None, Some((object, _))) if is_left_behind(view, object) => {
            let command = format!("terrace confirm -n {}", view.namespace);
            let message = format!("an earlier Environment left it. To take it over, run `{command}`");
            Member { awaits_confirmation: true, ..member(id, Health::Suspended, "", &message) }
        }
        (None, Some((object, whose))) => {
            let remedy = manifest::remedy_for_name(object, view.parent);
            member(id, Health::Suspended, "", &format!("its name is taken by an object that {whose}. {remedy}"))
        }
        (None, None) => {
            let ground = view.wanted.as_ref().ok().and_then(|wanted| children::missing_ground(view, wanted));
            match ground.filter(|_| is_active(id)) {
                Some(ground) => Member { is_queued: true, ..waiting(&format!("it is created after {ground}")) },
                None => unwritten("it has not appeared"),
            }
        }
        (Some(live), _) if live.is_being_deleted() => observed(view, live),
        (Some(live), _) if live.metadata.annotations.revision.as_deref() != Some(&children::mark(manifest)) => {
            unwritten("it has not been updated")
        }
        (Some(live), _) => observed(view, live),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ParentStatus<'a> {
    observed_generation: i64,
    #[serde(borrow)]
    conditions: SeenConditions<'a>,
    endpoints: Vec<Endpoint>,
    awaits_confirmation: bool,
}

fn observed(view: &View, live: &Object) -> Member {
    let id = Id::observed(live);
    if is_active(id) {
        return of_parent(live);
    }
    let assessment = health::assess(live);
    let silent_until = SILENCE.after(live.metadata.creation_timestamp.unwrap_or_default());
    if assessment.is_silent && view.now >= silent_until {
        return member(id, Health::Healthy, "", "");
    }
    let silent_until = assessment.is_silent.then_some(silent_until);
    Member { silent_until, ..member(id, assessment.health, "", &assessment.message) }
}

fn of_parent(live: &Object) -> Member {
    let (id, status) = (Id::observed(live), live.status::<ParentStatus>().unwrap_or_default());
    let busy = if live.is_being_deleted() { Health::Terminating } else { Health::Progressing };
    let ready = status.conditions.get("Ready").filter(|_| status.observed_generation >= live.metadata.generation);
    let Some(ready) = ready else { return member(id, busy, "", "its latest change has not been seen yet") };
    let health = match ready.reason.parse() {
        // These wait for a person's word, and nothing has gone wrong.
        Ok(Reason::Suspended | Reason::AwaitingApproval) => Health::Suspended,
        _ if status.conditions.holding("Stalled").is_some() => Health::Failed,
        _ if ready.status == "True" && !live.is_being_deleted() => {
            return member(id, Health::Healthy, &ready.reason, "");
        }
        _ => busy,
    };
    Member { awaits_confirmation: status.awaits_confirmation, ..member(id, health, &ready.reason, &ready.message) }
}

pub(super) fn tally(members: &[Member], kind: &str) -> Tally {
    let all = members.iter().filter(|member| member.status.kind == kind);
    Tally { total: all.clone().count(), ready: all.filter(|member| member.status.health == Health::Healthy).count() }
}

pub(super) fn endpoints(view: &View) -> Vec<ReleaseEndpoint> {
    let of_release = |release: &Object| {
        let (name, status) = (release.name().to_string(), release.status::<ParentStatus>().unwrap_or_default());
        status.endpoints.into_iter().map(move |endpoint| ReleaseEndpoint { release: name.clone(), endpoint })
    };
    view.children.of_kind(API_VERSION, "Release").flat_map(of_release).collect()
}
