//! Finds the commits that a chart's `repository` sources stand for, in the live indexes.

use super::{
    draft::{Brief, Draft, Refused},
    world::{Site, World},
};
use crate::{
    api::{
        names,
        proposal::ProposedMerge,
        release::{
            Chart, ReleaseSpec,
            tasks::{Cause, Checkout},
        },
    },
    inputs::indexes::{self, Indexes},
};

/// A spec whose chart can be fetched.
pub(super) struct Resolved {
    /// Each `repository` source also has `git`, and the Repositories' credentials are among its own.
    pub spec: ReleaseSpec,
    /// One for each such source.
    pub commits: Vec<String>,
}

impl<W: World> Site<'_, W> {
    /// The same as [`Self::draft`], with the commits that the live indexes name. `checkout` says which those were, even
    /// if the draft is refused.
    pub(super) async fn draft_at_heads(
        &self,
        brief: Brief<'_>,
        checkout: &mut Option<Checkout>,
    ) -> Result<Draft, Refused> {
        if !brief.spec.chart.as_ref().is_some_and(Chart::follows_repository) {
            return self.draft(brief).await;
        }
        let resolved =
            self.resolve(brief.spec, None).await.map_err(|message| Refused { cause: Cause::Fetch, message })?;
        let drafted = self.draft(Brief { spec: &resolved.spec, ..brief }).await;
        *checkout = Some(Checkout { commits: resolved.commits, loaded: self.world.loaded() });
        let mut draft = drafted?;
        draft.pin.checkout.clone_from(checkout);
        Ok(draft)
    }

    pub(super) async fn resolve(&self, spec: &ReleaseSpec, merge: Option<&ProposedMerge>) -> Result<Resolved, String> {
        let mut spec = spec.clone();
        let Some(chart) = &mut spec.chart else { return Ok(Resolved { spec, commits: Vec::new() }) };
        let mut known = Indexes::default();
        for name in indexes::repositories(&chart.sources) {
            known.add_config_map(name, self.read(&self.here("v1", "ConfigMap", &names::index(name))).await?.as_ref());
        }
        let mut resolved = chart.sources.clone();
        known.resolve(&mut resolved, &mut spec.credentials, merge);
        // A ref that nobody follows, as a Proposal may name one, is fetched by its name.
        if let Some(missing) = known.missing(&resolved) {
            return Err(missing);
        }
        for (source, resolved) in chart.sources.iter_mut().zip(resolved) {
            source.git = resolved.git;
        }
        let commits = known.heads(&chart.sources);
        Ok(Resolved { spec, commits })
    }
}
