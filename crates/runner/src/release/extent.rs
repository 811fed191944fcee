//! Works out which files among the sources a chart is made of.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};
use terrace_core::{
    api::release::Chart,
    stack::run::{Attempt, Ending},
    text::paths,
};

use super::links;
use crate::pod::tree;

/// The journal holds them in each entry.
const MOST_PATHS: usize = 50;

/// The places that Helm reads for the chart, or else the path that leads out of the sources.
pub(super) struct Extent(Result<BTreeSet<PathBuf>, PathBuf>);

impl Extent {
    /// `neighbours` are the paths of the chart's `file://` dependencies.
    pub(super) fn of<'n>(sources: &Path, chart: &Chart, neighbours: impl Iterator<Item = &'n str>) -> Self {
        let own = PathBuf::from(&chart.path);
        Self(links::reach(sources, neighbours.map(|path| own.join(path)).chain([own.clone()])))
    }

    /// Refuses a chart that leads out of its sources, or that had one of the `removed` links, which did.
    pub(super) fn confine(&self, removed: &[PathBuf]) -> Attempt<()> {
        let had = |link: &&PathBuf| self.0.iter().flatten().any(|at| link.starts_with(at) || at.starts_with(link));
        match self.0.as_ref().err().or_else(|| removed.iter().find(had)) {
            Some(path) => Err(Ending::failed(format!(
                "{} leads out of the sources, which a Proposal does not follow",
                path.display()
            ))),
            None => Ok(()),
        }
    }

    /// With the files of values. It is empty if any file may count.
    pub(super) fn loaded(&self, sources: &Path, chart: &Chart) -> Vec<String> {
        let files = chart.values_from.iter().filter_map(|entry| entry.file.as_ref().map(PathBuf::from));
        let (Ok(own), Ok(values)) = (&self.0, links::reach(sources, files)) else { return Vec::new() };
        paths::covering(own.union(&values).map(|path| path.to_string_lossy().into_owned()), MOST_PATHS)
    }

    /// A digest of each place outside the chart's own folder. That of a folder has only the targets' names of its links.
    pub(super) fn digests_beyond(&self, sources: &Path, folder: &Path) -> Vec<String> {
        let places = self.0.iter().flatten().map(|place| sources.join(place));
        let beyond = places.filter(|place| !place.starts_with(folder) && !place.is_symlink());
        let digest = |place: PathBuf| match fs::read(&place) {
            Ok(content) => Some(hex::encode(Sha256::digest(content))),
            Err(_) => tree::hash(&place).ok(),
        };
        beyond.filter_map(digest).collect()
    }
}
