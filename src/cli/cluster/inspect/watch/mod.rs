//! `terrace watch`, which `apply` and `destroy` also end with.

mod feeds;
mod lineage;
mod members;
mod surroundings;

use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;
use futures_util::{StreamExt, future::join_all, stream::select_all};
use kube::{ResourceExt, api::DynamicObject};
use tokio::time::{Instant, interval, timeout};

use self::{
    feeds::{Feed, News},
    surroundings::Surroundings,
};
use super::{
    screen::Screen,
    standing::{Standing, one_line},
};
use crate::cli::{
    cluster::{
        Connection,
        connection::plain,
        target::{Kind, Target},
    },
    output::{self, Exit},
};

/// How long the hook is given to answer `terrace.dev/run`, before the status from before it is believed.
const RETRY_GRACE: Duration = Duration::from_secs(5);
/// How long the last lines of the logs are waited for. A sidecar's never end.
const LAST_LINES: Duration = Duration::from_secs(8);
/// The least time between two looks at the members that an Environment says it waits for.
const MEMBERS_PAUSE: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct Arguments {
    /// KIND/NAME. A bare name is a Stack's.
    target: Target,
    /// Give up after this long, such as 90s or 10m. The default, and 0s, is never.
    #[arg(long, value_name = "DURATION", value_parser = crate::cli::cluster::timeout)]
    timeout: Option<Duration>,
    /// Wait until the object has been deleted.
    #[arg(long)]
    until_gone: bool,
}

pub async fn run(Arguments { target, timeout, until_gone }: Arguments, cluster: &Connection) -> anyhow::Result<Exit> {
    Ok(follow(cluster, &target, Follow { timeout, until_gone }).await?.exit)
}

#[derive(Clone, Copy, Default)]
pub struct Follow {
    pub timeout: Option<Duration>,
    pub until_gone: bool,
}

pub struct Ended {
    pub exit: Exit,
    /// None once it is gone.
    pub object: Option<DynamicObject>,
}

/// Shows what happens until the object needs no more waiting for. The last line says how it stands.
pub async fn follow(cluster: &Connection, target: &Target, options: Follow) -> anyhow::Result<Ended> {
    let limit = options.timeout.filter(|limit| !limit.is_zero()).unwrap_or(Duration::MAX);
    let (until_gone, screen) = (options.until_gone, Screen::default());
    let mut watch = Watch { cluster, target, until_gone, screen, object: None, said: None, members_seen_at: None };
    let mut surroundings = None;
    let exit = timeout(limit, watch.until_ended(&mut surroundings)).await;
    if let (Ok(Ok(_)), Some((feeds, surroundings))) = (&exit, &mut surroundings) {
        let _ = timeout(LAST_LINES, watch.catch_up(feeds, surroundings)).await;
    }
    watch.screen.close();
    let exit = exit.unwrap_or(Ok(Exit::TimedOut))?;
    if exit == Exit::TimedOut {
        watch.screen.note(&format!("Gave up waiting for {target}: the time is up."));
    } else {
        watch.say();
    }
    Ok(Ended { exit, object: watch.object })
}

struct Watch<'a> {
    cluster: &'a Connection,
    target: &'a Target,
    until_gone: bool,
    screen: Screen,
    object: Option<DynamicObject>,
    said: Option<String>,
    members_seen_at: Option<Instant>,
}

