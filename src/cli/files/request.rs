//! Answers a request from a file.

use std::path::PathBuf;

use anyhow::Context;
use clap::{Args, ValueEnum};
use jiff::Timestamp;
use serde::{Deserialize, de::IgnoredAny};
use terrace_core::hook::{self, Answer, Route};

use crate::cli::{documents, input, settings::SettingsArgs};

#[derive(Args)]
#[group(skip)]
pub(crate) struct Arguments {
    /// The request, or - for standard input.
    pub file: PathBuf,
    /// The time to answer at, in RFC 3339. The default is the present.
    #[arg(long, value_name = "TIME")]
    pub now: Option<Timestamp>,
    /// The route to call. The default is sync, or customize for a request without `children`.
    #[arg(long, value_enum)]
    pub route: Option<RouteArg>,
    #[command(flatten)]
    settings: SettingsArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum RouteArg {
    Sync,
    Finalize,
    Customize,
}

impl Arguments {
    /// With the request's JSON.
    pub(crate) fn answer(self) -> anyhow::Result<(String, Answer)> {
        let request = documents::json_text(&self.file)?;
        let route = match self.route {
            None => route_of(&request),
            Some(RouteArg::Sync) => Route::Sync,
            Some(RouteArg::Finalize) => Route::Finalize,
            Some(RouteArg::Customize) => Route::Customize,
        };
        let now = self.now.unwrap_or_else(Timestamp::now);
        let answer = hook::answer(route, request.as_bytes(), &self.settings.into(), now);
        Ok((request, answer.with_context(|| input::name(&self.file))?))
    }
}

/// Metacontroller sends `children` to every hook but `customize`.
pub(crate) fn route_of(request: &str) -> Route {
    #[derive(Deserialize)]
    struct WithChildren {
        #[expect(dead_code, reason = "only its presence counts")]
        children: IgnoredAny,
    }
    if serde_json::from_str::<WithChildren>(request).is_ok() { Route::Sync } else { Route::Customize }
}
