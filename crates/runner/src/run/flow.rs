//! The steps of a run that holds its Stack, in order.

use k8s_openapi::api::core::v1::Secret;
use kube::{ResourceExt, api::DynamicObject};
use terrace_core::{
    api::{
        names,
        stack::{
            StackSpec,
            record::{Outcome, Record},
        },
    },
    stack::run::{
        claim,
        judge::{self, Judgement},
    },
    text,
};

use super::{
    apply,
    judging::{judge_and_keep, settle},
    leftovers,
    planning::{PLAN_FILE, Planner},
    publishing::{publish, restore_outputs},
    remarks, rescue, second_plan, upstream,
};
use crate::{
    engine::{kube_state, state::State},
    inputs::{
        flux,
        workspace::{Fetched, Workspace},
    },
    pod::{
        Run,
        ending::{Attempt, Ending},
    },
    store::{key, ledger::Ledger, planned_outputs, saved::Inputs, teardown},
};

/// The Stack as it is now, provided that it is still the one that this run was ordered for.
pub async fn live_stack(run: &Run) -> Attempt<DynamicObject> {
    let own = &run.assignment;
    let unchanged = |stack: &DynamicObject| {
        stack.uid().as_ref() == Some(&own.stack_uid) && stack.metadata.generation == Some(own.order.generation)
    };
    run.cluster
        .stack()
        .await?
        .filter(unchanged)
        .ok_or_else(|| Ending::new(Outcome::Withdrawn, "The Stack was changed or deleted."))
}

pub async fn carry_out(run: &Run, ledger: &mut Ledger<'_>) -> Attempt<Ending> {
    let stack = live_stack(run).await?;
    let spec: StackSpec = terrace_core::text::json::from_value(&stack.data["spec"])
        .map_err(|error| Ending::invalid(error.within("spec").to_string()))?;
    run.stop.arm(&spec);
    rescue::check(run, &spec, ledger).await?;
    let deleted = stack.metadata.deletion_timestamp.is_some();
    let destroying = claim::note_direction(&mut ledger.record, &spec, deleted);
    if claim::only_hands_over(&ledger.record) {
        return Ok(Ending::new(Outcome::Destroyed, ""));
    }
    if deleted && !destroying {
        return Ok(Ending::new(Outcome::Withdrawn, "The Stack was deleted."));
    }

    ledger.record.emptied &= destroying;
    let saved = if destroying { Inputs::load(run).await? } else { None };
    if deleted && is_onlooker(run, &spec, &ledger.record).await? {
        return leave_as_found(run, &spec, ledger).await;
    }
    let outcome = if ledger.record.emptied || (deleted && saved.is_none() && ledger.record.is_blank()) {
        Ending::new(Outcome::Destroyed, "")
    } else {
        if destroying {
            leftovers::outwait(run, &stack).await?;
        } else if let Some(active) = &mut ledger.record.active {
            // Otherwise an artifact that changed after the order and then changed back would look as if it had been run.
            active.order.artifacts = flux::version(run, &spec).await?;
        }
        let upstreams = if destroying { Vec::new() } else { upstream::read_all(run, &stack, &spec).await? };
        let key = key::load_or_make(run).await?;
        let fetched = Fetched::get(run, &spec, saved).await?;
        ledger.record.sources.clone_from(&fetched.inputs.sources);
        // This comes before `init`, which may have to download large providers.
        upstream::let_go_first(run, &spec, &upstreams, &mut ledger.record).await?;
        let workspace = Workspace::build(fetched, &spec, &key, &ledger.record.dead_hosts).await?;
        ledger.record.state_secret.clone_from(&workspace.location.secret);
        plan_and_apply(&Planner { workspace: &workspace, spec: &spec, key: &key, destroying }, ledger, deleted).await?
    };
    if outcome.outcome == Outcome::Destroyed {
        ledger.record.emptied = true;
        ledger.save().await?;
        teardown::remove_own_objects(run, &ledger.record).await?;
    }
    Ok(outcome)
}

async fn is_onlooker(run: &Run, spec: &StackSpec, record: &Record) -> anyhow::Result<bool> {
    let outputs = names::outputs_secret(&run.assignment.stack);
    Ok(claim::is_onlooker(spec, record) && run.cluster.get::<Secret>(&outputs).await?.is_none())
}

/// Ends a Stack that has only ever planned. Of states, it removes only the empty one that its own `init` made.
async fn leave_as_found(run: &Run, spec: &StackSpec, ledger: &mut Ledger<'_>) -> Attempt<Ending> {
    run.secrets.log("This Stack has only ever planned, so nothing is destroyed.");
    let own_state = kube_state::state_secret(&spec.workspace, &names::state_suffix(&run.assignment.stack));
    ledger.record.state_secret.take_if(|name| *name != own_state);
    teardown::remove_own_objects(run, &ledger.record).await?;
    Ok(Ending::new(Outcome::Destroyed, ""))
}

async fn plan_and_apply(planner: &Planner<'_>, ledger: &mut Ledger<'_>, deleted: bool) -> Attempt<Ending> {
    let workspace = planner.workspace;
    let run = workspace.engine.run;
    let mut made =
        planner.plan(ledger, PLAN_FILE).await.map_err(|failure| match remarks::about_stand_ins(workspace) {
            Some(remark) => Ending { message: format!("{} {remark}", failure.message), ..failure },
            None => failure,
        })?;
    if judge::must_plan_again(&ledger.record, made.has_changes, &made.identity) {
        run.secrets
            .log("The state is not the one that this Stack knows. Planning again, to be sure which was planned.");
        let found = made.identity;
        made = planner.plan(ledger, PLAN_FILE).await?;
        if made.identity != found {
            return Err(Ending::failed("The state was deleted or replaced during the plan."));
        }
    }
    let is_known = judge::doubt_in(ledger.record.state.as_ref(), &made.identity).is_none();
    let judgement = judge_and_keep(planner, ledger, &made, deleted).await?;
    if judge::has_settled(&ledger.record, &made.inputs, &made.identity) && !planner.destroying {
        settle(planner, &mut ledger.record, &mut made).await?;
    }
    match judgement {
        Judgement::Apply => {
            let applied = apply::apply(planner, ledger, &made).await?;
            if planner.destroying {
                return end_destroy(&applied.state);
            }
            let ending = publish(planner, ledger, &applied.state, Outcome::Applied).await?;
            second_plan::learn_habits(planner, ledger, &made, applied).await?;
            Ok(ending)
        }
        Judgement::End(Outcome::Unchanged) => {
            ledger.record.saved_inputs = Some(workspace.inputs.save(run).await?);
            publish(planner, ledger, &made.state, Outcome::Unchanged).await
        }
        Judgement::End(outcome @ Outcome::Drifted) => publish(planner, ledger, &made.state, outcome).await,
        Judgement::End(outcome) => {
            if outcome == Outcome::Planned {
                planned_outputs::publish(run, &made.document()?).await?;
                if !made.has_changes {
                    ledger.record.saved_inputs = Some(workspace.inputs.save(run).await?);
                }
            }
            restore_outputs(planner, ledger, &made.state, is_known).await?;
            Ok(Ending::new(outcome, ""))
        }
    }
}

fn end_destroy(state: &State) -> Attempt<Ending> {
    match state.resource_count() {
        0 => Ok(Ending::new(Outcome::Destroyed, "")),
        left => Err(Ending::invalid(format!(
            "The destroy left {} in the state. Look for -target or -exclude in spec.runner.env.",
            text::plural(left, "resource")
        ))),
    }
}
