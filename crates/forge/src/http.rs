//! Sends one request, and puts what went wrong into words. Those are never the forge's own, which may hold a time, an
//! id or a credential.

use std::time::Duration;

use jiff::Timestamp;
use reqwest::{
    Method, StatusCode,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue, IF_NONE_MATCH},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use terrace_core::{
    api::repository::ForgeKind,
    watcher::{
        address::Address,
        forge::{ForgeError, ForgeResult},
    },
};
use terrace_https::AUTHORITIES;
use url::Url;

use crate::{
    access::{Access, error},
    rate_limit,
};

const TIMEOUT: Duration = Duration::from_secs(30);
const LARGEST_ANSWER_MIB: usize = 8;

#[derive(Clone)]
pub(crate) struct Call {
    /// It completes "Cannot …".
    purpose: &'static str,
    method: Method,
    pub(crate) url: Url,
    body: Option<String>,
    pub(crate) etag: Option<HeaderValue>,
}

impl Call {
    pub(crate) fn get(purpose: &'static str, url: Url) -> Self {
        Self { purpose, method: Method::GET, url, body: None, etag: None }
    }

    pub(crate) fn write(purpose: &'static str, method: Method, url: Url, body: &Value) -> Self {
        Self { purpose, method, url, body: Some(body.to_string()), etag: None }
    }

    pub(crate) fn with(mut self, name: &str, value: &str) -> Self {
        self.url.query_pairs_mut().append_pair(name, value);
        self
    }
}

pub(crate) struct Answer {
    pub(crate) status: StatusCode,
    pub(crate) headers: HeaderMap,
    /// There is none if it is too large.
    pub(crate) body: Option<Vec<u8>>,
}

impl Answer {
    /// What a refusal says, if it has the shape that every forge gives one.
    pub(crate) fn complaint(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Refusal {
            message: String,
        }
        serde_json::from_slice(self.body.as_ref()?).ok().map(|refusal: Refusal| refusal.message)
    }

    pub(crate) fn is_rate_limit(&self) -> bool {
        let says_so = || self.complaint().is_some_and(|text| text.to_lowercase().contains("rate limit"));
        self.status == StatusCode::TOO_MANY_REQUESTS
            || self.status == StatusCode::FORBIDDEN
                && (self.headers.contains_key("retry-after")
                    || rate_limit::header(&self.headers, "x-ratelimit-remaining") == Some("0")
                    || says_so())
    }
}

pub(crate) struct Http {
    client: reqwest::Client,
    pub(crate) kind: ForgeKind,
    pub(crate) address: Address,
    pub(crate) secret_name: String,
}

impl Http {
    pub(crate) fn new(access: &Access, address: Address) -> ForgeResult<Self> {
        let wrong = || access.wrong(AUTHORITIES, "hold certificates in PEM");
        let own = access.value(AUTHORITIES).map(terrace_https::certificates);
        let client = match own {
            Some(own) if own.is_empty() => return Err(wrong()),
            Some(own) => terrace_https::client(own, TIMEOUT).map_err(|_| wrong())?,
            None => terrace_https::client(Vec::new(), TIMEOUT)
                .map_err(|cause| error(format!("Cannot set up HTTPS: {cause}.")))?,
        };
        Ok(Self { client, kind: access.kind, address, secret_name: access.secret_name.clone() })
    }

