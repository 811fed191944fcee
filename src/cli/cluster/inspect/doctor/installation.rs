//! Judges the cluster, and what Terrace's manifests put in it.

use std::collections::BTreeMap;

use kube::{ResourceExt, api::DynamicObject};
use terrace_core::{api::names, text::plural};

use super::{
    Finding, INSTALL, Seen, Served,
    Verdict::{Fail, Unknown},
    major_and_minor, pass,
};
use crate::cli::cluster::inspect::{
    events::Event,
    objects::takes_pods,
    standing::{items, text},
};

const RESOURCES: [&str; 3] = ["stacks", "releases", "environments"];
const POLICIES: [&str; 8] = [
    "terrace-namespace-holds-stack",
    "terrace-namespace-holds-state",
    "terrace-environment-holds",
    "terrace-environment-in-use",
    "terrace-crd-holds-environment",
    "terrace-crd-may-hold-objects",
    "terrace-restore-of-hook-job",
    "terrace-restore-of-hook-pod",
];
const DECLARE_WHAT_EXISTS: &str = "Install the CRD of each kind that it declares, or take that kind out of it.";

fn lacking<const N: usize>(names: [&str; N], is_there: impl Fn(&str) -> bool) -> Option<String> {
    let missing: Vec<_> = names.into_iter().filter(|name| !is_there(name)).collect();
    (!missing.is_empty()).then(|| missing.join(", "))
}

pub fn version(version: &str) -> Finding {
    let fix = "Terrace needs Kubernetes 1.30 or later.";
    match major_and_minor(version) {
        Some(numbers) if numbers >= (1, 30) => pass(format!("The server is {version}.")),
        Some(_) => Fail.because(format!("The server is {version}, which is too old."), format!("Upgrade it. {fix}")),
        None => Unknown.because(format!("Cannot see a version in `{version}`."), fix),
    }
}

pub fn nodes(nodes: &[DynamicObject]) -> Finding {
    let usable = nodes.iter().filter(|node| takes_pods(node)).count();
    let message = format!("Ready and schedulable: {usable} of {}.", plural(nodes.len() as u64, "node"));
    let fix = "No Job can run. See `kubectl get nodes`, and add, mend or uncordon one.";
    if usable == 0 { Fail.because(message, fix) } else { pass(message) }
}

pub fn crds(served: &Served) -> Finding {
    if let Some(going) = lacking(RESOURCES, |resource| !served.is_going(resource)) {
        let fix = "That cannot be undone. Save those objects with `kubectl get -A -o yaml`, and see that none destroys \
            what you need. Once the CRD is gone, apply Terrace's manifests and the objects again.";
        return Fail.because(format!("The CRD of {going} is being deleted, and all its objects with it."), fix);
    }
    match lacking(RESOURCES, |resource| served.has(resource)) {
        Some(missing) => Fail.because(format!("terrace.dev/v1alpha1 does not serve {missing}."), INSTALL),
        None => pass("Stacks, Releases and Environments are served."),
    }
}

pub fn policies(policies: &[DynamicObject], bindings: &[DynamicObject]) -> Finding {
    let holds = |name: &str| {
        let mut specs = bindings.iter().map(|binding| &binding.data["spec"]);
        let denies =
            specs.any(|it| it["policyName"] == name && items(&it["validationActions"]).contains(&"Deny".into()));
        denies && policies.iter().any(|policy| policy.name_any() == name)
    };
    match lacking(POLICIES, holds) {
        Some(missing) => Fail.because(
            format!(
                "Missing, or not bound to deny: {missing}. A deletion can lose a state, or a restore repeat a Job."
            ),
            INSTALL,
        ),
        None => pass("The policies are bound, and deny."),
    }
}

fn parent_of(controller: &DynamicObject) -> Option<&str> {
    let parent = &controller.data["spec"]["parentResource"];
    text(&parent["apiVersion"]).starts_with("terrace.dev/").then(|| text(&parent["resource"]))
}

/// Each kind of child that one of Terrace's controllers declares: the controller, the API version and the resource.
pub fn declared(controllers: &[DynamicObject]) -> impl Iterator<Item = (&DynamicObject, &str, &str)> {
    controllers.iter().filter(|it| parent_of(it).is_some()).flat_map(|controller| {
        let children = items(&controller.data["spec"]["childResources"]).iter();
        children.map(move |child| (controller, text(&child["apiVersion"]), text(&child["resource"])))
    })
}

