//! Says whose a live object is, and whether a Release may ever remove it.

use serde_json::Value;

use super::world::{Api, Site};
use crate::{
    api::{names, release::tasks::Address},
    manifest::annotation,
    release::annotations::{KEEP, PHASE},
    text::json::items,
};

/// A chart's objects are applied under Helm's name as a field manager, so that Helm can take them back without conflicts.
pub(super) const HELM_MANAGER: &str = "helm";
pub(super) const OWN_MANAGER: &str = "terrace";
pub(super) const HELM_RELEASE: &str = "meta.helm.sh/release-name";
pub(super) const HELM_NAMESPACE: &str = "meta.helm.sh/release-namespace";

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Holder {
    Runner,
    /// Metacontroller controls it for this very Release.
    Metacontroller,
    /// A Helm release, with its namespace and name.
    Helm(String, String),
    /// As `belongs to Release prod/shop`.
    Other(String),
    Nobody,
}

impl<W: Api> Site<'_, W> {
    pub(super) fn holder_of(&self, live: &Value) -> Holder {
        let controller = items(&live["metadata"]["ownerReferences"]).find(|owner| owner["controller"] == true);
        if controller.is_some_and(|owner| owner["uid"] == self.uid) {
            return Holder::Metacontroller;
        }
        let helm = annotation(live, HELM_NAMESPACE).zip(annotation(live, HELM_RELEASE));
        match (annotation(live, names::OWNER_ANNOTATION), controller, helm) {
            (Some(owner), ..) if owner == self.owner() => Holder::Runner,
            (Some(owner), ..) => Holder::Other(format!("belongs to the Release {owner}")),
            (None, Some(owner), _) => Holder::Other(format!(
                "belongs to {}",
                Address::of(&serde_json::json!({"kind": owner["kind"], "metadata": owner}))
            )),
            (None, None, Some((namespace, name))) => Holder::Helm(namespace.into(), name.into()),
            (None, None, None) => Holder::Nobody,
        }
    }

    /// Why an object that is someone else's is left alone, and what a person can do.
    pub(super) fn objection(&self, address: &Address, holder: &Holder) -> String {
        let whose = match holder {
            Holder::Other(whose) => format!("{whose}. Remove it there, or have this Release use another name"),
            Holder::Helm(namespace, name) => format!(
                "belongs to the Helm release {name}. To take that over, run `terrace adopt --helm {name} -n {namespace}`"
            ),
            _ => format!(
                "was made by someone else. Annotate it with {}={} to hand it over, or delete it",
                names::OWNER_ANNOTATION,
                self.owner()
            ),
        };
        format!("{} {whose}", self.title(address))
    }
}

pub(super) fn is_claim(address: &Address) -> bool {
    address.is("", "PersistentVolumeClaim")
}

pub(super) fn is_crd(address: &Address) -> bool {
    address.is("apiextensions.k8s.io", "CustomResourceDefinition")
}

/// A Job or a Pod, which does its work when it is created.
pub(super) fn runs_once(address: &Address) -> bool {
    address.is("batch", "Job") || address.is("", "Pod")
}

/// Whether its kind is not one of Kubernetes' own.
pub(super) fn is_custom(address: &Address) -> bool {
    address.group().contains('.') && !address.group().ends_with(".k8s.io")
}

pub(super) fn is_workload(address: &Address) -> bool {
    address.group() == "apps" && ["DaemonSet", "Deployment", "StatefulSet"].contains(&address.kind.as_str())
}

/// Whether deleting it would take data with it.
pub(super) fn holds_data(live: &Value) -> bool {
    let address = Address::of(live);
    let is_kept_claim = is_claim(&address) && annotation(live, KEEP) != Some("false");
    is_kept_claim || is_crd(&address) || address.is("", "Namespace") || address.is("", "PersistentVolume")
}

/// Whether it stays when it leaves a revision, or when the Release is deleted.
pub(super) fn is_kept(live: &Value) -> bool {
    let has_policy =
        annotation(live, "helm.sh/resource-policy").is_some_and(|it| it.trim().eq_ignore_ascii_case("keep"));
    // A chart makes a Secret only at the install so that the key in it lasts, and Helm never removes it.
    let is_lasting_key = Address::of(live).is("", "Secret")
        && annotation(live, names::HELM_HOOK_ANNOTATION)
            .is_some_and(|events| events.contains("-install") && !events.contains("-upgrade"));
    holds_data(live) || has_policy || is_lasting_key || annotation(live, KEEP) == Some("true")
}

pub(super) fn is_being_deleted(live: &Value) -> bool {
    !live["metadata"]["deletionTimestamp"].is_null()
}

/// A rollback leaves these as they are: the database stays migrated, and an older server may not even open its files.
pub(super) fn stays_in_rollback(live: &Value) -> bool {
    is_claim(&Address::of(live)) || annotation(live, PHASE).is_some()
}
