//! The server has the release's routes, status codes and metrics.

use std::collections::BTreeSet;

use crate::{compare::assert_none, samples, support::Server};

/// Makes each call that the release was given, and returns those that got another code.
fn replay(server: &Server) -> Vec<String> {
    let mut found = Vec::new();
    for call in samples::json_lines("routes.jsonl") {
        let [method, path, body] = ["method", "path", "body"].map(|field| call[field].as_str().unwrap());
        let reply = if method == "GET" { server.get(path) } else { server.post(path, body) };
        if call["code"] != reply.code {
            found.push(format!("{method} {path} gave {} and gives {}", call["code"], reply.code));
        }
    }
    found
}

/// Each metric's type, and each series' name with the name of each of its labels.
fn metrics(text: &str) -> BTreeSet<String> {
    let mut all: BTreeSet<String> = text.lines().filter(|line| line.starts_with("# TYPE")).map(String::from).collect();
    for line in text.lines().filter(|line| !line.starts_with('#')) {
        let (series, _) = line.rsplit_once(' ').unwrap();
        let (name, labels) = series.split_once('{').unwrap_or((series, ""));
        all.insert(name.into());
        let labels = labels.split(',').filter_map(|label| label.split_once('='));
        all.extend(labels.map(|(label, _)| format!("the label {label} of {name}")));
    }
    all
}

#[test]
fn every_route_answers_as_it_did() {
    assert_none(&replay(&Server::start(&[])));
}

#[test]
fn no_metric_or_label_is_gone() {
    let server = Server::start(&[]);
    // A series appears only once it has counted something.
    replay(&server);
    let (released, today) = (metrics(&samples::text("metrics.txt")), metrics(&server.get("/metrics").body));
    assert_none(&released.difference(&today).map(|lost| format!("{lost} is gone")).collect::<Vec<_>>());
}
