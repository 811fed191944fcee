//! Turns a refusal into an HTTP response.

use axum::{
    Extension,
    http::{
        HeaderValue, StatusCode,
        header::{CONNECTION, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE},
    },
    response::{IntoResponse, Response},
};
use terrace_core::{hook::Refusal, text};

/// A path is made of the request's keys, which may have any length.
const CAUSE_BYTES: usize = 1000;

/// Metacontroller copies a refusal's body into an Event, so it never holds a value from the request.
#[derive(Clone, Debug)]
pub(super) struct Problem {
    pub code: StatusCode,
    pub cause: String,
    /// The seconds after which a request that is refused with a 429 should come again.
    pause: u16,
}

impl Problem {
    pub(super) fn new(code: StatusCode, cause: impl AsRef<str>) -> Self {
        Self { code, cause: text::shorten(cause.as_ref(), CAUSE_BYTES), pause: 1 }
    }

    pub(super) fn body(&self) -> String {
        format!("{}\n", serde_json::json!({"error": self.cause}))
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let code = match refusal {
            Refusal::Malformed(_) | Refusal::TooDeep { .. } => StatusCode::BAD_REQUEST,
            Refusal::UnknownKind => StatusCode::UNPROCESSABLE_ENTITY,
            // Only this code has Metacontroller write nothing, not even an Event, and come back after a fixed time.
            Refusal::NotYet(_) => {
                return Self { pause: 30, ..Self::new(StatusCode::TOO_MANY_REQUESTS, refusal.to_string()) };
            }
            // An answer that would have been unsafe is the server's own fault.
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(code, refusal.to_string())
    }
}

/// The response carries the problem as an extension, for the layer that logs it.
impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let advice = match self.code {
            // Without it, Metacontroller tries again at once.
            StatusCode::TOO_MANY_REQUESTS => Some([(RETRY_AFTER, HeaderValue::from(self.pause))]),
            StatusCode::UNAUTHORIZED => Some([(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))]),
            _ => None,
        };
        let body = self.body();
        // The rest of the request may be unread.
        let headers = [(CONTENT_TYPE, "application/json"), (CONNECTION, "close")];
        (self.code, headers, advice, Extension(self), body).into_response()
    }
}
