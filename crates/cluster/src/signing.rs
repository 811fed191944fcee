//! Signs what a person does to an object with the name that the API server knows them by.

use anyhow::Context;
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use kube::{Api, ResourceExt, api::DynamicObject};
use serde_json::{Value, json};
use terrace_core::api::signature::{Deed, Signature};

use crate::cluster::{Cluster, our_post, plain};

impl Cluster {
    /// The user's name, as `kubectl auth whoami` gives it.
    pub(crate) async fn user(&self) -> anyhow::Result<String> {
        let asked = Api::all(self.client.clone()).create(&our_post(), &SelfSubjectReview::default()).await;
        let review = asked.map_err(plain).context("cannot ask the cluster for your name")?;
        review.status.and_then(|status| status.user_info?.username).context("the cluster does not say who you are")
    }
}

/// A merge patch with which `name` signs for `subject`. It never reaches a later object of the same name.
pub(crate) fn patch(object: &DynamicObject, deed: Deed, subject: &str, name: &str) -> Value {
    let uid = object.uid().unwrap_or_default();
    let signature = Signature { subject: subject.into(), name: name.into() };
    json!({"metadata": {"uid": uid, "annotations": {deed.annotation(): signature.value(&uid)}}})
}
