//! Reads a list to its end, or fails. Only one answer is held at a time, and of each item only what the caller keeps.
//!
//! Pages are asked for by number. A `Link` only says that there is another, since it may name a host that is not the
//! API's: Gitea's has its public address, also when it is called inside the cluster.

use reqwest::{StatusCode, header::HeaderValue};
use serde::de::DeserializeOwned;
use terrace_core::{api::repository::ForgeKind, watcher::forge::ForgeResult};
use url::Url;

use crate::{
    api::Api,
    http::{Answer, Call},
    rate_limit::header,
};

/// It bounds the time and the memory that a list can take.
const MOST_PAGES: usize = 200;
const SMALLEST_PAGE: usize = 4;

#[derive(Clone)]
pub(crate) struct Page<T> {
    url: Url,
    etag: Option<HeaderValue>,
    /// How many items it had, before any was left out.
    length: usize,
    has_next: bool,
    total: Option<usize>,
    pub(crate) items: Vec<T>,
}

/// What `keep` makes of each item.
pub(crate) async fn list<W: DeserializeOwned, T: Clone>(
    api: &Api,
    call: &Call,
    keep: impl Fn(W) -> Option<T>,
) -> ForgeResult<Vec<T>> {
    Ok(refresh(api, call, &[], keep).await?.into_iter().flat_map(|page| page.items).collect())
}

/// As [`list`], but a page among `known` is not sent again unless it has changed.
pub(crate) async fn refresh<W: DeserializeOwned, T: Clone>(
    api: &Api,
    list: &Call,
    known: &[Page<T>],
    keep: impl Fn(W) -> Option<T>,
) -> ForgeResult<Vec<Page<T>>> {
    let mut size = if api.http.kind == ForgeKind::Gitea { 50 } else { 100 };
    let mut pages = Vec::new();
    while pages.len() < MOST_PAGES {
        let number = (pages.len() + 1).to_string();
        let mut call = list.clone().with(api.page_size_name(), &size.to_string()).with("page", &number);
        let before = known.iter().find(|page| page.url == call.url && page.etag.is_some());
        call.etag = before.and_then(|page| page.etag.clone());
        let answer = api.send(&call).await?;
        // Anyone who may comment can make a page too large, so that must not be the end.
        if answer.body.is_none() && size > SMALLEST_PAGE {
            size = SMALLEST_PAGE.max(size / 5);
            pages.clear();
            continue;
        }
        pages.push(match before {
            Some(page) if answer.status == StatusCode::NOT_MODIFIED => page.clone(),
            _ => page(api.http.read(&call, &answer)?, call.url, &answer, &keep),
        });
        if !has_more(&pages, size) {
            return Ok(pages);
        }
    }
    Err(api.http.failure(list, &format!("there are more than {MOST_PAGES} pages. Close or delete some")))
}

fn page<W, T>(items: Vec<W>, url: Url, answer: &Answer, keep: impl Fn(W) -> Option<T>) -> Page<T> {
    let headers = &answer.headers;
    let mut links = headers.get_all("link").iter().filter_map(|link| link.to_str().ok());
    Page {
        url,
        etag: headers.get("etag").cloned(),
        length: items.len(),
        has_next: links.any(|link| link.contains(r#"rel="next""#))
            || header(headers, "x-next-page").is_some_and(|next| !next.is_empty()),
        total: header(headers, "x-total-count").and_then(|total| total.parse().ok()),
        items: items.into_iter().filter_map(keep).collect(),
    }
}

fn has_more<T>(pages: &[Page<T>], size: usize) -> bool {
    let longest = pages.iter().map(|page| page.length).fold(1, usize::max);
    match pages.last() {
        Some(Page { has_next: true, .. }) | None => true,
        // Some of Gitea's lists have only a total. It may cut pages shorter than was asked, and it counts what it
        // hides. So all that is known is that each page has covered at least as many as the longest one had.
        Some(Page { total: Some(total), .. }) => pages.len() * longest < *total,
        // A full page may have gained a successor without changing its ETag.
        Some(page) => page.length == size,
    }
}
