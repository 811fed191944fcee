//! Lists the related objects that a Release asks Metacontroller for.

use super::{chart_inputs, pod_template, runner_spec::RunnerSpec};
use crate::{
    api::{API_VERSION, names, release::ReleaseSpec, settings::Settings},
    inputs::references,
    manifest,
    wire::{
        id::Id,
        kinds::{self, Declared},
        observed::Object,
        related::Rules,
    },
};

/// Metacontroller caches these by generation, so they depend on the spec, the name and the deletion alone.
pub fn rules(parent: &Object, kinds: &Declared, settings: &Settings) -> Rules {
    let namespace = &*parent.metadata.namespace;
    let mut rules = Rules::default();
    if settings.related_kind("v1", "Pod").is_some() {
        rules.labelled("v1", "pods", namespace, (names::RELEASE_LABEL, &names::label_value(parent.name())));
    }
    // The journal has a Namespace as its second owner, so an earlier Release of this name has left its own.
    rules.named("v1", "namespaces", "", manifest::keeper_name(parent.name(), namespace));
    let journal = (names::JOURNAL_LABEL, &*names::label_value(parent.name()));
    rules.labelled("apps/v1", "controllerrevisions", namespace, journal);
    // An orphaning deletion takes a running Job, and the entry that started it, out of the children.
    if parent.is_being_deleted() {
        for (api_version, _, resource) in [kinds::JOB, kinds::CONTROLLER_REVISION] {
            rules.labelled(api_version, resource, namespace, ("controller-uid", &parent.metadata.uid));
        }
    }
    let runner = RunnerSpec::of(parent);
    // A deleted Release must remove what a runner has applied, even if its spec no longer asks for one.
    if runner.is_asked_for || parent.is_being_deleted() {
        ask_for_runner(&mut rules, parent, &runner, kinds);
    }
    let Ok(spec) = parent.spec::<ReleaseSpec>() else { return rules };
    chart_inputs::ask_for(&mut rules, &spec, namespace, settings);
    for need in &spec.needs {
        if let Some(stack) = &need.stack {
            rules.named(API_VERSION, "stacks", namespace, stack);
            rules.named("v1", "secrets", namespace, &names::outputs_secret(stack));
        }
        if let Some(release) = &need.release {
            rules.named(API_VERSION, "releases", namespace, release);
        }
        if let Some(secret) = &need.secret {
            rules.named("v1", "secrets", namespace, secret);
        }
    }
    let mut ask = |api_version: &str, kind: &str, name: &str| {
        if let Some(resource) = resource_of(api_version, kind, kinds, settings) {
            rules.named(api_version, &resource, namespace, name);
        }
    };
    for wait in &spec.wait_for {
        ask(&wait.api_version, &wait.kind, &wait.name);
    }
    // Metacontroller says nothing when a child's name is taken, so each is also asked for by name.
    for resource in spec.resources.iter().filter(|_| !spec.has_runner()) {
        let id = Id::of(resource);
        ask(id.api_version, id.kind, id.name);
        for claim in pod_template::claim_names(resource) {
            ask("v1", "PersistentVolumeClaim", &claim);
        }
    }
    rules
}

fn ask_for_runner(rules: &mut Rules, parent: &Object, spec: &RunnerSpec, kinds: &Declared) {
    let (name, namespace) = (parent.name(), &*parent.metadata.namespace);
    rules.named("v1", "configmaps", namespace, &names::runner_report(name));
    rules.named("v1", "serviceaccounts", namespace, &spec.runner.service_account_name);
    for used in references::of_pod(&spec.runner) {
        rules.named("v1", used.kind.resource(), namespace, used.name);
    }
    for resource in ["daemonsets", "deployments", "statefulsets"] {
        if spec.is_asked_for && kinds.has_resource("apps/v1", resource) {
            rules.labelled("apps/v1", resource, namespace, (names::DEPLOYED_BY_LABEL, &names::label_value(name)));
        }
    }
    if parent.is_being_deleted() {
        rules.named("v1", "namespaces", "", namespace);
    }
}

/// The resource of a kind that Metacontroller is known to watch.
fn resource_of(api_version: &str, kind: &str, kinds: &Declared, settings: &Settings) -> Option<String> {
    let related = settings.related_kind(api_version, kind).map(|related| related.resource.clone());
    related.or_else(|| kinds.resource(api_version, kind))
}
