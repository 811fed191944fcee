//! Answers what a spec's `repository` sources stand for, from the indexes of their Repositories.
//!
//! The server asks with the indexes in its view, and a runner with the live ones, so they agree on what a push means.
//! An index that is missing or cannot be read never counts as a change.

use std::collections::{BTreeMap, BTreeSet};

use super::{
    address,
    review::{self, Approval},
};
use crate::{
    api::{
        names,
        proposal::ProposedMerge,
        repository::{self, Folder, Index, Push},
        stack::{Credential, GitSource, RepositorySource, Source, SourceStatus},
    },
    text::paths,
    wire::{
        observed::{Escaped, Object, Objects, Text},
        related::Rules,
    },
};

/// By the Repository's name. An error says why there is none, in sentences.
#[derive(Clone, Debug, Default)]
pub struct Indexes(BTreeMap<String, Result<Index, String>>);

/// The `repository` sources, each with the folder that receives its files.
pub fn sources(all: &[Source]) -> impl Iterator<Item = (&RepositorySource, &str)> {
    all.iter().filter_map(|source| Some((source.repository.as_ref()?, source.into.as_str())))
}

/// The Repositories that `all` follow, each once.
pub fn repositories(all: &[Source]) -> BTreeSet<&str> {
    sources(all).map(|(source, _)| source.name.as_str()).collect()
}

pub(crate) fn ask_for(rules: &mut Rules, namespace: &str, all: &[Source]) {
    for name in repositories(all) {
        rules.named("v1", "configmaps", namespace, &names::index(name));
    }
}

/// The commit that each `repository` source had, going by what a run has `fetched`.
pub(crate) fn commits_in(all: &[Source], fetched: &[SourceStatus]) -> Vec<String> {
    let own = all.iter().zip(fetched).filter(|(source, _)| source.repository.is_some());
    own.map(|(_, status)| status.commit.clone().unwrap_or_default()).collect()
}

/// The text under `key` in one of a watcher's ConfigMaps. Without the label, anyone might have written it.
pub(crate) fn guarded_text(map: &Object, key: &str) -> Option<String> {
    map.label(names::ROLE_LABEL).filter(|role| *role == names::INDEX_ROLE)?;
    Some(map.data::<BTreeMap<Text, Escaped>>().ok()?.get(key)?.text()?.to_string())
}

/// Whether any of the repository's `changed` paths is among the `loaded` ones, once it has been put `into` a folder.
///
/// Where nothing is known to be loaded, everything may be.
pub fn touches(changed: &[String], into: &str, loaded: &[String]) -> bool {
    changed.iter().any(|path| {
        let path = plain_path(&format!("{into}/{path}"));
        loaded.is_empty() || loaded.iter().any(|place| paths::overlap(&path, place))
    })
}

/// A path without `.`, or slashes that mean nothing. The top is empty.
pub fn plain_path(path: &str) -> String {
    path.split('/').filter(|name| !matches!(*name, "" | ".")).collect::<Vec<_>>().join("/")
}

/// The name under which an index lists the folder `path`.
pub fn folder_name(path: &str) -> String {
    Some(plain_path(path)).filter(|path| !path.is_empty()).unwrap_or_else(|| ".".into())
}

