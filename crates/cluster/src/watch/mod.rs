//! Follows one of Terrace's objects until its present generation needs no more waiting for.
//!
//! On the way it reports each change of state, the logs of runs and hooks, and the Events of the object and its
//! descendants. After a lost connection it carries on where it was.

mod feeds;
mod lineage;
mod members;
mod surroundings;

use std::{sync::Arc, time::Duration};

use anyhow::bail;
use futures_util::{StreamExt, future::join_all, stream::select_all};
use kube::{ResourceExt, api::DynamicObject};
use terrace_core::api::stack::record::Outcome;
use tokio::time::{Instant, interval, timeout};

use self::{
    feeds::{Feed, News},
    surroundings::Surroundings,
};
use crate::{
    cluster::Cluster,
    parent::{End, Parent, Standing, Writes},
    progress::{Listener, Progress},
    stack::Stack,
    target::{Kind, Target},
};

/// How long the server is given to answer `terrace.dev/run`, before the status from before it is believed.
const RETRY_GRACE: Duration = Duration::from_secs(5);
/// How long an object must have asked for a confirmation. Its status lags behind one that has just been given, and a
/// stale view can make it ask for a moment.
const CONFIRMATION_GRACE: Duration = Duration::from_secs(5);
/// How long the last lines of the logs are waited for. A sidecar's never end.
const LAST_LINES: Duration = Duration::from_secs(8);
/// The least time between two looks at the members that an Environment says it waits for.
const MEMBERS_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// When to give up. The default, and zero, is never.
    pub timeout: Option<Duration>,
    /// Wait until the object has been deleted. A watch of an object that is being deleted does so anyway.
    pub until_gone: bool,
}

/// How a watch ended, and the object as it was then.
pub struct Ended {
    pub end: End,
    cluster: Cluster,
    target: Target,
    object: Option<DynamicObject>,
}

impl Ended {
    /// The Stack that was followed, unless it is gone.
    pub fn stack(&self) -> anyhow::Result<Option<Stack>> {
        match &self.object {
            Some(object) => Stack::of(&self.cluster, &self.target, object.clone()).map(Some),
            None => Ok(None),
        }
    }

    /// Whether the module is not applied until a plan is approved. Drift that is only reported leaves such a Stack
    /// Ready.
    pub fn has_plan_to_approve(&self) -> bool {
        match (self.end, &self.object) {
            (End::NeedsApproval, _) => true,
            (End::Ready, Some(object)) => Parent::of(object).last_run_was(Outcome::Drifted),
            _ => false,
        }
    }
}

/// Unless the time runs out, how the object finally stands has been reported when this returns.
pub async fn follow(
    cluster: &Cluster,
    target: &Target,
    options: Options,
    report: impl Fn(Progress) + Send + Sync + 'static,
) -> anyhow::Result<Ended> {
    let limit = match options.timeout {
        None | Some(Duration::ZERO) => Duration::MAX,
        Some(limit) => limit,
    };
    let mut watch = Watch {
        cluster,
        target,
        until_gone: options.until_gone,
        listener: Arc::new(report),
        object: None,
        reported: None,
        is_lost: false,
        members_seen_at: None,
        unconfirmed_since: None,
    };
    let mut around = None;
    let end = match timeout(limit, Box::pin(watch.until_ended(&mut around))).await {
        Ok(ended) => ended?,
        Err(_) => End::TimedOut,
    };
    if end != End::TimedOut {
        if let Some((feeds, surroundings)) = &mut around {
            let _ = timeout(LAST_LINES, watch.catch_up(feeds, surroundings)).await;
        }
        watch.report_standing();
    }
    Ok(Ended { end, cluster: cluster.clone(), target: target.clone(), object: watch.object })
}

struct Watch<'a> {
    cluster: &'a Cluster,
    target: &'a Target,
    until_gone: bool,
    listener: Listener,
    /// There is none once it is gone.
    object: Option<DynamicObject>,
    reported: Option<Standing>,
    is_lost: bool,
    members_seen_at: Option<Instant>,
    unconfirmed_since: Option<Instant>,
}

