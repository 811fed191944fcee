//! An Environment, as a user handles it.

use super::{Parent, Space, Value, json, manifests::parent, until, with};

pub struct Environment<'a> {
    space: &'a Space,
    name: String,
}

impl Parent for Environment<'_> {
    const RESOURCE: &'static str = "environments";

    fn name(&self) -> &str {
        &self.name
    }

    fn namespace(&self) -> Option<&str> {
        None
    }
}

impl<'a> Environment<'a> {
    pub fn existing(space: &'a Space, name: &str) -> Self {
        Self { space, name: name.into() }
    }

    /// Applies its whole manifest, with a namespace whose Pods may mount the world.
    #[track_caller]
    pub fn apply(&self, spec: Value) -> &Self {
        let namespace = json!({"namespace": {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}});
        self.space.apply(parent("Environment", &self.name, with(namespace, spec)));
        self
    }

    /// What it owns in its namespace, and the namespace if it owns that, by `Kind/name`.
    pub fn children(&self) -> Vec<(String, Value)> {
        let kinds = ["ConfigMap", "Release", "ResourceQuota", "RoleBinding", "ServiceAccount", "Stack"];
        let of_kind = |kind: &'static str| {
            self.space.list(&format!("{}s", kind.to_lowercase())).into_iter().map(move |object| (kind, object))
        };
        let all =
            self.space.namespace().map(|it| ("Namespace", it)).into_iter().chain(kinds.into_iter().flat_map(of_kind));
        all.filter(|(_, object)| object["metadata"]["ownerReferences"][0]["name"] == self.name)
            .map(|(kind, object)| (format!("{kind}/{}", object["metadata"]["name"].as_str().unwrap()), object))
            .collect()
    }

    /// The children whose deletion has not begun.
    pub fn intact(&self) -> Vec<String> {
        let children = self.children().into_iter();
        children.filter(|(_, object)| object["metadata"]["deletionTimestamp"].is_null()).map(|(key, _)| key).collect()
    }

    /// Waits for it to go, and for its namespace.
    #[track_caller]
    pub fn leaves_nothing(&self) {
        self.is_gone();
        until("the namespace to go", || self.space.namespace().map_or(Ok(()), |it| Err(it.to_string())));
    }
}

impl Drop for Environment<'_> {
    /// It would keep the Space from stopping its Stacks and Releases.
    fn drop(&mut self) {
        let delete = ["delete", "environment", &self.name, "--cascade=orphan", "--ignore-not-found", "--timeout=30s"];
        let _ = self.space.try_kubectl(&delete, "");
    }
}
