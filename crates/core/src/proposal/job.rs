//! Builds the Job of a Proposal, whose code nobody has reviewed. Its containers run one after another:
//!
//! 1. `copy` has the Pod's token, and runs only the Stack's own code. It copies the state and the variables.
//! 2. `plan` runs the proposed code on those copies. It has no token, and shares no file that the others run or trust.
//! 3. `judge` has the token and the Stack's key. It makes the text, the id and the verdict from one plan's JSON.
//!
//! For a Release, `copy` fetches the chart and its values, `plan` renders it, and `judge` tries the result out.

use k8s_openapi::api::core::v1::Volume;
use serde_json::{Value, json};

use super::{
    observe::View,
    subject::{Planned, Subject},
};
use crate::{
    api::{
        names,
        proposal::ProposalOrder,
        stack::{Runner, StackSpec},
    },
    job::{
        provider_cache::Claim,
        runner_pod::{BINARY, RunnerPod, resources_for_helm},
    },
    stack::run_job,
    text::json::FieldError,
    wire::child::Child,
};

pub const PLAN_CONTAINER: &str = "plan";
/// Where the other containers have the volume that `plan` has at `/terrace`.
pub const SANDBOX: &str = "/terrace-sandbox";
/// The folder in that volume through which they pass files.
pub const HANDOVER: &str = "handover";
const TOKEN_FOLDER: &str = "/var/run/secrets/kubernetes.io/serviceaccount";
/// Nothing is lost when a plan without a lock is killed.
const GRACE_SECONDS: u32 = 5;
/// Fetching a chart has ten minutes, and so has its rendering.
const RELEASE_DEADLINE_SECONDS: i64 = 1800;

type Told<'a> = [(&'a str, &'a str)];

pub(super) fn render(view: &View, subject: &Subject, order: &ProposalOrder) -> Result<Child, FieldError> {
    let settings = view.settings;
    let labels = names::job_labels(names::PROPOSAL_LABEL, view.parent.name());
    let (variable, runner, resources, deadline) = match &subject.planned {
        Planned::Stack(spec) => (
            "TERRACE_STACK",
            &spec.runner,
            run_job::resources(settings, view.related, &spec.runner),
            2 * spec.timeout.0.as_secs() + run_job::DEADLINE_MARGIN_SECONDS,
        ),
        Planned::Release(runner) => {
            ("TERRACE_RELEASE", &**runner, resources_for_helm(runner), RELEASE_DEADLINE_SECONDS)
        }
    };
    let pod = RunnerPod { runner, settings, labels, resources };
    let told_order = json!(order).to_string();
    let told = [
        (variable, subject.name.as_str()),
        ("TERRACE_PROPOSAL", view.parent.name()),
        ("TERRACE_PROPOSAL_UID", &view.parent.metadata.uid),
        ("TERRACE_ORDER", &told_order),
    ];
    // The judge runs Terrace's own image, with nothing of the user's. A chart needs nothing of the user's either.
    let bare = RunnerPod {
        runner: &Runner::default(),
        labels: pod.labels.clone(),
        resources: pod.resources.clone(),
        settings,
    };
    let mut judge = bare.container(&settings.image, &told, false);
    (judge["name"], judge["args"]) = (json!("judge"), json!(["propose", "judge"]));
    judge["volumeMounts"] = json!([{"name": "terrace", "mountPath": "/terrace"}, token_mount(), sandbox_mount(true)]);
    let mut before = vec![pod.installer()];
    match &subject.planned {
        Planned::Stack(spec) => before.extend(in_engine(&pod, spec, &told)),
        Planned::Release(_) => before.extend(with_helm(&pod, &bare, &told)),
    }

    let metadata = json!({
        "name": format!("{}{}", view.prefix, order.number),
        "namespace": *view.parent.metadata.namespace,
        "annotations": {names::ORDER_ANNOTATION: told_order},
    });
    let own = json!({
        "automountServiceAccountToken": false,
        "activeDeadlineSeconds": deadline,
        "terminationGracePeriodSeconds": GRACE_SECONDS,
        "initContainers": before,
        "containers": [judge],
    });
    let mut job = pod.job(metadata, &own);
    let template = &mut job["spec"]["template"];
    template["metadata"]["annotations"]["kubectl.kubernetes.io/default-container"] = PLAN_CONTAINER.into();
    if let Some(volumes) = template["spec"]["volumes"].as_array_mut() {
        volumes.extend(["terrace-sandbox", "terrace-sandbox-tmp"].map(|name| json!({"name": name, "emptyDir": {}})));
        volumes.push(token_volume());
    }
    if let (Planned::Stack(_), Ok(Some(cache))) = (&subject.planned, Claim::of(runner, view.related)) {
        cache.mount(&mut job, &["copy", PLAN_CONTAINER], false);
    }
    Child::new(&job)
}

