//! Runs [a Repository's watcher](terrace_core::watcher) with a real Git, forge and API server, and says when it acts.
//!
//! It looks at each interval, at a webhook, and when the Repository asks for something new. It posts after each look,
//! and whenever the Repository's status changes.

mod access;
mod git;
mod store;

use std::{cell::RefCell, process::ExitCode, sync::Arc, time::Duration};

use futures_util::StreamExt;
use jiff::Timestamp;
use kube::{
    Api, ResourceExt,
    api::{ApiResource, DynamicObject},
    runtime::{WatchStreamExt, watcher},
};
use terrace_core::{
    api::repository::{Repository, RepositorySpec, RepositoryStatus},
    repository::{WEBHOOK_PORT, validate::validate},
    text::{self, json},
    watcher::{Watcher, world::Site},
};
use tokio::{
    net::TcpListener,
    sync::{Notify, watch},
    time::{Instant, sleep_until},
};

use self::{access::Connections, git::RealGit, store::Store};
use crate::pod::{
    cluster::{Cluster, cause_of},
    contact,
    stop::Stop,
};

/// One push sends several webhooks, and anyone who has the secret could send them without end.
const BETWEEN_LOOKS: Duration = Duration::from_secs(1);
const MOST_FAILED_LOOKS: u32 = 3;
const AFTER_FAILURE: Duration = Duration::from_secs(10);

/// What the Deployment tells its Pod.
#[derive(clap::Args)]
#[group(id = "watcher-assignment")]
pub struct Assignment {
    #[arg(long, env = "TERRACE_NAMESPACE")]
    namespace: String,
    #[arg(long, env = "TERRACE_REPOSITORY")]
    repository: String,
}

/// The Repository, as it was last seen with a valid spec.
struct Live {
    uid: String,
    generation: i64,
    /// The value of `terrace.dev/run`.
    trigger: Option<String>,
    spec: RepositorySpec,
    status: RepositoryStatus,
}

type Latest = Option<Arc<Live>>;

/// Watches until the Pod is told to stop.
pub async fn watch(assignment: Assignment) -> ExitCode {
    serve(&assignment).await.map_or_else(|error| crate::pod::give_up(&error), |()| ExitCode::SUCCESS)
}

async fn serve(own: &Assignment) -> anyhow::Result<()> {
    let stop = Stop::listen()?;
    let work = async {
        let cluster = Cluster::connect(&own.namespace, &own.repository)?;
        contact::establish(&cluster).await?;
        // The first fails on a node without IPv6, and takes IPv4 too elsewhere.
        let addresses = ["[::]", "0.0.0.0"].map(|host| format!("{host}:{WEBHOOK_PORT}").parse());
        let listener =
            TcpListener::bind(&addresses.into_iter().collect::<Result<Vec<std::net::SocketAddr>, _>>()?[..]).await?;
        let (hurry, secret, latest) = (Arc::new(Notify::new()), watch::Sender::default(), watch::Sender::default());
        let client = Cluster::connect(&own.namespace, &own.repository)?.into_client();
        let api = Api::namespaced_with(client, &own.namespace, &ApiResource::erase::<Repository>(&()));
        let looking = Looking { own, cluster: &cluster, hurry: &hurry, secret: &secret };
        tokio::select! {
            cause = Box::pin(looking.go_on(latest.subscribe())) => anyhow::bail!(cause),
            () = terrace_forge::webhook::serve(listener, secret.subscribe(), hurry.clone()) => Ok(()),
            () = follow(api, &own.repository, &latest) => Ok(()),
        }
    };
    // Any step can be cut short.
    tokio::select! {
        done = Box::pin(work) => done,
        () = stop.requested() => Ok(()),
    }
}

async fn follow(api: Api<DynamicObject>, name: &str, latest: &watch::Sender<Latest>) {
    let mut versions = watcher::watch_object(api, name).default_backoff().boxed();
    while let Some(version) = versions.next().await {
        match version {
            Ok(object) => drop(latest.send_replace(object.as_ref().and_then(read).map(Arc::new))),
            Err(watcher::Error::InitialListFailed(error) | watcher::Error::WatchStartFailed(error)) => {
                println!("Repository {name} cannot be watched: {}. Trying again.", cause_of(&error));
            }
            Err(_) => {}
        }
    }
}

