//! Serves the console: a page in `web/`, and the JSON that it reads.
//!
//! `terrace_cluster` knows what things mean, and the page has the words and the colours. These files only connect the
//! two, and keep everyone else out.
//!
//! The page asks for news twice a second, and holds no stream open. A browser gives one address only six connections,
//! so a stream for each tab would leave the seventh tab waiting for ever.

mod assets;
mod board;
mod deeds;
mod failure;
mod guard;
mod live;
mod logs;
mod moment;
mod replay;

use std::{
    net::{SocketAddr, TcpListener},
    sync::Arc,
};

use axum::{Json, Router, http::StatusCode, middleware, routing::get, serve::ListenerExt};
use terrace_cluster::Cluster;

use self::{failure::Failure, guard::Token};
pub(crate) use self::{moment::Case, replay::Replay};

pub(crate) struct Console {
    /// The routes that have data.
    api: Router,
    token: Arc<Token>,
}

impl Console {
    /// With no `namespaces`, it shows all that the user may see.
    pub(crate) fn of_cluster(cluster: Cluster, namespaces: Vec<String>) -> anyhow::Result<Self> {
        Ok(Self { api: live::routes(cluster, namespaces), token: Arc::new(Token::new()?) })
    }

    pub(crate) fn of_replay(replay: Replay) -> anyhow::Result<Self> {
        Ok(Self { api: replay.routes(), token: Arc::new(Token::new()?) })
    }

    /// A browser sends the fragment to no server, so the token is in no log and no `Referer`.
    pub(crate) fn address(&self, listening: SocketAddr) -> String {
        format!("http://{listening}/#token={}", self.token.as_str())
    }

    pub(crate) async fn serve(self, listener: TcpListener) -> anyhow::Result<()> {
        let unknown = async || Failure::new(StatusCode::NOT_FOUND, "there is no such route");
        // The page asks this whether a token is good, before it keeps that.
        let api = self
            .api
            .route("/token", get(async || Json(true)))
            .fallback(unknown)
            .layer(middleware::from_fn_with_state(self.token, guard::require_token));
        let routes =
            Router::new().nest("/api", api).fallback(get(assets::serve)).layer(middleware::from_fn(guard::admit));
        listener.set_nonblocking(true)?;
        // Without this, the end of a large answer waits for an acknowledgement.
        let listener = tokio::net::TcpListener::from_std(listener)?.tap_io(|stream| _ = stream.set_nodelay(true));
        Ok(axum::serve(listener, routes).await?)
    }
}
