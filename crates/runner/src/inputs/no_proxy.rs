//! Keeps the engine's calls to its own cluster away from an HTTP proxy.
//!
//! The `kubernetes` backend calls the API server by its IP address, which a list such as `.svc,.cluster.local` misses.

use super::kube_backend::OWN_NAMES;
use crate::pod::shell::Environment;

/// The lists of hosts that need no proxy, with the API server on them. `variable` reads the Pod's environment.
pub(crate) fn environment(variable: impl Fn(&str) -> Option<String>) -> Environment {
    let given = |name: &str| variable(name).filter(|value| !value.trim().is_empty());
    // Go prefers the first spelling and curl the second, and each takes the other when its own is missing.
    let lists = [("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")].map(|(name, other)| {
        let list = match given(name).or_else(|| given(other)) {
            // To curl, a star means every host only while it stands alone.
            Some(all) if all.trim() == "*" => all,
            own => {
                let hosts = own.into_iter().chain(given("KUBERNETES_SERVICE_HOST")).chain(OWN_NAMES.map(String::from));
                hosts.collect::<Vec<_>>().join(",")
            }
        };
        (name.to_string(), list)
    });
    lists.into()
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    const ADDED: &str = "fd00::1,kubernetes.default,kubernetes.default.svc,kubernetes.default.svc.cluster.local";

    fn lists(given: &[(&str, &str)]) -> Vec<String> {
        let pod: HashMap<_, _> = given.iter().copied().chain([("KUBERNETES_SERVICE_HOST", "fd00::1")]).collect();
        let environment = environment(|name| pod.get(name).map(ToString::to_string));
        environment.into_iter().map(|(name, list)| format!("{name}={}", list.replace(ADDED, "API"))).collect()
    }

    #[test]
    fn each_spelling_keeps_what_its_readers_saw_and_gains_the_api_server() {
        assert_eq!(lists(&[]), ["NO_PROXY=API", "no_proxy=API"]);
        assert_eq!(lists(&[("NO_PROXY", "a,b")]), ["NO_PROXY=a,b,API", "no_proxy=a,b,API"]);
        assert_eq!(lists(&[("NO_PROXY", ""), ("no_proxy", "b")]), ["NO_PROXY=b,API", "no_proxy=b,API"]);
        assert_eq!(lists(&[("NO_PROXY", "a"), ("no_proxy", "b")]), ["NO_PROXY=a,API", "no_proxy=b,API"]);
        assert_eq!(lists(&[("no_proxy", "*")]), ["NO_PROXY=*", "no_proxy=*"]);
    }
}
