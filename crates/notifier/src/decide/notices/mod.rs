//! Reads the notices that an object shows now.
//!
//! The same news has the same id however often it is read, and whatever else in the status has changed. So each kind's
//! module names its news by a *key*: a plan's id or a revision, and never the time of a check.

mod draft;
mod environment;
mod object;
mod proposal;
mod release;
mod repository;
mod stack;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use terrace_core::api::names;

use self::{draft::Draft, object::Object};
use super::notice::{About, Kind, Notice, Topic};

/// All that the notifier needs of an object.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub about: About,
    /// The namespace that routes go by. An Environment's is the one that it manages.
    pub namespace: String,
    pub labels: BTreeMap<String, String>,
    /// Oldest first.
    pub notices: Vec<Notice>,
    /// What is not certain enough to tell yet. It may also be long past, so a first start counts it as old history.
    pub provisional: Vec<Notice>,
    /// What is news only if the object still shows it at that time.
    pub lasting: Option<(Timestamp, Notice)>,
}

/// Reads an object as the API server gives it. It fails only for one that no API server with Terrace's CRDs would hold.
pub fn read(kind: Kind, object: &Value) -> Result<Sighting, String> {
    let object = Object::deserialize(object).map_err(|error| error.to_string())?;
    let metadata = &object.metadata;
    // Titles and commands hold these names unescaped.
    if !names::is_object_name(&metadata.name) || !metadata.namespace.as_deref().is_none_or(names::is_dns_label) {
        return Err("its name or its namespace is not legal".into());
    }
    let about =
        About { kind, namespace: metadata.namespace.clone(), name: metadata.name.clone(), uid: metadata.uid.clone() };
    let drafts = match kind {
        Kind::Stack => stack::drafts(&object),
        Kind::Release => release::drafts(&object),
        Kind::Environment => environment::drafts(&object),
        Kind::Proposal => proposal::drafts(&object),
        Kind::Repository => repository::drafts(&object),
    };
    let lasting = if kind == Kind::Repository { repository::lasting(&object) } else { None };
    let (provisional, certain): (Vec<_>, Vec<_>) = drafts.into_iter().partition(|draft| draft.is_provisional);
    let [provisional, notices] = [provisional, certain].map(|it| it.into_iter().map(|it| it.finish(&about)).collect());
    Ok(Sighting {
        namespace: metadata.namespace.clone().unwrap_or_else(|| object.status.namespace.clone()),
        labels: metadata.labels.clone(),
        notices,
        provisional,
        lasting: lasting.map(|(due, draft)| (due, draft.finish(&about))),
        about,
    })
}

/// An object goes as soon as its destroy or teardown has ended, so no status ever tells of that end.
pub fn of_deletion(about: &About) -> Option<Notice> {
    let text = match about.kind {
        Kind::Stack => "Its spec.deletionPolicy decided whether its infrastructure was destroyed.",
        Kind::Release | Kind::Environment => "Terrace no longer looks after it.",
        Kind::Repository => "Its Stacks stay, and see no further pushes.",
        Kind::Proposal => return None,
    };
    Some(Draft::new(Topic::Finished, "Deleted", "deleted".into(), "is deleted", text).finish(about))
}
