//! Notes what an approver should know of a plan beside its changes: its commit, warnings, failed checks and providers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::workspace::Workspace;
use crate::api::stack::{PlanStatus, ProviderUpgrade, SourceStatus};

const LISTED: usize = 10;

/// The warnings of one call of the engine, without secrets.
#[derive(Default, Deserialize, Serialize)]
pub struct Warnings {
    /// Whether the engine has left out a part of the module, as it does under `-target`.
    pub is_targeted: bool,
    pub failed_checks: Vec<String>,
    pub others: Vec<String>,
}

impl Warnings {
    /// Adds these to `plan`. An apply runs the checks again, so the latest call has the say on those.
    pub(super) fn note_in(&self, plan: &mut PlanStatus) {
        plan.partial |= self.is_targeted;
        plan.failed_checks = first_distinct(self.failed_checks.iter());
        plan.warnings = first_distinct(plan.warnings.iter().chain(&self.others));
    }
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

/// The commit of the first Git source, or else the revision of the first Flux source.
pub(super) fn commit_of(sources: &[SourceStatus]) -> Option<String> {
    let commit = sources.iter().find_map(|source| source.commit.clone());
    commit.or_else(|| sources.iter().find_map(|source| source.revision.clone()))
}

/// Notes in `plan` what it was made from. `known` has the versions of the providers that the Stack last used.
pub(super) fn note_origin(
    plan: &mut PlanStatus,
    sources: &[SourceStatus],
    workspace: &Workspace,
    known: &BTreeMap<String, String>,
) {
    plan.commit = commit_of(sources);
    for (provider, to) in workspace.provider_versions() {
        if let Some(from) = known.get(&provider)
            && *from != to
        {
            plan.provider_upgrades.push(ProviderUpgrade { from: from.clone(), provider, to });
        }
    }
    plan.warnings.extend(workspace.about_stand_ins.clone());
}
