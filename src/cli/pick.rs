//! Finds the one Stack or Release that a command is about.

use std::path::Path;

use anyhow::bail;
use serde_json::Value;
use terrace_cluster::Refusal;
use terrace_core::{api::API_VERSION, environment, text::json::FieldError, wire::id::Id};

use super::{
    documents::{self, Document},
    input,
};

pub(super) struct Picked {
    document: Document,
    /// Its index among the resources, if it is inside an Environment.
    index: Option<usize>,
    /// The Secrets and ConfigMaps beside it in the file, or in its Environment.
    pub companions: Vec<Value>,
}

impl Picked {
    pub(super) fn manifest(&self) -> &Value {
        self.index.map_or(&self.document.value, |index| &self.document.value["spec"]["resources"][index])
    }

    pub(crate) fn is_member(&self) -> bool {
        self.index.is_some()
    }

    /// Where its Environment puts it, if it is inside one.
    pub(super) fn namespace_of_environment(&self) -> Option<String> {
        let whole = &self.document.value;
        self.is_member().then(|| environment::namespace_for(Id::of(whole).name, &whole["spec"]))
    }

    /// Gives a fault in the manifest its place in the file.
    pub(super) fn locate(&self, error: anyhow::Error) -> anyhow::Error {
        match error.downcast_ref() {
            Some(Refusal::BadManifest(fault)) => self.fault(fault.clone()),
            _ => error,
        }
    }

    pub(super) fn fault(&self, error: FieldError) -> anyhow::Error {
        self.document
            .fault(&error.within(&self.index.map(|index| format!("spec.resources[{index}]")).unwrap_or_default()))
    }
}

/// It may be inside an Environment. None if the file is empty, or lacks the one that is named.
pub(super) fn optional(path: &Path, kind: &str, name: Option<&str>) -> anyhow::Result<Option<Picked>> {
    let is = |manifest: &Value, kind: &str| Id::of(manifest).api_version == API_VERSION && manifest["kind"] == kind;
    let fits = |manifest: &Value| is(manifest, kind) && name.is_none_or(|name| Id::of(manifest).name == name);
    let mut documents = documents::objects(path)?;
    let mut found = Vec::new();
    for (at, Document { value, .. }) in documents.iter().enumerate() {
        let members = value["spec"]["resources"].as_array().filter(|_| is(value, "Environment"));
        let members = members.into_iter().flatten().enumerate().map(|(index, member)| (Some(index), member));
        let fitting = [(None, value)].into_iter().chain(members).filter(|(_, manifest)| fits(manifest));
        found.extend(fitting.map(|(index, manifest)| (at, index, Id::of(manifest).name.to_string())));
    }
    match found[..] {
        [] if documents.is_empty() || name.is_some() => Ok(None),
        [] => bail!("{} has no {kind} in {API_VERSION}", input::name(path)),
        [(at, index, _)] => {
            let members = documents[at].value["spec"]["resources"].as_array().filter(|_| index.is_some());
            let all = documents.iter().map(|document| &document.value).chain(members.into_iter().flatten());
            let companions =
                all.filter(|it| Id::of(it).is_core("Secret") || Id::of(it).is_core("ConfigMap")).cloned().collect();
            Ok(Some(Picked { document: documents.swap_remove(at), index, companions }))
        }
        _ => {
            let names: Vec<&String> = found.iter().map(|(_, _, name)| name).collect();
            let names = terrace_core::text::first_few(&names, names.len());
            bail!("{} has several {kind}s: {names}. Choose one with --name", input::name(path))
        }
    }
}

pub(super) fn require(path: &Path, kind: &str, name: Option<&str>) -> anyhow::Result<Picked> {
    let named = name.map(|name| format!(" {name}")).unwrap_or_default();
    optional(path, kind, name)?
        .ok_or_else(|| anyhow::anyhow!("{} has no {kind}{named} in {API_VERSION}", input::name(path)))
}

/// The namespace to check a manifest in. With none given, that is whichever its resources name first.
pub(super) fn namespace_of<'a>(manifest: &'a Value, given: Option<&'a str>) -> &'a str {
    let own = |manifest: &'a Value| manifest["metadata"]["namespace"].as_str().filter(|name| !name.is_empty());
    let of_resources = || manifest["spec"]["resources"].as_array()?.iter().find_map(own);
    own(manifest).or(given).or_else(of_resources).unwrap_or("default")
}
