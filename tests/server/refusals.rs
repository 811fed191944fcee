//! Requests that cannot be understood.

use serde_json::json;

use crate::support::{PLANTED, Server, request, request_with};

#[test]
fn a_refusal_names_the_cause_and_the_path_and_never_the_value() {
    let valid = request().to_string();
    let with = |pointer| request_with(pointer, json!(PLANTED)).into_bytes();
    let bodies: [(Vec<u8>, u16, &str); 14] = [
        (vec![], 400, "malformed JSON: EOF"),
        (format!(r#"{{"parent": {{"kind": {PLANTED}}}}}"#).into(), 400, "parent.kind: malformed JSON"),
        (format!(r#"{{"parent": {{"kind": "{PLANTED}"#).into(), 400, "parent.kind: malformed JSON: EOF"),
        (format!("{valid} {PLANTED}").into(), 400, "malformed JSON: trailing characters"),
        ([PLANTED.as_bytes(), b"\xff"].concat(), 400, "not UTF-8 at byte 7"),
        ("{}".into(), 400, "missing field `parent`"),
        (with(""), 400, "expected an object, found string"),
        (with("/finalizing"), 400, "finalizing: expected a boolean, found string"),
        (with("/children"), 400, "children: expected an object, found string"),
        (with("/parent/metadata/generation"), 400, "parent.metadata.generation: expected i64, found string"),
        (with("/related/Secret.v1/shop~1passwords/metadata"), 400, "related.Secret.v1.shop/passwords.metadata: "),
        (request_with("/parent/metadata/name", json!(format!("{PLANTED}!"))).into(), 400, "parent.metadata.name: "),
        (with("/parent/kind"), 422, "parent.kind: unknown kind"),
        (with("/parent/apiVersion"), 422, "parent.kind: unknown kind"),
    ];
    let server = Server::start(&[]);
    let mut cases = vec![
        (server.post(&format!("/sync?now={PLANTED}"), &valid), 400, "now: expected an RFC 3339 time"),
        (server.post(&format!("/{PLANTED}"), &valid), 404, "no such route"),
        (server.get(&format!("/sync?{PLANTED}")), 405, "wrong method"),
        (server.post("/healthz", PLANTED), 405, "wrong method"),
        (server.connect().send(format!("{PLANTED} /sync HTTP/1.1\r\n\r\n")).reply(), 405, "wrong method"),
    ];
    for path in ["/sync", "/finalize", "/customize"] {
        cases.extend(bodies.iter().map(|(body, code, cause)| (server.post(path, body), *code, *cause)));
    }
    let metrics = server.get("/metrics");
    let log = server.stop();

    let refused: Vec<_> = log.iter().filter(|line| line["message"] == "refused").collect();
    assert_eq!(refused.len(), cases.len());
    for ((reply, code, cause), line) in cases.iter().zip(refused) {
        reply.assert_refused(*code, cause);
        assert_eq!((&line["code"], &line["cause"]), (&json!(code), &reply.json(*code)["error"]));
    }
    let everything = format!("{cases:?} {metrics:?} {log:?}");
    assert!(!everything.contains(PLANTED), "{everything}");
}

#[test]
fn a_refusal_is_short_whatever_the_path() {
    let reply = Server::start(&[]).post("/sync", request_with("/children", json!({"k".repeat(100_000): 1})));

    reply.assert_refused(400, "children.kkk");
    assert!(reply.body.len() < 1100);
}

#[test]
fn broken_http_is_refused_and_the_server_goes_on() {
    let server = Server::start(&[]);

    let chunks = format!("POST /sync HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{PLANTED}\r\n");
    server.connect().send(chunks).reply().assert_refused(400, "badly chunked");
    assert_eq!(server.connect().send(format!("{PLANTED}\r\n\r\n")).reply().code, 400);
    server.post("/sync", request().to_string()).assert_answered();
    assert!(!format!("{:?}", server.stop()).contains(PLANTED));
}