/// A controller that is already running stops without an Event when one of its kinds goes. `served` is by API version.
pub fn declared_kinds(controllers: &[DynamicObject], served: &BTreeMap<String, Served>) -> Seen<()> {
    for (controller, api_version, resource) in declared(controllers) {
        let state = match served.get(api_version) {
            Some(served) if served.is_going(resource) => "whose CRD is being deleted",
            Some(served) if served.has(resource) => continue,
            _ => "which is not served",
        };
        let message =
            format!("{} declares {resource} in {api_version}, {state}. That stops it.", controller.name_any());
        return Err(Fail.because(message, DECLARE_WHAT_EXISTS));
    }
    Ok(())
}

pub fn controllers(controllers: &[DynamicObject], events: &[Event]) -> Finding {
    if let Some(missing) = lacking(RESOURCES, |resource| controllers.iter().any(|it| parent_of(it) == Some(resource))) {
        return Fail.because(format!("There is no CompositeController for {missing}."), INSTALL);
    }
    for controller in controllers.iter().filter(|it| parent_of(it).is_some()) {
        let own = events.iter().filter(|event| Some(&event.subject.uid) == controller.metadata.uid.as_ref());
        let last = own.max_by_key(|event| (event.at, event.order));
        if let Some(error) = last.filter(|event| event.reason == "CreateError") {
            return Fail
                .because(format!("{} cannot start: {}", controller.name_any(), error.message), DECLARE_WHAT_EXISTS);
        }
    }
    pass("Each kind has a CompositeController.")
}

/// Where the controllers send their requests.
#[derive(Debug)]
pub struct Hook {
    pub namespace: String,
    pub service: String,
    url: Option<String>,
}

impl Hook {
    pub fn of(controllers: &[DynamicObject]) -> Seen<Self> {
        let Some(controller) = controllers.iter().find(|it| parent_of(it).is_some()) else {
            return Ok(Self { namespace: "terrace-system".into(), service: "terrace".into(), url: None });
        };
        let webhook = &controller.data["spec"]["hooks"]["sync"]["webhook"];
        let [namespace, service] =
            ["namespace", "name"].map(|key| text(&webhook["service"][key]).trim_end_matches(".svc").to_string());
        // A URL can hold a password.
        let url = webhook["url"].as_str().and_then(|it| url::Url::parse(it).ok());
        if let Some(host) = url.as_ref().and_then(url::Url::host_str)
            && let [service, namespace, "svc", ..] = host.split('.').collect::<Vec<_>>()[..]
            && names::is_dns_label(namespace)
            && names::is_dns_label(service)
        {
            return Ok(Self { namespace: namespace.into(), service: service.into(), url: None });
        }
        let url = url.map(|url| url.origin().ascii_serialization());
        if names::is_dns_label(&namespace) && names::is_dns_label(&service) {
            return Ok(Self { namespace, service, url });
        }
        let message = format!("Cannot see the hook: {} names no Service.", controller.name_any());
        Err(Unknown
            .because(message, format!("Check that Metacontroller can reach {}/readyz.", url.unwrap_or_default())))
    }

