//! A state that the backend will not take, against an `http` backend that misbehaves on request.

use std::sync::{Arc, Mutex};

use axum::{Router, extract::State, http::StatusCode, routing::get};

use super::refusal;
use crate::{
    releases::windows::closed,
    support::{modules::*, *},
};

#[derive(Clone, Copy, PartialEq)]
enum Mood {
    Stores,
    /// It refuses the engine's own saves, and so causes a rescue, and never answers the push that follows.
    RefusesThenHangs,
    /// Likewise, but it says yes to the push and keeps nothing.
    RefusesThenPretends,
    RefusesThenStores,
    /// It says yes to every save and keeps nothing, as if someone deleted each state at once.
    Loses,
}

struct Shared {
    mood: Mood,
    state: String,
    has_refused: bool,
    /// Whether the state has been read since a refusal, which is how a push begins.
    is_pushing: bool,
}

#[derive(Clone)]
struct Backend(Arc<Mutex<Shared>>);

impl Backend {
    /// Returns the spec of a Stack that uses it.
    fn start(mood: Mood) -> (Self, Value) {
        Self::start_with(mood, LOGGING)
    }

    fn start_with(mood: Mood, module: &str) -> (Self, Value) {
        let backend =
            Self(Arc::new(Mutex::new(Shared { mood, state: String::new(), has_refused: false, is_pushing: false })));
        let listener = std::net::TcpListener::bind("10.96.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let address = format!("http://{}/", listener.local_addr().unwrap());
        let routes = Router::new().route("/", get(Self::read).post(Self::write)).with_state(backend.clone());
        let serve = async { axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).await };
        std::thread::spawn(|| {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(serve)
        });
        let block = format!("terraform {{\n backend \"http\" {{\n address = \"{address}\"\n retry_max = 0\n }}\n}}\n");
        (backend, with(inline(&(block + module)), json!({"runner": {"terminationGracePeriodSeconds": 30}})))
    }

    #[allow(clippy::unused_async, reason = "axum takes only async handlers")]
    async fn read(State(Self(shared)): State<Self>) -> (StatusCode, String) {
        let mut shared = shared.lock().unwrap();
        shared.is_pushing = shared.has_refused;
        (if shared.state.is_empty() { StatusCode::NOT_FOUND } else { StatusCode::OK }, shared.state.clone())
    }

    async fn write(State(backend): State<Self>, state: String) -> StatusCode {
        match backend.answer(state) {
            Some(status) => status,
            None => std::future::pending().await,
        }
    }

    fn answer(&self, state: String) -> Option<StatusCode> {
        let mut shared = self.0.lock().unwrap();
        match (shared.mood, shared.is_pushing) {
            (Mood::Stores, _) | (Mood::RefusesThenStores, true) => shared.state = state,
            (Mood::Loses, _) | (Mood::RefusesThenPretends, true) => {}
            (Mood::RefusesThenHangs, true) => return None,
            (_, false) => {
                shared.has_refused = true;
                return Some(StatusCode::FORBIDDEN);
            }
        }
        Some(StatusCode::OK)
    }

    fn await_push(&self) {
        until_true("a push", || self.0.lock().unwrap().is_pushing);
    }
}

fn copies(space: &Space) -> Vec<String> {
    space.names("secrets").into_iter().filter(|name| name.contains("-rescue-")).collect()
}

