//! Each limit, at its edge and past it.

use serde_json::json;

use crate::support::{Server, failure, request, request_of_depth, request_of_size, request_with};

#[test]
fn the_body_may_be_64_mib_by_default() {
    let server = Server::start(&["--read-timeout", "1m"]);

    server.post("/sync", request_of_size(64 << 20)).assert_answered();
    server.connect().announce("/sync", "", (64 << 20) + 1).reply().assert_refused(413, "64.0 MiB (--max-body-size)");
}

#[test]
fn the_size_limit_holds_for_declared_and_chunked_bodies() {
    let server = Server::start(&["--max-body-size", "4KiB"]);

    server.post("/sync", request_of_size(4096)).assert_answered();
    server.connect().post_chunked(&request_of_size(4096)).assert_answered();
    server.post("/sync", request_of_size(4097)).assert_refused(413, "--max-body-size");
    server.connect().post_chunked(&request_of_size(4097)).assert_refused(413, "--max-body-size");
}

#[test]
fn a_client_that_sends_everything_before_it_reads_still_gets_its_refusal() {
    let server = Server::start(&["--max-body-size", "4KiB"]);

    server.post("/sync", request_of_size(32 << 20)).assert_refused(413, "--max-body-size");
}

#[test]
fn nesting_is_limited_even_where_the_hook_reads_nothing() {
    for (flags, limit) in [(&[][..], 1024), (&["--max-depth", "20"], 20)] {
        let server = Server::start(flags);

        server.post("/sync", request_of_depth(limit)).assert_answered();
        for levels in [limit + 1, 200_000] {
            let cause = format!("nested more than {limit} levels deep at byte {} (--max-depth)", 14 + limit);
            server.post("/sync", request_of_depth(levels)).assert_refused(400, &cause);
        }
        let brackets = json!(r#"\"[{"#.repeat(2000));
        server.post("/sync", request_with("/parent/spec/sources/0/files/main.tf", brackets)).assert_answered();
    }
}

#[test]
fn a_spec_nested_up_to_the_limit_is_invalid_and_overflows_no_stack() {
    let nest = "[".repeat(1020) + &"]".repeat(1020);
    let spec = json!({"sources": [{"files": {"main.tf": ""}}], "vars": {"a": "NEST"}});
    let body = request_with("/parent/spec", spec).replace(r#""NEST""#, &nest);

    assert_eq!(Server::start(&[]).post("/sync", body).json(200)["status"]["conditions"][0]["reason"], "InvalidSpec");
}

#[test]
fn requests_past_the_limit_are_told_when_to_return_and_probes_get_through() {
    let server = Server::start(&["--max-requests", "2", "--read-timeout", "1m"]);
    let body = request().to_string();
    let (mut first, mut second) = (server.connect().in_flight(body.len()), server.connect().in_flight(body.len()));

    let third = server.post("/sync", &body);
    third.assert_refused(429, "2 requests are in flight (--max-requests)");
    assert_eq!(third.headers["retry-after"], "1");
    assert_eq!(["/healthz", "/readyz", "/metrics"].map(|path| server.get(path).code), [200; 3]);

    first.send(&body).reply().assert_answered();
    first.post("/sync", "", &body).assert_answered();
    second.send(&body).reply().assert_answered();
}

#[test]
fn bodies_in_flight_share_a_budget() {
    let server = Server::start(&["--max-body-size", "6000", "--max-bytes-in-flight", "10000", "--read-timeout", "1m"]);
    let mut large = server.connect().in_flight(6000);

    let refused = server.post("/sync", request_of_size(4001));
    refused.assert_refused(429, "--max-bytes-in-flight");
    assert_eq!(refused.headers["retry-after"], "1");
    server.connect().post_chunked(&request_of_size(4001)).assert_refused(429, "--max-bytes-in-flight");

    // On one connection, so that each request has given its room back before the next asks.
    let mut small = server.connect();
    small.post("/sync", "", request_of_size(4000)).assert_answered();
    small.post_chunked(&request_of_size(4000)).assert_answered();
    large.send(request_of_size(6000)).reply().assert_answered();
    large.post("/sync", "", request_of_size(6000)).assert_answered();
}

#[test]
fn a_body_that_stalls_is_refused_and_gives_its_place_back() {
    let server = Server::start(&["--read-timeout", "1s", "--max-requests", "1"]);

    let reply = server.connect().announce("/sync", "", 100).send("{").reply();
    reply.assert_refused(408, "the body did not arrive within 1s (--read-timeout)");
    server.post("/sync", request().to_string()).assert_answered();
}

#[test]
fn headers_that_stall_are_refused_but_a_connection_may_idle_for_longer() {
    let server = Server::start(&["--read-timeout", "1s"]);
    let mut idle = server.connect();
    assert_eq!(idle.get("/healthz").code, 200);

    let mut stalled = server.connect();
    stalled.send("POST /sync HTTP/1.1\r\nHo").reply().assert_refused(408, "the headers did not arrive within 1s");
    assert_eq!(stalled.rest(), "");
    assert_eq!(idle.get("/healthz").code, 200);
}

#[test]
fn an_idle_connection_is_closed_without_a_word() {
    assert_eq!(Server::start(&["--idle-timeout", "100ms"]).connect().rest(), "");
}

#[test]
fn a_client_that_does_not_read_its_response_is_dropped() {
    let mut server = Server::start(&["--read-timeout", "3s"]);
    // More than the sockets' buffers hold.
    let requests = "GET /metrics HTTP/1.1\r\n\r\n".repeat(20_000);
    let mut socket = server.socket();
    let sender = std::thread::spawn(move || (std::io::Write::write_all(&mut socket, requests.as_bytes()), socket));

    assert_eq!(server.await_log("the client did not read its response (--read-timeout)")["level"], "WARN");
    drop(sender.join());
}

#[test]
fn the_line_and_the_headers_may_take_64_kib_in_100_headers() {
    let server = Server::start(&[]);
    let with = |headers: &str| server.connect().send(format!("GET /healthz HTTP/1.1\r\n{headers}\r\n")).reply().code;
    let of_size =
        |bytes: usize| with(&format!("A: {}\r\n", "a".repeat(bytes - "GET /healthz HTTP/1.1\r\nA: \r\n\r\n".len())));

    assert_eq!([64 << 10, (64 << 10) + 1, 66_000, 200 << 10].map(of_size), [200, 431, 431, 431]);
    assert_eq!([100, 101].map(|count| with(&"A: a\r\n".repeat(count))), [200, 431]);
}

#[test]
fn at_the_limit_of_connections_the_longest_idle_gives_way_to_a_probe() {
    let server = Server::start(&["--max-connections", "3", "--read-timeout", "1m"]);
    let body = request().to_string();
    let mut busy = server.connect().in_flight(body.len());
    let (mut older, mut newer) = (server.connect(), server.connect());

    assert_eq!(server.get("/healthz").code, 200);
    assert_eq!(older.rest(), "");
    assert_eq!(newer.get("/healthz").code, 200);
    busy.send(&body).reply().assert_answered();
}

#[test]
fn a_limit_that_makes_no_sense_stops_the_start() {
    for (variable, value, cause) in [
        ("TERRACE_MAX_BODY_SIZE", "lots", "expected a size such as 64MiB"),
        ("TERRACE_MAX_BODY_SIZE", "1Gi", "--max-bytes-in-flight must be at least --max-body-size"),
        ("TERRACE_MAX_BYTES_IN_FLIGHT", "0", "expected a size"),
        ("TERRACE_MAX_REQUESTS", "0", "--max-requests"),
        ("TERRACE_MAX_CONNECTIONS", "0", "--max-connections"),
        ("TERRACE_MAX_DEPTH", "deep", "--max-depth"),
        ("TERRACE_READ_TIMEOUT", "10", "expected a duration such as 10s"),
        ("TERRACE_IDLE_TIMEOUT", "0s", "expected a duration"),
        ("TERRACE_STOP_TIMEOUT", "-1s", "expected a duration"),
    ] {
        let message = failure(Server::command().env(variable, value));
        assert!(message.contains(cause), "{variable}: {message}");
    }
}
