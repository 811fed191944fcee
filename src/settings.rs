//! What the operator sets on the hook.

use std::str::FromStr;

pub(crate) const DEFAULT_IMAGE: &str = "terrace:local";
pub(crate) const DEFAULT_OPENTOFU_IMAGE: &str = "ghcr.io/opentofu/opentofu:1.12.6";
pub(crate) const DEFAULT_TERRAFORM_IMAGE: &str = "hashicorp/terraform:1.15.5";
pub(crate) const DEFAULT_RELATED_KINDS: &str = "v1/Pod=pods,apps/v1/Deployment=deployments,batch/v1/Job=jobs";
pub(crate) const DEFAULT_MAX_DEPTH: usize = 1024;

/// Start from [`Settings::default`] and change its fields.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Settings {
    /// Terrace's own image, from which a runner's Pod copies the binary.
    pub image: String,
    /// The image of a Stack that runs OpenTofu and names none.
    pub opentofu_image: String,
    /// The image of a Stack that runs Terraform and names none.
    pub terraform_image: String,
    /// The kinds that `waitFor` may name. With Pods among them, messages also say why a Pod is stuck.
    pub related_kinds: Vec<RelatedKind>,
    /// The most levels of objects and arrays in a request.
    pub max_depth: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            image: DEFAULT_IMAGE.into(),
            opentofu_image: DEFAULT_OPENTOFU_IMAGE.into(),
            terraform_image: DEFAULT_TERRAFORM_IMAGE.into(),
            related_kinds: DEFAULT_RELATED_KINDS.split(',').filter_map(|kind| kind.parse().ok()).collect(),
            max_depth: DEFAULT_MAX_DEPTH,
        }
    }
}

impl Settings {
    pub(crate) fn related_kind(&self, api_version: &str, kind: &str) -> Option<&RelatedKind> {
        self.related_kinds.iter().find(|related| related.api_version == api_version && related.kind == kind)
    }
}

/// A kind that Metacontroller may watch for Terrace, parsed from `apps/v1/Deployment=deployments`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RelatedKind {
    pub(crate) api_version: String,
    pub(crate) kind: String,
    pub(crate) resource: String,
}

impl FromStr for RelatedKind {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.trim().split_once('=').and_then(|(name, resource)| Some((name.rsplit_once('/')?, resource)));
        match parts {
            Some(((api_version, kind), resource))
                if !api_version.is_empty() && kind.starts_with(char::is_uppercase) && !resource.is_empty() =>
            {
                Ok(Self { api_version: api_version.into(), kind: kind.into(), resource: resource.into() })
            }
            _ => Err("expected APIVERSION/KIND=RESOURCE, such as apps/v1/Deployment=deployments".into()),
        }
    }
}
