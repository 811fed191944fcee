//! Answers the watcher's calls to the API server, as `crates/runner/src/watcher/store.rs` does.

use std::cell::RefMut;

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;
use terrace_core::{
    api::{
        names,
        proposal::ProposalStatus,
        repository::{Index, Pulls},
    },
    watcher::world::{Cluster, Outcome, Page},
};

use super::process::{Fate, Inside};
use crate::{
    model::{Kind, Weather, World, text},
    repository::{operator::NAME, planted},
};

const AWAY: &str = "The API server is away.";

/// The ConfigMap's name, and the key in it.
fn place(page: Page) -> (String, &'static str) {
    match page {
        Page::Index => (names::index(NAME), Index::KEY),
        Page::Pulls => (names::pulls(NAME), Pulls::KEY),
    }
}

fn version_of(world: &World, name: &str) -> Option<String> {
    Some(text(&world.api.get(Kind::ConfigMap, name)?.json["metadata"]["resourceVersion"]).into())
}

impl Inside {
    async fn ask_cluster(&self) -> Outcome<RefMut<'_, World>> {
        let mut world = self.call().await;
        if world.strikes(Weather::Unreliable, 60) { Err(AWAY.into()) } else { Ok(world) }
    }
}

impl Cluster for Inside {
    async fn read(&self, page: Page) -> Outcome<Option<String>> {
        let (world, (name, key)) = (self.ask_cluster().await?, place(page));
        let is_first = self.versions.borrow_mut().insert(page, version_of(&world, &name)).is_none();
        let own = world.api.get(Kind::ConfigMap, &name).filter(|map| map.owners.contains(&self.uid.borrow()));
        Ok(own.map(|map| planted::in_page(&world, page, is_first, text(&map.json["data"][key]))))
    }

    async fn write(&self, page: Page, text: &str) -> Outcome<()> {
        let (name, key) = place(page);
        let write = |world: &mut World, fate| {
            if self.versions.borrow().get(&page) != Some(&version_of(world, &name)) {
                world.reach("lost a race for a page", &name);
                return Err("The ConfigMap has changed.".into());
            }
            if fate != Fate::Refused {
                world.log(format!("    watcher writes {text}"));
                // A write that changes nothing is a request all the same.
                world.api.writes += 1;
                world.api.put(Kind::ConfigMap, &name, |map| {
                    map["metadata"]["labels"] = json!({names::ROLE_LABEL: names::INDEX_ROLE});
                    map["metadata"]["ownerReferences"] = json!([{"uid": *self.uid.borrow()}]);
                    map["data"] = json!({key: text});
                });
            }
            if fate != Fate::Answered {
                return Err(AWAY.into());
            }
            self.versions.borrow_mut().insert(page, version_of(world, &name));
            Ok(())
        };
        self.write_to("a page", write).await
    }

    async fn proposal(&self, name: &str) -> Outcome<Option<ProposalStatus>> {
        let found = self.ask_cluster().await?.api.get(Kind::Proposal, name);
        Ok(found.and_then(|proposal| ProposalStatus::deserialize(&proposal.json["status"]).ok()))
    }

    async fn plan_text(&self, _: &str, id: &str) -> Outcome<Option<String>> {
        Ok(self.ask_cluster().await?.stack.plans.get(id).map(|changes| format!("{changes:?}")))
    }

    fn now(&self) -> Timestamp {
        self.world.borrow().api.time()
    }

    fn log(&self, line: &str) {
        self.world.borrow_mut().log(format!("    watcher of {}s: {line}", self.started_at));
    }
}
