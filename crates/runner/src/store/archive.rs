//! Keeps the log and the plan's text of each run in the history, in a Secret of its own that goes with the Stack.

use std::time::Duration;

use anyhow::Context;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::{
    ByteString,
    api::core::v1::{Pod, Secret},
};
use kube::{
    ResourceExt,
    api::{DeleteParams, ListParams, LogParams, ObjectMeta, PostParams},
};
use terrace_core::{
    api::names,
    job::runner_pod::CONTAINER,
    stack::{command, run::Archive},
};

use super::{plan, rescued::FORMAT};
use crate::pod::{
    Run,
    cluster::{Data, data_of, patiently, plain},
    ownership,
    transcript::Transcript,
    tree,
};

pub const ROLE: &str = "run";
const PLAN_KEY: &str = "plan.txt.gz";
const LOG_KEY: &str = "log.gz";
const RUN_ANNOTATION: &str = "terrace.dev/run-number";
/// The next run waits for this Job, and its result is safe already.
const PATIENCE: Duration = Duration::from_secs(20);
/// A command or a reply that is this old was left by a runner or a command line that died.
const PARCEL_LIFE: SignedDuration = SignedDuration::from_hours(1);

/// What is kept of one run.
#[derive(Default)]
pub struct Texts {
    /// The id of the plan that `plan` is the text of.
    pub plan_id: String,
    pub plan: Option<String>,
    pub log: Option<String>,
}

impl Texts {
    pub fn read(secret: &Secret) -> anyhow::Result<Self> {
        let annotations = secret.annotations();
        let is_known = annotations.get(FORMAT.0).is_some_and(|version| version == FORMAT.1);
        anyhow::ensure!(is_known, "Secret {} is in a format that this Terrace cannot read", secret.name_any());
        let data = data_of(secret);
        let text = |key: &str| data.get(key).map(|packed| tree::gunzip(packed)).transpose();
        let plan_id = annotations.get(plan::ID_ANNOTATION).cloned().unwrap_or_default();
        Ok(Self { plan_id, plan: text(PLAN_KEY)?, log: text(LOG_KEY)? })
    }
}

/// `removed_plan` is the plan's Secret, if a destroy has deleted that.
pub(crate) async fn keep(run: &Run, archive: &Archive, removed_plan: Option<Secret>) -> anyhow::Result<()> {
    let work = async {
        write(run, archive, removed_plan).await?;
        remove_outdated(run, archive).await
    };
    tokio::time::timeout(PATIENCE, work).await.context("the API server does not answer")?
}

async fn write(run: &Run, archive: &Archive, removed_plan: Option<Secret>) -> anyhow::Result<()> {
    let own = &run.assignment;
    let log = match &archive.dead_pod {
        Some(pod) => log_of(run, pod).await,
        None => Some(run.secrets.transcript()),
    };
    let mut data = Data::new();
    if let Some(log) = log {
        data.insert(LOG_KEY.into(), tree::gzip(log.as_bytes())?);
    }
    let latest = run.cluster.own_secret(&names::plan_secret(&own.stack)).await?.or(removed_plan);
    let same = latest.filter(|latest| latest.annotations().get(plan::ID_ANNOTATION) == Some(&archive.plan));
    if let Some(same) = same {
        data.insert(PLAN_KEY.into(), tree::gzip(plan::text_of(&same)?.as_bytes())?);
    }

    let name = names::run_secret(&own.stack, archive.run);
    // Numbers come round again after a lost record.
    if let Some(earlier) = run.cluster.own_secret(&name).await? {
        run.cluster.delete(&earlier).await?;
    }
    let annotations = [FORMAT, (plan::ID_ANNOTATION, &archive.plan), (RUN_ANNOTATION, &archive.run.to_string())]
        .map(|(key, value)| (key.into(), value.into()));
    let mut metadata = ObjectMeta {
        name: Some(name),
        annotations: Some(annotations.into()),
        owner_references: Some(ownership::owner("Stack", &own.stack, &own.stack_uid)),
        ..ObjectMeta::default()
    };
    run.cluster.mark(&mut metadata, ROLE);
    let data = Some(data.into_iter().map(|(key, bytes)| (key, ByteString(bytes))).collect());
    let secret = Secret { metadata, data, ..Secret::default() };
    patiently(async || run.cluster.api().create(&PostParams::default(), &secret).await).await.map_err(plain)?;
    Ok(())
}

/// The Pod may be gone, and the Role of an earlier release does not let the runner read logs.
async fn log_of(run: &Run, pod: &str) -> Option<String> {
    let of_runner = LogParams { container: Some(CONTAINER.into()), ..LogParams::default() };
    let mut transcript = Transcript::default();
    transcript.add(&run.cluster.api::<Pod>().logs(pod, &of_runner).await.ok()?);
    Some(transcript.text())
}

async fn remove_outdated(run: &Run, archive: &Archive) -> anyhow::Result<()> {
    let (api, own) = (run.cluster.api::<Secret>(), &run.assignment);
    let roles = [ROLE, command::INPUT_ROLE, command::REPLY_ROLE].join(",");
    let selector =
        format!("{}={},{} in ({roles})", names::STACK_LABEL, names::label_value(&own.stack), names::ROLE_LABEL);
    let listed = patiently(async || api.list_metadata(&ListParams::default().labels(&selector)).await).await;
    for secret in listed.map_err(plain)?.iter().filter(|secret| run.cluster.owns(*secret)) {
        let number = secret.annotations().get(RUN_ANNOTATION).and_then(|number| number.parse::<u64>().ok());
        let age = secret.creation_timestamp().map(|created| Timestamp::now().duration_since(created.0));
        let is_old = age > Some(PARCEL_LIFE);
        let is_outdated = match number {
            // A later run may have ended meanwhile. But an old Secret with a high number is from a record that was lost.
            Some(number) => !archive.kept.contains(&number) && (number < own.number || is_old),
            None => is_old,
        };
        if is_outdated {
            api.delete_opt(&secret.name_any(), &DeleteParams::default()).await.map_err(plain)?;
        }
    }
    Ok(())
}
