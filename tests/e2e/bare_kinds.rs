//! Stands in for the kinds of controllers that the test cluster does not run.

use std::process::Command;

use crate::support::*;

/// Each kind, given with its plural, takes any fields. Its status is written with the rest.
pub fn install_bare_kinds(group: &str, version: &str, kinds: &[(&str, &str)]) {
    for (kind, plural) in kinds {
        let name = format!("{plural}.{group}");
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": name},
            "spec": {
                "group": group, "scope": "Namespaced", "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
            },
        });
        try_run(Command::new("kubectl").args(["apply", "-f", "-"]), &definition.to_string()).unwrap();
        until(&name, || try_run(Command::new("kubectl").args(["get", &name]), ""));
    }
}
