//! Wraps every request, so that a panic becomes a 500 and the outcome is counted and logged.

use std::{any::Any, sync::Arc};

use axum::{
    Router,
    extract::{Request, State},
    http::StatusCode,
    middleware::{self, Next},
    response::{IntoResponse, Response},
};
use tower_http::catch_panic::CatchPanicLayer;

use super::{metrics::Metrics, problem::Problem};

/// The label of every path but those that Metacontroller calls.
pub(crate) const OTHER_ROUTE: &str = "other";

/// A response is whole before its first byte is sent, so a panic cannot leave a part of one.
pub(super) fn layer(router: Router, metrics: Arc<Metrics>) -> Router {
    let on_panic = |_: Box<dyn Any + Send>| {
        Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "internal error: the hook's log says where").into_response()
    };
    router.layer((middleware::from_fn_with_state(metrics, record), CatchPanicLayer::custom(on_panic)))
}

/// Logs only where a panic happened: its message may quote the request.
pub(crate) fn log_panics() {
    std::panic::set_hook(Box::new(|panic| {
        tracing::error!(location = panic.location().map(tracing::field::display), "panicked");
    }));
}

pub(crate) fn record_refusal(metrics: &Metrics, route: &'static str, problem: &Problem) {
    metrics.count_request(route, problem.code.as_u16());
    tracing::warn!(route, code = problem.code.as_u16(), cause = problem.cause, "refused");
}

async fn record(State(metrics): State<Arc<Metrics>>, request: Request, next: Next) -> Response {
    let route = ["sync", "finalize", "customize", "assign"]
        .into_iter()
        .find(|route| request.uri().path().strip_prefix('/') == Some(route));
    let response = next.run(request).await;
    match (response.extensions().get::<Problem>(), route) {
        (Some(problem), route) => record_refusal(&metrics, route.unwrap_or(OTHER_ROUTE), problem),
        (None, Some(route)) => metrics.count_request(route, response.status().as_u16()),
        (None, None) => {}
    }
    response
}

#[cfg(test)]
mod tests {
    use axum::{body::Body, routing::get};
    use tower::ServiceExt;

    use super::*;

    #[tokio::test]
    async fn a_panic_is_a_counted_500_without_its_message() {
        async fn broken() -> &'static str {
            panic!("hunter2")
        }
        let metrics = Arc::new(Metrics::new());
        let router = layer(Router::new().route("/sync", get(broken)), metrics.clone());

        let response = router.oneshot(Request::get("/sync").body(Body::empty()).unwrap()).await.unwrap();

        assert_eq!(response.status(), 500);
        let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
        assert_eq!(body, "{\"error\":\"internal error: the hook's log says where\"}\n");
        assert!(metrics.render().contains(r#"terrace_requests_total{route="sync",code="500"} 1"#));
    }
}
