//! Remembers which kinds the API server has.

use std::{cell::RefCell, collections::BTreeMap};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::APIResource;
use kube::{api::ApiResource, core::GroupVersion};
use terrace_core::deploy::KindInfo;

#[derive(Clone)]
pub(super) struct Served {
    pub resource: ApiResource,
    pub info: KindInfo,
}

/// By API version and kind. A kind that is missing is not remembered, since its CRD may be about to come.
#[derive(Default)]
pub(super) struct Discovery(RefCell<BTreeMap<(String, String), Served>>);

impl Discovery {
    pub(super) fn find(&self, api_version: &str, kind: &str) -> Option<Served> {
        self.0.borrow().get(&(api_version.into(), kind.into())).cloned()
    }

    /// Takes the API server's list for one version of a group.
    pub(super) fn learn(&self, version: &GroupVersion, listed: &[APIResource]) {
        for entry in listed.iter().filter(|entry| !entry.name.contains('/')) {
            let resource = ApiResource::from_gvk_with_plural(&version.clone().with_kind(&entry.kind), &entry.name);
            let has_status = listed.iter().any(|other| other.name == format!("{}/status", entry.name));
            let served = Served { resource, info: KindInfo { is_namespaced: entry.namespaced, has_status } };
            self.0.borrow_mut().insert((version.api_version(), entry.kind.clone()), served);
        }
    }
}
