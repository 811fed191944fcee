//! Which of a stream's images is the Release's version.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{anyhow, bail};

use super::sort::Sorted;
use crate::{release, text, version::Image};

#[derive(Default)]
struct Use {
    references: BTreeSet<String>,
    in_hooks: bool,
    /// In how many workloads it is the first container's.
    leads: usize,
}

pub fn choose(given: Option<&str>, sorted: &mut Sorted) -> anyhow::Result<Image> {
    let mut uses: BTreeMap<String, Use> = BTreeMap::new();
    let hooks = sorted.hooks.values().flatten().map(|hook| (hook, true));
    for (manifest, is_hook) in sorted.resources.iter().map(|resource| (resource, false)).chain(hooks) {
        // A chart's own database is not what its migrations are named after.
        let is_app = !is_hook && crate::manifest::annotation(manifest, release::PHASE).is_none();
        for (index, image) in
            release::images_in(manifest).into_iter().filter_map(|it| Image::parse(it).ok()).enumerate()
        {
            let found = uses.entry(image.repository().into()).or_default();
            found.references.insert(image.as_str().into());
            found.in_hooks |= is_hook;
            found.leads += usize::from(is_app && index == 0);
        }
    }
    let all = || text::first_few(&uses.keys().collect::<Vec<_>>(), uses.len());
    let given = given.map(Image::parse).transpose().map_err(|cause| anyhow!("--image: {cause}"))?;
    let found = match &given {
        _ if uses.is_empty() => bail!("what a Release can hold of this has no container, so it has no version"),
        Some(image) => uses
            .get(image.repository())
            .ok_or_else(|| anyhow!("--image: no container has that. There are {}", all()))?,
        None => guess(&uses)
            .ok_or_else(|| anyhow!("cannot tell which image is the version. Give --image: one of {}", all()))?,
    };
    let references: Vec<&String> = found.references.iter().collect();
    let has_version = |image: &Image| image.as_str().rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
    let chosen = match (given.filter(has_version), &references[..]) {
        (Some(image), _) => image,
        (None, [only]) => Image::parse(only).map_err(|cause| anyhow!(cause))?,
        (None, _) => bail!(
            "the containers have {}. Give --image with the version for all",
            text::first_few(&references, references.len())
        ),
    };
    for other in references.iter().filter(|reference| reference.as_str() != chosen.as_str()) {
        sorted.warnings.push(format!("The containers that have {other} will get {}.", chosen.as_str()));
    }
    Ok(chosen)
}

/// The one that the Jobs share with a workload, or else the only one that workloads are built around.
fn guess(uses: &BTreeMap<String, Use>) -> Option<&Use> {
    let rules: [fn(&Use) -> bool; 3] = [|it| it.in_hooks && it.leads > 0, |it| it.leads > 0, |_| true];
    let fitting = rules.into_iter().map(|fits| uses.values().filter(|it| fits(it)).collect::<Vec<_>>());
    fitting.into_iter().find(|fitting| !fitting.is_empty()).filter(|fitting| fitting.len() == 1).map(|only| only[0])
}
