//! Checks a manifest of one of Kubernetes' own kinds for fields that are unknown or of the wrong type.

use k8s_openapi::api::{apps, autoscaling, batch, core, networking, policy};
use serde_json::Value;

use crate::{
    text::json::{self, FieldError},
    wire::id::Id,
};

/// Refuses a field of the wrong type, which the API server would refuse too late.
pub fn check_types(manifest: &Value) -> Result<(), FieldError> {
    unknown_fields(manifest).map(drop)
}

/// The paths of the fields that the kind does not have, at least in the version of Kubernetes that Terrace knows.
pub(crate) fn unknown_fields(manifest: &Value) -> Result<Vec<String>, FieldError> {
    let id = Id::of(manifest);
    match (id.api_version, id.kind) {
        ("v1", "ConfigMap") => json::unknown_fields::<core::v1::ConfigMap>(manifest),
        ("v1", "PersistentVolumeClaim") => json::unknown_fields::<core::v1::PersistentVolumeClaim>(manifest),
        ("v1", "LimitRange") => json::unknown_fields::<core::v1::LimitRange>(manifest),
        ("v1", "ResourceQuota") => json::unknown_fields::<core::v1::ResourceQuota>(manifest),
        ("v1", "Service") => json::unknown_fields::<core::v1::Service>(manifest),
        ("v1", "ServiceAccount") => json::unknown_fields::<core::v1::ServiceAccount>(manifest),
        ("apps/v1", "DaemonSet") => json::unknown_fields::<apps::v1::DaemonSet>(manifest),
        ("apps/v1", "Deployment") => json::unknown_fields::<apps::v1::Deployment>(manifest),
        ("apps/v1", "StatefulSet") => json::unknown_fields::<apps::v1::StatefulSet>(manifest),
        ("autoscaling/v2", "HorizontalPodAutoscaler") => {
            json::unknown_fields::<autoscaling::v2::HorizontalPodAutoscaler>(manifest)
        }
        ("batch/v1", "CronJob") => json::unknown_fields::<batch::v1::CronJob>(manifest),
        ("networking.k8s.io/v1", "Ingress") => json::unknown_fields::<networking::v1::Ingress>(manifest),
        ("networking.k8s.io/v1", "NetworkPolicy") => json::unknown_fields::<networking::v1::NetworkPolicy>(manifest),
        ("policy/v1", "PodDisruptionBudget") => json::unknown_fields::<policy::v1::PodDisruptionBudget>(manifest),
        _ => Ok(Vec::new()),
    }
}
