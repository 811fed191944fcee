//! Finds out whether a Repository still makes a Stack from a folder, and so would undo an edit or a deletion.
//!
//! The owner does not say that: a Stack stays the Repository's after its folder has gone. The index does.

use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;
use serde_json::json;
use terrace_core::{
    api::{names, stack::Source},
    inputs::indexes::{self, Indexes, folder_name, plain_path},
};

use crate::{
    cluster::Cluster,
    objects::{self, read},
};

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// The Repository selects the folder. Even for a Stack that it does not own, it makes another once that is gone.
    Selected { repository: String, folder: String },
    /// The Repository owns the Stack, and leaves it alone.
    Gone { repository: String, folder: String },
    /// No Repository is concerned, or its index cannot be read.
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    sources: Vec<Source>,
    path: String,
}

impl Origin {
    pub(crate) async fn of(cluster: &Cluster, stack: &DynamicObject) -> Self {
        let spec: Spec = read(&stack.data["spec"]);
        let maps = objects::api(&cluster.client, ("", "v1", "ConfigMap"), stack.namespace().as_deref());
        let mut known = Indexes::default();
        for name in indexes::repositories(&spec.sources) {
            let map = maps.get(&names::index(name)).await.ok();
            known.add_config_map(name, map.map(|map| json!(map)).as_ref());
        }
        Self::by(&known, stack)
    }

    fn by(known: &Indexes, stack: &DynamicObject) -> Self {
        let Spec { sources, path } = read(&stack.data["spec"]);
        let (owner, folder) = (objects::repository_of(stack), folder_name(&path));
        for (source, _) in indexes::sources(&sources).filter(|(_, into)| plain_path(into).is_empty()) {
            let repository = source.name.clone();
            match known.get(&repository).and_then(|index| index.followed(&source.reference)) {
                Some(followed) if followed.folders.contains_key(&folder) => {
                    return Self::Selected { repository, folder };
                }
                Some(_) if owner == Some(&repository) => return Self::Gone { repository, folder },
                _ => {}
            }
        }
        Self::Other
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(path: &str, owner: &str, role: &str) -> Origin {
        let index = json!({"version": 1, "defaultBranch": "main", "refs": {"main": {"folders": {"envs/db": {}}}}});
        let map = json!({"metadata": {"labels": {names::ROLE_LABEL: role}}, "data": {"index.json": index.to_string()}});
        let mut known = Indexes::default();
        known.add_config_map("infra", Some(&map));
        let owner = json!({"apiVersion": "terrace.dev/v1alpha1", "kind": owner, "name": "infra", "uid": "", "controller": true});
        let spec = json!({"sources": [{"repository": {"name": "infra"}}], "path": path});
        Origin::by(&known, &objects::parse(json!([{"metadata": {"ownerReferences": [owner]}, "spec": spec}]))[0])
    }

    #[test]
    fn only_a_readable_index_says_that_a_folder_is_gone() {
        let selected = || Origin::Selected { repository: "infra".into(), folder: "envs/db".into() };
        assert_eq!(origin("./envs/db/", "Repository", "index"), selected());
        assert_eq!(origin("envs/db", "Environment", "index"), selected());
        let gone = Origin::Gone { repository: "infra".into(), folder: "envs/old".into() };
        assert_eq!(origin("envs/old", "Repository", "index"), gone);
        assert_eq!(origin("envs/old", "Environment", "index"), Origin::Other);
        assert_eq!(origin("envs/old", "Repository", "unguarded"), Origin::Other);
    }
}
