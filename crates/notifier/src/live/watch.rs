//! Watches Terrace's kinds in every namespace. No object is kept: each is reduced to its notices as it arrives.

use futures_util::{
    StreamExt,
    stream::{self, BoxStream, SelectAll},
};
use kube::{
    Api, Client, ResourceExt,
    api::{ApiResource, DynamicObject, GroupVersionKind},
    runtime::{
        WatchStreamExt,
        watcher::{self, Error, Event},
    },
};
use serde_json::json;
use strum::IntoEnumIterator;

use crate::decide::{
    notice::Kind,
    notices::{self, Sighting},
};

/// A spec can be large, and a page of a list is in memory all at once.
const PAGE_SIZE: u32 = 100;
/// A connection that dies in silence is noticed only when its time is up.
const WATCH_SECONDS: u32 = 60;

pub(super) enum News {
    ListBegins,
    ListEnds,
    /// The cluster has no CRD for the kind.
    Absent,
    Seen(Sighting),
    Deleted(Sighting),
}

/// It never ends. After a failure, each kind's watch waits and starts again by itself.
pub(super) fn all(client: &Client) -> SelectAll<BoxStream<'static, (Kind, News)>> {
    stream::select_all(Kind::iter().map(|kind| {
        let group_version_kind = GroupVersionKind::gvk("terrace.dev", "v1alpha1", &kind.to_string());
        let resource = ApiResource::from_gvk_with_plural(&group_version_kind, &kind.plural());
        let config = watcher::Config::default().page_size(PAGE_SIZE).timeout(WATCH_SECONDS);
        let events = watcher::watcher(Api::<DynamicObject>::all_with(client.clone(), &resource), config);
        events.default_backoff().filter_map(move |event| async move { Some((kind, news(kind, event)?)) }).boxed()
    }))
}

fn news(kind: Kind, event: Result<Event<DynamicObject>, Error>) -> Option<News> {
    match event {
        Ok(Event::Init) => Some(News::ListBegins),
        Ok(Event::InitDone) => Some(News::ListEnds),
        Ok(Event::InitApply(object) | Event::Apply(object)) => read(kind, &object).map(News::Seen),
        Ok(Event::Delete(object)) => read(kind, &object).map(News::Deleted),
        // Only these CRDs are optional. Of the others, an API server that has just started can say the same by mistake.
        Err(Error::InitialListFailed(kube::Error::Api(status)) | Error::WatchStartFailed(kube::Error::Api(status)))
            if status.code == 404 && matches!(kind, Kind::Proposal | Kind::Repository) =>
        {
            Some(News::Absent)
        }
        // The watch has fallen too far behind, and a fresh list follows.
        Err(Error::WatchError(status)) if status.code == 410 => None,
        Err(error) => {
            tracing::warn!(%kind, cause = error.to_string(), "cannot watch, and will try again");
            None
        }
    }
}

fn read(kind: Kind, object: &DynamicObject) -> Option<Sighting> {
    let sighting = notices::read(kind, &json!(object));
    if let Err(cause) = &sighting {
        tracing::warn!(%kind, namespace = object.namespace(), name = object.name_any(), cause, "cannot read an object");
    }
    sighting.ok()
}
