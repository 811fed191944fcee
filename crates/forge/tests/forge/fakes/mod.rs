//! Stands in for GitHub and GitLab. When a test ends, all that its fake was asked and has answered is checked against
//! the forge's description.

mod github;
mod github_app;
mod gitlab;
pub mod world;

use std::{
    future::ready,
    sync::{Arc, Mutex, MutexGuard},
};

use terrace_core::api::repository::ForgeKind;
use terrace_forge::{Access, Client};
use tokio_rustls::TlsAcceptor;

use self::world::{TOKEN, World};
use crate::support::{self, description::Description, server::Server};

pub struct Fake {
    kind: ForgeKind,
    pub server: Server,
    world: Arc<Mutex<World>>,
}

impl Fake {
    pub async fn start(kind: ForgeKind) -> Self {
        Self::start_with(kind, None).await
    }

    pub async fn start_with(kind: ForgeKind, tls: Option<TlsAcceptor>) -> Self {
        let world = Arc::new(Mutex::new(World::default()));
        let shared = world.clone();
        let answer = if kind == ForgeKind::GitLab { gitlab::answer } else { github::answer };
        let server = Server::start(tls, move |it| Box::pin(ready(answer(&mut shared.lock().unwrap(), &it)))).await;
        Self { kind, server, world }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world.lock().unwrap()
    }

    pub fn access(&self, secret: &[(&str, &str)]) -> Access {
        let path = if self.kind == ForgeKind::GitLab { "acme/platform/infra" } else { "acme/infra" };
        support::access(self.kind, &format!("{}/{path}.git", self.server.origin), secret)
    }

    pub fn client(&self) -> Client {
        Client::new(&self.access(&[("token", TOKEN)])).unwrap()
    }
}

impl Drop for Fake {
    fn drop(&mut self) {
        if std::thread::panicking() {
            return;
        }
        for (request, reply) in self.server.exchanges() {
            for description in Description::of(self.kind) {
                if let Err(cause) = description.check(&request, &reply) {
                    panic!("{} {} departs from the description: {cause}", request.method, request.url);
                }
            }
        }
    }
}
