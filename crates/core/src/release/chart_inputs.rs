//! Tracks the other objects that a Release's runner uses: which to ask for, which are missing, and which version each has.

use crate::{
    api::{
        API_VERSION, names,
        reason::Reason,
        release::{Chart, ReleaseSpec, ValuesOfStack},
        settings::Settings,
    },
    inputs::{
        flux, indexes,
        references::{Kind, Reference},
    },
    status::upstream,
    wire::{observed::Objects, related::Rules},
};

/// The ConfigMaps and Secrets whose content goes into a revision.
fn content(chart: &Chart) -> Vec<Reference<'_>> {
    let maps = chart.sources.iter().filter_map(|source| source.config_map.as_ref());
    let mut all: Vec<_> = maps.map(|map| Reference::new(Kind::ConfigMap, &map.name, "spec.chart.sources")).collect();
    for entry in &chart.values_from {
        for (kind, from) in [(Kind::Secret, &entry.secret), (Kind::ConfigMap, &entry.config_map)] {
            all.extend(
                from.iter().map(|from| Reference::new(kind, &from.name, "spec.chart.valuesFrom").with_key(&from.key)),
            );
        }
    }
    all
}

fn credentials(spec: &ReleaseSpec) -> impl Iterator<Item = Reference<'_>> {
    spec.credentials.iter().map(|entry| Reference::new(Kind::Secret, &entry.secret_name, "spec.credentials"))
}

/// The first thing that the chart needs and that is not there, in sentences.
pub(super) fn missing(spec: &ReleaseSpec, related: &Objects) -> Option<String> {
    let chart = spec.chart.as_ref()?;
    let mut references = content(chart).into_iter().chain(credentials(spec));
    references
        .find_map(|used| used.lack(related))
        .or_else(|| flux::missing(&chart.sources, related))
        .or_else(|| chart.stacks().find_map(|stack| missing_output(stack, related)))
}

fn missing_output(ValuesOfStack { name, outputs }: &ValuesOfStack, related: &Objects) -> Option<String> {
    if let Some(unmet) = upstream::unmet("Stack", name, Reason::Applied, "spec.chart.valuesFrom", related) {
        return Some(unmet);
    }
    match upstream::outputs_of(name, related) {
        Err(absent) => Some(absent),
        Ok(index) => {
            let output = outputs.keys().find(|output| !index.outputs.contains_key(*output))?;
            Some(format!("Stack {name} has no output {output}. Add it, or change spec.chart.valuesFrom."))
        }
    }
}

/// Changes whenever something that goes into a revision may have. The runner finds out whether it has.
pub(super) fn versions(chart: &Chart, related: &Objects) -> Vec<String> {
    let mut versions: Vec<String> = content(chart).into_iter().map(|used| used.version(related)).collect();
    versions.push(flux::version_in(&chart.sources, related));
    for stack in chart.stacks() {
        let outputs = upstream::outputs_of(&stack.name, related).unwrap_or_default().outputs;
        let used = outputs.into_iter().filter(|(name, _)| stack.outputs.is_empty() || stack.outputs.contains_key(name));
        versions.extend(used.map(|(name, output)| format!("{name}={}", output.digest)));
    }
    versions
}

/// New credentials make no new revision, but they are worth another try after a failure.
pub(super) fn versions_of_credentials(spec: &ReleaseSpec, related: &Objects) -> Vec<String> {
    credentials(spec).map(|used| used.version(related)).collect()
}

pub(super) fn ask_for(rules: &mut Rules, spec: &ReleaseSpec, namespace: &str, settings: &Settings) {
    let Some(chart) = &spec.chart else { return };
    for used in content(chart).into_iter().chain(credentials(spec)) {
        rules.named("v1", used.kind.resource(), namespace, used.name);
    }
    for source in flux::sources(&chart.sources) {
        if let Some(kind) = settings.related_kind(flux::API_VERSION, source.kind.name()) {
            rules.named(&kind.api_version, &kind.resource, namespace, &source.name);
        }
    }
    indexes::ask_for(rules, namespace, &chart.sources);
    for stack in chart.stacks() {
        rules.named(API_VERSION, "stacks", namespace, &stack.name);
        rules.named("v1", "secrets", namespace, &names::outputs_secret(&stack.name));
    }
}
