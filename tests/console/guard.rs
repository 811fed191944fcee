//! Only the console's own page, with its token, gets any data or does anything.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    process::Command,
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{FIXTURES, TERRACE, ui::Ui, ui_of_a_silent_cluster};

fn deed() -> Value {
    json!({"id": "1", "key": "stack/shop/db", "action": "approve", "plan": "plan-1", "basis": ""})
}

#[test]
fn every_route_with_data_checks_the_host_the_origin_and_the_token() {
    let ((cluster, _silent), replay) = (ui_of_a_silent_cluster(), Ui::start(TERRACE, &["--replay", FIXTURES]));
    for (ui, route, body) in [
        (&cluster, "/api/state", None),
        (&cluster, "/api/part?key=stack/shop/db&part=plan", None),
        (&cluster, "/api/log?key=stack/shop/db", None),
        (&cluster, "/api/act", Some(deed())),
        (&cluster, "/api/unknown", None),
        (&replay, "/api/state", None),
        (&replay, "/api/case?id=stack/new", None),
    ] {
        let (right, own) = (format!("Bearer {}", ui.token), ui.origin.as_str());
        let of_another_start =
            format!("Bearer {}", if ui.token == cluster.token { &replay.token } else { &cluster.token });
        let rebound = own.replace("http://127.0.0.1", "rebound.example");
        for (headers, code, cause) in [
            (vec![("origin", own)], 401, "Authorization"),
            (vec![("origin", own), ("authorization", "Bearer ")], 401, "Authorization"),
            (vec![("origin", own), ("authorization", &of_another_start)], 401, "Authorization"),
            (vec![("origin", own), ("authorization", &right[..right.len() - 1])], 401, "Authorization"),
            (vec![("origin", "http://127.0.0.1:1"), ("authorization", &right)], 403, "Origin"),
            (vec![("origin", "null"), ("authorization", &right)], 403, "Origin"),
            (
                vec![("host", &rebound), ("origin", &format!("http://{rebound}")), ("authorization", &right)],
                403,
                "Host",
            ),
            (vec![("host", "127.0.0.1.rebound.example"), ("authorization", &right)], 403, "Host"),
        ] {
            let (found, said) = ui.request(route, &headers, body.as_ref());
            assert!(
                found == code && said.starts_with(&format!(r#"{{"error":"{cause}"#)),
                "{route} {headers:?}: {found} {said}"
            );
        }
    }
    let bearer = format!("Bearer {}", cluster.token);
    assert_eq!(cluster.request("/api/act", &[("authorization", &bearer)], Some(&deed())).0, 403);
    assert_eq!(cluster.call("/api/act", None).0, 405);
    for host in ["localhost:9000", "[::1]:7420", "127.0.0.1"] {
        assert_eq!(cluster.request("/api/state", &[("host", host), ("authorization", &bearer)], None).0, 200, "{host}");
    }
}

#[test]
fn the_page_has_no_token_and_a_policy_that_keeps_it_to_itself() {
    let ui = Ui::start(TERRACE, &["--replay", FIXTURES]);
    let mut response = crate::ui::agent().get(format!("{}/stack/shop/db", ui.origin)).call().unwrap();
    let policy = response.headers()["content-security-policy"].to_str().unwrap();
    assert!(policy.contains("default-src 'self'") && policy.contains("frame-ancestors 'none'"), "{policy}");
    assert!(response.headers().keys().all(|name| !name.as_str().starts_with("access-control")));
    assert!(!response.body_mut().read_to_string().unwrap().contains(&ui.token));
    assert_eq!(ui.request("/", &[("host", "rebound.example")], None).0, 403);
    assert_eq!(ui.request("/assets/../../Cargo.toml", &[], None).0, 404);
}

#[test]
fn a_replay_reads_only_its_own_cases_and_does_nothing() {
    let ui = Ui::start(TERRACE, &["--replay", &format!("{FIXTURES}/proposal")]);
    for id in ["../stack/new", &format!("{FIXTURES}/stack/new")] {
        let (code, said) = ui.call(&format!("/api/case?id={id}"), None);
        assert!(code == 409 && said.contains("there is no request in"), "{said}");
    }
    assert_eq!(ui.call("/api/act", Some(&deed())).0, 404);
}

#[test]
fn bad_arguments_are_refused_with_their_cause() {
    let taken = Ui::start(TERRACE, &["--replay", FIXTURES]);
    for (arguments, cause) in [
        (&["--listen", "0.0.0.0:7420", "--replay", FIXTURES][..], "listens only on loopback"),
        (&["--listen", "nonsense"], "expected an address"),
        (&["--listen", &taken.origin["http://".len()..], "--replay", FIXTURES], "cannot listen on 127.0.0.1"),
        (&["--replay", "no-such-folder"], "no-such-folder is not a folder"),
        (&["--namespaces", "a,B!"], "not a legal name for a namespace"),
        (&["--kubeconfig", "no-such-file"], "Set KUBECONFIG or --kubeconfig"),
    ] {
        let ran = Command::new(TERRACE).args(["ui", "--no-open"]).args(arguments).output().unwrap();
        let said = String::from_utf8(ran.stderr).unwrap();
        assert!(!ran.status.success() && ran.stdout.is_empty() && said.contains(cause), "{arguments:?}: {said}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn the_browser_gets_the_token_through_a_private_file_that_goes_with_the_console() {
    let folder = TempDir::new().unwrap();
    let (opener, seen) = (folder.path().join("xdg-open"), folder.path().join("seen"));
    fs::write(&opener, format!("#!/bin/sh\necho \"$@\" >{}\n", seen.display())).unwrap();
    fs::set_permissions(&opener, fs::Permissions::from_mode(0o755)).unwrap();
    let mut command = Command::new(TERRACE);
    command
        .args(["ui", "--listen=localhost:0", "--replay", FIXTURES])
        .env("PATH", folder.path())
        .env("TMPDIR", folder.path());
    let mut ui = Ui::of(&mut command);

    let deadline = Instant::now() + Duration::from_secs(30);
    while !fs::read_to_string(&seen).is_ok_and(|line| line.ends_with('\n')) {
        assert!(Instant::now() < deadline, "no browser was started");
        thread::sleep(Duration::from_millis(20));
    }
    let file = fs::read_to_string(&seen).unwrap().trim().to_owned();
    assert!(!file.contains(&ui.token) && fs::read_to_string(&file).unwrap().contains(&ui.address()));
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);

    rustix::process::kill_process(rustix::process::Pid::from_child(&ui.process), rustix::process::Signal::INT).unwrap();
    assert!(ui.process.wait().unwrap().success() && !fs::exists(&file).unwrap());
}
