//! Routes HTTP requests: Metacontroller's `/sync`, `/finalize`, `/customize` and `/assign`, the probes, and `/metrics`.

use std::{panic::resume_unwind, sync::Arc, time::Instant};

use axum::{
    Router,
    body::Bytes,
    extract::{Request, State},
    http::{StatusCode, header::CONTENT_TYPE},
    routing::{MethodRouter, get, post},
};
use jiff::Timestamp;
use terrace_core::{
    api::settings::Settings,
    hook::{Answerer, Route},
};

use super::{
    admission::{Admission, Admitted},
    capture::Capture,
    metrics::{self, Metrics},
    problem::Problem,
    reload::Reloaded,
    token::Token,
};

/// A larger request is decided on another thread, so that probes do not wait for it. A smaller one takes little longer
/// than the handover would.
const INLINE_BYTES: usize = 1 << 20;

pub(super) struct Hook {
    pub answer: Answerer,
    pub settings: Settings,
    pub token: Option<Reloaded<Token>>,
    pub capture: Option<Capture>,
    pub admission: Admission,
    pub metrics: Arc<Metrics>,
}

pub(crate) fn router(hook: Hook) -> Router {
    let render = async |State(hook): State<Arc<Hook>>| ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], hook.metrics.render());
    Router::new()
        .route("/sync", hook_route(Route::Sync, "sync"))
        .route("/finalize", hook_route(Route::Finalize, "finalize"))
        .route("/customize", hook_route(Route::Customize, "customize"))
        .route("/assign", hook_route(Route::Assign, "assign"))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(async || "ok\n"))
        .route("/metrics", get(render))
        .method_not_allowed_fallback(async || {
            let cause =
                "wrong method: /sync, /finalize, /customize and /assign take POST, and the other routes take GET";
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, cause)
        })
        .fallback(async || {
            let cause =
                "no such route: there are /sync, /finalize, /customize, /assign, /healthz, /readyz and /metrics";
            Problem::new(StatusCode::NOT_FOUND, cause)
        })
        .with_state(Arc::new(hook))
}

fn hook_route(route: Route, name: &'static str) -> MethodRouter<Arc<Hook>> {
    post(async move |State(hook): State<Arc<Hook>>, request: Request| {
        respond(hook, route, name, request).await.map(|body| ([(CONTENT_TYPE, "application/json")], body))
    })
}

async fn respond(hook: Arc<Hook>, route: Route, name: &'static str, request: Request) -> Result<Bytes, Problem> {
    if let Some(token) = &hook.token {
        token.current().check(request.headers())?;
    }
    let fixed_time = fixed_time(request.uri().query())?;
    let request = hook.admission.admit(request.into_body()).await?;
    let is_small = request.body.len() <= INLINE_BYTES && hook.capture.is_none();
    let work = move || decide(&hook, route, name, request, fixed_time.unwrap_or_else(Timestamp::now));
    if is_small {
        return work();
    }
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(answer) => answer,
        Err(Ok(panic)) => resume_unwind(panic),
        Err(Err(_cancelled)) => Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, "the server is stopping")),
    }
}

fn decide(hook: &Hook, route: Route, name: &str, request: Admitted, now: Timestamp) -> Result<Bytes, Problem> {
    let started = Instant::now();
    let answer = (hook.answer)(route, &request.body, &hook.settings, now)?;
    hook.metrics.count_decision(&answer, request.body.len(), started.elapsed());
    tracing::info!(
        route = name,
        kind = answer.kind,
        namespace = answer.namespace,
        name = answer.name,
        decision = answer.decision,
        reason = answer.reason,
        "decided"
    );
    if let Some(capture) = hook.capture.as_ref().filter(|_| route != Route::Assign) {
        capture.save(route, &request.body, &hook.settings, now);
    }
    Ok(request.exchange_for(answer.body + "\n"))
}

fn fixed_time(query: Option<&str>) -> Result<Option<Timestamp>, Problem> {
    let mut pairs = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes());
    // The `+` of an offset arrives as a space unless it was escaped.
    let time = pairs.find(|(key, _)| key == "now").map(|(_, time)| time.replace(' ', "+").parse());
    time.transpose().map_err(|_| {
        Problem::new(StatusCode::BAD_REQUEST, "now: expected an RFC 3339 time, such as 2026-01-01T00:00:00Z")
    })
}
