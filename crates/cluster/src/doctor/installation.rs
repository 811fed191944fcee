//! Judges the cluster, and the CRDs and admission policies that Terrace's manifests put in it.

use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;
use terrace_core::text::plural;

use super::{
    finding::{
        Finding, INSTALL,
        Verdict::{Fail, Unknown},
        pass,
    },
    reading::major_and_minor,
    served::Served,
};
use crate::objects::{nodes::takes_pods, read};

pub(super) const RESOURCES: [&str; 5] = ["stacks", "releases", "environments", "proposals", "repositories"];
const INDEX_POLICY: &str = "terrace-index-is-watchers";
const POLICIES: [&str; 12] = [
    "terrace-namespace-holds-stack",
    "terrace-namespace-holds-state",
    "terrace-environment-holds",
    "terrace-environment-in-use",
    "terrace-crd-holds-environment",
    "terrace-crd-may-hold-objects",
    "terrace-restore-of-hook-job",
    "terrace-restore-of-hook-pod",
    "terrace-restore-of-chart-pod",
    "terrace-signature-is-own",
    INDEX_POLICY,
    "terrace-proposed-spec",
];

/// The `names` that are not there, as a list for a message.
pub(super) fn lacking<const N: usize>(names: [&str; N], is_there: impl Fn(&str) -> bool) -> Option<String> {
    let missing: Vec<_> = names.into_iter().filter(|name| !is_there(name)).collect();
    (!missing.is_empty()).then(|| missing.join(", "))
}

pub(super) fn version(version: &str) -> Finding {
    let fix = "Terrace needs Kubernetes 1.30 or later.";
    match major_and_minor(version) {
        Some(numbers) if numbers >= (1, 30) => pass(format!("The server is {version}.")),
        Some(_) => Fail.because(format!("The server is {version}, which is too old."), format!("Upgrade it. {fix}")),
        None => Unknown.because(format!("Cannot see a version in `{version}`."), fix),
    }
}

pub(super) fn nodes(nodes: &[DynamicObject]) -> Finding {
    let usable = nodes.iter().filter(|node| takes_pods(node)).count();
    let message = format!("Ready and schedulable: {usable} of {}.", plural(nodes.len() as u64, "node"));
    let fix = "No Job can run. See `kubectl get nodes`, and add, mend or uncordon one.";
    if usable == 0 { Fail.because(message, fix) } else { pass(message) }
}

pub(super) fn crds(served: &Served) -> Finding {
    if let Some(going) = lacking(RESOURCES, |resource| !served.is_going(resource)) {
        let fix = "That cannot be undone. Save those objects with `kubectl get -A -o yaml`, and see that none destroys \
            what you need. Once the CRD is gone, apply Terrace's manifests and the objects again.";
        return Fail.because(format!("The CRD of {going} is being deleted, and all its objects with it."), fix);
    }
    match lacking(RESOURCES, |resource| served.has(resource)) {
        Some(missing) => Fail.because(format!("terrace.dev/v1alpha1 does not serve {missing}."), INSTALL),
        None => pass("Stacks, Releases, Environments, Proposals and Repositories are served."),
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Binding {
    policy_name: String,
    validation_actions: Vec<String>,
}

pub(super) fn policies(policies: &[DynamicObject], bindings: &[DynamicObject]) -> Finding {
    let mut bindings: Vec<Binding> = bindings.iter().map(|binding| read(&binding.data["spec"])).collect();
    bindings.retain(|binding| binding.validation_actions.iter().any(|action| action == "Deny"));
    let holds = |name: &str| {
        let denies = bindings.iter().any(|binding| binding.policy_name == name);
        denies && policies.iter().any(|policy| policy.name_any() == name)
    };
    let of_index = if holds(INDEX_POLICY) {
        ""
    } else {
        " Whoever can write a ConfigMap can forge a Repository's index, and so choose commits and fake reviews."
    };
    match lacking(POLICIES, holds) {
        Some(missing) => Fail.because(
            format!(
                "Missing, or not bound to deny: {missing}. A deletion can lose a state, a restore repeat a Job, or \
                 someone approve under another's name.{of_index}"
            ),
            INSTALL,
        ),
        None => pass("The policies are bound, and deny."),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::finding::Verdict::Pass, *};
    use crate::objects::shipped;

    #[test]
    fn an_old_server_a_missing_crd_and_no_node_fail() {
        let results = ["v1.29.9", "v1.30.0-eks-1", "v2.0.0", "custom"].map(|it| version(it).result);
        assert_eq!(results, [Fail, Pass, Pass, Unknown]);
        let lists = [&RESOURCES[..], &RESOURCES[1..], &[&["stacks!"], &RESOURCES[1..]].concat()];
        assert_eq!((lists.map(|it| crds(&Served::sample(it)).result), nodes(&[]).result), ([Pass, Fail, Fail], Fail));
    }

    #[test]
    fn each_shipped_policy_must_be_there_and_deny() {
        let files = [
            "namespace-guard.yaml",
            "environment-guard.yaml",
            "crd-guard.yaml",
            "restore-guard.yaml",
            "signature-guard.yaml",
            "repository-guard.yaml",
        ];
        let all = shipped(&files, "ValidatingAdmissionPolicy");
        let mut bindings = shipped(&files, "ValidatingAdmissionPolicyBinding");
        assert_eq!((all.len(), policies(&all, &bindings).result), (POLICIES.len(), Pass));
        assert_eq!(policies(&all[1..], &bindings).result, Fail);
        let unguarded: Vec<_> = all.iter().filter(|it| it.name_any() != INDEX_POLICY).cloned().collect();
        assert!(policies(&unguarded, &bindings).message.contains("forge a Repository's index"));
        bindings[2].data["spec"]["validationActions"] = json!(["Warn"]);
        assert!(policies(&all, &bindings).message.contains("deny: terrace-environment-holds."));
    }
}
