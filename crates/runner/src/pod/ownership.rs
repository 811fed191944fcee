//! Marks an object as a Stack's own, and recognises such an object again.
//!
//! Most of these objects outlive their Stack, and have no owner reference. A label holds only a shortened name, so it
//! serves to list them, and an annotation with the whole name decides whose they are.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{
    ResourceExt,
    api::{ListParams, ObjectMeta},
};
use terrace_core::api::{API_VERSION, names};

pub fn mark(stack: &str, metadata: &mut ObjectMeta, role: &str) {
    let labels = metadata.labels.get_or_insert_default();
    labels.insert(names::STACK_LABEL.into(), names::label_value(stack));
    labels.insert(names::ROLE_LABEL.into(), role.into());
    metadata.annotations.get_or_insert_default().insert(names::STACK_NAME_ANNOTATION.into(), stack.into());
}

/// The owner of an object that is of no use without its Stack, or its Proposal, and is to go with it.
pub fn owner(kind: &str, name: &str, uid: &str) -> Vec<OwnerReference> {
    let (api_version, kind, name, uid) = (API_VERSION.into(), kind.into(), name.into(), uid.into());
    vec![OwnerReference { api_version, kind, name, uid, ..OwnerReference::default() }]
}

pub fn owns(stack: &str, object: &impl ResourceExt) -> bool {
    object.annotations().get(names::STACK_NAME_ANNOTATION).is_some_and(|name| name == stack)
}

/// Lists the Stack's objects of one role. Check each with [`owns`].
pub fn with_role(stack: &str, role: &str) -> ListParams {
    let selector = format!("{}={},{}={role}", names::STACK_LABEL, names::label_value(stack), names::ROLE_LABEL);
    ListParams::default().labels(&selector)
}
