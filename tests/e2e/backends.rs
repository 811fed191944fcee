//! Where the state lives, and what happens when it is not the one that the record knows.

use crate::support::{modules::*, *};

fn states(space: &Space) -> Vec<String> {
    space.names("secrets").into_iter().filter(|name| name.starts_with("tfstate-")).collect()
}

#[test]
#[ignore = "needs the test cluster"]
fn the_backend_is_the_modules_own_unless_the_spec_overrides_or_completes_it() {
    let declaring = |backend: &str| inline(&format!("{VALUE}\nterraform {{\n backend {backend}\n}}"));
    for engine in ENGINES {
        let space = Space::new(&format!("backend-{engine}"));
        let stack = |name, spec, more| space.stack(name, with(with(spec, more), json!({"engine": {"name": engine}})));
        space.secret("settings", json!({"secret_suffix": "from-secret\n"}));
        let own = stack("own", declaring("\"kubernetes\" { secret_suffix = \"mine\" }"), json!({"workspace": "blue"}));
        let mut with_file = declaring("\"kubernetes\" {}");
        with_file["sources"][0]["files"]["a=b.tfbackend"] =
            "secret_suffix = \"from-file\"\nlabels = {team = \"data\"}".into();
        let completed = stack(
            "completed",
            with_file,
            json!({"backend": {"configFiles": ["a=b.tfbackend"], "secretName": "settings"}}),
        );
        let settings = json!({"type": "kubernetes", "config": {"secret_suffix": "given", "password": "$${a} %{b}"}});
        let overridden = stack("overridden", declaring("\"local\" {}"), json!({"backend": settings}));
        let local = stack("local", declaring("\"local\" {}"), json!({}));

        for stack in [own, completed, overridden] {
            stack.is("Applied");
        }
        stack("third", declaring("\"kubernetes\" { secret_suffix = \"mine\" }"), json!({"workspace": "green"}))
            .is("Applied");
        local.is("Failed").saying("would die with the Pod");
        assert_eq!(
            states(&space),
            ["tfstate-blue-mine", "tfstate-default-from-secret", "tfstate-default-given", "tfstate-green-mine"]
        );
        assert_eq!(space.get("secrets", "tfstate-default-from-secret").unwrap()["metadata"]["labels"]["team"], "data");
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_state_that_is_first_found_is_adopted_but_not_changed_unasked() {
    let space = Space::with_world("adoption");
    let spec = with(inline(THINGS), json!({"backend": {"config": {"secret_suffix": "shared"}}}));
    let first = space.stack("first", spec.clone());
    first.is("Applied");
    first.delete("background").is_gone();

    let same = space.stack("same", spec.clone());
    assert_eq!(same.is("Applied")["lastRun"]["result"], "Unchanged");
    let more = space.stack("more", with(spec, json!({"vars": {"names": ["a", "b"]}})));
    let held = more.is("AwaitingApproval").saying("new to this Stack, and already has 1 resource");
    assert_eq!(space.things(), ["a"]);
    more.approve(&held).is("Applied");
    assert_eq!(space.things(), ["a", "b"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_state_that_is_older_lost_or_elsewhere_asks_and_an_old_approval_does_not_answer() {
    let space = Space::with_world("doubts");
    let stack = space.stack("app", inline(LOGGING));
    stack.is("Applied");
    let state = stack.state_secret();
    let backup = json!({"data": space.get("secrets", &state).unwrap()["data"]}).to_string();
    let approved = stack.edit(json!({"vars": {"name": "b"}})).is("AwaitingApproval");
    stack.approve(&approved).is("Applied");

    // The very same plan comes up again, and its approval is still in the spec.
    space.kubectl(&["patch", "secret", &state, "-p", &backup]);
    assert_ne!(stack.run_again("AwaitingApproval").saying("older than the last").plan_id(), approved.plan_id());
    space.kubectl(&["delete", "configmap", "app-terrace-record"]);
    stack.says("AwaitingApproval", "new to this Stack");
    stack.edit(json!({"vars": {"name": "a"}})).is("Applied");

    stack.edit(json!({"workspace": "other"})).is("AwaitingApproval").saying("another backend or workspace");
    space.kubectl(&["delete", "secret", &state]);
    stack.edit(json!({"workspace": "default"})).is("AwaitingApproval").saying("emptied");
    assert_eq!(space.log(), ["create a", "destroy a", "create b"]);

    // Nor does a destroy take a lost state for a job well done.
    stack.edit(json!({"deletionPolicy": "Destroy"})).delete("background").is("AwaitingApproval").saying("emptied");
}

#[test]
#[ignore = "needs the test cluster"]
fn the_command_line_finds_a_state_whose_backend_has_variables() {
    let space = Space::new("backend-variables");
    let terrace = |line: &str, input: &str| {
        try_run(std::process::Command::new("terrace").args(["-n", &space.name]).args(line.split(' ')), input).unwrap()
    };
    let module = format!(
        "{VALUE}\nvariable \"env\" {{}}\nterraform {{\n backend \"kubernetes\" {{ secret_suffix = var.env }}\n}}"
    );
    space.config_map("values", json!({"env": "mapped"}));
    let given = space.stack("given", with(inline(&module), json!({"vars": {"env": "given"}})));
    let mapped = space.stack("mapped", with(inline(&module), json!({"varsFrom": [{"configMap": {"name": "values"}}]})));
    for stack in [given, mapped] {
        stack.is("Applied");
        let (name, secret) = (&stack.name, format!("tfstate-default-{}", stack.name));
        let mut state: Value = serde_json::from_str(&terrace(&format!("state pull {name}"), "")).unwrap();
        assert_eq!(state, space.state(&secret));

        let held = json!({"spec": {"holderIdentity": "left-behind"}}).to_string();
        space.kubectl(&["patch", "lease", &format!("lock-{secret}"), "--type=merge", "-p", &held]);
        assert!(terrace(&format!("unlock {name} --yes"), "").contains("is released"));

        state["serial"] = 50.into();
        stack.after(|| _ = terrace(&format!("state push {name} -"), &state.to_string()), "Applied");
        assert_eq!(space.state(&secret)["serial"], 50);
    }
}
