//! Says which nodes can run a Pod, and where they can be reached.

use k8s_openapi::api::core::v1::NodeAddress;
use kube::api::DynamicObject;

use super::reading::{Conditions, read};

/// The types of address, best first.
const ADDRESS_TYPES: [&str; 4] = ["ExternalIP", "ExternalDNS", "InternalIP", "InternalDNS"];

pub(crate) fn takes_pods(node: &DynamicObject) -> bool {
    let is_cordoned: bool = read(&node.data["spec"]["unschedulable"]);
    Conditions::of(node).holding("Ready").is_some() && !is_cordoned
}

/// Where a node port can be reached: any usable node's external address, before any internal one.
pub(crate) fn node_address(nodes: &[DynamicObject]) -> Option<String> {
    let usable = nodes.iter().filter(|node| takes_pods(node));
    let all: Vec<NodeAddress> = usable.flat_map(|node| read::<Vec<_>>(&node.data["status"]["addresses"])).collect();
    let best = ADDRESS_TYPES.into_iter().find_map(|kind| all.iter().find(|address| address.type_ == kind))?;
    Some(best.address.clone())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::objects::parse;

    #[test]
    fn an_address_is_a_ready_and_schedulable_nodes_and_external_if_possible() {
        let node = |ready: &str, is_cordoned: bool, kind: &str, address: &str| {
            let conditions = json!([{"type": "Ready", "status": ready}]);
            let status = json!({"conditions": conditions, "addresses": [{"type": kind, "address": address}]});
            json!({"metadata": {}, "spec": {"unschedulable": is_cordoned}, "status": status})
        };
        let nodes = parse(json!([
            node("Unknown", false, "ExternalIP", "192.0.2.1"),
            node("True", true, "ExternalIP", "192.0.2.2"),
            node("True", false, "InternalIP", "10.0.0.3"),
            node("True", false, "ExternalIP", "192.0.2.4"),
        ]));
        assert_eq!(
            [2, 3, 4].map(|count| node_address(&nodes[..count])),
            [None, Some("10.0.0.3".into()), Some("192.0.2.4".into())]
        );
    }
}
