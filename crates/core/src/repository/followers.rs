//! Finds the Stacks and Releases that follow a Repository, and reads what their statuses say.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    api::{
        API_VERSION,
        reason::Reason,
        repository::{Index, PartKind},
        stack::{Source, SourceStatus},
    },
    inputs::indexes::{self, Indexes, folder_name, plain_path},
    status::upstream,
    wire::observed::{BareStatus, Object, Objects},
};

pub(super) struct Follower<'a> {
    pub kind: PartKind,
    pub object: &'a Object<'a>,
    pub sources: Vec<Source>,
    /// The folder of its root module or its chart, among the sources.
    pub path: String,
    /// What it is known to load.
    pub loaded: Vec<String>,
    /// The commit of each `repository` source that its status accounts for.
    commits: Vec<String>,
}

/// A Stack's spec, or a Release's `chart`.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Origin {
    sources: Vec<Source>,
    path: String,
    chart: Option<Box<Origin>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Progress {
    loaded: Vec<String>,
    sources: Vec<SourceStatus>,
    commits: Vec<String>,
}

/// Stacks come first, and each kind is in the order of its names.
pub(super) fn of<'a>(repository: &str, related: &'a Objects<'a>) -> Vec<Follower<'a>> {
    let kinds = [(PartKind::Stack, "Stack"), (PartKind::Release, "Release")];
    let all = kinds.into_iter().flat_map(|(kind, name)| related.of_kind(API_VERSION, name).map(move |it| (kind, it)));
    all.filter_map(|(kind, object)| Follower::read(repository, kind, object)).collect()
}

impl<'a> Follower<'a> {
    fn read(repository: &str, kind: PartKind, object: &'a Object<'a>) -> Option<Self> {
        let spec: Origin = object.spec().ok()?;
        let Origin { sources, path, .. } = if kind == PartKind::Release { *spec.chart? } else { spec };
        if !indexes::repositories(&sources).contains(repository) {
            return None;
        }
        let Progress { mut loaded, sources: fetched, commits } = object.status().unwrap_or_default();
        if loaded.is_empty() {
            loaded.push(plain_path(&path));
        }
        let commits = if kind == PartKind::Stack { indexes::commits_in(&sources, &fetched) } else { commits };
        Some(Self { kind, object, sources, path, loaded, commits })
    }

    pub(super) fn name(&self) -> &'a str {
        self.object.name()
    }

    /// The refs that it follows in `repository`, as its spec spells them, each with the folder that receives the files.
    pub(super) fn refs<'s>(&'s self, repository: &'s str) -> impl Iterator<Item = (&'s str, &'s str)> {
        let own = indexes::sources(&self.sources).filter(move |(source, _)| source.name == repository);
        own.map(|(source, into)| (source.reference.as_str(), into))
    }

    /// The ref and the folder of the repository that a Stack applies.
    pub(super) fn place(&self, repository: &str, index: &Index) -> Option<Place> {
        let (reference, _) = self.refs(repository).find(|(_, into)| plain_path(into).is_empty())?;
        let place = Place { reference: index.name_of(reference).into(), folder: folder_name(&self.path) };
        (self.kind == PartKind::Stack).then_some(place)
    }

    /// Whether a change of these paths on the branch `base` would reach it.
    pub(super) fn is_affected(&self, repository: &str, index: &Index, base: &str, changed: &[String]) -> bool {
        let mut on_base = self.refs(repository).filter(|(reference, _)| index.name_of(reference) == base);
        on_base.any(|(_, into)| indexes::touches(changed, into, &self.loaded))
    }

    /// Whether a push has changed it since what its status describes.
    pub(super) fn is_behind(&self, indexes: &Indexes) -> bool {
        indexes.has_moved(&self.sources, &self.commits, &self.loaded)
    }

    pub(super) fn spec(&self) -> Value {
        self.object.spec().unwrap_or_default()
    }
}

/// A folder on a branch or a tag.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    pub reference: String,
    pub folder: String,
}

/// Another parent's state and its message, once its status has caught up with its spec.
pub(super) fn standing(parent: &Object) -> Option<(Reason, String)> {
    let message = parent.status::<BareStatus>().ok()?.conditions.get("Ready")?.message.to_string();
    Some((upstream::state_of(parent)?, message))
}
