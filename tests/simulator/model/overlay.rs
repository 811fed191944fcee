//! The hook's settings under manifests/overlays/large, which leaves Pods out of the related kinds.

use serde_json::Value;
use terrace_core::api::settings::Settings;

use super::text;

pub fn large() -> Settings {
    let patch = include_str!("../../../manifests/overlays/large/deployment.yaml");
    let patch: Value = serde_saphyr::from_str(patch).unwrap();
    let variable = &patch["spec"]["template"]["spec"]["containers"][0]["env"][0];
    assert_eq!(variable["name"], "TERRACE_RELATED_KINDS");
    let mut settings = Settings::default();
    settings.related_kinds = text(&variable["value"]).split(',').map(|kind| kind.parse().unwrap()).collect();
    settings
}

#[test]
fn the_large_overlay_has_the_default_kinds_but_pods() {
    let mut expected = Settings::default().related_kinds;
    expected.retain(|kind| *kind != "v1/Pod=pods".parse().unwrap());
    assert_eq!(large().related_kinds, expected);
}
