//! Keeps other web pages, and other users of the machine, away from the console.
//!
//! Loopback alone does not: any page may send requests there, and can even point its own name at it.

use std::{net::IpAddr, sync::Arc};

use axum::{
    extract::{Request, State},
    http::{HeaderName, HeaderValue, Method, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Response},
};
use subtle::ConstantTimeEq;

use super::failure::Failure;

/// Trusted Types make the browser refuse any text as markup, even if the page's own code should ever offer it one.
/// The digest is that of the one script within `web/index.html`.
const POLICY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; object-src 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'; \
    script-src 'self' 'sha256-StlKzzxSbDnHikWbS9fckUsr2yd0XVPozVqgqj2jOgA='";

const HEADERS: [(HeaderName, &str); 6] = [
    (header::CONTENT_SECURITY_POLICY, POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    // No plan and no log is left in the browser's cache on disk.
    (header::CACHE_CONTROL, "no-store"),
    (HeaderName::from_static("cross-origin-resource-policy"), "same-origin"),
    (HeaderName::from_static("cross-origin-opener-policy"), "same-origin"),
];

/// It is made anew at each start.
pub(super) struct Token(String);

impl Token {
    pub(super) fn new() -> anyhow::Result<Self> {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes)?;
        Ok(Self(hex::encode(bytes)))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

/// Checks the host and the origin of every request, and gives every answer its protective headers.
pub(super) async fn admit(request: Request, next: Next) -> Response {
    let mut response = match refusal(&request) {
        Some(cause) => Failure::new(StatusCode::FORBIDDEN, cause).into_response(),
        None => next.run(request).await,
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

fn refusal(request: &Request) -> Option<&'static str> {
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    if !is_loopback(host) {
        return Some("Host: the console answers only to localhost and to loopback addresses");
    }
    match request.headers().get(header::ORIGIN) {
        Some(origin) if *origin == format!("http://{host}") => None,
        // A browser names the origin of all but the plainest reads.
        None if [Method::GET, Method::HEAD].contains(request.method()) => None,
        _ => Some("Origin: the request does not come from the console's own page"),
    }
}

/// The port may be any, since `ssh -L` can forward another.
fn is_loopback(host: &str) -> bool {
    let Ok(authority) = host.parse::<Authority>() else { return false };
    let address = authority.host().trim_matches(['[', ']']).parse::<IpAddr>();
    !host.contains('@')
        && (authority.host().eq_ignore_ascii_case("localhost") || address.is_ok_and(|it| it.is_loopback()))
}

pub(super) async fn require_token(State(token): State<Arc<Token>>, request: Request, next: Next) -> Response {
    let offered =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.as_bytes().strip_prefix(b"Bearer "));
    if offered.is_some_and(|offered| offered.ct_eq(token.0.as_bytes()).into()) {
        return next.run(request).await;
    }
    Failure::new(StatusCode::UNAUTHORIZED, "Authorization: this needs the token that `terrace ui` has printed")
        .into_response()
}
