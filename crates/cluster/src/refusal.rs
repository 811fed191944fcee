//! Defines the errors that a caller can answer by asking in another way.
//!
//! Each one says only what is wrong, since the way to answer it is a flag in one program and a button in another. Find
//! one in an error with `anyhow::Error::downcast_ref`.

use terrace_core::text::{self, json::FieldError};

use crate::target::Target;

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// Name another kubeconfig.
    #[error("cannot read the kubeconfig: {cause}")]
    NoKubeconfig { cause: String },
    /// Connect to that namespace.
    #[error("{target} is in the namespace {namespace}")]
    InOtherNamespace { target: Target, namespace: String },

    /// `force` applies all the same.
    #[error("{target} comes from {keeper}, which would undo this")]
    WouldBeUndone { target: Target, keeper: String },
    /// `force` replaces them.
    #[error("{target} has sources that `terrace apply` did not write")]
    ForeignSources { target: Target },
    /// Include the link's target, or ignore the link.
    #[error("{name} is a link to a file elsewhere")]
    LinkLeadsOut { name: String },
    #[error("{name}: {cause}")]
    BadVariable { name: String, cause: String },

    /// `force` destroys all the same.
    #[error("{target} comes from {keeper}, which would make it again")]
    WouldBeRemade { target: Target, keeper: String },
    /// `force` pushes all the same.
    #[error("the state was not pushed: {conflict}")]
    StateConflict { conflict: String },

    /// The manifest to adopt is not a valid Release.
    #[error("{0}")]
    BadManifest(FieldError),
    /// The image that was given is not a reference to one.
    #[error("{cause}")]
    BadImage { cause: String },
    /// Give the image.
    #[error("no live workload has the repository of spec.image")]
    NoLiveVersion,
    /// Give the image.
    #[error("the workloads run {}", images.join(" and "))]
    SeveralLiveVersions { images: Vec<String> },
    /// Allow restarts.
    #[error(
        "{workload} sets {} more than once. A Release can keep only the last value, which is the one that the Pods have, \
         but that changes their template. So nothing was changed",
        text::first_few(variables, variables.len())
    )]
    RepeatedVariables { workload: String, variables: Vec<String> },
    /// Allow restarts.
    #[error("a Pod template differs from the live one, so nothing was changed")]
    PodsWouldRestart,
}
