//! Defines what a Stack's module is given: files, variables, credentials and a backend.

use std::{collections::BTreeMap, fmt};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::api::{common::Named, verbatim::open_object};

/// One layer of files.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.git), has(self.repository), has(self.module), has(self.flux), has(self.configMap), has(self.files)].exists_one(given, given)",
    "message": "give exactly one of git, repository, module, flux, configMap and files",
}]))]
pub struct Source {
    /// A Git repository, with its submodules.
    pub git: Option<GitSource>,
    /// A Repository in this namespace, whose pushes and pull requests are then followed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repository: Option<RepositorySource>,
    /// Whatever the engine's own getter fetches: an archive, a bucket, a registry's module.
    pub module: Option<ModuleSource>,
    /// The artifact of a Flux source in this namespace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flux: Option<FluxSource>,
    /// A ConfigMap: each key of `data` and `binaryData` is a file.
    pub config_map: Option<Named>,
    /// Files by relative path.
    pub files: Option<BTreeMap<String, String>>,
    /// The folder that receives the files. The default is the top.
    pub into: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct GitSource {
    /// The repository: `https://host/path`, `ssh://user@host/path` or `user@host:path`.
    #[schemars(length(min = 1))]
    pub url: String,
    /// A branch, a tag or a full commit hash. The default is the repository's default branch.
    #[serde(default, rename = "ref")]
    pub reference: String,
    /// A commit to merge into that. Only a Proposal's runner sets it, for a pull request.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    #[schemars(skip)]
    pub merge: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct RepositorySource {
    /// The Repository's name.
    #[schemars(length(min = 1, max = 47))]
    pub name: String,
    /// A branch, a tag or a full commit hash. The default is the repository's default branch.
    #[serde(default, rename = "ref")]
    pub reference: String,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct ModuleSource {
    /// What a `module` block's `source` takes.
    #[schemars(length(min = 1))]
    pub address: String,
    /// A version constraint, for a registry's module.
    #[serde(default)]
    pub version: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub struct FluxSource {
    /// The object's kind. It must be among the Terrace server's `--related-kinds`.
    pub kind: FluxKind,
    /// The object's name.
    #[schemars(length(min = 1))]
    pub name: String,
}

impl fmt::Display for FluxSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind.name(), self.name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
pub enum FluxKind {
    GitRepository,
    #[serde(rename = "OCIRepository")]
    OciRepository,
    Bucket,
}

impl FluxKind {
    pub const API_VERSION: &str = "source.toolkit.fluxcd.io/v1";

    pub fn name(self) -> &'static str {
        match self {
            Self::GitRepository => "GitRepository",
            Self::OciRepository => "OCIRepository",
            Self::Bucket => "Bucket",
        }
    }

    pub fn resource(self) -> &'static str {
        match self {
            Self::GitRepository => "gitrepositories",
            Self::OciRepository => "ocirepositories",
            Self::Bucket => "buckets",
        }
    }
}

/// What signs in to one host.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Credential {
    /// The host, with its port if that is not the usual one.
    pub host: String,
    /// A Secret with `username` and `password`, `token`, or `identity` and `known_hosts`; and `ca.crt` if needed.
    pub secret_name: String,
}

/// One layer of variables.
#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "[has(self.file), has(self.secret), has(self.configMap), has(self.stack)].exists_one(given, given)",
    "message": "give exactly one of file, secret, configMap and stack",
}]))]
pub struct VarsFrom {
    /// A `.tfvars` or `.tfvars.json` file, relative to `path`, or else to the top of the sources.
    pub file: Option<String>,
    /// A Secret: each key is a variable.
    pub secret: Option<Named>,
    /// A ConfigMap: each key is a variable.
    pub config_map: Option<Named>,
    /// Another Stack's outputs, with their types.
    pub stack: Option<StackOutputs>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct StackOutputs {
    /// The Stack's name, in this namespace.
    pub name: String,
    /// Each output with the variable that receives it. Empty means every output, under its own name.
    #[serde(default)]
    pub outputs: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [{
    "rule": "!has(self.type) || self.type != 'local'",
    "message": "the local backend is refused: its state would die with the Pod",
}]))]
pub struct Backend {
    /// The backend's type. The default is the module's own, else `kubernetes`.
    #[serde(rename = "type")]
    pub kind: String,
    /// Settings. They win over the module's and over `configFiles`.
    #[schemars(schema_with = "open_object")]
    pub config: Map<String, Value>,
    /// Files of settings, relative to `path`, or else to the top of the sources.
    pub config_files: Vec<String>,
    /// A Secret: each key is a setting. They win over all others.
    pub secret_name: String,
}
