//! `terrace sync`.

use std::{io::Write, process::Command};

use serde_json::json;
use tempfile::NamedTempFile;

use crate::support::{NOW, PLANTED, Server, failure, request, request_of_depth, request_with, terrace};

fn saved(bytes: impl AsRef<[u8]>) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file
}

fn sync(file: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = terrace();
    command.args(["sync", "--now", NOW]).arg(file);
    command
}

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[test]
fn it_prints_the_same_bytes_as_the_server_on_every_route() {
    let (server, body) = (Server::start(&[]), request().to_string());
    let file = saved(&body);

    for route in ["sync", "finalize", "customize"] {
        let expected = server.post(&format!("/{route}?now={NOW}"), &body).body;
        assert_eq!(printed(sync(file.path()).args(["--route", route])), expected);
    }
}

#[test]
fn a_request_reads_the_same_however_it_was_saved() {
    let text = format!("{:#}\n", request());
    let expected = printed(&mut sync(saved(&text).path()));
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));

    for bytes in [
        text.clone().into_bytes(),
        format!("\u{feff}{text}").into_bytes(),
        text.replace('\n', "\r\n").into_bytes(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
    ] {
        let file = saved(bytes);
        assert_eq!(printed(&mut sync(file.path())), expected);
        assert_eq!(printed(sync("-").stdin(file.reopen().unwrap())), expected);
    }
}

#[test]
fn bad_input_fails_with_the_file_and_the_cause_and_never_the_value() {
    let cases: [(Vec<u8>, &str); 7] = [
        (vec![], "malformed JSON: EOF"),
        (format!("{{\n\"parent\": {PLANTED}").into(), "parent: malformed JSON: expected value at line 2"),
        (b"{\n\"caf\xe9\": 1}".into(), "line 2 is neither UTF-8 nor UTF-16"),
        (request_with("/finalizing", json!(PLANTED)).into(), "finalizing: expected a boolean"),
        (request_with("/parent/kind", json!(PLANTED)).into(), "parent.kind: unknown kind"),
        (request_with("/children", json!({"\u{1b}[2J": 1})).into(), "children."),
        (request_of_depth(1025).into(), "nested more than 1024 levels deep"),
    ];
    for (bytes, cause) in cases {
        let file = saved(bytes);
        let message = failure(&mut sync(file.path()));
        assert!(message.starts_with(&format!("terrace: {}: {cause}", file.path().display())), "{message}");
        assert!(!message.contains(PLANTED) && !message.contains('\u{1b}'), "{message}");
    }
    assert!(failure(&mut sync("absent.json")).starts_with("terrace: cannot read absent.json: "));
    assert!(failure(terrace().args(["sync", "-", "--now", "noon"])).contains("--now"));
}

#[test]
fn the_nesting_limit_can_be_raised() {
    let file = saved(request_of_depth(1025));

    assert!(printed(sync(file.path()).args(["--max-depth", "1025"])).contains(r#""kind":"Job""#));
}