    /// A URL of the API. Each part is escaped, and so stays one part.
    pub(crate) fn url(&self, parts: &[&str]) -> Url {
        let mut url = self.address.api.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(parts);
        }
        url
    }

    /// A URL below the repository's.
    pub(crate) fn in_repository(&self, parts: &[&str]) -> Url {
        let path = self.address.path.as_str();
        let mut all = match self.kind {
            ForgeKind::GitLab => vec!["projects", path],
            ForgeKind::GitHub | ForgeKind::Gitea => ["repos"].into_iter().chain(path.split('/')).collect(),
        };
        all.extend(parts);
        self.url(&all)
    }

    /// It fails only if no whole answer came.
    pub(crate) async fn send(&self, call: &Call, token: &str) -> ForgeResult<Answer> {
        let mut request = self.client.request(call.method.clone(), call.url.clone());
        request = match self.kind {
            ForgeKind::GitHub => request
                .bearer_auth(token)
                .header(ACCEPT, "application/vnd.github+json")
                .header("x-github-api-version", "2022-11-28"),
            ForgeKind::GitLab => request.bearer_auth(token).header(ACCEPT, "application/json"),
            ForgeKind::Gitea => {
                request.header(AUTHORIZATION, format!("token {token}")).header(ACCEPT, "application/json")
            }
        };
        if let Some(etag) = &call.etag {
            request = request.header(IF_NONE_MATCH, etag);
        }
        if let Some(body) = &call.body {
            request = request.header(CONTENT_TYPE, "application/json").body(body.clone());
        }
        let lost = |cause: reqwest::Error| {
            let cause = terrace_https::describe(&cause, TIMEOUT);
            self.failure(call, &format!("{cause}. Check pullRequests.apiUrl, and that the watcher can reach the forge"))
        };
        let mut response = request.send().await.map_err(lost)?;
        let (status, headers) = (response.status(), response.headers().clone());
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(lost)? {
            if body.len() + chunk.len() > LARGEST_ANSWER_MIB << 20 {
                return Ok(Answer { status, headers, body: None });
            }
            body.extend_from_slice(&chunk);
        }
        Ok(Answer { status, headers, body: Some(body) })
    }

    /// Anything but a success of the right shape is an error.
    pub(crate) fn read<T: DeserializeOwned>(&self, call: &Call, answer: &Answer) -> ForgeResult<T> {
        if !answer.status.is_success() {
            return Err(self.refusal(call, answer));
        }
        let Some(body) = &answer.body else {
            let advice = "Shorten or delete the longest comments and descriptions";
            return Err(self.failure(call, &format!("its answer is larger than {LARGEST_ANSWER_MIB} MiB. {advice}")));
        };
        serde_json::from_slice(body).map_err(|cause| {
            tracing::debug!(line = cause.line(), column = cause.column(), call.purpose, "cannot read an answer");
            self.failure(call, &format!("its answer is not the JSON that was expected. {NOT_THE_API}"))
        })
    }

    pub(crate) fn failure(&self, call: &Call, cause: &str) -> ForgeError {
        error(format!("Cannot {} of {} on {}: {cause}.", call.purpose, self.address.path, self.kind))
    }

    fn refusal(&self, call: &Call, answer: &Answer) -> ForgeError {
        let wait = rate_limit::wait(&answer.headers);
        let secret = &self.secret_name;
        if answer.is_rate_limit() {
            let cause = format!(
                "its rate limit is reached. If that recurs, raise interval, or give the Secret {secret} an account \
                 that nothing else uses"
            );
            let retry_at = Some(Timestamp::now() + wait.unwrap_or(rate_limit::USUAL_WAIT));
            return ForgeError { retry_at, ..self.failure(call, &cause) };
        }
        let rights = rights(self.kind);
        let is_json = answer.body.as_ref().is_some_and(|body| body.trim_ascii().starts_with(b"{"));
        let advice = match answer.status.as_u16() {
            300..=399 => format!(
                "Redirects are not followed. If the repository has moved, put its new address in url. {NOT_THE_API}"
            ),
            401 => format!("The credential in the Secret {secret} is wrong, expired or revoked, so replace it"),
            403 if is_json => format!("The credential in the Secret {secret} needs {rights}"),
            404 if is_json => {
                format!(
                    "Either that does not exist, or the Secret {secret} gives no access to it, which takes {rights}"
                )
            }
            400 | 409 | 413 | 422 | 423 => {
                "It will not take this request. See whether the repository is archived, or the pull request locked"
                    .into()
            }
            500.. => "It seems to be down, and will be asked again".into(),
            _ => NOT_THE_API.into(),
        };
        let retry_at = wait.filter(|_| answer.status.is_server_error()).map(|wait| Timestamp::now() + wait);
        let cause = format!("it answered with HTTP {}. {advice}", answer.status.as_u16());
        ForgeError { retry_at, ..self.failure(call, &cause) }
    }
}

const NOT_THE_API: &str = "Check pullRequests.forge and pullRequests.apiUrl, and that no proxy answers in its place";

fn rights(kind: ForgeKind) -> &'static str {
    match kind {
        ForgeKind::GitHub => "write access to Pull requests and Commit statuses, or the scope repo",
        ForgeKind::GitLab => "the scope api, and the role Developer",
        ForgeKind::Gitea => "the scopes write:repository, write:issue and read:user, and write access",
    }
}
