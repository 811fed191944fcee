//! Adds to a refusal the flag that answers it.

use terrace_cluster::{Refusal, apply::IGNORE_FILE};

/// The error with all its causes, on one line.
pub(crate) fn explain(error: &anyhow::Error) -> String {
    let Some(refusal) = error.downcast_ref::<Refusal>() else { return format!("{error:#}") };
    let advice = match refusal {
        Refusal::BadManifest(_) => return refusal.to_string(),
        Refusal::BadVariable { .. } => return format!("--var {refusal}"),
        Refusal::BadImage { .. } => return format!("--image: {refusal}"),
        Refusal::InOtherNamespace { namespace, .. } => return format!("{refusal}: add `-n {namespace}`"),
        Refusal::LinkLeadsOut { .. } => &format!("--include that, or list it in {IGNORE_FILE}"),
        Refusal::NoKubeconfig { .. } => "Set KUBECONFIG or --kubeconfig",
        Refusal::WouldBeUndone { .. } => "Change it there, or add --force",
        Refusal::ForeignSources { .. } => "--force replaces them",
        Refusal::WouldBeRemade { .. } => "Remove it there, or add --force",
        Refusal::StateConflict { .. } => "--force pushes it anyway",
        Refusal::NoLiveVersion => "Give the version that the data has with --image",
        Refusal::SeveralLiveVersions { .. } => "Bring them to one version, or give it with --image",
        Refusal::RepeatedVariables { .. } => {
            "Add --allow-restart, or first remove the earlier entries from the chart's values and upgrade, which \
             restarts the Pods too"
        }
        Refusal::PodsWouldRestart => {
            "Adopt what is live first, as from `helm get manifest`, and apply the difference afterwards; or add \
             --allow-restart"
        }
    };
    format!("{refusal}. {advice}")
}
