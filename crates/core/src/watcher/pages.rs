//! Keeps the index and the list of pull requests in their ConfigMaps, and writes each only when it has changed.

use serde::de::DeserializeOwned;
use serde_json::json;

use super::world::{Cluster, Outcome, Page, Site};
use crate::api::repository::{self, Effect, Index, Pull, Pulls, VERSION};

/// A ConfigMap holds 1 MiB.
const MOST_BYTES: usize = 1_000_000;

#[derive(Clone)]
pub(super) struct Pages {
    pub index: Index,
    pub pulls: Pulls,
    /// What the cluster has.
    stored_index: Option<Index>,
    stored_pulls: Option<Pulls>,
}

/// One that cannot be read is made anew. That costs each Stack at most a run, and each review its effect.
async fn read<T: DeserializeOwned>(cluster: &impl Cluster, page: Page) -> Outcome<Option<T>> {
    Ok(cluster.read(page).await?.and_then(|text| repository::parse(&text).ok()))
}

impl Pages {
    /// What was written for another URL is left behind, since its commits and numbers mean nothing here.
    pub(super) async fn read<G, F, C: Cluster>(site: &Site<'_, G, F, C>) -> Outcome<Self> {
        let stored_index: Option<Index> = read(site.cluster, Page::Index).await?;
        let stored_pulls: Option<Pulls> = read(site.cluster, Page::Pulls).await?;
        let url = &site.spec.url;
        let index = stored_index.clone().filter(|index| index.url == *url).unwrap_or_default();
        let pulls = stored_pulls.clone().filter(|pulls| pulls.url == *url).unwrap_or_default();
        Ok(Self {
            index: Index { version: VERSION, url: url.clone(), secret_name: site.spec.secret_name.clone(), ..index },
            pulls: Pulls { version: VERSION, url: url.clone(), ..pulls },
            stored_index,
            stored_pulls,
        })
    }

    /// Returns why it could not be written. Nothing of this look then counts.
    pub(super) async fn write_index(&mut self, cluster: &impl Cluster) -> Option<String> {
        // An index without refs would tell the Stacks nothing, and take away one that a mistyped URL has not yet.
        if self.index.refs.is_empty() || self.stored_index.as_ref() == Some(&self.index) {
            return None;
        }
        let text = json!(self.index).to_string();
        let too_large = "The index would be larger than 1 MB. Move what the terrace.yaml files share into the template, or \
                         split the folders between two Repositories.";
        let written =
            if text.len() > MOST_BYTES { Err(too_large.into()) } else { cluster.write(Page::Index, &text).await };
        if written.is_ok() {
            self.stored_index = Some(self.index.clone());
        } else {
            let of_url = self.stored_pulls.as_ref().filter(|stored| stored.url == self.pulls.url);
            self.pulls.pulls = of_url.map(|stored| stored.pulls.clone()).unwrap_or_default();
            self.index = self.stored_index.clone().filter(|stored| stored.url == self.index.url).unwrap_or_default();
        }
        written.err()
    }

    pub(super) async fn write_pulls(&mut self, cluster: &impl Cluster) -> Outcome<()> {
        if self.stored_pulls.as_ref() == Some(&self.pulls) {
            return Ok(());
        }
        let mut text = json!(self.pulls).to_string();
        while text.len() > MOST_BYTES && self.drop_largest_effect() {
            text = json!(self.pulls).to_string();
        }
        cluster.write(Page::Pulls, &text).await?;
        self.stored_pulls = Some(self.pulls.clone());
        Ok(())
    }

    /// One huge pull request must not stop the others. Returns whether there was any.
    fn drop_largest_effect(&mut self) -> bool {
        let size = |pull: &&mut Pull| json!(pull.effect).to_string().len();
        let whole = self.pulls.pulls.values_mut().filter(|pull| pull.effect.failure.is_empty());
        let failure = "The open pull requests together change more than Terrace can keep track of, which is 1 MB of paths \
                       and terrace.yaml files. Close some, and push again.";
        whole
            .max_by_key(size)
            .map(|pull| pull.effect = Effect { failure: failure.into(), ..Effect::default() })
            .is_some()
    }
}
