//! What the tests share: the cluster, a namespace each, and modules whose effects can be counted.

pub mod audit;
pub mod aws;
pub mod backup;
mod environment;
pub mod git;
pub mod gitea;
pub mod https;
pub mod manifests;
pub mod modules;
mod parent;
pub mod people;
mod proposal;
mod release;
mod space;
mod stack;

use std::{
    cell::Cell,
    io::{BufRead, BufReader, Write},
    process::{Command, Stdio},
    sync::LazyLock,
    thread,
    time::{Duration, Instant},
};

pub use environment::Environment;
pub use parent::{Parent, Status};
pub use proposal::Proposal;
pub use release::Release;
pub use serde_json::{Value, json};
pub use space::Space;
pub use stack::Stack;

pub const ENGINES: [&str; 2] = ["OpenTofu", "Terraform"];
pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

thread_local! {
    /// How long a wait may last. Each test has a thread of its own.
    static PATIENCE: Cell<Duration> = const { Cell::new(Duration::from_mins(3)) };
}

/// Changes how long each wait of the calling test may last.
pub fn set_patience(patience: Duration) {
    PATIENCE.set(patience);
}

/// Runs a command, and returns its output or its complaint.
pub fn try_run(command: &mut Command, input: &str) -> Result<String, String> {
    assert!(std::env::var_os("CLUSTER_DIR").is_some(), "these tests run only in the test cluster: use `tests/run e2e`");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

#[track_caller]
pub fn run(program: &str, arguments: &[&str]) -> String {
    try_run(Command::new(program).args(arguments), "").unwrap_or_else(|said| panic!("{program} {arguments:?}: {said}"))
}

#[track_caller]
pub fn kubectl(arguments: &[&str]) -> String {
    run("kubectl", arguments)
}

/// The address of a proxy for the API server. Polling through `kubectl` would take most of the processor.
pub fn proxy() -> &'static str {
    static PROXY: LazyLock<String> = LazyLock::new(|| {
        #[allow(clippy::zombie_processes, reason = "it ends with the cluster")]
        let proxy = Command::new("kubectl")
            .args(["proxy", "--port=0"])
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let line = BufReader::new(proxy.stdout.unwrap()).lines().next().unwrap().unwrap();
        format!("http://{}", line.rsplit(' ').next().unwrap())
    });
    &PROXY
}

/// Reads from the API server.
pub fn read(path: &str) -> Option<Value> {
    let answer = until("the API server", || match ureq::get(format!("{}{path}", proxy())).call() {
        Ok(mut response) => Ok(Some(response.body_mut().read_to_string().map_err(|error| error.to_string())?)),
        Err(ureq::Error::StatusCode(404)) => Ok(None),
        Err(error) => Err(error.to_string()),
    });
    answer.map(|text| serde_json::from_str(&text).unwrap())
}

/// Polls until `probe` succeeds. Its last error says what was seen instead.
#[track_caller]
pub fn until<T>(what: &str, mut probe: impl FnMut() -> Result<T, String>) -> T {
    let deadline = Instant::now() + PATIENCE.get();
    loop {
        match probe() {
            Ok(found) => return found,
            Err(seen) => assert!(Instant::now() < deadline, "gave up waiting for {what}: {seen}"),
        }
        thread::sleep(Duration::from_millis(200));
    }
}

#[track_caller]
pub fn until_true(what: &str, mut holds: impl FnMut() -> bool) {
    until(what, || holds().then_some(()).ok_or_else(String::new));
}

/// Gives something that must not happen the time to happen.
pub fn linger() {
    thread::sleep(Duration::from_secs(6));
}

/// The lines in which Metacontroller says that it updates a child. One that changes nothing shows nowhere else.
pub fn updates_mentioning(word: &str) -> Vec<String> {
    let file = format!("{}/logs/metacontroller.log", std::env::var("CLUSTER_DIR").unwrap());
    let log = std::fs::read_to_string(file).unwrap();
    log.lines().filter(|line| line.contains(r#""msg":"Updating""#) && line.contains(word)).map(String::from).collect()
}

/// `base` with `more` laid over it, object by object.
pub fn with(mut base: Value, more: Value) -> Value {
    for (key, value) in more.as_object().unwrap() {
        base[key] = if value.is_object() && base[key].is_object() {
            with(base[key].take(), value.clone())
        } else {
            value.clone()
        };
    }
    base
}

/// Not under `tests/run large`, where messages have less detail.
pub fn sees_pods() -> bool {
    std::env::var("TERRACE_OVERLAY").as_deref() != Ok("large")
}
