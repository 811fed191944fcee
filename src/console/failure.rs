//! Turns an error into an answer that the page shows.

use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::json;

pub(super) type Answer<T> = Result<Json<T>, Failure>;

pub(super) struct Failure {
    code: StatusCode,
    cause: String,
}

impl Failure {
    pub(super) fn new(code: StatusCode, cause: impl Into<String>) -> Self {
        Self { code, cause: cause.into() }
    }
}

/// The request was understood, and the cluster or the object's state stands against it.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::new(StatusCode::CONFLICT, format!("{error:#}"))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.code, Json(json!({"error": self.cause}))).into_response()
    }
}