impl Watch<'_> {
    /// What it watches besides the object is left in `kept`, since its last lines are read outside the time limit.
    async fn until_ended(&mut self, kept: &mut Option<(Vec<Feed>, Surroundings)>) -> anyhow::Result<End> {
        let (cluster, target) = (self.cluster, self.target);
        self.object = if self.until_gone { cluster.find(target).await? } else { Some(cluster.get(target).await?) };
        let Some(first) = self.object.clone() else { return Ok(End::Deleted) };
        let doubted_until = Writes(&first).status_may_predate_retry().then(|| Instant::now() + RETRY_GRACE);
        if let (Some(end), None) = (self.end().await, doubted_until) {
            return Ok(end);
        }

        (self.listener)(Progress::Waiting);
        let own = Feed::of_object(cluster, target);
        let (feeds, surroundings) =
            kept.insert((Feed::around(cluster, target, &first), Surroundings::of(&own.kind, &first)));
        let mut around = select_all(
            feeds.iter().enumerate().map(|(index, feed)| feed.watch().map(move |news| (index, news)).boxed()),
        );
        let (mut own, mut ticks) = (own.watch(), interval(Duration::from_millis(200)));
        loop {
            let is_unchanged = self.object.as_ref().is_some_and(|now| now.data["status"] == first.data["status"]);
            match self.end().await {
                Some(_) if is_unchanged && doubted_until.is_some_and(|until| Instant::now() < until) => {}
                Some(end) => return Ok(end),
                None => self.report_standing(),
            }
            tokio::select! {
                Some(news) = own.next() => self.take(news)?,
                Some((index, news)) = around.next() => match news {
                    News::Seen(object) => surroundings.see(&feeds[index].kind, object),
                    News::Deleted(object) => surroundings.forget(&object),
                    News::Refused(cause) => (self.listener)(Progress::PartlyHidden { cause }),
                    News::Empty | News::Lost(_) => {}
                },
                _ = ticks.tick() => surroundings.report(&cluster.client, &self.listener),
            }
        }
    }

    /// Takes in news of the object itself.
    fn take(&mut self, news: News) -> anyhow::Result<()> {
        let was_lost = std::mem::replace(&mut self.is_lost, matches!(news, News::Lost(_)));
        if was_lost && !self.is_lost {
            (self.listener)(Progress::ConnectionBack);
        }
        self.until_gone |= self.object.as_ref().is_some_and(|object| object.metadata.deletion_timestamp.is_some());
        match news {
            News::Seen(seen) if self.object.as_ref().is_some_and(|own| own.uid() == seen.uid()) => {
                self.object = Some(seen);
            }
            // Another object of the same name also means that this one has gone.
            News::Seen(_) | News::Deleted(_) | News::Empty => self.object = None,
            News::Refused(why) => bail!("cannot watch {}: {why}", self.target),
            News::Lost(cause) if !was_lost => (self.listener)(Progress::ConnectionLost { cause }),
            News::Lost(_) => {}
        }
        Ok(())
    }

    async fn end(&mut self) -> Option<End> {
        let Some(object) = &self.object else {
            return Some(if self.until_gone { End::Deleted } else { End::Vanished });
        };
        let parent = Parent::of(object);
        if !parent.awaits_confirmation() || self.until_gone || parent.is_deleted() {
            self.unconfirmed_since = None;
        } else if self.unconfirmed_since.get_or_insert_with(Instant::now).elapsed() >= CONFIRMATION_GRACE {
            return Some(End::Stopped);
        }
        let own = parent.end(self.until_gone);
        let is_due = own.is_some() || self.members_seen_at.is_none_or(|at| at.elapsed() >= MEMBERS_PAUSE);
        if self.target.kind != Kind::Environment || !is_due {
            return own;
        }
        self.members_seen_at = Some(Instant::now());
        members::holding_up(self.cluster, object).await.or(own)
    }

    /// Reports how the object stands, if that has changed.
    fn report_standing(&mut self) {
        let Some(object) = &self.object else { return (self.listener)(Progress::Gone) };
        let standing = Parent::of(object).standing();
        if self.reported.as_ref() != Some(&standing) {
            self.reported = Some(standing.clone());
            (self.listener)(Progress::Changed(standing));
        }
    }

    /// The other watches may be behind the object's, above all after an outage.
    async fn catch_up(&self, feeds: &[Feed], surroundings: &mut Surroundings) {
        for (feed, objects) in feeds.iter().zip(join_all(feeds.iter().map(Feed::list)).await) {
            for object in objects {
                surroundings.see(&feed.kind, object);
            }
        }
        surroundings.report(&self.cluster.client, &self.listener);
        surroundings.tails.finish().await;
    }
}
