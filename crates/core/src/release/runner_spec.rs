//! Reads what the spec says about the runner's Pod, even if the rest of the spec is broken or the Release is deleted.

use serde::Deserialize;
use serde_json::Value;

use crate::{
    api::{release::ReleaseRunner, stack::Runner},
    inputs::validate,
    text::json::items,
    wire::observed::Object,
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    runner: Option<Value>,
    chart: Option<ChartFields>,
    credentials: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ChartFields {
    sources: Value,
}

pub(super) struct RunnerSpec {
    /// Whether the spec has `chart` or `runner`.
    pub is_asked_for: bool,
    pub runner: Runner,
    pub programs: Programs,
    pub has_credentials: bool,
}

/// What the Pod needs beside Terrace's own binary.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Programs {
    None,
    Helm,
    /// Git, SSH and the engine's getter too, as a Stack's run has them.
    HelmAndFetchers,
}

impl RunnerSpec {
    /// Settings that cannot be used give way to the defaults.
    pub(super) fn of(release: &Object) -> Self {
        let Fields { runner, chart, credentials } = release.spec().unwrap_or_default();
        let own = runner.as_ref().and_then(|runner| ReleaseRunner::deserialize(runner).ok()).map(Runner::from);
        let has_source = |kind: &str| chart.iter().flat_map(|it| items(&it.sources)).any(|it| it.get(kind).is_some());
        Self {
            is_asked_for: runner.is_some() || chart.is_some(),
            runner: own.filter(|own| validate::runner(own).is_ok()).unwrap_or_else(|| ReleaseRunner::default().into()),
            programs: match chart {
                None => Programs::None,
                Some(_) if ["git", "repository", "module"].into_iter().any(has_source) => Programs::HelmAndFetchers,
                Some(_) => Programs::Helm,
            },
            // A Repository brings its own, which only its index names.
            has_credentials: !credentials.is_empty() || has_source("repository"),
        }
    }
}
