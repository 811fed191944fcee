//! Carries out the machine's actions side by side, and tells it what the cluster shows and how each action has ended.

use std::{future, pin::pin, time::Duration};

use anyhow::{anyhow, bail};
use futures_util::{StreamExt, stream::FuturesUnordered};
use jiff::Timestamp;
use kube::Client;
use tokio::time::{Instant, sleep, sleep_until};

use super::{
    events,
    store::Store,
    watch::{self, News},
    webhooks::Webhooks,
};
use crate::decide::{
    answer::Answer,
    config::Config,
    formats,
    machine::{Action, Machine, Written},
    notice::{Kind, Notice},
};

/// Enough for a send to time out and for its page to be written. The Pod's grace period is longer.
const TIME_TO_STOP: Duration = Duration::from_secs(35);

pub(super) struct Driver {
    pub config: Config,
    pub client: Client,
    pub store: Store,
    pub webhooks: Webhooks,
}

enum Ending {
    Written(usize, Written),
    Answered(String, Answer),
    Logged,
}

impl Driver {
    /// Runs until `stop` has come, and what was under way then is stored.
    pub(super) async fn run(&self, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
        let writer = format!("{:016x}", getrandom::u64().map_err(|error| anyhow!("no random number: {error}"))?);
        let mut machine = Machine::new(self.config.clone(), &writer, self.store.load().await?, Timestamp::now());
        tracing::info!("this replica notifies now");
        let (mut news, mut under_way, mut stop) = (watch::all(&self.client), FuturesUnordered::new(), pin!(stop));
        let mut deadline: Option<Instant> = None;
        loop {
            under_way.extend(machine.actions(Timestamp::now()).into_iter().map(|action| self.carry_out(action)));
            if machine.has_stopped() && under_way.is_empty() {
                return Ok(());
            }
            let wake_at = machine.wake_at();
            tokio::select! {
                Some(ending) = under_way.next() => match ending {
                    Ending::Written(page, result) => {
                        if machine.written(page, result, Timestamp::now()).is_err() {
                            bail!("another notifier has written the ledger, so this one ends");
                        }
                    }
                    Ending::Answered(receiver, answer) => machine.answered(&receiver, &answer, Timestamp::now()),
                    Ending::Logged => {}
                },
                Some((kind, news)) = news.next(), if deadline.is_none() => tell(&mut machine, kind, news),
                () = until(wake_at) => {}
                () = &mut stop, if deadline.is_none() => {
                    tracing::info!("stopping, once what is under way has ended");
                    machine.stop();
                    deadline = Some(Instant::now() + TIME_TO_STOP);
                }
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {
                    bail!("the ledger could not be written in time, so each receiver's last message may be repeated");
                }
            }
        }
    }

    async fn carry_out(&self, action: Action) -> Ending {
        match action {
            Action::Write { page, text, version } => Ending::Written(page, self.store.write(page, text, version).await),
            Action::Send { receiver, notice, at } => {
                let answer = self.send(&receiver, &notice, at).await;
                let (id, title) = (&notice.id, &notice.title);
                match &answer {
                    Answer::Delivered => tracing::info!(receiver, id, title, "delivered"),
                    Answer::Away { cause, .. } | Answer::Refused { cause } => {
                        tracing::warn!(receiver, id, title, cause, "not delivered yet");
                    }
                }
                Ending::Answered(receiver, answer)
            }
            Action::GiveUp { receiver, notice, cause } => {
                tracing::error!(receiver, id = notice.id, title = notice.title, cause, "given up");
                Ending::Logged
            }
        }
    }

    async fn send(&self, receiver: &str, notice: &Notice, at: Timestamp) -> Answer {
        match self.config.receivers.iter().find(|configured| configured.name == receiver) {
            Some(receiver) => {
                let body = receiver.format.body(notice, at, self.config.cluster.as_deref());
                self.webhooks.post(receiver, &body).await
            }
            None => events::create(&self.client, &formats::event(notice, at)).await,
        }
    }
}

fn tell(machine: &mut Machine, kind: Kind, news: News) {
    let now = Timestamp::now();
    match news {
        News::ListBegins => machine.list_begins(kind),
        News::ListEnds => {
            machine.list_ends(kind, now);
            tracing::info!(%kind, "listed");
        }
        News::Absent => machine.kind_is_absent(kind, now),
        News::Seen(object) => machine.seen(&object, now),
        News::Deleted(object) => machine.deleted(&object, now),
    }
}

async fn until(time: Option<Timestamp>) {
    match time {
        Some(time) => sleep(time.duration_since(Timestamp::now()).try_into().unwrap_or_default()).await,
        None => future::pending().await,
    }
}