    pub fn judge(&self, slices: &[DynamicObject]) -> Finding {
        let Self { namespace, service, url } = self;
        let endpoints = slices.iter().flat_map(|slice| items(&slice.data["endpoints"]));
        // A Pod with two addresses is in two slices.
        let ready = endpoints.filter(|it| it["conditions"]["ready"] != false);
        let ready: std::collections::HashSet<_> = ready.map(|it| it["targetRef"]["name"].as_str()).collect();
        let also = url.as_ref().map(|url| format!(" The controllers call {url}, which is not checked."));
        let count = plural(ready.len() as u64, "ready Pod");
        let message = format!("The Service {namespace}/{service} has {count}.{}", also.unwrap_or_default());
        let fix = format!("See `kubectl describe pods -n {namespace}`. If there are none: {INSTALL}");
        if ready.is_empty() { Fail.because(message, fix) } else { pass(message) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{super::Verdict::Pass, *};
    use crate::cli::cluster::inspect::objects::parse;

    fn shipped(files: &[&str], kind: &str) -> Vec<DynamicObject> {
        let read = |file| std::fs::read_to_string(format!("{}/manifests/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let all = files.iter().flat_map(|file| serde_saphyr::from_multiple::<Value>(&read(file)).unwrap());
        parse(all.filter(|object| object["kind"] == kind).collect())
    }

    #[test]
    fn an_old_server_a_missing_crd_and_no_node_fail() {
        let results = ["v1.29.9", "v1.30.0-eks-1", "v2.0.0", "custom"].map(|it| version(it).result);
        assert_eq!(results, [Fail, Pass, Pass, Unknown]);
        let lists = [&RESOURCES[..], &RESOURCES[1..], &["stacks!", "releases", "environments"]];
        assert_eq!((lists.map(|it| crds(&Served::sample(it)).result), nodes(&[]).result), ([Pass, Fail, Fail], Fail));
    }

    #[test]
    fn a_controller_fails_once_the_crd_of_a_declared_kind_goes() {
        let controller = |parent: &str, child: &str| {
            let children = json!([{"apiVersion": "example.com/v1", "resource": child}]);
            json!({"metadata": {"name": "c"}, "spec": {"parentResource": {"apiVersion": parent}, "childResources": children}})
        };
        let all = parse(json!([controller("terrace.dev/v1alpha1", "queues"), controller("other.dev/v1", "absent")]));
        let judge = |name| declared_kinds(&all, &[("example.com/v1".into(), Served::sample(&[name]))].into());
        assert!(judge("queues").is_ok());
        assert!(judge("queues!").unwrap_err().message.contains("whose CRD is being deleted"));
        assert!(judge("topics").unwrap_err().message.starts_with("c declares queues in example.com/v1, which is not"));
    }

    #[test]
    fn each_shipped_policy_must_be_there_and_deny() {
        let files = ["namespace-guard.yaml", "environment-guard.yaml", "crd-guard.yaml", "restore-guard.yaml"];
        let all = shipped(&files, "ValidatingAdmissionPolicy");
        let mut bindings = shipped(&files, "ValidatingAdmissionPolicyBinding");
        assert_eq!((all.len(), policies(&all, &bindings).result), (POLICIES.len(), Pass));
        assert_eq!(policies(&all[1..], &bindings).result, Fail);
        bindings[2].data["spec"]["validationActions"] = json!(["Warn"]);
        assert!(policies(&all, &bindings).message.contains("deny: terrace-environment-holds."));
    }

    #[test]
    fn a_controller_that_is_missing_or_cannot_start_fails_and_so_does_a_hook_with_no_ready_pod() {
        let files = ["stack", "release", "environment"].map(|kind| format!("metacontroller/{kind}-controller.yaml"));
        let mut all = shipped(&files.each_ref().map(String::as_str), "CompositeController");
        all[0].metadata.uid = Some("uid".into());
        let event = |(reason, second): (&str, u8)| {
            let at = format!("2026-01-01T00:00:0{second}Z");
            Event::read(
                &parse(
                    json!([{"metadata": {}, "involvedObject": {"uid": "uid"}, "reason": reason, "lastTimestamp": at}]),
                )[0],
            )
        };
        let events = [("Started", 1), ("CreateError", 2), ("Started", 3)].map(event);
        assert_eq!([0, 2, 3].map(|count| controllers(&all, &events[..count]).result), [Pass, Fail, Pass]);
        assert_eq!(controllers(&all[1..], &[]).message, "There is no CompositeController for stacks.");

        let slices = |ready: bool| parse(json!([{"metadata": {}, "endpoints": [{"conditions": {"ready": ready}}]}]));
        assert_eq!([true, false].map(|ready| Hook::of(&all).unwrap().judge(&slices(ready)).result), [Pass, Fail]);
        let found = "The Service terrace-system/terrace has 1 ready Pod.";
        assert_eq!(Hook::of(&all).unwrap().judge(&slices(true)).message, found);
        all[0].data["spec"]["hooks"]["sync"]["webhook"] = json!({"url": "http://terrace.terrace-system.svc/sync"});
        assert_eq!(Hook::of(&all).unwrap().judge(&slices(true)).message, found);
        all[0].data["spec"]["hooks"]["sync"]["webhook"] = json!({"url": "https://me:secret@hook.example/sync"});
        assert_eq!(Hook::of(&all).unwrap_err().fix, "Check that Metacontroller can reach https://hook.example/readyz.");
    }
}
