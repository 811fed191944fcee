//! Stops a run once a person has cancelled it. The runner may only read its Stack, so it asks now and then.

use std::time::Duration;

use kube::{ResourceExt, api::Api};
use terrace_core::{
    api::{signature::Deed, stack::Stack},
    stack::run::Ending,
};
use tokio::time::{sleep, timeout};

use crate::pod::Run;

const INTERVAL: Duration = Duration::from_secs(2);

pub(super) fn listen(run: &Run) {
    let api: Api<Stack> = run.cluster.api();
    let (name, uid, job) = (run.assignment.stack.clone(), run.assignment.stack_uid.clone(), run.assignment.job());
    run.stop.upon(async move {
        loop {
            sleep(INTERVAL).await;
            // An API server that is away is no reason to stop.
            if let Ok(Ok(stack)) = timeout(10 * INTERVAL, api.get_metadata(&name)).await
                && let Some(by) = Deed::Cancellation.signer(&job, stack.annotations(), &uid)
            {
                return Ending::cancelled(&by).message;
            }
        }
    });
}
