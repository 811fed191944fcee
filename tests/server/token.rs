//! The bearer token.

use tempfile::TempDir;

use crate::support::{PLANTED, Reply, Server, failure, mount, request};

fn start(token: &str) -> (Server, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    mount(folder.path(), &[("token", token)]);
    (Server::spawn(Server::command().env("TERRACE_TOKEN_FILE", folder.path().join("token"))), folder)
}

fn sync(server: &Server, authorization: &str) -> Reply {
    server.connect().post("/sync", &format!("Authorization: {authorization}\r\n"), request().to_string())
}

#[test]
fn only_the_whole_token_is_accepted_and_it_is_never_shown() {
    let (server, _folder) = start(&format!("{PLANTED}-a\r\n"));

    sync(&server, &format!("Bearer {PLANTED}-a")).assert_answered();
    sync(&server, &format!("bearer {PLANTED}-a")).assert_answered();
    for wrong in ["Bearer *", "Bearer *-ab", "Bearer *-A", "Basic *-a", "*-a", "Bearer ", "Bearer é"] {
        let reply = sync(&server, &wrong.replace('*', PLANTED));
        reply.assert_refused(401, "bearer token");
        assert_eq!(reply.headers["www-authenticate"], "Bearer");
        assert!(!reply.body.contains(PLANTED));
    }
    assert!(!format!("{:?} {:?}", server.get("/metrics"), server.stop()).contains(PLANTED));
}

#[test]
fn every_hook_refuses_before_the_body_and_the_other_routes_stay_open() {
    let (server, _folder) = start("secret");

    for path in ["/sync", "/finalize", "/customize"] {
        let reply = server.connect().announce(path, "Expect: 100-continue\r\n", 1 << 30).reply();
        reply.assert_refused(401, "a bearer token is required");
    }
    assert_eq!(["/healthz", "/readyz", "/metrics"].map(|path| server.get(path).code), [200; 3]);
}

#[test]
fn a_new_token_replaces_the_old_but_an_empty_or_missing_one_does_not() {
    let (mut server, folder) = start("old");

    mount(folder.path(), &[("token", "new")]);
    assert_eq!(server.await_log("reloaded")["what"], "token");
    sync(&server, "Bearer new").assert_answered();
    sync(&server, "Bearer old").assert_refused(401, "wrong bearer token");

    for (files, cause) in [(&[("token", "\n")][..], "it is empty"), (&[], "cannot read")] {
        mount(folder.path(), files);
        assert!(server.await_log("not reloaded")["cause"].as_str().unwrap().contains(cause));
        sync(&server, "Bearer new").assert_answered();
        sync(&server, "Bearer ").assert_refused(401, "bearer token");
    }
}

#[test]
fn a_bad_token_file_stops_the_start() {
    let folder = tempfile::tempdir().unwrap();
    mount(folder.path(), &[("empty", " \n"), ("two", &format!("{PLANTED}\n{PLANTED}"))]);

    for (name, cause) in [("empty", "it is empty"), ("two", "one word"), ("absent", "cannot read")] {
        let message = failure(Server::command().arg("--token-file").arg(folder.path().join(name)));
        assert!(message.contains(name) && message.contains(cause) && !message.contains(PLANTED), "{message}");
    }
}
