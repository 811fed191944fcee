//! Judges Terrace's CompositeControllers, and the server that they call.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use k8s_openapi::api::discovery::v1::Endpoint;
use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;
use terrace_core::{api::names, text::plural};
use url::Url;

use super::{
    finding::{
        Finding, INSTALL, Seen,
        Verdict::{Fail, Unknown},
        pass,
    },
    installation::{RESOURCES, lacking},
    served::Served,
};
use crate::objects::{events::Event, read};

const DECLARE_WHAT_EXISTS: &str = "Install the CRD of each kind that it declares, or take that kind out of it.";

pub(super) struct Controller {
    object: DynamicObject,
    spec: Spec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    parent_resource: Resource,
    child_resources: Vec<Resource>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Resource {
    api_version: String,
    resource: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Webhook {
    url: String,
    service: Service,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Service {
    namespace: String,
    name: String,
}

impl Controller {
    pub(super) fn name(&self) -> String {
        self.object.name_any()
    }

    /// That of its parents.
    pub(super) fn resource(&self) -> &str {
        &self.spec.parent_resource.resource
    }

    /// The shard whose parents it selects.
    pub(super) fn shard(&self) -> Option<&str> {
        self.object.data["spec"]["parentResource"]["labelSelector"]["matchLabels"][names::SHARD_LABEL].as_str()
    }
}

/// The controllers whose parent is one of Terrace's kinds.
pub(super) fn ours(all: &[DynamicObject]) -> Vec<Controller> {
    let all = all.iter().map(|object| Controller { object: object.clone(), spec: read(&object.data["spec"]) });
    all.filter(|it| it.spec.parent_resource.api_version.starts_with("terrace.dev/")).collect()
}

/// The API versions of the kinds of child that they declare.
pub(super) fn declared_versions(controllers: &[Controller]) -> BTreeSet<&str> {
    controllers.iter().flat_map(|it| &it.spec.child_resources).map(|child| &*child.api_version).collect()
}

/// A controller that is already running stops without an Event when one of its kinds goes. `served` is by API version.
pub(super) fn declared_kinds(controllers: &[Controller], served: &BTreeMap<String, Served>) -> Seen<()> {
    for controller in controllers {
        for Resource { api_version, resource } in &controller.spec.child_resources {
            let state = match served.get(api_version) {
                Some(served) if served.is_going(resource) => "whose CRD is being deleted",
                Some(served) if served.has(resource) => continue,
                _ => "which is not served",
            };
            let message = format!(
                "{} declares {resource} in {api_version}, {state}. That stops it.",
                controller.object.name_any()
            );
            return Err(Fail.because(message, DECLARE_WHAT_EXISTS));
        }
    }
    Ok(())
}

/// Whether each kind has a controller, and its last Event does not say that it cannot start.
pub(super) fn starts(controllers: &[Controller], events: &[Event]) -> Finding {
    let has_controller = |resource: &str| controllers.iter().any(|it| it.spec.parent_resource.resource == resource);
    if let Some(missing) = lacking(RESOURCES, has_controller) {
        return Fail.because(format!("There is no CompositeController for {missing}."), INSTALL);
    }
    for Controller { object, .. } in controllers {
        if let Some(last) = Event::latest_about(object, events)
            && last.reason == "CreateError"
        {
            return Fail.because(format!("{} cannot start: {}", object.name_any(), last.message), DECLARE_WHAT_EXISTS);
        }
    }
    pass("Each kind has a CompositeController.")
}

/// Where the controllers send their requests.
#[derive(Debug)]
pub(super) struct Hook {
    pub(super) namespace: String,
    pub(super) service: String,
    url: Option<String>,
}

impl Hook {
    pub(super) fn of(controllers: &[Controller]) -> Seen<Self> {
        let Some(Controller { object, .. }) = controllers.first() else {
            return Ok(Self { namespace: "terrace-system".into(), service: "terrace".into(), url: None });
        };
        let webhook: Webhook = read(&object.data["spec"]["hooks"]["sync"]["webhook"]);
        let [namespace, service] =
            [webhook.service.namespace, webhook.service.name].map(|name| name.trim_end_matches(".svc").to_string());
        let url = Url::parse(&webhook.url).ok();
        if let Some(host) = url.as_ref().and_then(Url::host_str)
            && let [service, namespace, "svc", ..] = host.split('.').collect::<Vec<_>>()[..]
            && names::is_dns_label(namespace)
            && names::is_dns_label(service)
        {
            return Ok(Self { namespace: namespace.into(), service: service.into(), url: None });
        }
        // The rest of a URL can hold a password.
        let url = url.map(|url| url.origin().ascii_serialization());
        if names::is_dns_label(&namespace) && names::is_dns_label(&service) {
            return Ok(Self { namespace, service, url });
        }
        let message = format!("Cannot see the hook: {} names no Service.", object.name_any());
        Err(Unknown
            .because(message, format!("Check that Metacontroller can reach {}/readyz.", url.unwrap_or_default())))
    }

    pub(super) fn judge(&self, slices: &[DynamicObject]) -> Finding {
        let Self { namespace, service, url } = self;
        // A Pod with two addresses is in two slices.
        let mut ready = HashSet::new();
        for endpoint in slices.iter().flat_map(|slice| read::<Vec<Endpoint>>(&slice.data["endpoints"])) {
            if endpoint.conditions.unwrap_or_default().ready != Some(false) {
                ready.insert(endpoint.target_ref.unwrap_or_default().name);
            }
        }
        let also = url.as_ref().map(|url| format!(" The controllers call {url}, which is not checked."));
        let count = plural(ready.len() as u64, "ready Pod");
        let message = format!("The Service {namespace}/{service} has {count}.{}", also.unwrap_or_default());
        let fix = format!("See `kubectl describe pods -n {namespace}`. If there are none: {INSTALL}");
        if ready.is_empty() { Fail.because(message, fix) } else { pass(message) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::finding::Verdict::Pass, *};
    use crate::objects::{parse, shipped};

    #[test]
    fn a_controller_fails_once_the_crd_of_a_declared_kind_goes() {
        let controller = |parent: &str, child: &str| {
            let children = json!([{"apiVersion": "example.com/v1", "resource": child}]);
            json!({"metadata": {"name": "c"}, "spec": {"parentResource": {"apiVersion": parent}, "childResources": children}})
        };
        let all = parse(json!([controller("terrace.dev/v1alpha1", "queues"), controller("other.dev/v1", "absent")]));
        let judge = |name| declared_kinds(&ours(&all), &[("example.com/v1".into(), Served::sample(&[name]))].into());
        assert!(judge("queues").is_ok());
        assert!(judge("queues!").unwrap_err().message.contains("whose CRD is being deleted"));
        assert!(judge("topics").unwrap_err().message.starts_with("c declares queues in example.com/v1, which is not"));
    }

    #[test]
    fn a_controller_that_is_missing_or_cannot_start_fails_and_so_does_a_hook_with_no_ready_pod() {
        let kinds = ["stack", "release", "environment", "proposal", "repository"];
        let files = kinds.map(|kind| format!("metacontroller/{kind}-controller.yaml"));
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
        assert_eq!([0, 2, 3].map(|count| starts(&ours(&all), &events[..count]).result), [Pass, Fail, Pass]);
        assert_eq!(starts(&ours(&all[1..]), &[]).message, "There is no CompositeController for stacks.");

        let slices = |ready: bool| parse(json!([{"metadata": {}, "endpoints": [{"conditions": {"ready": ready}}]}]));
        assert_eq!(
            [true, false].map(|ready| Hook::of(&ours(&all)).unwrap().judge(&slices(ready)).result),
            [Pass, Fail]
        );
        let found = "The Service terrace-system/terrace has 1 ready Pod.";
        assert_eq!(Hook::of(&ours(&all)).unwrap().judge(&slices(true)).message, found);
        all[0].data["spec"]["hooks"]["sync"]["webhook"] = json!({"url": "http://terrace.terrace-system.svc/sync"});
        assert_eq!(Hook::of(&ours(&all)).unwrap().judge(&slices(true)).message, found);
        all[0].data["spec"]["hooks"]["sync"]["webhook"] = json!({"url": "https://me:secret@hook.example/sync"});
        assert_eq!(
            Hook::of(&ours(&all)).unwrap_err().fix,
            "Check that Metacontroller can reach https://hook.example/readyz."
        );
    }
}
