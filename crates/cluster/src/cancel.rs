//! Stops a Stack's run gracefully, and takes back the replan, the command or the approval that waits.

use kube::ResourceExt;
use terrace_core::api::{
    names,
    stack::{PastRun, record::Purpose},
};

use crate::{
    command,
    objects::jobs,
    owners::Rivals,
    plan::{self, Review},
    replan,
    request::{POLL, Sight, Wish, stop},
    stack::Stack,
};

/// What a cancellation reports. If it reports nothing, there was nothing to cancel.
pub enum CancelStep {
    CommandTakenBack,
    /// The run in this Job has been told to stop, and is waited for.
    Stopping {
        job: String,
    },
    /// This Job has not begun its run, and will end as soon as it does.
    WillNotRun {
        job: String,
    },
    /// It may have ended by itself first. A run that had nothing to do leaves no entry.
    Ended(Option<Box<PastRun>>),
    ReplanWithdrawn,
    /// The plan with this id had an approval, and waited for something else, such as a window.
    ApprovalWithdrawn {
        id: String,
        rivals: Rivals,
    },
}

pub async fn cancel(stack: &Stack, mut report: impl FnMut(CancelStep) + Send) -> anyhow::Result<()> {
    let sight = Sight::of(stack).await?;
    if let Some(request) = sight.open(Wish::Command) {
        // The run that it waits behind may be someone else's, and takes a second cancellation.
        command::take_back(stack, request).await?;
        report(CancelStep::CommandTakenBack);
        return Ok(());
    }
    let has_replan = |sight: &Sight| sight.open(Wish::Replan).map_or(sight.record.replan.is_some(), |it| !it.withdraw);
    if let Some(run) = &sight.record.active {
        stop(stack, &run.job).await?;
        report(CancelStep::Stopping { job: run.job.clone() });
        report(CancelStep::Ended(await_end(stack, run.number).await?.map(Box::new)));
        if run.order.purpose == Purpose::Command {
            return Ok(());
        }
    } else if let Some(job) = starting_job(&sight).await?.filter(|_| !has_replan(&sight)) {
        stop(stack, &job).await?;
        report(CancelStep::WillNotRun { job });
    } else if !has_replan(&sight)
        && let Some(review) = open_approval(&sight.stack).await?
    {
        let rivals = plan::withdraw(&sight.stack).await?;
        report(CancelStep::ApprovalWithdrawn { id: review.plan.id, rivals });
    }
    if has_replan(&Sight::of(stack).await?) {
        replan::withdraw(stack).await?;
        report(CancelStep::ReplanWithdrawn);
    }
    Ok(())
}

async fn open_approval(stack: &Stack) -> anyhow::Result<Option<Review>> {
    if stack.status.plan.is_none() {
        return Ok(None);
    }
    Ok(Some(Review::read(stack).await?).filter(Review::has_open_approval))
}

async fn await_end(stack: &Stack, number: u64) -> anyhow::Result<Option<PastRun>> {
    loop {
        let record = stack.record().await?;
        if record.active.is_none_or(|run| run.number != number) {
            return Ok(record.history.into_iter().find(|entry| entry.run == number));
        }
        tokio::time::sleep(POLL).await;
    }
}

/// The newest Job of a run, if the record does not know it yet.
async fn starting_job(Sight { stack, record, .. }: &Sight) -> anyhow::Result<Option<String>> {
    let prefix = names::child_prefix("Stack", &stack.target.name, &stack.object.uid().unwrap_or_default());
    let jobs = jobs::of(&stack.cluster, &stack.target, &stack.object).await?;
    let open = jobs.iter().filter(|job| jobs::end(job).is_none());
    let newest = open.filter_map(|job| names::number_after(&prefix, &job.name_any())).max();
    Ok(newest.filter(|number| *number > record.sequence).map(|number| format!("{prefix}{number}")))
}
