//! Keeps the server's Prometheus metrics. Every label comes from a closed set, and none from a request.

use std::time::Duration;

use prometheus_client::{
    encoding::{EncodeLabelSet, text},
    metrics::{
        counter::Counter,
        family::Family,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Registry, Unit},
};
use terrace_core::hook::Answer;

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Answered {
    route: &'static str,
    code: u16,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Decided {
    kind: &'static str,
    decision: &'static str,
    reason: &'static str,
}

pub(super) struct Metrics {
    registry: Registry,
    requests: Family<Answered, Counter>,
    decisions: Family<Decided, Counter>,
    duration: Histogram,
    size: Histogram,
}

impl Metrics {
    pub(super) fn new() -> Self {
        let (requests, decisions) = (Family::default(), Family::default());
        let duration = Histogram::new(exponential_buckets(0.000_05, 4.0, 9));
        let size = Histogram::new(exponential_buckets(4096.0, 4.0, 8));
        let mut registry = Registry::with_prefix("terrace");
        registry.register("requests", "Hook requests, by route and HTTP status", requests.clone());
        registry.register("decisions", "Decisions, by kind, decision and the reason of Ready", decisions.clone());
        registry.register_with_unit(
            "decision_duration",
            "Time from a whole request to its answer",
            Unit::Seconds,
            duration.clone(),
        );
        registry.register_with_unit("request_size", "Size of hook requests", Unit::Bytes, size.clone());
        Self { registry, requests, decisions, duration, size }
    }

    pub(crate) fn count_request(&self, route: &'static str, code: u16) {
        self.requests.get_or_create(&Answered { route, code }).inc();
    }

    pub(crate) fn count_decision(&self, answer: &Answer, bytes: usize, took: Duration) {
        self.decisions
            .get_or_create(&Decided { kind: answer.kind, decision: answer.decision, reason: answer.reason })
            .inc();
        self.duration.observe(took.as_secs_f64());
        self.size.observe(f64::from(u32::try_from(bytes).unwrap_or(u32::MAX)));
    }

    pub(super) fn render(&self) -> String {
        let mut page = String::new();
        // Writing to a string cannot fail.
        let _ = text::encode(&mut page, &self.registry);
        page
    }
}
