//! Holds what the API server's discovery says of the resources of one API version.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;

#[derive(Default)]
pub(super) struct Served(Vec<APIResource>);

impl Served {
    pub(super) fn of(resources: Vec<APIResource>) -> Self {
        Self(resources)
    }

    pub(super) fn has(&self, resource: &str) -> bool {
        self.0.iter().any(|it| it.name == resource)
    }

    /// While a CRD is being deleted, its objects can still be listed, but none can be made.
    pub(super) fn is_going(&self, resource: &str) -> bool {
        self.0.iter().any(|it| it.name == resource && !it.verbs.iter().any(|verb| verb == "create"))
    }

    /// A name that ends in `!` is of a CRD that is being deleted.
    #[cfg(test)]
    pub(super) fn sample(names: &[&str]) -> Self {
        let resource = |name: &&str| APIResource {
            name: name.trim_end_matches('!').into(),
            verbs: vec!["list".into(), if name.ends_with('!') { "delete" } else { "create" }.into()],
            ..APIResource::default()
        };
        Self(names.iter().map(resource).collect())
    }
}