/// The server says what is wrong with a spec. Nothing is done meanwhile.
fn read(object: &DynamicObject) -> Option<Live> {
    let spec = json::from_value(&object.data["spec"]).ok().filter(|spec| validate(spec, &object.name_any()).is_ok())?;
    let status = json::from_value(&object.data["status"]).unwrap_or_default();
    let trigger = object.annotations().get("terrace.dev/run").cloned();
    let live = Live { uid: object.uid()?, generation: object.metadata.generation?, trigger, spec, status };
    object.metadata.deletion_timestamp.is_none().then_some(live)
}

struct Looking<'a> {
    own: &'a Assignment,
    cluster: &'a Cluster,
    hurry: &'a Notify,
    secret: &'a watch::Sender<Vec<u8>>,
}

impl Looking<'_> {
    /// It returns only when it cannot even write down what is wrong. A Pod that fails is then the one way to say so.
    async fn go_on(&self, mut latest: watch::Receiver<Latest>) -> String {
        let mut failed_looks = 0;
        let Self { own, cluster, .. } = *self;
        let (mut watcher, mut connections, mut forge) =
            (Watcher::default(), Connections::default(), Err(String::new()));
        let mut store =
            Store { cluster, repository: &own.repository, uid: String::new(), versions: RefCell::default() };
        let (mut looked_at, mut look_at, mut trigger) = (Instant::now(), Instant::now(), None);
        loop {
            let Some(live) = latest.borrow_and_update().clone() else {
                let _ = latest.changed().await;
                continue;
            };
            if store.uid != live.uid {
                (store.uid, watcher) = (live.uid.clone(), Watcher::default());
            }
            let mut outcome = Ok(None);
            let is_asked = std::mem::replace(&mut trigger, live.trigger.clone()) != live.trigger;
            if is_asked || Instant::now() >= look_at || watcher.is_behind(live.generation, &live.status) {
                (looked_at, look_at) = (Instant::now(), Instant::now() + live.spec.interval.0.unsigned_abs());
                self.secret.send_replace(access::webhook_secret(cluster, &live.spec).await);
                forge = connections.forge(cluster, &live.spec).await;
                watcher.exposes_token = connections.exposes_token;
                let git = connections.git(cluster, &live.spec).await;
                let site = self.site(&live, git.as_ref().map_err(String::clone), &forge, &store);
                outcome = watcher.look(&site, &live.status).await.map(|()| None);
                failed_looks = if outcome.is_ok() { 0 } else { failed_looks + 1 };
                if let Err(cause) = &outcome
                    && failed_looks == MOST_FAILED_LOOKS
                {
                    return cause.clone();
                }
            }
            // A look takes its time, and a report from before it may be outdated.
            let newest = latest.borrow().clone().filter(|newest| newest.generation == live.generation);
            if let Some(newest) = newest.filter(|_| outcome.is_ok()) {
                outcome = watcher.post(&self.site(&newest, Err(String::new()), &forge, &store), &newest.status).await;
            }
            let post_at = outcome.unwrap_or_else(|cause| {
                println!("{}", text::printable(&cause));
                look_at = look_at.min(Instant::now() + AFTER_FAILURE);
                None
            });
            let post_at = post_at
                .map(|at| Instant::now() + at.duration_since(Timestamp::now()).try_into().unwrap_or(Duration::ZERO));
            tokio::select! {
                () = sleep_until(post_at.map_or(look_at, |at| at.min(look_at))) => {}
                () = self.hurry.notified() => look_at = look_at.min(looked_at + BETWEEN_LOOKS),
                _ = latest.changed() => {}
            }
        }
    }

    fn site<'a, 'g>(
        &'a self,
        live: &'a Live,
        git: Result<&'a RealGit<'g>, String>,
        forge: &'a Result<std::rc::Rc<terrace_forge::Client>, String>,
        store: &'a Store<'a>,
    ) -> Site<'a, RealGit<'g>, terrace_forge::Client, Store<'a>> {
        Site {
            namespace: &self.own.namespace,
            name: &self.own.repository,
            generation: live.generation,
            spec: &live.spec,
            git,
            forge: forge.as_deref().map_err(String::clone),
            cluster: store,
        }
    }
}
