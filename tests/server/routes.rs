//! Requests that get an answer, and what they leave in the log and the metrics.

use serde_json::{Value, json};

use crate::support::{NOW, PLANTED, Server, request, request_with};

#[test]
fn every_route_answers_on_one_connection() {
    let server = Server::start(&[]);
    let (mut client, body) = (server.connect(), request().to_string());

    client.post("/sync", "", &body).assert_answered();
    assert!(client.post("/finalize", "", &body).json(200)["finalized"].is_boolean());
    assert_eq!(client.post("/customize", "", &body).json(200)["relatedResources"][0]["apiVersion"], "v1");
    for probe in ["/healthz", "/readyz"] {
        let reply = client.get(probe);
        assert_eq!((reply.code, reply.body.as_str()), (200, "ok\n"));
    }
    let metrics = client.get("/metrics");
    assert!(metrics.headers["content-type"].starts_with("application/openmetrics-text"));
    assert!(metrics.body.ends_with("# EOF\n"));
}

#[test]
fn now_fixes_the_clock_however_its_offset_is_written() {
    let server = Server::start(&[]);
    let at = |now: &str| server.post(&format!("/sync?now={now}"), request().to_string()).json(200);

    let answer = at(NOW);
    assert_eq!(answer["status"]["conditions"][0]["lastTransitionTime"], NOW);
    assert_eq!(at("2026-01-01T01:00:00+01:00"), answer);
    assert_eq!(at("2026-01-01T01:00:00%2B01:00"), answer);
}

#[test]
fn a_bad_spec_is_an_answer_and_not_a_refusal() {
    let reply = Server::start(&[]).post("/sync", request_with("/parent/spec/sources", json!(PLANTED)));

    assert_eq!(reply.json(200)["status"]["conditions"][0]["reason"], "InvalidSpec");
    assert!(reply.body.contains("spec.sources") && !reply.body.contains(PLANTED), "{reply:?}");
}

#[test]
fn each_decision_is_one_log_line_without_a_payload() {
    let server = Server::start(&[]);
    for path in ["/sync", "/finalize", "/customize"] {
        server.post(path, request().to_string());
        server.get("/healthz");
    }
    let log = server.stop();

    let messages: Vec<&Value> = log.iter().map(|line| &line["message"]).collect();
    assert_eq!(messages, ["listening", "decided", "decided", "decided", "stopping"]);
    let fields = ["route", "kind", "namespace", "name", "reason"].map(|field| &log[1][field]);
    assert_eq!(fields, ["sync", "Stack", "shop", "database", "Running"]);
    assert_eq!(log[3]["decision"], "Customize");
    assert!(!json!(log).to_string().contains(PLANTED));
}

#[test]
fn a_repositorys_decisions_are_counted_under_its_kind() {
    let server = Server::start(&[]);
    server.post("/sync", include_str!("../../fixtures/repository/watching/request.json")).json(200);
    let page = server.get("/metrics").body;
    assert!(
        page.contains(r#"terrace_decisions_total{kind="Repository",decision="Keep",reason="Watching"} 1"#),
        "{page}"
    );
}

#[test]
fn metrics_count_requests_decisions_and_bytes() {
    let server = Server::start(&[]);
    let body = request().to_string();
    for (path, body) in [("/sync", &*body), ("/sync", &body), ("/customize", &body), ("/sync", "{"), ("/x", "")] {
        server.post(path, body);
    }
    server.get("/healthz");
    let page = server.get("/metrics").body;

    let mut requests: Vec<&str> = page.lines().filter_map(|line| line.strip_prefix("terrace_requests_total")).collect();
    requests.sort_unstable();
    let expected = [
        r#"{route="customize",code="200"} 1"#,
        r#"{route="other",code="404"} 1"#,
        r#"{route="sync",code="200"} 2"#,
        r#"{route="sync",code="400"} 1"#,
    ];
    assert_eq!(requests, expected);
    for sample in [
        ",reason=\"Running\"} 2\n",
        "terrace_decision_duration_seconds_count 3\n",
        &format!("terrace_request_size_bytes_sum {}.0\n", 3 * body.len()),
    ] {
        assert!(page.contains(sample), "no {sample} in {page}");
    }
}
