//! What each of the chart's values does.

use serde_json::{Value, json};

use crate::{
    chart::{Objects, render, try_render},
    programs::{Program, items},
};

const HOOK: &str = "Deployment/terrace-system/terrace";

/// The keys of the objects that differ, or that only one side has.
fn changed<'a>(before: &'a Objects, after: &'a Objects) -> Vec<&'a str> {
    let added = after.keys().filter(|key| !before.contains_key(*key));
    before.keys().filter(|key| before.get(*key) != after.get(*key)).chain(added).map(String::as_str).collect()
}

fn appended(before: &Objects, after: &Objects, key: &str, pointer: &str) -> Value {
    let [before, after] = [before, after].map(|objects| items(objects[key].pointer(pointer).unwrap()));
    after.strip_prefix(before).unwrap().into()
}

#[test]
fn kinds_and_roles_come_with_metacontrollers_rights() {
    let Some(helm) = Program::helm() else { return };
    let values = json!({
        "childKinds": {"environments": [{"apiVersion": "v1", "resource": "secrets"}]},
        "relatedKinds": [
            {"apiVersion": "v1", "kind": "Pod", "resource": "pods"},
            {"apiVersion": "cert-manager.io/v1", "kind": "Certificate", "resource": "certificates"},
        ],
        "metacontroller": {"bindableRoles": ["view"]},
    });
    let (before, after) = (render(&helm, &json!({})), render(&helm, &values));
    let (role, controller) = ("ClusterRole/terrace-metacontroller", "CompositeController/terrace-environment");
    assert_eq!(changed(&before, &after), [role, controller, HOOK]);
    assert_eq!(
        appended(&before, &after, controller, "/spec/childResources"),
        json!([{"apiVersion": "v1", "resource": "secrets", "updateStrategy": {"method": "InPlace"}}])
    );
    assert_eq!(
        appended(&before, &after, role, "/rules"),
        json!([
            {"apiGroups": [""], "resources": ["secrets"], "verbs": ["get", "list", "watch", "create", "update", "delete"]},
            {"apiGroups": [""], "resources": ["pods"], "verbs": ["list", "watch"]},
            {"apiGroups": ["cert-manager.io"], "resources": ["certificates"], "verbs": ["list", "watch"]},
            {"apiGroups": ["rbac.authorization.k8s.io"], "resources": ["clusterroles"], "resourceNames": ["view"], "verbs": ["bind"]},
        ])
    );
    assert_eq!(
        appended(&before, &after, HOOK, "/spec/template/spec/containers/0/env"),
        json!([{"name": "TERRACE_RELATED_KINDS", "value": "v1/Pod=pods,cert-manager.io/v1/Certificate=certificates"}])
    );
}

#[test]
fn the_hooks_values_reach_its_pods() {
    let Some(helm) = Program::helm() else { return };
    let hook = json!({
        "replicas": 3, "imagePullSecrets": ["a", "b"], "resources": {"limits": {"memory": "256Mi"}},
        "env": [{"name": "TERRACE_LOG", "value": "warn"}], "podAnnotations": {"note": "{{ yes }}: \"1\"\n---\n"},
        "nodeSelector": {"pool": "system"}, "tolerations": [{"operator": "Exists"}], "priorityClassName": "high",
    });
    let values = json!({"hook": hook, "images": {"opentofu": "tofu:1", "terraform": "terraform:2", "helm": "helm:3"}});
    let mut expected = render(&helm, &json!({}));
    let spec = &mut expected.get_mut(HOOK).unwrap()["spec"];
    spec["replicas"] = json!(3);
    spec["template"]["metadata"]["annotations"]["note"] = hook["podAnnotations"]["note"].clone();
    let pod = &mut spec["template"]["spec"];
    for field in ["nodeSelector", "tolerations", "priorityClassName"] {
        pod[field] = hook[field].clone();
    }
    pod["imagePullSecrets"] = json!([{"name": "a"}, {"name": "b"}]);
    pod["containers"][0]["resources"] = hook["resources"].clone();
    pod["containers"][0]["env"].as_array_mut().unwrap().extend([
        json!({"name": "TERRACE_HELM_IMAGE", "value": "helm:3"}),
        json!({"name": "TERRACE_OPENTOFU_IMAGE", "value": "tofu:1"}),
        json!({"name": "TERRACE_TERRAFORM_IMAGE", "value": "terraform:2"}),
        hook["env"][0].clone(),
    ]);
    assert_eq!(render(&helm, &values)[HOOK], expected[HOOK]);
}

