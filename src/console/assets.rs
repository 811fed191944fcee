//! Serves the page's files, which are in the binary. They hold no data, and so need no token.

use axum::{
    http::{StatusCode, Uri, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};

macro_rules! embedded {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!(concat!("web/", $path)))),*] };
}

const PAGE: &str = include_str!("web/index.html");
const FILES: &[(&str, &str)] = embedded![
    "icon.svg",
    "lib/api.js",
    "lib/dom.js",
    "lib/place.js",
    "lib/screen.js",
    "lib/store.js",
    "lib/words.js",
    "main.js",
    "pages/all.js",
    "pages/graph.js",
    "pages/inbox.js",
    "pages/jobs.js",
    "pages/moment.js",
    "pages/object.js",
    "pages/others.js",
    "pages/overview.js",
    "pages/plan.js",
    "pages/release.js",
    "pages/replay.js",
    "pages/resources.js",
    "pages/stack.js",
    "parts/basics.js",
    "parts/changes.js",
    "parts/deeds.js",
    "parts/filters.js",
    "parts/frame.js",
    "parts/items.js",
    "parts/layout.js",
    "parts/log.js",
    "parts/questions.js",
    "styles/base.css",
    "styles/changes.css",
    "styles/pages.css",
    "styles/parts.css",
];

/// Any path that is no file is a screen, which the page itself tells apart.
pub(super) async fn serve(uri: Uri) -> Response {
    let Some(wanted) = uri.path().strip_prefix("/assets/") else {
        return ([(CONTENT_TYPE, "text/html; charset=utf-8")], PAGE).into_response();
    };
    let Some((path, text)) = FILES.iter().find(|(path, _)| *path == wanted) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let media_type = match path.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    ([(CONTENT_TYPE, media_type)], *text).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_of_the_page_is_in_the_binary() {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/src/console/web/");
        let found = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().map(Result::unwrap);
        let files =
            found.filter(|it| it.file_type().is_file()).map(|it| it.path().display().to_string().replace(folder, ""));
        let served: Vec<String> = files.filter(|path| !["index.html", "types.d.ts"].contains(&path.as_str())).collect();
        assert_eq!(served, FILES.iter().map(|(path, _)| *path).collect::<Vec<_>>());
    }
}
