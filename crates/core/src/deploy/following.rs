//! Finds the commits that a chart's `repository` sources stand for, in the live indexes.

use super::world::{Api, Site};
use crate::{
    api::{names, proposal::ProposedMerge, release::ReleaseSpec},
    inputs::indexes::{self, Indexes},
};

/// A spec whose chart can be fetched.
pub(super) struct Resolved {
    /// Each `repository` source also has `git`, and the Repositories' credentials are among its own.
    pub spec: ReleaseSpec,
    /// One for each such source.
    pub commits: Vec<String>,
}

impl<W: Api> Site<'_, W> {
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
