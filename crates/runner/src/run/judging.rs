//! Has a plan judged, and keeps what the record, a reviewer and later plans need of it.

use terrace_core::{
    api::stack::{
        Mode,
        record::{Outcome, Record},
    },
    stack::run::judge::{self, Findings, Judgement},
};

use super::{
    planning::{Planned, Planner},
    remarks, review,
};
use crate::{
    pod::ending::Attempt,
    store::{baseline, ledger::Ledger},
};

pub async fn judge_and_keep(
    planner: &Planner<'_>,
    ledger: &mut Ledger<'_>,
    made: &Planned,
    deleted: bool,
) -> Attempt<Judgement> {
    let Planner { workspace, spec, .. } = *planner;
    let approved = ledger.record.plan.clone().filter(|earlier| earlier.is_named(&spec.approved_plan));
    let findings = Findings {
        has_changes: made.has_changes,
        summary: &made.summary,
        origins: &made.origins,
        id: &made.naming.id,
        former_id: made.former_naming.as_ref().map(|former| former.id.as_str()),
        parts: &made.naming.parts,
        state: &made.identity,
        inputs: &made.inputs,
        deleted,
    };
    let judgement = judge::judge(&mut ledger.record, spec, &findings);
    let Some(mut plan) = ledger.record.plan.clone() else { return Ok(judgement) };
    plan.summary.partial = made.is_partial;
    made.warnings.note_in(&mut plan.summary);
    remarks::note_origin(&mut plan.summary, workspace, &ledger.record.providers);
    if !plan.summary.id.is_empty() {
        // An approval that has been used is merely left over. One that has not was given for a plan that is gone.
        let unused = approved.filter(|earlier| !earlier.applied && !plan.is_named(&spec.approved_plan));
        if let Some(approved) = unused.filter(|_| matches!(judgement, Judgement::End(Outcome::Held | Outcome::Drifted)))
        {
            plan.outdated = Some(review::explain(planner, ledger, &approved, made).await?);
        }
        plan.summary.secret = Some(review::keep(planner, made).await?);
    }
    ledger.record.plan = Some(plan);
    Ok(judgement)
}

/// Notes that the real world has all that the module asks for, so that later plans are held against how it is now.
pub async fn settle(planner: &Planner<'_>, record: &mut Record, made: &mut Planned) -> Attempt<()> {
    let Planner { workspace, key, .. } = *planner;
    // A trial may be of a branch that is never merged, so it adopts neither its providers nor its hand edits.
    if planner.spec.mode == Mode::Plan {
        return Ok(());
    }
    record.providers = remarks::providers(workspace);
    let (plan, mut accepted) = (made.document()?, made.baseline.clone());
    accepted.accept(&plan, key);
    if !made.is_partial {
        accepted.forget_absent(&plan);
    }
    if accepted != made.baseline {
        baseline::save(workspace.engine.run, baseline::basis(key, &made.identity, record.applies), &accepted).await;
        made.baseline = accepted;
    }
    Ok(())
}
