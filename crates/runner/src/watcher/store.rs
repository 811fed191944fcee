//! Gives the watcher its two ConfigMaps, by compare-and-swap, and the results of Proposals.

use std::{cell::RefCell, collections::BTreeMap};

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::{
    ResourceExt,
    api::{ApiResource, ObjectMeta, PostParams},
};
use terrace_core::{
    api::{
        names,
        proposal::{Proposal, ProposalStatus},
        repository::{Index, Pulls},
    },
    text::{self, json},
    watcher::world::{self, Outcome, Page},
};

use crate::{
    pod::{
        cluster::{Cluster, data_of, patiently},
        ownership,
    },
    store::plan::{ID_ANNOTATION, TEXT_KEY},
};

pub(super) struct Store<'a> {
    pub cluster: &'a Cluster,
    pub repository: &'a str,
    pub uid: String,
    /// The version of each ConfigMap, as it was last read or written.
    pub versions: RefCell<BTreeMap<Page, Option<String>>>,
}

fn in_words(error: impl Into<anyhow::Error>) -> String {
    text::sentence(&format!("{:#}", error.into()))
}

impl Store<'_> {
    /// The ConfigMap's name, and the key in it.
    fn place(&self, page: Page) -> (String, &'static str) {
        match page {
            Page::Index => (names::index(self.repository), Index::KEY),
            Page::Pulls => (names::pulls(self.repository), Pulls::KEY),
        }
    }
}

impl world::Cluster for Store<'_> {
    async fn read(&self, page: Page) -> Outcome<Option<String>> {
        let (name, key) = self.place(page);
        let map = self.cluster.get::<ConfigMap>(&name).await.map_err(in_words)?;
        self.versions.borrow_mut().insert(page, map.as_ref().and_then(ResourceExt::resource_version));
        // Without the label, anyone may have written it. With another owner, it is about to go with that.
        let is_own = |map: &ConfigMap| {
            map.labels().get(names::ROLE_LABEL).is_some_and(|role| role == names::INDEX_ROLE)
                && map.owner_references().iter().any(|owner| owner.uid == self.uid)
        };
        Ok(map.filter(is_own).and_then(|map| map.data?.remove(key)))
    }

    async fn write(&self, page: Page, text: &str) -> Outcome<()> {
        let (name, key) = self.place(page);
        let labels = [
            (names::ROLE_LABEL, names::INDEX_ROLE),
            (names::REPOSITORY_LABEL, self.repository),
            names::NO_BACKUP_LABEL,
        ];
        let metadata = ObjectMeta {
            name: Some(name.clone()),
            labels: Some(labels.map(|(key, value)| (key.into(), value.into())).into()),
            owner_references: Some(ownership::owner("Repository", self.repository, &self.uid)),
            resource_version: self.versions.borrow().get(&page).cloned().flatten(),
            ..ObjectMeta::default()
        };
        let map = ConfigMap { metadata, data: Some([(key.into(), text.into())].into()), ..ConfigMap::default() };
        let (api, options) = (self.cluster.api::<ConfigMap>(), PostParams::default());
        let written = patiently(async || match map.metadata.resource_version {
            Some(_) => api.replace(&name, &options, &map).await,
            None => api.create(&options, &map).await,
        });
        let written =
            written.await.map_err(|error| format!("ConfigMap {name} cannot be written: {}", in_words(error)))?;
        self.versions.borrow_mut().insert(page, written.resource_version());
        Ok(())
    }

    async fn proposal(&self, name: &str) -> Outcome<Option<ProposalStatus>> {
        let found = self.cluster.get_untyped(&ApiResource::erase::<Proposal>(&()), name).await.map_err(in_words)?;
        Ok(found.and_then(|proposal| json::from_value(&proposal.data["status"]).ok()))
    }

    async fn plan_text(&self, secret: &str, id: &str) -> Outcome<Option<String>> {
        let found = self.cluster.get::<Secret>(secret).await.map_err(in_words)?;
        let of_plan = found.filter(|secret| secret.annotations().get(ID_ANNOTATION).is_some_and(|own| own == id));
        Ok(of_plan.and_then(|secret| String::from_utf8(data_of(&secret).remove(TEXT_KEY)?).ok()))
    }

    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn log(&self, line: &str) {
        println!("{}", text::printable(line));
    }
}