#[test]
#[ignore = "needs the test cluster"]
fn a_state_is_copied_before_it_is_pushed_and_then_outlasts_the_record_and_the_stack() {
    let space = Space::with_world("rescue-first");
    let (backend, spec) = Backend::start(Mood::RefusesThenHangs);
    let stack = space.stack("db", spec);
    backend.await_push();
    let copy = copies(&space);
    assert_eq!(copy, ["db-terrace-rescue-1-000"]);

    backend.0.lock().unwrap().mood = Mood::Stores;
    space.kubectl(&["delete", "pod", &stack.running_pod(), "--grace-period=1"]);
    stack.says("Failed", "nothing runs while they exist");
    space.kubectl(&["delete", "configmap", "db-terrace-record"]);
    until_true("a new record", || space.get("configmaps", "db-terrace-record").is_some());
    stack.says("Failed", "nothing runs while they exist");
    assert!(space.terrace(&["state", "pull", "db"]).contains("logged"));

    stack.delete("background").is_gone();
    assert!(refusal(&space, &["forget", "stack/db", "--yes"]).contains("only copy"));
    until("the guard on states", || {
        let said = space.try_kubectl(&["delete", "namespace", &space.name, "--dry-run=server"], "").unwrap_err();
        if said.contains("holds the state of the Stack") { Ok(()) } else { Err(said) }
    });
    assert_eq!((copies(&space), space.log()), (copy, vec!["create a".into()]));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_copy_goes_only_once_the_backend_gives_the_same_state_back() {
    let space = Space::with_world("rescue-proof");
    let (backend, spec) = Backend::start(Mood::RefusesThenPretends);
    let stack = space.stack("db", spec);
    backend.await_push();
    linger();
    assert_eq!(copies(&space).len(), 1);

    backend.0.lock().unwrap().mood = Mood::RefusesThenStores;
    assert_eq!(stack.is("Applied")["resourceCount"], 1);
    assert_eq!((copies(&space), space.log()), (vec![], vec!["create a".into()]));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_rescued_state_is_pushed_whatever_the_policy_and_the_windows_say_but_an_edited_one_is_not() {
    let space = Space::with_world("rescue-push");
    let (backend, spec) = Backend::start(Mood::RefusesThenHangs);
    let stack = space.stack("db", spec);
    backend.await_push();
    backend.0.lock().unwrap().mood = Mood::Stores;
    space.kubectl(&["delete", "pod", &stack.running_pod(), "--grace-period=1"]);
    let rules = json!([{"actions": ["import"], "then": "Deny"}]);
    stack.says("Failed", "nothing runs while they exist");
    stack.edit(json!({"policy": {"rules": rules}, "windows": closed()}));

    let rescued = space.terrace(&["state", "pull", "db"]);
    let file = space.world("pushed.tfstate");
    let push = ["state", "push", "db", file.to_str().unwrap()];
    std::fs::write(&file, rescued.replace("\"logged\"", "\"other\"")).unwrap();
    assert!(refusal(&space, &push).contains("denied"));
    assert_eq!(copies(&space).len(), 1);

    std::fs::write(&file, rescued).unwrap();
    space.terrace(&push);
    assert_eq!(stack.is("Applied")["resourceCount"], 1);
    assert_eq!((copies(&space), space.log()), (vec![], vec!["create a".into()]));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_rescue_does_not_hide_that_a_provider_has_crashed() {
    let space = Space::with_world("rescue-crash");
    // Writing to a pipe that nobody reads holds the provider in mid-call.
    run("mkfifo", &["--mode=666", space.world("pipe").to_str().unwrap()]);
    let piped =
        "resource \"local_file\" \"stuck\" {\n filename = \"/world/pipe\"\n content = terraform_data.logged.id\n}";
    let (backend, spec) = Backend::start_with(Mood::RefusesThenPretends, &format!("{LOGGING}{piped}"));
    let stack = space.stack("db", spec);
    stack.says("Running", "is applying");
    let pod = stack.running_pod();
    until_true("the call to start", || space.kubectl(&["logs", &pod]).contains("stuck: create started"));
    let kill = "kill -9 $(ps | awk '/terraform-provider-loca[l]/ {print $1}')";
    let _ = space.try_kubectl(&["exec", &pod, "--", "sh", "-c", kill], "");
    until_true("the copy", || !copies(&space).is_empty());
    // A run that is stopped gives up on the backend at once, and still writes down its end.
    space.kubectl(&["delete", "pod", &pod, "--wait=false"]);
    stack.says("Failed", "nothing runs while they exist");

    let rescued = space.terrace(&["state", "pull", "db"]);
    *backend.0.lock().unwrap() = Shared { mood: Mood::Stores, state: rescued, has_refused: false, is_pushing: false };
    space.kubectl(&["delete", "secret", &copies(&space)[0]]);
    let held = stack.trigger().says("Interrupted", "held by the crash of the last apply");
    assert!(held.message().contains("a provider crashed"), "{}", held.message());
    assert_eq!(held["untracked"], json!(["local_file.stuck"]));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_state_that_is_gone_after_a_first_apply_has_failed_half_way_is_missed() {
    for engine in ENGINES {
        let space = Space::with_world(&format!("lost-half-way-{}", engine.to_lowercase()));
        space.touch("fail");
        let (_, spec) = Backend::start_with(Mood::Loses, &format!("{THINGS}{LOGGING}"));
        let stack = space.stack("db", with(spec, json!({"engine": {"name": engine}})));
        stack.is("Retrying");
        stack.trigger().says("AwaitingApproval", "where the last had 1");
        assert_eq!(space.log(), ["create a"]);
    }
}