impl Indexes {
    pub(crate) fn in_view<'a>(repositories: impl IntoIterator<Item = &'a str>, related: &Objects) -> Self {
        let mut indexes = Self::default();
        for name in repositories {
            let map = related.find("v1", "ConfigMap", &names::index(name));
            indexes.add(name, map.and_then(|map| guarded_text(map, Index::KEY)).as_deref());
        }
        indexes
    }

    /// Takes in the index of a Repository from its ConfigMap, as the API server has it.
    pub fn add_config_map(&mut self, name: &str, map: Option<&serde_json::Value>) {
        let map = map.filter(|map| map["metadata"]["labels"][names::ROLE_LABEL] == names::INDEX_ROLE);
        self.add(name, map.and_then(|map| map["data"][Index::KEY].as_str()));
    }

    fn add(&mut self, name: &str, text: Option<&str>) {
        let index = match text {
            Some(text) => repository::parse(text)
                .map_err(|cause| format!("The index of Repository {name} cannot be read: {cause}.")),
            None => Err(format!(
                "Repository {name} does not exist, or has not been read yet: see `terrace status repository/{name}`."
            )),
        };
        self.0.insert(name.into(), index);
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn get(&self, name: &str) -> Option<&Index> {
        self.0.get(name)?.as_ref().ok()
    }

    /// Why one of the sources has no commit, in sentences.
    pub fn missing(&self, all: &[Source]) -> Option<String> {
        sources(all).find_map(|(RepositorySource { name, reference }, _)| match self.0.get(name)? {
            Err(cause) => Some(cause.clone()),
            Ok(index) if index.head(reference).is_none() => Some(format!(
                "Repository {name} has not found {} yet: see `terrace status repository/{name}`.",
                index.name_of(reference)
            )),
            Ok(_) => None,
        })
    }

    /// The commit of each `repository` source. One that is not known is empty.
    pub fn heads(&self, all: &[Source]) -> Vec<String> {
        let head = |source: &RepositorySource| Some(self.get(&source.name)?.head(&source.reference)?.to_string());
        sources(all).map(|(source, _)| head(source).unwrap_or_default()).collect()
    }

    fn pushes(&self, source: &RepositorySource) -> &[Push] {
        let followed = self.get(&source.name).and_then(|index| index.followed(&source.reference));
        followed.map_or(&[], |followed| &followed.pushes)
    }

    /// Whether anything that was `loaded` at `commits` has changed since. It has if the index has forgotten a commit.
    pub fn has_moved(&self, all: &[Source], commits: &[String], loaded: &[String]) -> bool {
        sources(all).enumerate().any(|(position, (source, into))| {
            let pushes = self.pushes(source);
            match pushes.iter().rposition(|push| Some(&push.commit) == commits.get(position)) {
                Some(known) => pushes[known + 1..].iter().any(|push| touches(&push.paths, into, loaded)),
                None => !pushes.is_empty(),
            }
        })
    }

    /// For each source, the last commit that has changed anything that is `loaded`, as far as the index remembers.
    pub fn last_changes(&self, all: &[Source], loaded: &[String]) -> Vec<String> {
        let last = |(source, into)| self.pushes(source).iter().rfind(|push| touches(&push.paths, into, loaded));
        sources(all).map(|source| last(source).map(|push| push.commit.clone()).unwrap_or_default()).collect()
    }

    /// Turns each `repository` source into the Git source that it stands for now, and adds what signs in to it.
    ///
    /// A source whose Repository has no index is left as it is. With `merge`, the commit of that pull request is merged
    /// into each source that follows its base.
    pub fn resolve(&self, all: &mut [Source], credentials: &mut Vec<Credential>, merge: Option<&ProposedMerge>) {
        for source in all {
            let Some(own) = &source.repository else { continue };
            let Some(index) = self.get(&own.name) else { continue };
            let is_base = |merge: &&ProposedMerge| {
                merge.repository == own.name && index.name_of(&merge.base) == index.name_of(&own.reference)
            };
            source.git = Some(GitSource {
                url: index.url.clone(),
                // Only a Proposal asks for a ref that nobody follows.
                reference: index.head(&own.reference).unwrap_or(&own.reference).into(),
                merge: merge.filter(is_base).map(|merge| merge.head.clone()).unwrap_or_default(),
            });
            source.repository = None;
            let host = address::host(&index.url);
            if !index.secret_name.is_empty() && credentials.iter().all(|credential| credential.host != host) {
                credentials.push(Credential { host, secret_name: index.secret_name.clone() });
            }
        }
    }

    /// The review that approves this plan of this Stack. A change that was reverted and merged again is the same plan,
    /// so the last pull request that showed it has the say.
    pub fn approval(&self, stack: &str, plan: &str) -> Option<Approval> {
        let mut merges = self.0.values().flatten().flat_map(|index| index.merges.iter().rev());
        let last = merges.find(|merge| merge.showings.iter().any(|it| it.stack == stack && it.plan == plan))?;
        review::approval(last, stack, plan).ok()
    }

    /// Why a Stack that a Repository has made may not run the latest commit, in sentences.
    ///
    /// One push can change both a module and its `terrace.yaml`. The new module must not be applied with the old
    /// variables, so the Stack waits until its spec was made from the very folder that it would run.
    pub(crate) fn outdated_spec(&self, made: Option<MadeFrom>, all: &[Source], path: &str) -> Option<String> {
        let MadeFrom { stack, repository, digest } = made?;
        let (source, _) = sources(all).find(|(source, _)| source.name == repository)?;
        let (folders, folder) = (&self.get(repository)?.followed(&source.reference)?.folders, folder_name(path));
        let situation = match folders.get(&folder).map(Folder::digest) {
            Some(latest) if latest == digest => {
                // Its folder may have been moved there, and this one may now hold something else.
                let (rival, _) = folders.iter().find(|(other, theirs)| **other != folder && theirs.pins(stack))?;
                format!(
                    "Folder {rival} has this Stack's name too, so it is not clear which folder the state belongs to."
                )
            }
            Some(_) => format!("Waiting for Repository {repository} to update this Stack from folder {folder}."),
            None => format!("Folder {folder} is gone, or Repository {repository} no longer selects it."),
        };
        Some(format!("{situation} Nothing is changed meanwhile. `terrace status repository/{repository}` says more."))
    }
}

/// What a Repository has made a Stack's spec from.
#[derive(Clone, Copy)]
pub(crate) struct MadeFrom<'a> {
    stack: &'a str,
    repository: &'a str,
    digest: &'a str,
}

impl<'a> MadeFrom<'a> {
    /// A person releases the Stack by taking Metacontroller's label off it.
    pub(crate) fn of(
        stack: &'a str,
        label: impl Fn(&str) -> Option<&'a str>,
        annotation: Option<&'a str>,
    ) -> Option<Self> {
        label("controller-uid")?;
        Some(Self { stack, repository: label(names::REPOSITORY_LABEL)?, digest: annotation? })
    }
}
