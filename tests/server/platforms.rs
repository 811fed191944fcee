//! The settings that fit the hook and its runs to a cluster.

use std::{
    fs,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, TcpStream},
};

use serde_json::{Value, json};

use crate::support::{Client, NOW, Server, failure, request, terrace};

/// The Pod of a new Stack's first run.
fn pod(flags: &[&str], runner: &Value) -> Value {
    let mut request = request();
    request["parent"]["spec"]["runner"] = runner.clone();
    let response: Value = serde_json::from_str(&Server::start(flags).post("/sync", request.to_string()).body).unwrap();
    response["children"][0]["spec"]["template"]["spec"].clone()
}

#[test]
fn a_run_has_the_operators_user_or_none_unless_its_stack_names_one() {
    let ids = |flags: &[&str], runner: Value| {
        let security = &pod(flags, &runner)["securityContext"];
        assert_eq!(security["runAsNonRoot"], true);
        ["runAsUser", "runAsGroup", "fsGroup"].map(|field| security.get(field).map(|id| id.as_u64().unwrap()))
    };
    assert_eq!(ids(&[], json!({})), [Some(65534); 3]);
    assert_eq!(ids(&["--runner-user=2147483647"], json!({})), [Some(2_147_483_647); 3]);
    assert_eq!(ids(&["--runner-user=assigned"], json!({})), [None; 3]);
    assert_eq!(ids(&["--runner-user=assigned"], json!({"securityContext": {"runAsUser": 7}})), [Some(7), None, None]);
}

#[test]
fn a_run_requests_the_operators_storage_unless_its_stack_names_an_amount() {
    let resources = |runner: Value| {
        let pod = pod(&["--runner-storage=4Gi"], &runner);
        assert_eq!(pod["initContainers"][0]["resources"], pod["containers"][0]["resources"]);
        pod["containers"][0]["resources"].clone()
    };
    assert_eq!(resources(json!({})), json!({"requests": {"cpu": "50m", "memory": "1Gi", "ephemeral-storage": "4Gi"}}));
    assert_eq!(
        resources(json!({"resources": {"limits": {"memory": "2Gi"}}})),
        json!({"limits": {"memory": "2Gi"}, "requests": {"ephemeral-storage": "4Gi"}})
    );
    for side in ["requests", "limits"] {
        let own = json!({side: {"ephemeral-storage": "2Gi"}});
        assert_eq!(resources(json!({"resources": own})), own);
    }
}

#[test]
fn a_job_that_cannot_start_gives_way_once_to_other_settings_and_a_settled_stack_does_not_run() {
    let jobs = |request: &Value, flag: &str| {
        let reply = Server::start(&[flag]).post(&format!("/sync?now={NOW}"), request.to_string());
        serde_json::from_str::<Value>(&reply.body).unwrap()["children"].as_array().unwrap().clone()
    };
    let [mut stuck, settled] = ["job-without-a-pod", "applied"].map(|case| {
        let file = format!("{}/fixtures/stack/{case}/request.json", env!("CARGO_MANIFEST_DIR"));
        serde_json::from_str::<Value>(&fs::read_to_string(file).unwrap()).unwrap()
    });
    let unchanged = "--runner-user=65534";
    assert_eq!(jobs(&stuck, unchanged).len(), 1);
    for flag in ["--image=a", "--opentofu-image=a", "--terraform-image=a", "--runner-storage=1Gi"] {
        assert_eq!(jobs(&stuck, flag).len(), 2, "{flag}");
        assert_eq!(jobs(&settled, flag), jobs(&settled, unchanged), "{flag}");
    }

    // If a Job with the new settings is stuck too, it stays.
    let annotations = jobs(&stuck, "--runner-user=assigned")[1]["metadata"]["annotations"].clone();
    let job = stuck["children"]["Job.batch/v1"].as_object_mut().unwrap().values_mut().next().unwrap();
    job["metadata"]["annotations"]["terrace.dev/order"] = annotations["terrace.dev/order"].clone();
    assert_eq!(jobs(&stuck, "--runner-user=assigned").len(), 1);
}

#[test]
fn a_user_or_an_amount_that_no_pod_could_have_is_refused_at_the_start() {
    let users = ["0", "-1", "2147483648", "nobody", ""].map(|value| ("--runner-user", value));
    let amounts = ["0Gi", "4", "4GB", "-1Gi", "Gi"].map(|value| ("--runner-storage", value));
    for (flag, value) in users.into_iter().chain(amounts) {
        let message = failure(terrace().args(["sync", "-", &format!("{flag}={value}")]));
        assert!(message.contains(flag) && message.contains("expected"), "{message}");
    }
}

#[test]
fn the_unspecified_ipv6_address_serves_both_families() {
    let server = Server::spawn(terrace().args(["serve", "--listen", "[::]:0"]));
    for address in [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()] {
        let socket = TcpStream::connect((address, server.address.port())).unwrap();
        assert_eq!(Client::new(socket).get("/healthz").body.trim(), "ok");
    }
}
