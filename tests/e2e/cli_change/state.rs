//! The state and its lock, which the engines must still understand afterwards.

use super::{Terminal, piped, save, terrace};
use crate::support::{modules::*, *};

fn lock(space: &Space, id: &str) {
    let info = json!({"ID": id, "Who": "someone\u{1b}[2J@laptop", "Created": "2026-01-01T00:00:00Z"}).to_string();
    let patch =
        json!({"metadata": {"annotations": {"app.terraform.io/lock-info": info}}, "spec": {"holderIdentity": id}});
    space.kubectl(&["patch", "lease", "lock-tfstate-default-app-terrace", "--type=merge", "-p", &patch.to_string()]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_lock_is_released_only_as_shown_and_a_push_loses_nothing() {
    let space = &Space::with_world("cli-state");
    let stack = space.stack("app", inline(PAUSING));
    space.await_file("paused");
    terrace(space, "unlock app --yes").ends(1, "is a live run").saying(&stack.running_pod());
    assert!(stack.is_locked());
    space.touch("go");
    stack.is("Applied");
    terrace(space, "unlock app").ends(0, "not locked");
    terrace(space, "suspend app").ends(0, "");
    let pull = || terrace(space, "state pull app").json();
    let state = pull();
    assert_eq!(state, space.state(&stack.state_secret()));
    let push =
        |state: &Value, more: &str| piped(space, format!("state push app - {more}").trim_end(), &state.to_string());

    lock(space, "first");
    push(&state, "--force").ends(1, "locked by someone[2J@laptop");
    terrace(space, "unlock app").ends(1, "no terminal").saying("(lock first)");
    terrace(space, "unlock app --yes --lock other").ends(1, "not released");
    Terminal::open(space, "unlock app").asks("someone[2J@laptop").types("n\n").ends(1, "not released");
    let reading = Terminal::open(space, "unlock app").asks("(lock first)");
    lock(space, "second");
    reading.types("y\n").ends(1, "no longer held");
    assert!(stack.is_locked());
    Terminal::open(space, "unlock app").asks("(lock second)").types("y\n").ends(0, "is released");

    let changed = |more: Value| with(state.clone(), more);
    push(&json!({"format_version": "1.2"}), "--force").ends(1, "is not a state");
    push(&changed(json!({"serial": 0})), "").ends(1, "older");
    push(&changed(json!({"resources": []})), "").ends(1, "same serial");
    let foreign = changed(json!({"lineage": "other", "serial": 99}));
    push(&foreign, "").ends(1, "unrelated");
    assert_eq!((pull(), stack.is_locked()), (state.clone(), false));
    push(&foreign, "--force").ends(0, "--replaced=app-terrace-replaced-");
    assert_eq!((pull(), terrace(space, "state pull app --replaced").json()), (foreign.clone(), state.clone()));
    push(&state, "--force").ends(0, "");
    assert_eq!(terrace(space, "state pull app --replaced").json(), foreign);
    terrace(space, "resume app").ends(0, "");
    assert_eq!(stack.is("Applied")["lastRun"]["result"], "Unchanged");

    // A state that is pushed before the first run is the one that the engine finds.
    let spec = json!({"suspend": true, "engine": {"name": "Terraform"}, "workspace": "blue"});
    let fresh = space.stack("fresh", with(inline(VALUE), spec));
    terrace(space, "state pull fresh").ends(1, "has no state");
    let instances = json!([{"schema_version": 0, "attributes": {"id": "kept", "input": null, "output": null, "triggers_replace": null}}]);
    let provider = r#"provider["terraform.io/builtin/terraform"]"#;
    let resource = json!({"mode": "managed", "type": "terraform_data", "name": "old", "provider": provider, "instances": instances});
    piped(space, "state push fresh -", &changed(json!({"resources": [resource]})).to_string())
        .ends(0, "tfstate-blue-fresh-terrace");
    terrace(space, "resume fresh").ends(0, "");
    fresh.is("AwaitingApproval").saying("already has 1 resource");

    fresh.edit(json!({"suspend": true, "backend": {"type": "s3"}}));
    save(space, "a.tfstate", &state.to_string());
    // Only a run reaches this backend, and it says what the backend lacks.
    for line in ["state pull fresh", "state push fresh a.tfstate", "unlock fresh --yes --lock some-id"] {
        terrace(space, line).ends(1, "The init failed").saying("bucket");
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_rescued_state_is_recovered_into_terraforms_several_secrets() {
    let space = &Space::new("cli-rescue");
    let stack = space.stack("app", inline(NOISE));
    stack.is("Failed").saying("`terrace state pull app -n cli-rescue > rescued.tfstate`");
    let with_name = |word: &str| space.names("secrets").iter().filter(|name| name.contains(word)).count();
    let rescued = terrace(space, "state pull app").ends(0, "the rescued state").stdout;
    let old = terrace(space, "state pull app --backend").ends(0, "").stdout;
    assert_eq!(
        (rescued.matches("index_key").count(), old.matches("index_key").count(), with_name("rescue")),
        (9, 0, 2)
    );
    save(space, "rescued.tfstate", &rescued);
    terrace(space, "state push app rescued.tfstate").ends(1, "holds 1024 KiB");
    piped(space, "state push app -", &old).ends(0, "neither the rescued state");

    stack.edit(json!({"backend": {"type": "s3"}}));
    assert_eq!(terrace(space, "state pull app").stdout, rescued);
    terrace(space, "state push app rescued.tfstate").ends(1, "The init failed");
    assert_eq!(with_name("rescue"), 2);
    stack.edit(json!({"backend": null, "engine": {"name": "Terraform"}}));
    let mut later: serde_json::Value = serde_json::from_str(&rescued).unwrap();
    later["serial"] = (later["serial"].as_u64().unwrap() + 1).into();
    piped(space, "state push app -", &later.to_string()).ends(0, "is recovered").saying("rescued state differs");
    assert_eq!(terrace(space, "state pull app --replaced").stdout, rescued);
    assert_eq!((with_name("rescue"), with_name("tfstate-")), (0, 2));
    assert_eq!(stack.is("Applied")["resourceCount"], 9);
    assert_eq!(terrace(space, "state pull app").json()["resources"][0]["instances"].as_array().unwrap().len(), 9);

    // A smaller state leaves no part behind, and a write that is refused half way is undone.
    terrace(space, "suspend app").ends(0, "");
    piped(space, "state push app - --force", &old).ends(0, "is kept");
    assert_eq!(with_name("tfstate-"), 1);
    assert_eq!(terrace(space, "state pull app --replaced").stdout.matches("index_key").count(), 9);
    let room = space.names("secrets").len() + 1;
    space.kubectl(&["create", "quota", "few", &format!("--hard=secrets={room}")]);
    until_true("the quota", || space.get("resourcequotas", "few").unwrap()["status"]["used"].is_object());
    terrace(space, "state push app rescued.tfstate").ends(1, "the old one is in place");
    assert_eq!((terrace(space, "state pull app").stdout, stack.is_locked()), (old, false));
}
