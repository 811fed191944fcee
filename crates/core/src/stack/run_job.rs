//! Builds the Job of one run.
//!
//! The Job carries only the order. The runner reads the rest live, so no source, variable or secret is in a Job's spec.

use serde_json::{Value, json};

use super::{observe::View, quota};
use crate::{
    api::{
        names,
        settings::{Settings, Storage},
        stack::{EngineName, Runner, StackSpec, record::Order},
    },
    job::{
        provider_cache::Claim,
        runner_pod::{BINARY, CONTAINER, RunnerPod},
    },
    text::json::FieldError,
    wire::{child::Child, observed::Objects},
};

const STORAGE: &str = "ephemeral-storage";
/// The runner keeps `timeout` itself. The Pod's deadline only backs it up, and includes pulling the images.
pub(crate) const DEADLINE_MARGIN_SECONDS: i64 = 600;

pub(super) fn render(view: &View, spec: &StackSpec, number: u64, order: &Order) -> Result<Child, FieldError> {
    let (runner, settings) = (&spec.runner, view.settings);
    let pod =
        RunnerPod { runner, settings, labels: view.labels(), resources: resources(settings, view.related, runner) };
    let order = json!(order).to_string();
    let told = [
        ("TERRACE_STACK", view.parent.name()),
        ("TERRACE_STACK_UID", &view.parent.metadata.uid),
        ("TERRACE_RUN", &number.to_string()),
        ("TERRACE_ORDER", &order),
    ];
    let mut container = pod.container(image(spec, settings), &told, may_sign_in(spec));
    container["command"] = json!([BINARY, "run"]);
    container["imagePullPolicy"] = json!(spec.engine.image_pull_policy);
    let metadata = json!({
        "name": view.job_name(number),
        "namespace": *view.parent.metadata.namespace,
        "annotations": {names::ORDER_ANNOTATION: order},
    });
    let own = json!({
        "activeDeadlineSeconds": spec.timeout.0.as_secs() + DEADLINE_MARGIN_SECONDS,
        "initContainers": [pod.installer()],
        "containers": [container],
    });
    let mut job = pod.job(metadata, &own);
    if let Ok(Some(cache)) = Claim::of(runner, view.related) {
        cache.mount(&mut job, &[CONTAINER], true);
    }
    Child::new(&job)
}

/// A Repository brings credentials of its own.
pub(crate) fn may_sign_in(spec: &StackSpec) -> bool {
    !spec.credentials.is_empty() || spec.sources.iter().any(|source| source.repository.is_some())
}

/// The engine's image.
pub(crate) fn image<'a>(spec: &'a StackSpec, settings: &'a Settings) -> &'a str {
    match (&spec.engine.image, spec.engine.name) {
        (own, _) if !own.is_empty() => own,
        (_, EngineName::OpenTofu) => &settings.opentofu_image,
        (_, EngineName::Terraform) => &settings.terraform_image,
    }
}

/// What each container of a run asks for.
///
/// A node that is short of memory first evicts the Pods that use more than they requested, in mid-apply too. So the
/// default covers the peak of an engine with the AWS provider, which `docs/testing.md` gives. A run that is short of
/// processor time is only slower.
///
/// Under a quota that could never admit that, a run asks for as little as small modules need, and so still starts.
pub(crate) fn resources(settings: &Settings, related: &Objects, runner: &Runner) -> Value {
    let requesting = |memory: &str| json!({"requests": {"cpu": "50m", "memory": memory}});
    let mut resources = match &runner.resources {
        Some(own) => json!(own),
        None if quota::allows_memory("1Gi", related) => requesting("1Gi"),
        None => requesting("128Mi"),
    };
    // A Stack that sets only its memory still needs room for its providers. A limit counts as a request too.
    let names_storage = ["requests", "limits"].iter().any(|side| !resources[side][STORAGE].is_null());
    if let Some(Storage(amount)) = &settings.runner_storage
        && !names_storage
    {
        resources["requests"][STORAGE] = json!(amount);
    }
    resources
}
