//! The routes, and the answers to requests that cannot be understood.

use std::{sync::Arc, time::Instant};

use axum::{
    Router,
    body::Bytes,
    extract::{DefaultBodyLimit, RawQuery, State, rejection::BytesRejection},
    http::{StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
    routing::{MethodRouter, get, post},
};
use jiff::Timestamp;
use tower_http::catch_panic::CatchPanicLayer;

use super::metrics::{self, Metrics};
use crate::{
    hook::{self, Refusal, Route},
    settings::Settings,
};

const BODY_BYTES: usize = 64 << 20;

struct Shared {
    settings: Settings,
    metrics: Metrics,
}

/// A refusal. Metacontroller copies its body into an Event, so it never holds a value from the request.
struct Problem(StatusCode, String);

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.0, [(CONTENT_TYPE, "application/json")], format!("{}\n", serde_json::json!({"error": self.1})))
            .into_response()
    }
}

pub fn router(settings: Settings) -> Router {
    let render = |State(shared): State<Arc<Shared>>| async move {
        ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], shared.metrics.render())
    };
    Router::new()
        .route("/sync", hook_route(Route::Sync, "sync"))
        .route("/finalize", hook_route(Route::Finalize, "finalize"))
        .route("/customize", hook_route(Route::Customize, "customize"))
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(async || "ok\n"))
        .route("/metrics", get(render))
        .method_not_allowed_fallback(async || {
            let cause = "wrong method: /sync, /finalize and /customize take POST, and the other routes take GET";
            Problem(StatusCode::METHOD_NOT_ALLOWED, cause.into())
        })
        .fallback(async || {
            let cause = "no such route: there are /sync, /finalize, /customize, /healthz, /readyz and /metrics";
            Problem(StatusCode::NOT_FOUND, cause.into())
        })
        .layer(DefaultBodyLimit::max(BODY_BYTES))
        .layer(CatchPanicLayer::new())
        .with_state(Arc::new(Shared { settings, metrics: Metrics::new() }))
}

fn hook_route(route: Route, name: &'static str) -> MethodRouter<Arc<Shared>> {
    post(
        async move |State(shared): State<Arc<Shared>>,
                    RawQuery(query): RawQuery,
                    body: Result<Bytes, BytesRejection>| {
            let body = body.map_err(|rejection| Problem(rejection.status(), rejection.body_text()));
            let response = match body.and_then(|body| respond(&shared, route, name, query.as_deref(), &body)) {
                Ok(body) => ([(CONTENT_TYPE, "application/json")], body).into_response(),
                Err(problem) => {
                    tracing::warn!(route = name, code = problem.0.as_u16(), cause = problem.1, "refused");
                    problem.into_response()
                }
            };
            shared.metrics.count_request(name, response.status().as_u16());
            response
        },
    )
}

fn respond(shared: &Shared, route: Route, name: &str, query: Option<&str>, body: &[u8]) -> Result<String, Problem> {
    let started = Instant::now();
    let answer = hook::answer(route, body, &shared.settings, clock(query)?).map_err(|refusal| {
        let code = match refusal {
            Refusal::Malformed(_) => StatusCode::BAD_REQUEST,
            Refusal::UnknownKind => StatusCode::UNPROCESSABLE_ENTITY,
            Refusal::Unsafe(_) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Problem(code, refusal.to_string())
    })?;
    shared.metrics.count_decision(&answer, body.len(), started.elapsed());
    tracing::info!(
        route = name,
        kind = answer.kind,
        namespace = answer.namespace,
        name = answer.name,
        decision = answer.decision,
        reason = answer.reason,
        "decided"
    );
    Ok(answer.body + "\n")
}

fn clock(query: Option<&str>) -> Result<Timestamp, Problem> {
    let mut pairs = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes());
    let Some((_, time)) = pairs.find(|(key, _)| key == "now") else { return Ok(Timestamp::now()) };
    // The `+` of an offset arrives as a space unless it was escaped.
    time.replace(' ', "+").parse().map_err(|_| {
        Problem(StatusCode::BAD_REQUEST, "now: expected an RFC 3339 time, such as 2026-01-01T00:00:00Z".into())
    })
}
