//! Chooses which of a stream's images is the Release's version.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{anyhow, bail};
use terrace_core::{release, text, version::Image, wire::id::Id};

use super::sort::Sorted;

#[derive(Default)]
struct Use {
    /// Each reference to the repository, with the objects that have it.
    references: BTreeMap<String, BTreeSet<String>>,
    in_hooks: Role,
    in_workloads: Role,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    #[default]
    None,
    Beside,
    /// It is a first container's.
    Leads,
}

/// By repository.
fn uses(sorted: &Sorted) -> BTreeMap<String, Use> {
    let mut uses: BTreeMap<String, Use> = BTreeMap::new();
    let hooks = sorted.hooks.values().flatten().map(|hook| (hook, true));
    for (manifest, is_hook) in sorted.resources.iter().map(|resource| (resource, false)).chain(hooks) {
        // A chart's own database is not what its migrations are named after.
        let is_app = !is_hook && terrace_core::manifest::annotation(manifest, release::PHASE).is_none();
        let holder = match manifest["name"].as_str().filter(|_| is_hook) {
            Some(name) => format!("hook {name}"),
            None => Id::of(manifest).to_string(),
        };
        for (index, image) in
            release::images_in(manifest).into_iter().filter_map(|it| Image::parse(it).ok()).enumerate()
        {
            let found = uses.entry(image.repository().into()).or_default();
            found.references.entry(image.as_str().into()).or_default().insert(holder.clone());
            let role = if index == 0 { Role::Leads } else { Role::Beside };
            if is_hook {
                found.in_hooks = found.in_hooks.max(role);
            } else if is_app {
                found.in_workloads = found.in_workloads.max(role);
            }
        }
    }
    uses
}

pub(super) fn choose(given: Option<&str>, sorted: &mut Sorted) -> anyhow::Result<Image> {
    let uses = uses(sorted);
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
    let is_guess = given.is_none();
    let references: Vec<&String> = found.references.keys().collect();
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
        sorted.warnings.add(format!("The containers that have {other} will get {}.", chosen.as_str()));
    }
    if is_guess && uses.len() > 1 {
        sorted.warnings.add(left_behind(&chosen, &uses));
    }
    Ok(chosen)
}

/// Says which images a change of `spec.image` will not move.
fn left_behind(chosen: &Image, uses: &BTreeMap<String, Use>) -> String {
    let others = uses.iter().filter(|(repository, _)| *repository != chosen.repository());
    let mut lines = vec![format!(
        "The version is taken to be {}. If it is another, give --image. A new spec.image leaves these behind, so change \
         them in their manifests or list them in spec.extraImages:",
        chosen.as_str()
    )];
    for (reference, holders) in others.flat_map(|(_, it)| &it.references) {
        let is_in_step = Image::parse(reference).is_ok_and(|image| image.version() == chosen.version());
        let hint = if is_in_step { ". It has the same version, so it probably has to move too" } else { "" };
        lines.push(format!(
            "  {reference}, in {}{hint}.",
            text::first_few(&holders.iter().collect::<Vec<_>>(), holders.len())
        ));
    }
    lines.join("\n")
}

/// The one that the Jobs share with a workload, or else the only one that workloads are built around.
fn guess(uses: &BTreeMap<String, Use>) -> Option<&Use> {
    let rules: [fn(&Use) -> bool; 4] = [
        |it| it.in_hooks > Role::None && it.in_workloads == Role::Leads,
        |it| it.in_hooks == Role::Leads && it.in_workloads > Role::None,
        |it| it.in_workloads == Role::Leads,
        |_| true,
    ];
    let fitting = rules.into_iter().map(|fits| uses.values().filter(|it| fits(it)).collect::<Vec<_>>());
    fitting.into_iter().find(|fitting| !fitting.is_empty()).filter(|fitting| fitting.len() == 1).map(|only| only[0])
}
