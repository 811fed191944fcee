//! Backs a namespace up and restores it, as Velero does: with new UIDs, no owners, no status, and no finished Jobs or Pods.
//!
//! Unlike Velero, it takes no notice of the label that excludes an object, and adds no label of its own. So it stands for
//! the tools that know least.

use super::{Space, Value, json, kubectl, until_true};

/// In the order of a restore: what Velero puts first, and then the rest by name.
const RESOURCES: &str = "persistentvolumeclaims,roles,serviceaccounts,rolebindings,secrets,configmaps,limitranges,pods,\
                         replicasets,services,controllerrevisions,cronjobs,daemonsets,deployments,jobs,leases,releases,\
                         repositories,resourcequotas,stacks,statefulsets";

pub struct Backup {
    namespace: Value,
    pub objects: Vec<Value>,
}

impl Backup {
    pub fn take(space: &Space) -> Self {
        let mut listed: Value = serde_json::from_str(&space.kubectl(&["get", RESOURCES, "-o", "json"])).unwrap();
        let all = listed["items"].as_array_mut().unwrap().drain(..);
        let objects = all.filter(is_worth_restoring).map(as_restored).collect();
        Self { namespace: as_restored(space.namespace().unwrap()), objects }
    }

    /// Returns what the API server has refused, other than for being there already.
    pub fn restore(&self, space: &Space) -> Vec<String> {
        if space.namespace().is_none() {
            space.try_kubectl(&["create", "-f", "-"], &self.namespace.to_string()).unwrap();
        }
        for volume in self.objects.iter().filter_map(|object| object["spec"]["volumeName"].as_str()) {
            kubectl(&[
                "patch",
                "persistentvolume",
                volume,
                "--type=merge",
                "-p",
                r#"{"spec": {"claimRef": {"uid": null}}}"#,
            ]);
        }
        let list = json!({"apiVersion": "v1", "kind": "List", "items": self.objects});
        let said = space.try_kubectl(&["create", "-f", "-"], &list.to_string()).err().unwrap_or_default();
        said.lines()
            .filter(|line| line.starts_with("Error") && !line.contains("AlreadyExists"))
            .map(String::from)
            .collect()
    }
}

/// Loses the namespace and all that is in it, with nothing destroyed.
pub fn lose_namespace(space: &Space) {
    kubectl(&["annotate", "--overwrite", "namespace", &space.name, "terrace.dev/allow-deletion=true"]);
    kubectl(&["delete", "namespace", &space.name, "--wait=false"]);
    until_true("the namespace to go", || {
        // A Stack that is to be destroyed would wait for ever in a namespace where no Job can start.
        for stack in space.try_kubectl(&["get", "stacks", "-o", "name"], "").unwrap_or_default().lines() {
            let _ = space
                .try_kubectl(&["patch", stack, "--type=merge", "-p", r#"{"spec": {"deletionPolicy": "Orphan"}}"#], "");
        }
        std::thread::sleep(std::time::Duration::from_secs(1));
        space.namespace().is_none()
    });
}

fn is_worth_restoring(object: &Value) -> bool {
    let status = &object["status"];
    let has_finished =
        !status["completionTime"].is_null() || status["phase"] == "Succeeded" || status["phase"] == "Failed";
    !has_finished && object["metadata"]["deletionTimestamp"].is_null()
}

pub fn as_restored(mut object: Value) -> Value {
    let mut remove = |parent: &str, fields: &[&str]| {
        if let Some(map) = object.pointer_mut(parent).and_then(Value::as_object_mut) {
            map.retain(|field, _| !fields.contains(&field.as_str()));
        }
    };
    remove("", &["status"]);
    remove(
        "/metadata",
        &["uid", "resourceVersion", "generation", "generateName", "creationTimestamp", "ownerReferences"],
    );
    remove("/metadata/annotations", &["pv.kubernetes.io/bind-completed", "pv.kubernetes.io/bound-by-controller"]);
    remove("/spec", &["nodeName", "priority", "clusterIPs"]);
    for labels in ["/spec/selector/matchLabels", "/spec/template/metadata/labels"] {
        remove(labels, &["controller-uid", "batch.kubernetes.io/controller-uid"]);
    }
    if object["spec"]["clusterIP"].as_str().is_some_and(|address| address != "None") {
        object["spec"]["clusterIP"] = Value::Null;
    }
    object
}
