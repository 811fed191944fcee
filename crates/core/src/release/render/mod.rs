//! Turns a decision into the Release's children and status.

mod children;
mod entry;
mod report;
mod status;

use super::{
    damage::Damage,
    decide::decision::{Decision, Wait},
    observe::View,
    readiness::{self, Verdict},
};
use crate::{
    api::release::ReleaseStatus,
    text::json::FieldError,
    wire::child::{Child, Desired},
};

pub(super) fn render(view: &View, decision: &Decision) -> Result<Desired<ReleaseStatus>, Damage> {
    let verdicts = readiness::judge_all(view, &decision.state)?;
    Ok(with_status(view, decision, &verdicts, children::render(view, decision)?))
}

/// The answer where the journal cannot be followed, in which every child stays as it is.
pub(crate) fn keeping_all(view: &View, decision: &Decision) -> Result<Desired<ReleaseStatus>, FieldError> {
    Ok(with_status(view, decision, &[], children::all_kept(view)?))
}

fn with_status(view: &View, decision: &Decision, verdicts: &[Verdict], children: Vec<Child>) -> Desired<ReleaseStatus> {
    let report = report::report(view, decision, verdicts);
    Desired {
        status: status::render(view, decision, verdicts, &report),
        children,
        wake_at: decision.wake_at,
        finalized: matches!(decision.wait, Wait::Leaving(None)),
        reason: report.reason,
        decision: decision.wait.name(),
    }
}
