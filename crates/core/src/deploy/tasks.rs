//! Does the journal's tasks, one after another, until there is none.

use super::{
    desk::Desk,
    worker::{Halt, Order, Worker},
    world::{RunnerId, Site, World, Write},
};
use crate::{
    api::{
        duration::Duration,
        release::{report::Answer, tasks::Work},
    },
    text,
};

/// How long a runner waits for the server's next word. If that comes later, the server starts another runner.
const PATIENCE: Duration = Duration::seconds(30);

/// An error says why the runner could not even report.
pub async fn serve<W: World>(site: &Site<'_, W>, runner: &RunnerId) -> Result<(), String> {
    let mut desk: Option<Desk> = None;
    let mut idle_since = site.world.now();
    while let Some(order) = site.order(runner).await? {
        let Some(own) = &mut desk else {
            desk = site.take_desk(runner, order.is_deleted()).await?;
            if desk.is_none() {
                site.pause_since(idle_since).await;
            } else {
                idle_since = site.world.now();
            }
            // The order is read again, since the earlier runner may have finished this one meanwhile.
            continue;
        };
        let is_answered = own.report.task == order.task.id && own.report.answer.is_some();
        if is_answered || !order.is_current() {
            if site.world.now() > PATIENCE.after(idle_since) {
                break;
            }
            site.pause_since(idle_since).await;
        } else if carry_out(site, runner, &order, own).await? {
            idle_since = site.world.now();
        } else {
            return Ok(());
        }
    }
    if let Some(desk) = &mut desk {
        if let Some(holder) = &mut desk.report.holder {
            holder.has_left = true;
        }
        site.write_report(desk).await?;
    }
    Ok(())
}

/// Returns whether this runner still holds the report.
async fn carry_out<W: World>(
    site: &Site<'_, W>,
    runner: &RunnerId,
    order: &Order,
    desk: &mut Desk,
) -> Result<bool, String> {
    let report = &mut desk.report;
    (report.task, report.progress, report.answer) = (order.task.id.clone(), None, None);
    report.checkout = None;
    // This write shows that no other runner has taken over since the last task.
    if !site.write_report(desk).await? {
        return Ok(false);
    }
    let mut worker = Worker { site, runner, order, desk, started_at: site.world.now() };
    let answer = match worker.work().await {
        Ok(Answer::Refused { cause, message }) => Answer::Refused { cause, message: site.harmless(&message) },
        Ok(answer) => answer,
        Err(Halt::Failed(message)) => Answer::Failed { message: site.harmless(&message) },
        Err(Halt::JobFailed { name, uid, message }) => {
            Answer::JobFailed { name, uid, message: site.harmless(&message) }
        }
        Err(Halt::Superseded) => return Ok(true),
        Err(Halt::Displaced) => return Ok(false),
    };
    if let Answer::Failed { message } | Answer::JobFailed { message, .. } | Answer::Refused { message, .. } = &answer {
        site.world.log(&text::sentence(message));
    }
    (desk.report.progress, desk.report.answer) = (None, Some(answer));
    site.write_report(desk).await
}

impl<W: World> Worker<'_, W> {
    async fn work(&mut self) -> Result<Answer, Halt> {
        match &self.order.task.work {
            Work::Prepare { inputs_are_unchanged, is_dry_run, .. } => {
                let write = if *is_dry_run { Write::DryRun } else { Write::Real };
                Ok(self.prepare(*inputs_are_unchanged, write).await)
            }
            Work::Attend => Ok(Answer::Done),
            Work::ApplyPrerequisites => self.apply_prerequisites().await,
            Work::CreateHook { event, after } => self.create_hook(*event, after.as_deref()).await,
            Work::RunHook { event } => self.run_hook(*event).await,
            Work::TidyAfter { event, failed } => self.tidy_after(*event, failed).await,
            Work::Apply => self.apply().await,
            Work::AwaitHealth => self.await_revision().await,
            Work::Prune => self.prune().await,
            Work::Check { correct } => self.check(*correct).await,
            Work::RemoveObjects => self.remove_objects().await,
            Work::RemoveRest => self.remove_rest().await,
        }
    }
}