/// The containers `copy` and `plan` for a Stack.
fn in_engine(pod: &RunnerPod, spec: &StackSpec, told: &Told) -> [Value; 2] {
    let container = |name: &str| {
        let mut container = pod.container(run_job::image(spec, pod.settings), told, run_job::may_sign_in(spec));
        container["imagePullPolicy"] = json!(spec.engine.image_pull_policy);
        stage(container, name)
    };
    let mut copy = container("copy");
    mounts_of(&mut copy).extend([token_mount(), sandbox_mount(false)]);
    let mut plan = container(PLAN_CONTAINER);
    let has_own_mounts = spec.proposals.as_ref().is_some_and(|it| it.runner.contains_key("volumeMounts"));
    mounts_of(&mut plan)
        .retain(|mount| !spec.runner.volumes.iter().any(|it| mount["name"] == it.name && has_token(it)));
    for mount in mounts_of(&mut plan) {
        confine(mount, &spec.runner, has_own_mounts);
    }
    [copy, plan]
}

/// The same for a Release, after the one that brings Helm to the image with the fetchers.
fn with_helm(pod: &RunnerPod, bare: &RunnerPod, told: &Told) -> [Value; 3] {
    let mut copy = stage(pod.container(&pod.settings.opentofu_image, told, true), "copy");
    mounts_of(&mut copy).extend([token_mount(), sandbox_mount(false)]);
    let mut plan = stage(bare.container(&pod.settings.helm_image, told, false), PLAN_CONTAINER);
    for mount in mounts_of(&mut plan) {
        confine(mount, bare.runner, false);
    }
    [pod.helm_installer(), copy, plan]
}

fn stage(mut container: Value, name: &str) -> Value {
    (container["name"], container["command"]) = (json!(name), json!([BINARY, "propose", name]));
    container
}

fn token_mount() -> Value {
    json!({"name": "terrace-token", "mountPath": TOKEN_FOLDER, "readOnly": true})
}

fn sandbox_mount(is_read_only: bool) -> Value {
    json!({"name": "terrace-sandbox", "mountPath": SANDBOX, "readOnly": is_read_only.then_some(true)})
}

fn mounts_of(container: &mut Value) -> &mut Vec<Value> {
    match &mut container["volumeMounts"] {
        Value::Array(mounts) => mounts,
        _ => unreachable!("a runner's container always mounts Terrace's own volume"),
    }
}

/// A token that names no audience is for the API server. One for a cloud names that cloud.
fn has_token(volume: &Volume) -> bool {
    let sources = volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten());
    let mut tokens = sources.filter_map(|source| source.service_account_token.as_ref());
    tokens.any(|token| {
        token.audience.as_deref().is_none_or(|audience| audience.is_empty() || audience.contains("kubernetes"))
    })
}

/// Gives the engine's container volumes of its own, and keeps it from writing to any that the Stack's runs use too.
fn confine(mount: &mut Value, runner: &Runner, has_own_mounts: bool) {
    let volume = runner.volumes.iter().find(|volume| mount["name"] == volume.name);
    match volume {
        None if mount["name"] == "terrace" => mount["name"] = "terrace-sandbox".into(),
        None => mount["name"] = "terrace-sandbox-tmp".into(),
        Some(volume) if has_own_mounts || volume.empty_dir.is_some() || volume.ephemeral.is_some() => {}
        Some(_) => mount["readOnly"] = true.into(),
    }
}

/// What Kubernetes would otherwise mount into every container.
fn token_volume() -> Value {
    let namespace = json!({"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}});
    let sources = json!([
        {"serviceAccountToken": {"path": "token", "expirationSeconds": 3600}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [namespace]}},
    ]);
    json!({"name": "terrace-token", "projected": {"sources": sources}})
}