#[test]
fn other_names_replace_the_shipped_ones_everywhere() {
    let Some(helm) = Program::helm() else { return };
    let values = json!({
        "namespace": {"name": "123"},
        "tls": {"enabled": true, "secretName": "pair", "tokenSecretName": "word"},
        "metacontroller": {"serviceAccount": {"name": "meta", "namespace": "operators"}},
    });
    let expected = json!(render(&helm, &json!({"tls": {"enabled": true}})))
        .to_string()
        .replace("terrace-system", "123")
        .replace("terrace-tls", "pair")
        .replace("terrace-token", "word")
        .replace(
            r#",{"kind":"ServiceAccount","name":"metacontroller-metacontroller-helm","namespace":"metacontroller"}"#,
            "",
        )
        .replace(r#""name":"metacontroller""#, r#""name":"meta""#)
        .replace(r#""namespace":"metacontroller""#, r#""namespace":"operators""#)
        .replace(r#"/metadata.name":"metacontroller""#, r#"/metadata.name":"operators""#);
    let (expected, rendered) = (serde_json::from_str(&expected).unwrap(), render(&helm, &values));
    assert_eq!(changed(&expected, &rendered), [""; 0]);
}

#[test]
fn both_of_metacontrollers_usual_accounts_get_the_role_in_its_namespace() {
    let Some(helm) = Program::helm() else { return };
    let objects = render(&helm, &json!({"metacontroller": {"serviceAccount": {"namespace": "operators"}}}));
    let accounts = ["metacontroller", "metacontroller-metacontroller-helm"]
        .map(|name| json!({"kind": "ServiceAccount", "name": name, "namespace": "operators"}));
    assert_eq!(objects["ClusterRoleBinding/terrace-metacontroller"]["subjects"], json!(accounts));
}

#[test]
fn a_large_id_for_the_runners_user_keeps_its_digits() {
    let Some(helm) = Program::helm() else { return };
    let objects = render(&helm, &json!({"runner": {"user": 1_000_660_000}}));
    assert_eq!(
        objects[HOOK]["spec"]["template"]["spec"]["containers"][0]["env"][1],
        json!({"name": "TERRACE_RUNNER_USER", "value": "1000660000"})
    );
}

#[test]
fn tls_works_without_the_token_and_the_network_policy() {
    let Some(helm) = Program::helm() else { return };
    let objects = render(&helm, &json!({"tls": {"enabled": true, "tokenSecretName": "", "networkPolicy": false}}));
    assert!(!objects.contains_key("NetworkPolicy/terrace-system/terrace"));
    assert_eq!(
        objects["CompositeController/terrace-stack"]["spec"]["endpointConfigs"],
        json!([{
            "host": "terrace.terrace-system",
            "caBundle": {"secretRef": {"name": "terrace-tls", "namespace": "terrace-system", "key": "ca.crt"}},
        }])
    );
    let pod = &objects[HOOK]["spec"]["template"]["spec"];
    let names = |list| json!(items(list).iter().map(|it| &it["name"]).collect::<Vec<_>>());
    assert_eq!(names(&pod["volumes"]), json!(["tls"]));
    assert_eq!(names(&pod["containers"][0]["volumeMounts"]), json!(["tls"]));
    assert_eq!(names(&pod["containers"][0]["env"]), json!(["TERRACE_TLS_CERT", "TERRACE_TLS_KEY", "TERRACE_IMAGE"]));
}

#[test]
fn each_switch_leaves_out_only_its_own_objects() {
    let Some(helm) = Program::helm() else { return };
    let all = render(&helm, &json!({}));
    let policies = |names: &[&str]| -> Vec<_> {
        let of = |kind| names.iter().map(move |name| format!("ValidatingAdmissionPolicy{kind}/terrace-{name}"));
        of("").chain(of("Binding")).collect()
    };
    for (flag, left_out) in [
        ("--set=admissionPolicies.namespaceGuard=false", policies(&["namespace-holds-stack", "namespace-holds-state"])),
        ("--set=admissionPolicies.environmentGuard=false", policies(&["environment-holds", "environment-in-use"])),
        ("--set=admissionPolicies.crdGuard=false", policies(&["crd-holds-environment", "crd-may-hold-objects"])),
        (
            "--set=admissionPolicies.restoreGuard=false",
            policies(&["restore-of-chart-pod", "restore-of-hook-job", "restore-of-hook-pod"]),
        ),
        ("--set=admissionPolicies.signatureGuard=false", policies(&["signature-is-own"])),
        ("--set=admissionPolicies.repositoryGuard=false", policies(&["index-is-watchers", "proposed-spec"])),
        ("--set=namespace.create=false", vec!["Namespace/terrace-system".into()]),
        ("--namespace=terrace-system", vec!["Namespace/terrace-system".into()]),
    ] {
        let rest = try_render(&helm, &json!({}), &[flag]).unwrap();
        assert_eq!(changed(&all, &rest), left_out, "{flag}");
        assert_eq!(rest.len() + left_out.len(), all.len(), "{flag}");
    }
}

#[test]
fn approvers_get_their_role_and_their_policy() {
    let Some(helm) = Program::helm() else { return };
    let (plain, guarded) = (render(&helm, &json!({})), render(&helm, &json!({"approvers": {"enabled": true}})));
    let policy = "ValidatingAdmissionPolicy";
    assert_eq!(
        changed(&guarded, &plain),
        [
            "ClusterRole/terrace-approver".into(),
            format!("{policy}/terrace-approvers-only"),
            format!("{policy}/terrace-approvers-repositories"),
            format!("{policy}Binding/terrace-approvers-only"),
            format!("{policy}Binding/terrace-approvers-repositories"),
        ]
    );
}

#[test]
fn the_runners_service_account_is_annotated() {
    let Some(helm) = Program::helm() else { return };
    let values = json!({"runner": {"namespaces": ["shop"], "serviceAccountAnnotations": {"example.com/role": "007"}}});
    assert_eq!(
        render(&helm, &values)["ServiceAccount/shop/terrace-runner"]["metadata"]["annotations"],
        json!({"example.com/role": "007", "helm.sh/resource-policy": "keep", "argocd.argoproj.io/sync-options": "Prune=false,Delete=false"})
    );
}

#[test]
fn a_bad_value_is_refused_by_name() {
    let Some(helm) = Program::helm() else { return };
    let child = |api_version, resource| json!({"childKinds": {"releases": [{"apiVersion": api_version, "resource": resource}]}});
    for (values, cause) in [
        (json!({"tls": {"enable": true}}), "enable"),
        (json!({"images": {"opentofu": "two words"}}), "opentofu"),
        (json!({"admissionPolicies": {"namespaceGuard": "false"}}), "namespaceGuard"),
        (json!({"runner": {"namespaces": ["shop", "shop"]}}), "namespaces"),
        (json!({"relatedKinds": [{"apiVersion": "v1", "resource": "pods"}]}), "kind"),
        (json!({"shards": [{"name": "b"}, {"name": "main"}]}), "the name main is taken"),
        (json!({"shards": [{"name": "Europe"}]}), "name"),
        (json!({"runner": {"user": 0}}), "user"),
        (json!({"runner": {"storage": "4GB"}}), "storage"),
        (child("v1", "*"), "resource"),
        (child("cert-manager.io", "certificates"), "apiVersion"),
        (child("autoscaling/v1", "horizontalpodautoscalers"), "declared already, in autoscaling/v2"),
        (json!({"hook": {"env": [{"name": "TERRACE_IMAGE", "value": "other"}]}}), "TERRACE_IMAGE is set already"),
    ] {
        let said = try_render(&helm, &values, &[]).err().unwrap_or_else(|| panic!("{values} was accepted"));
        assert!(said.split_once("Error:").unwrap().1.contains(cause), "{values}: {said}");
    }
}
