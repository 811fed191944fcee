//! Defines what a status says about the objects that a parent looks after.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize, JsonSchema, Display)]
pub enum Health {
    Healthy,
    Progressing,
    Suspended,
    Failed,
    Terminating,
}

/// A workload's Pods, counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Rollout {
    /// How many must have the current template. A StatefulSet's partition lowers it.
    pub desired: i64,
    /// How many have the current template.
    pub updated: i64,
    /// How many are ready.
    pub ready: i64,
    /// How many have been ready for `minReadySeconds`.
    pub available: i64,
    /// How many exist with an older template.
    pub outdated: i64,
}

/// A container of a workload.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Container {
    /// The container's name.
    pub name: String,
    /// Its image.
    pub image: String,
    /// Whether it is an init container.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub init: bool,
}

/// An address that a load balancer or an Ingress has been given.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Serialize, JsonSchema)]
#[serde(default)]
pub struct Endpoint {
    /// `Service` or `Ingress`.
    pub kind: String,
    /// The object's name.
    pub name: String,
    /// An IP address or a host name.
    pub address: String,
    /// A Service's ports.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<i32>,
    /// The hosts of an Ingress's rules.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<String>,
}
