//! Does what a person has asked for on the page, and says what will come of it.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, bail};
use axum::Json;
use serde::{Deserialize, Serialize};
use terrace_cluster::{
    Cluster, Rivals, Stack, Target,
    actions::{self, Action},
    overview::Key,
    plan::{self, Outlook},
    release::rollback::Rollback,
    switches,
};

use tokio::sync::OnceCell;

use super::failure::Answer;

/// What has come of each request, by its id. A person makes so few that none is ever forgotten.
#[derive(Default)]
pub(super) struct Deeds(Mutex<HashMap<String, Arc<OnceCell<Outcome>>>>);

type Outcome = Result<Done, String>;

#[derive(Deserialize)]
pub(super) struct Request {
    /// A request whose answer was lost comes again with the same id, and must not be carried out twice.
    id: String,
    key: Key,
    /// That of the offers that the page showed.
    basis: String,
    #[serde(flatten)]
    deed: Deed,
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Deed {
    /// `plan` is the id on the screen.
    Approve {
        plan: String,
    },
    Retry,
    Suspend,
    Resume,
    Rollback {
        to: u64,
    },
}

#[derive(Clone, Serialize)]
pub(super) struct Done {
    message: String,
    warnings: Vec<String>,
}

impl Deeds {
    pub(super) async fn perform_once(&self, cluster: &Cluster, request: Request) -> Answer<Done> {
        let Request { id, key, basis, deed } = request;
        let (cluster, target) = key.locate(cluster);
        let outcome = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(id).or_default());
        // A tab that is closed must not stop it halfway: a rollback that does not begin has its request to withdraw.
        let work = tokio::spawn(async move {
            let first_time =
                || async { perform(&cluster, &target, &basis, deed).await.map_err(|error| format!("{error:#}")) };
            outcome.get_or_init(first_time).await.clone()
        });
        Ok(Json(work.await.context("the console has failed")?.map_err(anyhow::Error::msg)?))
    }
}

async fn perform(cluster: &Cluster, target: &Target, basis: &str, deed: Deed) -> anyhow::Result<Done> {
    let action = match deed {
        Deed::Approve { .. } => Action::Approve,
        Deed::Retry => Action::Retry,
        Deed::Suspend => Action::Suspend,
        Deed::Resume => Action::Resume,
        Deed::Rollback { .. } => Action::Rollback,
    };
    actions::check(cluster, target, action, basis).await?;
    let (message, warnings) = match deed {
        Deed::Approve { plan } => {
            (format!("Approved {plan}."), approve(&Stack::read(cluster, target).await?, &plan).await?)
        }
        Deed::Retry => {
            switches::retry(cluster, target).await?;
            (format!("{target} is asked to try again."), Vec::new())
        }
        Deed::Suspend | Deed::Resume => {
            let switched = switches::set_suspended(cluster, target, action == Action::Suspend).await?;
            let state = if action == Action::Suspend { "suspended" } else { "resumed" };
            (format!("{target} is {state}."), about(&switched.rivals).collect())
        }
        Deed::Rollback { to } => {
            Rollback::plan(cluster, target, Some(to)).await?.begin(cluster, target, false).await?;
            (format!("{target} is going back to revision {to}."), Vec::new())
        }
    };
    Ok(Done { message, warnings })
}

/// Returns what stands between the approval and its apply.
async fn approve(stack: &Stack, id: &str) -> anyhow::Result<Vec<String>> {
    let approval = plan::approve_shown(stack, id).await?;
    if let Outlook::PlanChanged(_) = approval.outlook {
        bail!("the plan changed just as {id} was approved. That does not cover the new one");
    }
    let unsigned = approval.unsigned.iter().map(|cause| format!("The history will not have your name: {cause:#}."));
    Ok(approval.outlook.delay().into_iter().chain(about(&approval.rivals)).chain(unsigned).collect())
}

fn about(rivals: &Rivals) -> impl Iterator<Item = String> {
    rivals
        .writers
        .iter()
        .map(|writer| format!("spec.{} is also set by {writer}, which will put its own value back.", rivals.field))
}
