//! Defines the settings that the operator gives the Terrace server.

use std::{fmt, str::FromStr};

use super::{names, stack::FluxKind};

#[doc(hidden)]
pub const DEFAULT_IMAGE: &str = "terrace:local";
#[doc(hidden)]
pub const DEFAULT_OPENTOFU_IMAGE: &str = "ghcr.io/opentofu/opentofu:1.12.6";
#[doc(hidden)]
pub const DEFAULT_TERRAFORM_IMAGE: &str = "hashicorp/terraform:1.15.5";
#[doc(hidden)]
pub const DEFAULT_HELM_IMAGE: &str = "alpine/helm:4.2.0";
#[doc(hidden)]
pub const DEFAULT_RELATED_KINDS: &str = "v1/Pod=pods,apps/v1/Deployment=deployments,batch/v1/Job=jobs";
/// `nobody`, whom most images know.
#[doc(hidden)]
pub const NOBODY: u32 = 65534;
#[doc(hidden)]
pub const DEFAULT_MAX_DEPTH: usize = 1024;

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
    /// The image whose `helm` renders a Release's chart.
    pub helm_image: String,
    /// Whom a run's Pod runs as, unless its Stack says otherwise.
    pub runner_user: RunnerUser,
    /// The ephemeral storage that a run requests, unless its Stack says otherwise.
    pub runner_storage: Option<Storage>,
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
            helm_image: DEFAULT_HELM_IMAGE.into(),
            runner_user: RunnerUser::Id(NOBODY),
            runner_storage: None,
            related_kinds: DEFAULT_RELATED_KINDS.split(',').filter_map(|kind| kind.parse().ok()).collect(),
            max_depth: DEFAULT_MAX_DEPTH,
        }
    }
}

impl Settings {
    /// Adds Flux's kinds of source to the related kinds.
    pub fn with_flux(mut self) -> Self {
        for kind in [FluxKind::Bucket, FluxKind::GitRepository, FluxKind::OciRepository] {
            let (api_version, resource) = (FluxKind::API_VERSION.into(), kind.resource().into());
            self.related_kinds.push(RelatedKind { api_version, kind: kind.name().into(), resource });
        }
        self
    }

    /// Takes Pods out of the related kinds.
    pub fn without_pods(mut self) -> Self {
        self.related_kinds.retain(|related| (&*related.api_version, &*related.kind) != ("v1", "Pod"));
        self
    }

    /// Stands for those that shape a run's Pod. It is empty for the defaults, as in a Job from an earlier release.
    pub(crate) fn pod_digest(&self) -> String {
        let user = self.runner_user.to_string();
        let storage = self.runner_storage.as_ref().map_or("", |Storage(amount)| amount);
        let parts = [&self.image, &self.opentofu_image, &self.terraform_image, &user, storage];
        let defaults = [DEFAULT_IMAGE, DEFAULT_OPENTOFU_IMAGE, DEFAULT_TERRAFORM_IMAGE, &NOBODY.to_string(), ""];
        if parts == defaults { String::new() } else { names::digest(parts, 16) }
    }

    pub(crate) fn related_kind(&self, api_version: &str, kind: &str) -> Option<&RelatedKind> {
        self.related_kinds.iter().find(|related| related.api_version == api_version && related.kind == kind)
    }
}

/// The user and group of a run's Pod, parsed from a number or from `assigned`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunnerUser {
    /// The engines' images run as root, so the Pod names another user, and a group of the same number.
    Id(u32),
    /// The Pod names none, because the cluster assigns them and refuses any other, as OpenShift does.
    Assigned,
}

impl FromStr for RunnerUser {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Kubernetes takes no id above the range of an `i32`.
        match text.parse::<i32>() {
            Ok(id) if id > 0 => Ok(Self::Id(id.unsigned_abs())),
            _ if text == "assigned" => Ok(Self::Assigned),
            _ => Err("expected `assigned`, or a user's id from 1 to 2147483647"),
        }
    }
}

impl fmt::Display for RunnerUser {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Id(id) => id.fmt(formatter),
            Self::Assigned => formatter.write_str("assigned"),
        }
    }
}

/// An amount of storage, parsed from `4Gi` or `500Mi`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Storage(pub(crate) String);

impl FromStr for Storage {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let count = text.strip_suffix("Mi").or_else(|| text.strip_suffix("Gi"));
        match count.map(str::parse::<u32>) {
            Some(Ok(1..)) => Ok(Self(text.into())),
            _ => Err("expected a whole number of Mi or Gi above 0, such as 4Gi"),
        }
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
