//! Reads what a request says about an Environment: its spec, its namespace, and whether it is being taken down.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};

use super::validate::{self, Wanted};
use crate::{
    api::{names, settings::Settings},
    manifest,
    text::json::FieldError,
    wire::{
        id::Id,
        kinds::Declared,
        observed::{self, Object, Objects, Request, SeenConditions},
    },
};

pub(super) struct View<'a> {
    pub parent: &'a Object<'a>,
    pub children: &'a Objects<'a>,
    pub related: &'a Objects<'a>,
    pub now: Timestamp,
    pub namespace: String,
    pub wanted: Result<Wanted, FieldError>,
    pub previous: Previous<'a>,
    pub changed_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    /// Whether it is being taken down.
    pub is_going: bool,
    /// Whether it is to go without its children: orphaned, or no longer selected by its controller.
    pub is_let_alone: bool,
}

/// What is carried over from the last status.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Previous<'a> {
    #[serde(borrow)]
    pub conditions: SeenConditions<'a>,
    observed_generation: i64,
    pub namespace: Option<String>,
    #[serde(deserialize_with = "observed::time")]
    changed_at: Option<Timestamp>,
    pub released: BTreeSet<String>,
}

/// How the namespace stands.
pub(super) enum Place {
    Missing,
    Own,
    Borrowed,
    /// Why it cannot be used, in a sentence.
    Barred(String),
}

impl<'a> View<'a> {
    pub(super) fn observe(request: &'a Request<'a>, kinds: &Declared, settings: &Settings, now: Timestamp) -> Self {
        let Request { parent, children, related, .. } = request;
        let previous: Previous = parent.status().unwrap_or_default();
        let namespace = namespace_of(parent);
        let has_moved = previous.namespace.as_ref().filter(|known| **known != namespace);
        let wanted = match has_moved {
            Some(known) => Err(FieldError::new("spec.namespace.name", format!("it is {known}, and cannot change"))),
            None => parent.spec().and_then(|spec| validate::wanted(spec, &namespace, kinds, settings)),
        };
        let changed_at = changed_at(parent, &previous, now);
        let ttl = wanted.as_ref().ok().and_then(|wanted| wanted.spec.ttl).filter(|ttl| !ttl.is_zero());
        let expires_at = ttl.filter(|_| !parent.is_being_deleted()).map(|ttl| ttl.after(changed_at));
        let is_let_alone = parent.has_finalizer("orphan") || (request.finalizing && !parent.is_being_deleted());
        let is_going = !is_let_alone && (parent.is_being_deleted() || expires_at.is_some_and(|at| at <= now));
        Self {
            parent,
            children,
            related,
            now,
            namespace,
            wanted,
            previous,
            changed_at,
            expires_at,
            is_going,
            is_let_alone,
        }
    }

    pub(super) fn place(&self) -> Place {
        let (name, label) = (&self.namespace, names::label_value(self.parent.name()));
        let id = Id { api_version: "v1", kind: "Namespace", name };
        let own = id.among(self.children);
        let Some(found) = own.or_else(|| id.among(self.related)) else { return Place::Missing };
        let holder = manifest::other_holder(found, self.parent).filter(|_| own.is_none());
        let is_an_environments = found.controller().is_some_and(|owner| owner.kind == "Environment");
        let claimed_by = found.label(names::ENVIRONMENT_LABEL);
        match (holder, claimed_by) {
            _ if found.is_being_deleted() => Place::Barred(format!("Waiting for the namespace {name} to be deleted.")),
            (None, _) if own.is_some() => Place::Own,
            (None, _) => Place::Missing,
            (Some(whose), _) if is_an_environments => Place::Barred(format!("The namespace {name} {whose}.")),
            (_, Some(other)) if other != *label => {
                Place::Barred(format!("The namespace {name} is labelled for the Environment {other}."))
            }
            (_, Some(_)) => Place::Borrowed,
            (_, None) => Place::Barred(format!(
                "The namespace {name} exists. To use it, label it {}={label}; it will not be deleted.",
                names::ENVIRONMENT_LABEL
            )),
        }
    }

    /// The object that has this name and is not the Environment's, with whose it is.
    pub(super) fn foreign(&self, id: Id) -> Option<(&'a Object<'a>, String)> {
        manifest::foreign(id, self.parent, self.children, self.related)
    }
}

/// This is read even from a spec that is otherwise broken.
pub fn namespace_of(parent: &Object) -> String {
    namespace_for(parent.name(), &parent.spec().unwrap_or_default())
}

pub fn namespace_for(environment: &str, spec: &serde_json::Value) -> String {
    let given = spec["namespace"]["name"].as_str().filter(|name| names::is_dns_label(name));
    given.map_or_else(|| names::namespace(environment), Into::into)
}

/// Kubernetes keeps no such time, so the status does. A status that is lost or stale only makes it later.
fn changed_at(parent: &Object, previous: &Previous, now: Timestamp) -> Timestamp {
    let now = Timestamp::from_second(now.as_second()).unwrap_or(now);
    match previous.changed_at {
        Some(known) if previous.observed_generation == parent.metadata.generation => known,
        _ if parent.metadata.generation <= 1 => parent.metadata.creation_timestamp.unwrap_or(now),
        Some(_) => now,
        // With its status erased, an expired Environment would otherwise come back.
        None => last_write_of_spec(parent).unwrap_or(now),
    }
}

fn last_write_of_spec(parent: &Object) -> Option<Timestamp> {
    #[derive(Deserialize)]
    struct Entry {
        #[serde(default, deserialize_with = "observed::time")]
        time: Option<Timestamp>,
        #[serde(rename = "fieldsV1")]
        fields: Fields,
    }
    #[derive(Deserialize)]
    struct Fields {
        #[serde(rename = "f:spec")]
        spec: Option<IgnoredAny>,
    }
    parent.managed_fields::<Entry>().into_iter().filter(|it| it.fields.spec.is_some()).filter_map(|it| it.time).max()
}
