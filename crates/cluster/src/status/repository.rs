//! Adds to an entry what a Repository has to do with it.

use kube::{ResourceExt, api::DynamicObject};
use terrace_core::{
    api::{names, stack::Source},
    inputs::indexes,
};

use super::entry::Entry;
use crate::objects::{kind_of, read, repository_of};

/// Fills in a Repository's own lists, or says which Repository and pull request a Stack or a Proposal comes from.
pub(super) fn describe(entry: &mut Entry, object: &DynamicObject) {
    if kind_of(object) == "Repository" {
        let status = &object.data["status"];
        (entry.refs, entry.problems) = (read(&status["refs"]), read(&status["problems"]));
        // Each is read on its own, so that a state which this version does not know hides no other pull request.
        entry.pull_requests = status["pullRequests"].as_array().into_iter().flatten().filter_map(read).collect();
    } else if let Some(repository) = repository_of(object) {
        entry.repository = Some(repository.into());
        entry.pull_request = object.labels().get(names::PULL_REQUEST_LABEL).and_then(|number| number.parse().ok());
    }
}

/// The refs of `repository` that a Stack, or a Release's chart, follows. `HEAD` is the default branch.
pub(super) fn followed_refs(object: &DynamicObject, repository: &str) -> Vec<String> {
    let spec = &object.data["spec"];
    let sources: Vec<Source> = match kind_of(object) {
        "Stack" => read(&spec["sources"]),
        "Release" => read(&spec["chart"]["sources"]),
        _ => Vec::new(),
    };
    let own = indexes::sources(&sources).filter(|(source, _)| source.name == repository);
    own.map(|(source, _)| if source.reference.is_empty() { "HEAD".into() } else { source.reference.clone() }).collect()
}
