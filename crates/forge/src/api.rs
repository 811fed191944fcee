//! Makes calls as the bot, and tells what does not exist from what cannot be seen.

use reqwest::StatusCode;
use serde::de::{DeserializeOwned, IgnoredAny};
use terrace_core::{
    api::repository::ForgeKind,
    watcher::{address, forge::ForgeResult},
};
use tokio::sync::OnceCell;

use crate::{
    access::{Access, error},
    app::App,
    http::{Answer, Call, Http},
    records::{Bot, User},
};

pub(crate) struct Api {
    pub(crate) http: Http,
    credential: Credential,
    bot: OnceCell<Bot>,
}

enum Credential {
    Token(String),
    App(Box<App>),
}

impl Credential {
    fn new(access: &Access) -> ForgeResult<Self> {
        let is_github = access.kind == ForgeKind::GitHub;
        let has_app = is_github && (access.value("appId").is_some() || access.value("privateKey").is_some());
        match access.value("token") {
            Some(_) if has_app => Err(access.wrong("token", "be left out if there is an App's appId or privateKey")),
            Some(token) if token.iter().all(u8::is_ascii_graphic) => {
                Ok(Self::Token(String::from_utf8_lossy(token).into()))
            }
            Some(_) => Err(access.wrong("token", "hold one token and nothing else, in UTF-8")),
            None if has_app => Ok(Self::App(Box::new(App::new(access)?))),
            None if is_github => {
                Err(access.wrong("token", "hold the bot's token, or else appId and privateKey an App's"))
            }
            None => Err(access.wrong("token", "hold the bot's token")),
        }
    }
}

impl Api {
    pub(crate) fn new(access: &Access) -> ForgeResult<Self> {
        let address = address::locate(access.kind, &access.git_url, &access.api_url)
            .map_err(|wrong| error(format!("The field {} {}.", wrong.path, wrong.cause)))?;
        Ok(Self { credential: Credential::new(access)?, http: Http::new(access, address)?, bot: OnceCell::new() })
    }

    pub(crate) async fn bot(&self) -> ForgeResult<&Bot> {
        let identify = async || match &self.credential {
            Credential::App(app) => app.login(&self.http).await.map(Bot::Login),
            Credential::Token(_) => {
                let user: User = self.ask(&Call::get("identify the bot", self.http.url(&["user"]))).await?;
                Ok(Bot::Id(user.id))
            }
        };
        self.bot.get_or_try_init(identify).await
    }

    /// A GET below the repository's URL.
    pub(crate) fn get(&self, purpose: &'static str, parts: &[&str]) -> Call {
        Call::get(purpose, self.http.in_repository(parts))
    }

    /// The request is never repeated. An App's token that is refused is replaced for the next one.
    pub(crate) async fn send_once(&self, call: &Call) -> ForgeResult<Answer> {
        match &self.credential {
            Credential::Token(token) => self.http.send(call, token).await,
            Credential::App(app) => {
                let answer = self.http.send(call, &app.token(&self.http).await?).await?;
                if answer.status == StatusCode::UNAUTHORIZED {
                    app.forget_token().await;
                }
                Ok(answer)
            }
        }
    }

    pub(crate) async fn send(&self, call: &Call) -> ForgeResult<Answer> {
        let answer = self.send_once(call).await?;
        if answer.status == StatusCode::UNAUTHORIZED && matches!(self.credential, Credential::App(_)) {
            return self.send_once(call).await;
        }
        Ok(answer)
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, call: &Call) -> ForgeResult<T> {
        self.http.read(call, &self.send(call).await?)
    }

    /// Forges answer 404 also for a repository that they hide, and so may a gateway that has lost its route. So a
    /// thing is absent only if it is not found both before and after the pull requests are seen to be readable.
    pub(crate) async fn find<T: DeserializeOwned>(&self, call: &Call) -> ForgeResult<Option<T>> {
        let is_absent = |answer: &Answer| answer.status == StatusCode::NOT_FOUND && answer.complaint().is_some();
        let mut answer = self.send(call).await?;
        if is_absent(&answer) {
            self.ask::<Vec<IgnoredAny>>(&self.pull_requests().with(self.page_size_name(), "1")).await?;
            answer = self.send(call).await?;
        }
        if is_absent(&answer) { Ok(None) } else { self.http.read(call, &answer).map(Some) }
    }

    pub(crate) fn pull_requests(&self) -> Call {
        let name = if self.http.kind == ForgeKind::GitLab { "merge_requests" } else { "pulls" };
        self.get("list the pull requests", &[name])
    }

    pub(crate) fn page_size_name(&self) -> &'static str {
        if self.http.kind == ForgeKind::Gitea { "limit" } else { "per_page" }
    }
}
