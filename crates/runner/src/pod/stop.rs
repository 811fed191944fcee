//! Tells a run to end early: because its Pod is told to stop, `timeout` has passed, or a person has cancelled it.

use std::{cell::Cell, time::Duration};

use terrace_core::{
    api::stack::StackSpec,
    stack::run::{Attempt, Ending},
};
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::watch,
    time::{Instant, sleep, sleep_until},
};

/// Kept back from the grace period, to save what can be saved after the engine is forced to end.
const RESERVE: Duration = Duration::from_secs(15);

#[derive(Clone)]
struct Request {
    cause: String,
    at: Instant,
}

pub(crate) struct Stop {
    request: watch::Sender<Option<Request>>,
    grace: Cell<Duration>,
}

fn request(sender: &watch::Sender<Option<Request>>, cause: String) {
    sender.send_modify(|first| *first = first.take().or(Some(Request { cause, at: Instant::now() })));
}

impl Stop {
    /// For a command on a laptop, which Ctrl-C simply ends.
    pub(crate) fn never() -> Self {
        Self { request: watch::Sender::new(None), grace: Cell::new(RESERVE * 2) }
    }

    pub(crate) fn listen() -> std::io::Result<Self> {
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let stop = Self::never();
        let sender = stop.request.clone();
        tokio::spawn(async move {
            tokio::select! {
                _ = terminate.recv() => {}
                _ = interrupt.recv() => {}
            }
            request(&sender, "The run was stopped, because its Pod was evicted or deleted.".into());
        });
        Ok(stop)
    }

    /// Starts the clock for `timeout`.
    pub(crate) fn arm(&self, spec: &StackSpec) {
        self.grace.set(Duration::from_secs(spec.runner.termination_grace_period_seconds.into()));
        let timeout = spec.timeout;
        self.upon(async move {
            sleep(timeout.0.unsigned_abs()).await;
            format!("The run was stopped at its timeout of {timeout}.")
        });
    }

    /// Stops the run once `cause` says why.
    pub(crate) fn upon(&self, cause: impl Future<Output = String> + Send + 'static) {
        let sender = self.request.clone();
        tokio::spawn(async move { request(&sender, cause.await) });
    }

    pub(crate) fn cause(&self) -> Option<String> {
        self.request.borrow().as_ref().map(|request| request.cause.clone())
    }

    pub(crate) fn check(&self) -> Attempt<()> {
        self.cause().map_or(Ok(()), |cause| Err(Ending::failed(cause)))
    }

    pub(crate) async fn requested(&self) {
        // The sender lives in `self`, so the channel cannot close.
        let _ = self.request.subscribe().wait_for(Option::is_some).await;
    }

    /// Ends shortly before the kubelet would kill the Pod.
    pub(crate) async fn grace_is_over(&self) {
        self.requested().await;
        let since = self.request.borrow().as_ref().map_or_else(Instant::now, |request| request.at);
        sleep_until(since + self.grace.get().saturating_sub(RESERVE)).await;
    }

    /// Sleeps, unless the run is stopped first.
    pub(crate) async fn pause(&self, duration: Duration) -> Attempt<()> {
        tokio::select! {
            () = sleep(duration) => {}
            () = self.requested() => {}
        }
        self.check()
    }
}