impl Watch<'_> {
    async fn until_ended(&mut self, kept: &mut Option<(Vec<Feed>, Surroundings)>) -> anyhow::Result<Exit> {
        let (cluster, target) = (self.cluster, self.target);
        self.object = if self.until_gone {
            let found = cluster.parents(target.kind).get_opt(&target.name).await;
            found.map_err(plain).with_context(|| format!("cannot read {target}"))?
        } else {
            Some(cluster.get(target).await?)
        };
        let Some(first) = self.object.clone() else { return Ok(Exit::Done) };
        let doubted_until = Standing(&first).may_predate_retry().then(|| Instant::now() + RETRY_GRACE);
        if let Some(exit) = self.exit().await.filter(|_| doubted_until.is_none()) {
            return Ok(exit);
        }

        self.screen = Screen::with_spinner();
        let own = Feed::of_object(cluster, target);
        let (feeds, surroundings) =
            kept.insert((Feed::around(cluster, target, &first), Surroundings::of(&own.kind, &first)));
        let mut around = select_all(feeds.iter().map(|feed| feed.watch().map(|news| (&feed.kind, news))));
        let (mut own, mut ticks, mut is_lost) = (own.watch(), interval(Duration::from_millis(200)), false);
        loop {
            let is_unchanged = self.object.as_ref().is_some_and(|now| now.data["status"] == first.data["status"]);
            match self.exit().await {
                Some(_) if is_unchanged && doubted_until.is_some_and(|until| Instant::now() < until) => {}
                Some(exit) => return Ok(exit),
                None => self.say(),
            }
            tokio::select! {
                Some(news) = own.next() => self.take(news, &mut is_lost)?,
                Some((kind, news)) = around.next() => match news {
                    News::Seen(object) => surroundings.see(kind, object),
                    News::Deleted(object) => surroundings.forget(&object),
                    News::Refused(why) => self.screen.note(&format!("Some Events or logs may be missing: {why}")),
                    News::Empty | News::Lost(_) => {}
                },
                _ = ticks.tick() => surroundings.show(&cluster.client, &self.screen),
            }
        }
    }

    fn take(&mut self, news: News, is_lost: &mut bool) -> anyhow::Result<()> {
        let was_lost = std::mem::replace(is_lost, matches!(news, News::Lost(_)));
        if was_lost && !*is_lost {
            self.screen.note("The connection is back.");
        }
        self.until_gone |= self.object.as_ref().is_some_and(|object| Standing(object).is_deleted());
        match news {
            // Another object of the same name means that this one has gone.
            News::Seen(seen) => self.object = self.object.take().filter(|it| it.uid() == seen.uid()).and(Some(seen)),
            News::Deleted(_) | News::Empty => self.object = None,
            News::Refused(why) => bail!("cannot watch {}: {why}", self.target),
            News::Lost(why) if !was_lost => self.screen.note(&format!("The connection is lost ({why}). Trying again.")),
            News::Lost(_) => {}
        }
        Ok(())
    }

    async fn exit(&mut self) -> Option<Exit> {
        let Some(object) = &self.object else { return Some(Exit::done_if(self.until_gone)) };
        let own = Standing(object).exit(self.until_gone);
        let is_due = own.is_some() || self.members_seen_at.is_none_or(|at| at.elapsed() >= MEMBERS_PAUSE);
        if self.target.kind != Kind::Environment || !is_due {
            return own;
        }
        self.members_seen_at = Some(Instant::now());
        members::holding_up(self.cluster, object).await.or(own)
    }

    /// Prints how the object stands, if that has changed.
    fn say(&mut self) {
        let target = self.target;
        let line = self.object.as_ref().map(Standing).map_or_else(
            || format!("{target} is gone."),
            |standing| {
                let (reason, message) = (one_line(standing.reason()), one_line(standing.message()));
                self.screen.spin(&format!("{target} is {reason}"));
                format!("{target} is {}: {message}", output::paint(standing.style(), reason))
            },
        );
        if self.said.as_ref() != Some(&line) {
            self.screen.line(&line);
            self.said = Some(line);
        }
    }

    /// The other watches may be behind the object's, above all after an outage.
    async fn catch_up(&self, feeds: &[Feed], surroundings: &mut Surroundings) {
        for (feed, objects) in feeds.iter().zip(join_all(feeds.iter().map(Feed::list)).await) {
            for object in objects {
                surroundings.see(&feed.kind, object);
            }
        }
        surroundings.show(&self.cluster.client, &self.screen);
        surroundings.tails.finish().await;
    }
}
