//! Jobs under a mutating webhook, which rewrites them or their Pods when they are created and never again.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::support::{
    https::{Server, respond},
    manifests::*,
    modules::*,
    *,
};

/// A webhook for the Jobs or the Pods of one namespace. It is removed when it is dropped.
struct Webhook {
    name: String,
    _server: Server,
}

impl Webhook {
    fn start(space: &Space, resource: &str, rewrite: impl Fn(&mut Value) + Send + 'static) -> Self {
        let server = Server::start(move |request| {
            let mut review: Value = serde_json::from_str(&request.body).unwrap();
            let mut spec = review["request"]["object"]["spec"].take();
            rewrite(&mut spec);
            let patch = BASE64_STANDARD.encode(json!([{"op": "replace", "path": "/spec", "value": spec}]).to_string());
            let response =
                json!({"uid": review["request"]["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
            respond(200, json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}))
        });
        space.apply(json!({
            "apiVersion": "admissionregistration.k8s.io/v1", "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": space.name},
            "webhooks": [{
                "name": "jobs.example.com", "admissionReviewVersions": ["v1"], "sideEffects": "None",
                "clientConfig": {"url": format!("https://{}", server.host), "caBundle": BASE64_STANDARD.encode(&server.certificate)},
                "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": space.name}},
                "rules": [{"apiGroups": ["", "batch"], "apiVersions": ["v1"], "resources": [resource], "operations": ["CREATE"]}],
            }],
        }));
        until_true("the API server to call the webhook", || {
            let create: &[&str] = if resource == "jobs" { &["create", "job"] } else { &["run"] };
            let _ = space.try_kubectl(&[create, &["probe", "--image", V1, "--dry-run=server"]].concat(), "");
            !server.requests().is_empty()
        });
        Self { name: space.name.clone(), _server: server }
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        kubectl(&["delete", "mutatingwebhookconfiguration", &self.name]);
    }
}

/// Replaces a value, a whole list and an image, and adds to a list that is merged by name.
fn rewrite(job: &mut Value) {
    let pod = &mut job["template"]["spec"];
    pod["terminationGracePeriodSeconds"] = 7.into();
    pod["tolerations"] = json!([{"key": "injected", "operator": "Exists"}]);
    let container = &mut pod["containers"][0];
    if container["image"] == V1 {
        container["image"] = V1_1.into();
    }
    let own = container["env"].as_array().cloned().unwrap_or_default();
    container["env"] = [json!({"name": "INJECTED", "value": "yes"})].into_iter().chain(own).collect();
}

#[test]
#[ignore = "needs the test cluster"]
fn jobs_that_a_webhook_has_rewritten_run_and_cause_no_refused_write() {
    let space = Space::with_world("rewritten-jobs");
    let _webhook = Webhook::start(&space, "jobs", rewrite);
    let tolerations = json!([{"key": "own", "operator": "Exists"}]);
    let hook = |name: &str| {
        let hook = space.hook(name, &format!("echo {name} $INJECTED >> /world/log"));
        with(hook, json!({"job": {"template": {"spec": {"tolerations": tolerations}}}}))
    };
    let hooks = json!({"beforeApply": [hook("before")], "afterApply": [hook("after")]});
    let runner = json!({"scheduling": {"tolerations": tolerations}});
    space.stack("data", with(inline(LOGGING), json!({"hooks": hooks, "runner": runner}))).is("Applied");
    let hooks = json!({"preInstall": [hook("migrate")]});
    space.release("app", json!({"image": V1, "hooks": hooks, "resources": [deployment("web", idle())]})).runs(V1);

    assert_eq!(space.log(), ["before yes", "create a", "after yes", "migrate yes"]);
    let periods = space
        .list("jobs")
        .into_iter()
        .map(|mut job| job["spec"]["template"]["spec"]["terminationGracePeriodSeconds"].take());
    assert_eq!(periods.collect::<Vec<_>>(), [7; 4]);
    assert_eq!(space.kubectl(&["get", "events", "--field-selector", "reason=SyncError", "-o", "name"]), "");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_sidecar_that_keeps_a_job_open_is_named_and_the_advice_ends_it() {
    let space = Space::with_world("injected-sidecars");
    let _webhook = Webhook::start(&space, "pods", |pod| {
        let proxy =
            json!({"name": "proxy", "image": V1, "command": ["sh", "-c", "trap 'exit 0' TERM; sleep 3600 & wait"]});
        pod["containers"].as_array_mut().unwrap().insert(0, proxy);
    });
    let follow_advice = |status: Status, own: &str| {
        let status = status.saying(&format!("container {own} of Pod"));
        let status = status.saying("has exited with code 0, and container proxy is still running");
        let command = status.message().split('`').find(|part| part.starts_with("kubectl exec")).unwrap();
        // The container may end before it has told how the command did.
        let _ = space.try_kubectl(&command.split(' ').skip(1).collect::<Vec<_>>(), "");
    };
    let hooks = json!({"preInstall": [space.hook("migrate", "true")]});
    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": [deployment("web", idle())]}));
    let stack =
        space.stack("data", with(inline(LOGGING), json!({"hooks": {"beforeApply": [space.hook("a", "true")]}})));

    follow_advice(release.says("RunningHook", "has not ended"), "hook");
    follow_advice(stack.until("its hook to be kept open", |status| status.message().contains("has not ended")), "hook");
    release.runs(V1);
    follow_advice(stack.says("Applied", "has not ended"), "run");
    stack.until("the run's Job to end", |status| status.reason() == "Applied" && !status.message().contains("proxy"));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_job_in_which_a_webhook_repeats_a_variable_says_how_to_start_it() {
    let space = Space::with_world("repeated-variable");
    let _webhook = Webhook::start(&space, "jobs", |job| {
        if let Some(variables) = job["template"]["spec"]["containers"][0]["env"].as_array_mut() {
            variables.push(json!({"name": "TERRACE_RELEASE", "value": "other"}));
        }
    });
    let hooks = json!({"preInstall": [logging_hook(&space, "create")]});
    let release = space.release("app", json!({"image": V1, "hooks": hooks, "resources": [deployment("web", idle())]}));
    let status = release.says("RunningHook", "two items of one name");
    run("sh", &["-c", status.message().split('`').nth(1).unwrap()]);
    release.runs(V1);
    assert_eq!(space.log(), ["create Install >1.0.0"]);
}
