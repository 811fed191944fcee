//! What an approver should know of a plan beside its changes: its commit, warnings, failed checks and providers.

use std::collections::BTreeMap;

use terrace_core::{
    api::stack::{PlanStatus, ProviderUpgrade},
    text,
};

use crate::{
    engine::{Engine, diagnostics::Diagnostic, output::Output},
    inputs::{variables, workspace::Workspace},
    store::planned_outputs,
};

const LISTED: usize = 10;
const REMARK_BYTES: usize = 400;

/// The warnings of one call of the engine, scrubbed.
#[derive(Default)]
pub struct Warnings {
    pub is_targeted: bool,
    failed_checks: Vec<String>,
    others: Vec<String>,
}

impl Warnings {
    pub fn of(engine: &Engine, output: &Output) -> Self {
        let mut warnings = Self::default();
        for warning in output.diagnostics.iter().filter(|diagnostic| !diagnostic.is_error()) {
            let described = engine.describe(warning).split_whitespace().collect::<Vec<_>>().join(" ");
            let remark = text::shorten(&described, REMARK_BYTES);
            match warning.summary.as_str() {
                "Resource targeting is in effect" | "Applied changes may be incomplete" => warnings.is_targeted = true,
                "Check block assertion failed" => warnings.failed_checks.push(remark),
                _ if is_noise(warning) => {}
                _ => warnings.others.push(remark),
            }
        }
        warnings
    }

    /// Adds these to `plan`. An apply runs the checks again, so the latest call has the say on those.
    pub fn note_in(&self, plan: &mut PlanStatus) {
        plan.partial |= self.is_targeted;
        plan.failed_checks = first_distinct(self.failed_checks.iter());
        plan.warnings = first_distinct(plan.warnings.iter().chain(&self.others));
    }
}

fn is_noise(warning: &Diagnostic) -> bool {
    warning.is_about_spare_variable() || warning.summary == "Check block assertion known after apply"
}

fn first_distinct<'a>(remarks: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut distinct: Vec<String> = Vec::new();
    for remark in remarks {
        if distinct.len() == LISTED {
            distinct.push("There are more in the Job's log.".into());
            break;
        }
        if !distinct.contains(remark) {
            distinct.push(remark.clone());
        }
    }
    distinct
}

/// Notes in `plan` what it was made from. `known` are the providers that the Stack last used.
pub fn note_origin(plan: &mut PlanStatus, workspace: &Workspace, known: &BTreeMap<String, String>) {
    let sources = &workspace.inputs.sources;
    let commit = sources.iter().find_map(|source| source.commit.clone());
    plan.commit = commit.or_else(|| sources.iter().find_map(|source| source.revision.clone()));
    let upgrades = providers(workspace).into_iter().filter_map(|(provider, to)| {
        let from = known.get(&provider).filter(|from| **from != to)?.clone();
        Some(ProviderUpgrade { provider, from, to })
    });
    plan.provider_upgrades = upgrades.collect();
    plan.warnings.extend(about_stand_ins(workspace));
}

pub fn about_stand_ins(workspace: &Workspace) -> Option<String> {
    let variables = variables::stand_ins(workspace.inputs.layers.as_deref().unwrap_or_default(), &workspace.module);
    (!variables.is_empty()).then(|| planned_outputs::remark(&variables))
}

pub fn providers(workspace: &Workspace) -> BTreeMap<String, String> {
    let pairs = workspace.providers.split(' ').filter_map(|pair| pair.split_once('='));
    pairs.map(|(provider, version)| (provider.into(), version.trim_matches('"').into())).collect()
}
