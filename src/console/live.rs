//! Answers the page's questions about a cluster. Each route calls one function of `terrace_cluster`.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use anyhow::{Context, anyhow};
use axum::{
    Json, Router,
    extract::{Query, State},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use terrace_cluster::{
    Cluster, Stack, Target, actions, describe,
    history::{self, History},
    logs, outputs,
    overview::{Connection, Coverage, Key, Overview},
    plan::Sheet,
    release::{
        diff,
        rollback::Rollback,
        steps::{self, Named},
    },
};

use super::{
    board::{Board, News},
    deeds::{self, Deeds, Done},
    failure::{Answer, Failure},
    logs::{Excerpt, Logs, Wanted},
};

/// A request that hangs takes one of the browser's few connections with it.
const PATIENCE: Duration = Duration::from_secs(20);

struct Live {
    cluster: Cluster,
    overview: Overview,
    board: Mutex<Board>,
    logs: Logs,
    deeds: Deeds,
}

type Shared = State<Arc<Live>>;

pub(super) fn routes(cluster: Cluster, namespaces: Vec<String>) -> Router {
    let overview = Overview::start(&cluster, namespaces);
    Router::new()
        .route("/state", get(state))
        .route("/part", get(part))
        .route("/log", get(log))
        .route("/act", post(act))
        .with_state(Arc::new(Live {
            cluster,
            overview,
            board: Mutex::default(),
            logs: Logs::default(),
            deeds: Deeds::default(),
        }))
}

#[derive(Deserialize)]
struct Since {
    #[serde(default)]
    since: u64,
}

#[derive(Serialize)]
struct ClusterState {
    mode: &'static str,
    context: Option<String>,
    coverage: Coverage,
    #[serde(flatten)]
    news: News,
}

async fn state(State(live): Shared, Query(Since { since }): Query<Since>) -> Json<ClusterState> {
    let (coverage, context) = (live.overview.coverage(), live.cluster.context().map(String::from));
    let mut board = live.board.lock().unwrap_or_else(PoisonError::into_inner);
    board.refresh(&live.overview, Timestamp::now());
    Json(ClusterState { mode: "cluster", context, coverage, news: board.news(since) })
}

/// What the page can ask about one object. Each part fails on its own, since each needs other rights.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Part {
    Description,
    Offers,
    History,
    Jobs,
    Outputs,
    Plan,
    Steps,
    Diff,
    Rollback,
}

#[derive(Deserialize)]
struct Question {
    key: Key,
    part: Part,
    /// For `Plan`: an earlier run, or the id of the plan whose body the page has already.
    run: Option<u64>,
    known: Option<String>,
    /// For `Diff` and `Rollback`: the numbers of revisions.
    from: Option<u64>,
    to: Option<u64>,
}

async fn part(State(live): Shared, Query(question): Query<Question>) -> Result<Response, Failure> {
    live.require_connection()?;
    let (cluster, target) = question.key.locate(&live.cluster);
    // Reading a revision is the runner's own code, whose futures stay on one thread. A large plan also takes a while.
    let runtime = tokio::runtime::Handle::current();
    let read = move || runtime.block_on(tokio::time::timeout(PATIENCE, Box::pin(read(&cluster, &target, question))));
    let answer = tokio::task::spawn_blocking(read).await.context("the console has failed")?;
    Ok(answer.ok().context("no answer from the cluster within 20 seconds")??)
}

async fn read(cluster: &Cluster, target: &Target, question: Question) -> anyhow::Result<Response> {
    fn answer(data: impl Serialize) -> Response {
        Json(data).into_response()
    }
    let Question { part, run, known, from, to, .. } = question;
    Ok(match part {
        Part::Description => answer(describe::of(cluster, target).await?),
        Part::Offers => answer(actions::offered(cluster, target).await?),
        Part::Jobs => answer(logs::list(cluster, target).await?),
        Part::Steps => answer(steps::read(cluster, target).await?),
        Part::History => match history::read(cluster, target).await? {
            History::Runs(runs) => answer(runs),
            History::Revisions(revisions) => answer(revisions),
        },
        Part::Outputs => {
            let outputs = outputs::read(&Stack::read(cluster, target).await?, false).await?;
            // As text, since a browser would round a long number.
            let listed =
                outputs.iter().map(|(name, it)| json!({"name": name, "json": it.value.as_ref().map(|it| it.get())}));
            answer(listed.collect::<Vec<_>>())
        }
        Part::Plan => match run {
            Some(number) => answer(Sheet::of_run(cluster, target, number).await?),
            None => answer(Sheet::latest(cluster, target, known.as_deref()).await?),
        },
        Part::Diff => {
            let (from, to) = from.zip(to).context("a comparison needs `from` and `to`")?;
            answer(diff::between(cluster, target, from, to).await?)
        }
        Part::Rollback => {
            let rollback = Rollback::plan(cluster, target, to).await?;
            answer(
                json!({"from": Named::of(&rollback.from), "to": Named::of(&rollback.to), "failed": rollback.failed.as_ref().map(Named::of)}),
            )
        }
    })
}

async fn log(State(live): Shared, Query(wanted): Query<Wanted>) -> Answer<Excerpt> {
    Ok(Json(live.logs.read(&live.cluster, wanted)))
}

async fn act(State(live): Shared, Json(request): Json<deeds::Request>) -> Answer<Done> {
    live.require_connection()?;
    live.deeds.perform_once(&live.cluster, request).await
}

impl Live {
    /// What the page shows may be old while the cluster is lost, so nothing is done on the strength of it.
    fn require_connection(&self) -> anyhow::Result<()> {
        match self.overview.coverage().connection {
            Connection::Lost { cause, .. } => Err(anyhow!("the cluster is lost: {cause}")),
            Connection::Starting | Connection::Live => Ok(()),
        }
    }
}
