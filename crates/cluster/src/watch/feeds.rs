//! Keeps one watch for each kind that can say something about the object that is followed.

use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use kube::{
    Api, ResourceExt,
    api::{DynamicObject, ListParams},
    runtime::watcher::{self, Config},
};
use terrace_core::api::names;

use crate::{
    cluster::{Cluster, plain},
    objects::{
        self, CRON_JOB, DAEMON_SET, DEPLOYMENT, EVENT, JOB, RELEASE, REPLICA_SET, SERVICE, STACK, STATEFUL_SET, Type,
    },
    parent::namespace_of_environment,
    tails::PAUSE,
    target::{Kind, Target},
};

/// A Release's kinds that have Events, or own what has.
const RESOURCES: [Type; 9] = [
    DEPLOYMENT,
    REPLICA_SET,
    STATEFUL_SET,
    DAEMON_SET,
    CRON_JOB,
    SERVICE,
    ("", "v1", "PersistentVolumeClaim"),
    ("networking.k8s.io", "v1", "Ingress"),
    ("autoscaling", "v2", "HorizontalPodAutoscaler"),
];

pub(super) enum News {
    Seen(DynamicObject),
    Deleted(DynamicObject),
    /// A fresh list has ended, with nothing in it.
    Empty,
    /// The user may not watch this. Nothing follows.
    Refused(String),
    Lost(String),
}

#[derive(Clone)]
pub(super) struct Feed {
    pub(super) kind: String,
    api: Api<DynamicObject>,
    config: Config,
}

impl Feed {
    pub(super) fn of_object(cluster: &Cluster, target: &Target) -> Self {
        let config = Config::default().fields(&format!("metadata.name={}", target.name));
        Self { kind: target.kind.resource().kind, api: cluster.parents(target.kind), config }
    }

    pub(super) fn around(cluster: &Cluster, target: &Target, object: &DynamicObject) -> Vec<Self> {
        let feed = |namespace: &str, of: Type, config: Config| Self {
            kind: of.2.into(),
            api: objects::api(&cluster.client, of, Some(namespace)),
            config,
        };
        let all = Config::default;
        let (mut kinds, mut feeds) = (vec![JOB, ("", "v1", "Pod")], Vec::new());
        let (mut namespace, mut config) = (cluster.namespace.clone(), all());
        match target.kind {
            Kind::Stack => {
                config = all().labels(&format!("{}={}", names::STACK_LABEL, names::label_value(&target.name)));
            }
            Kind::Proposal => {
                config = all().labels(&format!("{}={}", names::PROPOSAL_LABEL, names::label_value(&target.name)));
            }
            // Its Stacks are left out, since it is Ready however they stand.
            Kind::Repository => {
                config = all().labels(&format!("{}={}", names::REPOSITORY_LABEL, target.name));
                kinds.extend([DEPLOYMENT, REPLICA_SET]);
            }
            Kind::Release => kinds.extend(RESOURCES),
            Kind::Environment => {
                namespace = namespace_of_environment(object);
                kinds.extend(RESOURCES);
                kinds.extend([STACK, RELEASE]);
                // That is where the Events of an object without a namespace go.
                let own = format!("involvedObject.uid={}", object.uid().unwrap_or_default());
                feeds.push(feed("default", EVENT, all().fields(&own)));
            }
        }
        feeds.extend(kinds.into_iter().map(|kind| feed(&namespace, kind, config.clone())));
        feeds.push(feed(&namespace, EVENT, all()));
        feeds
    }

    pub(super) async fn list(&self) -> Vec<DynamicObject> {
        let Config { label_selector, field_selector, .. } = self.config.clone();
        let listed = self.api.list(&ListParams { label_selector, field_selector, ..ListParams::default() }).await;
        listed.map(|list| list.items).unwrap_or_default()
    }

    /// After any failure it starts again from a list, which repeats what was seen.
    pub(super) fn watch(&self) -> BoxStream<'static, News> {
        let state = Watching { feed: self.clone(), events: None, has_failed: false, is_empty: true };
        let next = |state: Option<Watching>| async {
            let mut state = state?;
            let news = state.next().await;
            let state = Some(state).filter(|_| !matches!(news, News::Refused(_)));
            Some((news, state))
        };
        stream::unfold(Some(state), next).boxed()
    }
}

struct Watching {
    feed: Feed,
    events: Option<BoxStream<'static, watcher::Result<watcher::Event<DynamicObject>>>>,
    has_failed: bool,
    is_empty: bool,
}

impl Watching {
    async fn next(&mut self) -> News {
        if self.events.is_none() && self.has_failed {
            tokio::time::sleep(PAUSE).await;
        }
        loop {
            // A connection that dies in silence is noticed only when its time is up.
            let start = || watcher::watcher(self.feed.api.clone(), self.feed.config.clone().timeout(60)).boxed();
            match self.events.get_or_insert_with(start).next().await {
                Some(Ok(watcher::Event::Init)) => self.is_empty = true,
                Some(Ok(watcher::Event::InitDone)) if self.is_empty => return News::Empty,
                Some(Ok(watcher::Event::InitDone)) => {}
                Some(Ok(watcher::Event::InitApply(object) | watcher::Event::Apply(object))) => {
                    self.is_empty = false;
                    return News::Seen(object);
                }
                Some(Ok(watcher::Event::Delete(object))) => return News::Deleted(object),
                Some(Err(watcher::Error::WatchError(status))) if status.code == 410 => {}
                Some(Err(error)) => return self.fail(error),
                None => self.events = None,
            }
        }
    }

    /// An API server that has just started refuses everyone, so only a refusal before any other failure is believed.
    fn fail(&mut self, error: watcher::Error) -> News {
        use watcher::Error::{InitialListFailed, WatchFailed, WatchStartFailed};
        let is_first = !std::mem::replace(&mut self.has_failed, true);
        self.events = None;
        match error {
            InitialListFailed(kube::Error::Api(status)) | WatchStartFailed(kube::Error::Api(status))
                if is_first && matches!(status.code, 403 | 404) =>
            {
                News::Refused(status.message)
            }
            InitialListFailed(error) | WatchStartFailed(error) | WatchFailed(error) => {
                News::Lost(plain(error).to_string())
            }
            other => News::Lost(other.to_string()),
        }
    }
}
