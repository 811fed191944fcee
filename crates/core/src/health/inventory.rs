//! Lists the containers that an object runs, and the addresses at which it can be reached.
//!
//! An object that cannot be read has neither.

use serde::Deserialize;

use super::{
    group_and_kind,
    pods::{PodSpec, Template},
};
use crate::{
    api::health::{Container, Endpoint},
    wire::observed::{Object, Text, or_default},
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct WorkloadSpec<'a> {
    #[serde(borrow)]
    template: Template<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CronJobSpec<'a> {
    #[serde(borrow)]
    job_template: JobTemplate<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct JobTemplate<'a> {
    #[serde(borrow)]
    spec: WorkloadSpec<'a>,
}

/// The containers, then the init containers, of a Pod, a CronJob, or any kind with a Pod template in `spec.template`.
pub fn containers(object: &Object) -> Vec<Container> {
    let pod: PodSpec = match group_and_kind(object) {
        ("", "Pod") => object.spec(),
        ("batch", "CronJob") => object.spec().map(|spec: CronJobSpec| spec.job_template.spec.template.spec),
        _ => object.spec().map(|spec: WorkloadSpec| spec.template.spec),
    }
    .unwrap_or_default();
    let lists = [(pod.containers, false), (pod.init_containers, true)].into_iter();
    lists
        .flat_map(|(list, init)| {
            list.into_iter().map(move |it| Container { name: it.name.to_string(), image: it.image.to_string(), init })
        })
        .collect()
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ExposedSpec<'a> {
    #[serde(deserialize_with = "or_default")]
    ports: Vec<Port>,
    #[serde(borrow, deserialize_with = "or_default")]
    rules: Vec<Rule<'a>>,
}

#[derive(Deserialize)]
struct Port {
    port: i32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Rule<'a> {
    #[serde(borrow)]
    host: Text<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ExposedStatus<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    load_balancer: LoadBalancer<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct LoadBalancer<'a> {
    #[serde(borrow, deserialize_with = "or_default")]
    ingress: Vec<Address<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Address<'a> {
    #[serde(borrow)]
    ip: Text<'a>,
    #[serde(borrow)]
    hostname: Text<'a>,
}

/// One for each address that a Service or an Ingress has been given.
pub fn endpoints(object: &Object) -> Vec<Endpoint> {
    if !matches!(group_and_kind(object), ("", "Service") | ("networking.k8s.io", "Ingress")) {
        return Vec::new();
    }
    let (Ok(spec), Ok(status)) = (object.spec::<ExposedSpec>(), object.status::<ExposedStatus>()) else {
        return Vec::new();
    };
    let mut ports: Vec<i32> = spec.ports.iter().map(|it| it.port).collect();
    ports.sort_unstable();
    ports.dedup();
    let hosts = distinct(spec.rules.iter().map(|rule| &*rule.host));
    let entries = status.load_balancer.ingress.iter();
    let addresses = distinct(entries.map(|it| if it.ip.is_empty() { &*it.hostname } else { &*it.ip }));
    let endpoint = |address| Endpoint {
        kind: object.kind.to_string(),
        name: object.name().into(),
        address,
        ports: ports.clone(),
        hosts: hosts.clone(),
    };
    addresses.into_iter().map(endpoint).collect()
}

/// Sorted, so that a controller that reorders its list causes no write.
fn distinct<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<String> {
    let set: std::collections::BTreeSet<&str> = texts.filter(|text| !text.is_empty()).collect();
    set.into_iter().map(Into::into).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn list<T: serde::Serialize>(read: fn(&Object) -> Vec<T>, kind: &str, spec: &Value, status: &Value) -> Value {
        let (api_version, kind) = kind.split_once(' ').unwrap();
        let object =
            json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "x"}, "spec": spec, "status": status});
        json!(read(&serde_json::from_str(&object.to_string()).unwrap()))
    }

    #[test]
    fn containers_come_before_init_containers_and_a_bad_image_hides_none() {
        let [init, bad, app] =
            [("init", "a:1"), ("bad", "NOT VALID"), ("app", "b")].map(|it| json!({"name": it.0, "image": it.1}));
        let pod = json!({"initContainers": [init], "containers": [bad, app]});
        let workload = json!({"template": {"spec": pod}});
        let all = json!([bad, app, {"name": "init", "image": "a:1", "init": true}]);
        for (kind, spec, expected) in [
            ("v1 Pod", &pod, &all),
            ("apps/v1 StatefulSet", &workload, &all),
            ("batch/v1 CronJob", &json!({"jobTemplate": {"spec": workload}}), &all),
            ("example.com/v1 Page", &json!({"template": "text"}), &json!([])),
            ("v1 ConfigMap", &Value::Null, &json!([])),
        ] {
            assert_eq!(list(containers, kind, spec, &Value::Null), *expected, "{kind}");
        }
    }

    #[test]
    fn each_address_is_an_endpoint() {
        let given = |entries: Value| json!({"loadBalancer": {"ingress": entries}});
        let ports = json!({"ports": [{"port": 443}, {"port": 53}, {"port": 53, "protocol": "UDP"}]});
        let status = given(json!([{"hostname": "lb.example.com"}, {}, {"ip": "192.0.2.1"}]));
        let expected = ["192.0.2.1", "lb.example.com"]
            .map(|address| json!({"kind": "Service", "name": "x", "address": address, "ports": [53, 443]}));
        assert_eq!(list(endpoints, "v1 Service", &ports, &status), json!(expected));
        assert_eq!(list(endpoints, "v1 Service", &ports, &Value::Null), json!([]));
        assert_eq!(list(endpoints, "example.com/v1 Service", &ports, &status), json!([]));

        let rules = json!({"rules": [{"host": "example.com"}, {}, {"host": "example.com"}]});
        assert_eq!(
            list(endpoints, "networking.k8s.io/v1 Ingress", &rules, &given(json!([{"ip": "192.0.2.1"}]))),
            json!([{"kind": "Ingress", "name": "x", "address": "192.0.2.1", "hosts": ["example.com"]}])
        );
    }
}
