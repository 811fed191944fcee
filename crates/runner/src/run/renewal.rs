//! Plans again after a long wait at the gate.
//!
//! A saved plan holds what its data sources read, and its apply uses that. So a short-lived token that a provider was
//! configured with may have expired while the `beforeApply` Jobs ran, and would expire again in every retry.

use std::time::Duration;

use super::planning::{Planned, Planner};
use crate::{pod::ending::Attempt, store::ledger::Ledger};

pub const PLAN_FILE: &str = "/terrace/private/plan-renewed";
/// A shorter wait is not worth the time of a second plan.
const LONG_WAIT: Duration = Duration::from_secs(30);

/// A fresh plan in [`PLAN_FILE`], provided that it has the id of the one that was allowed.
///
/// The Jobs may well have changed what a plan sees, or stopped what it must reach. The first plan then stands.
pub async fn after(
    waited: Duration,
    planner: &Planner<'_>,
    ledger: &mut Ledger<'_>,
    allowed: &Planned,
) -> Attempt<Option<Planned>> {
    if waited < LONG_WAIT {
        return Ok(None);
    }
    let run = planner.workspace.engine.run;
    run.secrets.log("Planning again, since what the plan read before the wait may have expired.");
    let difference = match planner.plan(ledger, PLAN_FILE).await {
        Ok(fresh) if fresh.naming.id == allowed.naming.id => return Ok(Some(fresh)),
        Ok(_) => "The new plan has other changes.".into(),
        Err(ending) => ending.message,
    };
    run.stop.check()?;
    run.secrets.log(&format!("The first plan is applied, with what it read. {difference}"));
    Ok(None)
}
