//! The real HTTP client, against servers on the loopback address.

use std::{
    env, fs,
    io::{self, BufRead, BufReader, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    sync::mpsc,
    thread,
};

use jiff::SignedDuration;
use tempfile::TempDir;
use terrace_notifier::{
    decide::{
        answer::Answer,
        config::{Format, Receiver},
    },
    live::Webhooks,
};

use crate::{
    https::{Server, respond},
    objects::{held, noon, only_notice},
    services::{FORMATS, Service, TOKEN},
};

const LOOPBACK: &str = "127.0.0.1";

/// Posts a held plan with these files in the Secret. No cause may name any part of the URL.
fn post(format: Format, url: Option<&str>, authority: Option<&str>) -> Answer {
    let folder = TempDir::new().unwrap();
    for (file, content) in [("ops", url), ("ca.crt", authority)] {
        if let Some(content) = content {
            fs::write(folder.path().join(file), content).unwrap();
        }
    }
    let body = format.body(&only_notice(&held("db", "plan-1", "Held.")), noon(), None);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let receiver = Receiver { name: "ops".into(), format };
    let answer = runtime.block_on(Webhooks::new(folder.path()).unwrap().post(&receiver, &body));
    let said = format!("{answer:?}");
    assert!(!said.contains(TOKEN) && !said.contains(LOOPBACK), "{said}");
    answer
}

#[track_caller]
fn assert_away(answer: &Answer, words: &str) {
    assert!(matches!(answer, Answer::Away { cause, .. } if cause.contains(words)), "{answer:?}");
}

#[test]
fn each_service_accepts_its_format_over_https() {
    for format in FORMATS {
        let service = Service::start(format, LOOPBACK);
        let as_saved = format!("\u{feff}{}?thread_id=7&wait=false\r\n", service.url());
        assert_eq!(post(format, Some(&as_saved), Some(&service.server.certificate)), Answer::Delivered);
        assert!(service.state.lock().unwrap().accepted[0].to_string().contains("Stack shop/db has a plan to approve"));
        let wait = format == Format::Discord;
        assert_eq!(service.server.requests()[0].query, format!("thread_id=7&wait={wait}"));
    }
}

#[test]
fn a_bad_url_or_connection_is_explained_without_the_url() {
    let service = Service::start(Format::Slack, LOOPBACK);
    let (url, authority) = (service.url(), Some(service.server.certificate.as_str()));
    assert_away(&post(Format::Slack, None, None), "the Secret needs the key ops");
    assert_away(&post(Format::Slack, Some(TOKEN), None), "holds no URL");
    assert_away(&post(Format::Slack, Some(&format!("{url}\n{url}")), None), "one URL and nothing else");
    assert_away(&post(Format::Slack, Some(&url.replace("https", "http")), None), "must begin with https://");
    assert_away(&post(Format::Slack, Some(&url), None), "its certificate is not trusted");
    assert_eq!(service.server.requests().len(), 0);
    assert!(matches!(post(Format::Teams, Some(&url), authority), Answer::Refused { .. }));

    // A socket that is bound and does not listen refuses connections, and keeps its port from other tests.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/{TOKEN}", closed.local_addr().unwrap());
    assert_away(&post(Format::CloudEvents, Some(&url), None), "Connection refused");
}

#[test]
fn a_bad_authority_stops_the_start() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("ca.crt"), "not PEM").unwrap();
    assert!(Webhooks::new(folder.path()).err().unwrap().to_string().contains("does not hold certificates in PEM"));
}

#[test]
fn a_wait_is_passed_on_and_a_redirect_is_not_followed() {
    let server = Server::start_at(LOOPBACK, |request| {
        let (status, header, value) =
            if request.path == "/busy" { (429, "Retry-After", "7") } else { (307, "Location", "/busy") };
        let mut response = respond(status, "{}");
        response.headers_mut().insert(header, value.parse().unwrap());
        response
    });
    let at = |path| post(Format::Slack, Some(&format!("https://{}/{path}", server.host)), Some(&server.certificate));
    assert!(matches!(at("busy"), Answer::Away { wait: Some(wait), .. } if wait.as_secs() == 7));
    assert_away(&at("moved"), "redirects are not followed");
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn retry_after_is_seconds_or_a_date() {
    for (header, milliseconds) in [
        ("0.25", Some(250)),
        ("Thu, 01 Jan 2026 12:01:00 GMT", Some(60_000)),
        ("Thu, 01 Jan 2026 11:00:00 GMT", Some(0)),
        ("999999999", Some(86_400_000)),
        ("NaN", None),
        ("soon", None),
    ] {
        let Answer::Away { wait, .. } = Answer::of_http(503, Some(header), noon()) else { panic!("{header}") };
        assert_eq!(wait, milliseconds.map(SignedDuration::from_millis), "{header}");
    }
}

/// A proxy is set in the environment, so the test runs itself again in a process of its own.
#[test]
fn https_goes_through_the_proxy_of_the_environment() {
    if let (Ok(url), Ok(authority)) = (env::var("TEST_URL"), env::var("TEST_AUTHORITY")) {
        return assert_eq!(post(Format::Slack, Some(&url), Some(&authority)), Answer::Delivered);
    }
    let (service, proxy) = (Service::start(Format::Slack, LOOPBACK), TcpListener::bind((LOOPBACK, 0)).unwrap());
    let (address, target, (report, asked)) =
        (proxy.local_addr().unwrap(), service.server.host.clone(), mpsc::channel());
    thread::spawn(move || {
        let mut client = proxy.accept().unwrap().0;
        let head = BufReader::new(&client).lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        report.send(head.collect::<Vec<_>>()).unwrap();
        let mut server = TcpStream::connect(target).unwrap();
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        thread::spawn(move || io::copy(&mut from, &mut to));
        let _ = io::copy(&mut server, &mut client);
    });
    let mut again = Command::new(env::current_exe().unwrap());
    again.arg("https_goes_through_the_proxy").env_clear().env("HTTPS_PROXY", format!("http://{address}"));
    let ran = again.env("TEST_URL", service.url()).env("TEST_AUTHORITY", &service.server.certificate).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stdout));
    assert_eq!(asked.try_recv().unwrap()[0], format!("CONNECT {} HTTP/1.1", service.server.host));
    assert_eq!(service.state.lock().unwrap().accepted.len(), 1);
}
