//! Holds what a Repository's watcher does, over traits that the real one and the simulator each implement.
//!
//! It only looks and posts. [`Watcher::look`] writes down what Git and the forge say, the server decides from that, and
//! [`Watcher::post`] puts on each pull request what the Repository's status then says.
//!
//! All that must not be lost is in its two ConfigMaps before it matters, so it may be killed between any two steps.

pub mod address;
mod arrival;
mod comment;
mod effects;
mod evidence;
mod folders;
pub mod forge;
mod markdown;
mod pages;
mod posting;
mod refs;
mod tracking;
pub mod world;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use self::{
    forge::{Forge, ForgeError},
    pages::Pages,
    world::{Cluster, Git, Outcome, Site},
};
use crate::api::repository::{DEFAULT_BRANCH, PullReport, RepositoryStatus};

/// What a watcher remembers between two looks. All of it only saves calls.
#[derive(Default)]
pub struct Watcher {
    /// Whether the Secret that Git uses has the forge's token too. The next look writes that down.
    pub exposes_token: bool,
    /// There are none after a write has failed, until the next look.
    pages: Option<Pages>,
    /// The generation and the refs that the last look was for.
    looked_for: Option<(i64, BTreeSet<String>)>,
    refs: refs::Memory,
    tracking: tracking::Memory,
    effects: effects::Memory,
    posting: posting::Memory,
    /// What went wrong in the last look.
    troubles: Vec<String>,
    /// The forge's request to be left alone.
    rate_limit: Option<ForgeError>,
}

impl Watcher {
    /// Whether the Repository asks for something that the last look has not covered.
    pub fn is_behind(&self, generation: i64, status: &RepositoryStatus) -> bool {
        let default = self.pages.as_ref().map(|pages| &pages.index.default_branch);
        self.looked_for.as_ref().is_none_or(|(known, names)| {
            let is_covered = |name: &String| names.contains(name) || name == DEFAULT_BRANCH || Some(name) == default;
            *known != generation || !status.refs.iter().all(|it| is_covered(&it.name))
        })
    }

    /// Looks once. A failure of Git or of the forge is written down, and changes nothing else. The error is the cluster's.
    pub async fn look<G: Git, F: Forge, C: Cluster>(
        &mut self,
        site: &Site<'_, G, F, C>,
        status: &RepositoryStatus,
    ) -> Outcome<()> {
        self.looked_for = Some((site.generation, status.refs.iter().map(|it| it.name.clone()).collect()));
        self.pages = None;
        let mut pages = Pages::read(site).await?;

        // A push that is a merge should reach the Stacks together with its reviews, so the forge is asked after Git.
        // A merge that the forge tells of must be in the index too, so Git is then asked again.
        let mut of_git = self.refs.follow(site, status, &mut pages.index).await;
        let mut of_forge = Vec::new();
        match self.forge(site) {
            _ if site.spec.pull_requests.is_none() => pages.pulls.pulls.clear(),
            Err(cause) => of_forge.push(cause),
            // Without the refs, every pull request would seem to be for a branch that nobody follows.
            Ok(_) if pages.index.refs.is_empty() => {}
            Ok(forge) => {
                let mut next = pages.clone();
                let tracked = self.tracking.track(site, forge, &mut next).await;
                if tracked.has_merges {
                    of_git = self.refs.follow(site, status, &mut next.index).await;
                }
                if !tracked.has_merges || of_git.is_ok() {
                    pages = next;
                }
                of_forge.extend(tracked.errors.into_iter().map(|error| self.note(error)));
            }
        }
        evidence::forget_old_merges(site, &mut pages);
        self.troubles = of_git.unwrap_or_else(|cause| vec![cause]).into_iter().chain(of_forge).collect();
        self.troubles.extend(pages.write_index(site.cluster).await);
        (pages.pulls.generation, pages.pulls.exposes_token) = (site.generation, self.exposes_token);

        arrival::note_merges(site, &self.refs, &mut pages).await;
        // Someone waits for the plan of a push, so those go before the ones whose base has merely moved.
        self.effects.update(site, &mut pages, effects::Which::Pushed).await;
        self.write_pulls(site, &mut pages).await?;
        self.effects.update(site, &mut pages, effects::Which::All).await;
        self.write_pulls(site, &mut pages).await?;
        self.pages = Some(pages);
        Ok(())
    }

    /// Brings the comments and commit statuses up to `status`. Returns when to do that again, if something was put off.
    pub async fn post<G, F: Forge, C: Cluster>(
        &mut self,
        site: &Site<'_, G, F, C>,
        status: &RepositoryStatus,
    ) -> Outcome<Option<Timestamp>> {
        let is_current =
            |pages: &mut Pages| [pages.pulls.generation, status.observed_generation] == [site.generation; 2];
        let Some(mut pages) = self.pages.take_if(is_current) else { return Ok(None) };
        let reports: BTreeMap<u64, &PullReport> = status.pull_requests.iter().map(|it| (it.number, it)).collect();
        let mut again = Vec::new();
        for (number, report) in reports {
            let Ok(forge) = self.forge(site) else { break };
            match self.posting.post(site, forge, &mut pages, report).await? {
                Ok(put_off_until) => again.extend(put_off_until),
                Err(error) => {
                    let cause = self.note(error);
                    again.push(self.posting.note_failure(number, cause, site.cluster.now()));
                }
            }
        }
        self.write_pulls(site, &mut pages).await?;
        self.pages = Some(pages);
        Ok(again.into_iter().min())
    }

    fn forge<'a, G, F, C: Cluster>(&self, site: &Site<'a, G, F, C>) -> Result<&'a F, String> {
        match &self.rate_limit {
            Some(limit) if limit.retry_at.is_some_and(|at| site.cluster.now() < at) => Err(limit.message.clone()),
            _ => site.forge.clone(),
        }
    }

    /// Returns its message.
    fn note(&mut self, error: ForgeError) -> String {
        if error.retry_at.is_some() {
            self.rate_limit = Some(error.clone());
        }
        error.message
    }

    async fn write_pulls<G, F, C: Cluster>(&mut self, site: &Site<'_, G, F, C>, pages: &mut Pages) -> Outcome<()> {
        let of_posts = self.posting.troubles(&pages.pulls);
        let mut troubles: Vec<String> = Vec::new();
        for trouble in self.troubles.iter().cloned().chain(of_posts) {
            if troubles.len() < crate::text::FEW && !troubles.contains(&trouble) {
                troubles.push(trouble);
            }
        }
        troubles.iter().filter(|it| !pages.pulls.troubles.contains(it)).for_each(|it| site.cluster.log(it));
        pages.pulls.troubles = troubles;
        pages.write_pulls(site.cluster).await
    }
}
