//! What a Pod needs in order to start.

use super::{Api, Kind, Object, items};

/// Those that it mounts, or reads its environment from.
pub fn config_maps(pod: &Object) -> impl Iterator<Item = &str> {
    let (spec, container) = (&pod.json["spec"], &pod.json["spec"]["containers"][0]);
    let mounted = items(&spec["volumes"]).iter().map(|volume| &volume["configMap"]);
    let whole = items(&container["envFrom"]).iter().map(|source| &source["configMapRef"]);
    let by_key = items(&container["env"]).iter().map(|variable| &variable["valueFrom"]["configMapKeyRef"]);
    mounted.chain(whole).chain(by_key).filter_map(|reference| reference["name"].as_str())
}

pub fn can_start(api: &Api, pod: &Object) -> bool {
    let volumes = items(&pod.json["spec"]["volumes"]).iter();
    let mut claims = volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    claims.all(|name| api.get(Kind::PersistentVolumeClaim, name).is_some())
        && config_maps(pod).all(|name| api.get(Kind::ConfigMap, name).is_some())
}
