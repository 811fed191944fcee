//! The hook's settings under manifests/overlays/large, which leaves Pods out of the related kinds.

use terrace_core::api::settings::Settings;

pub fn large() -> Settings {
    Settings::default().without_pods()
}
