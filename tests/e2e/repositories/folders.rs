//! The Stacks that a Repository makes of folders, and what becomes of them.

use super::{Repository, database, in_envs, is_at, runs, team};
use crate::support::{modules::VALUE, *};

#[test]
#[ignore = "needs the test cluster"]
fn nothing_is_destroyed_when_a_folder_or_the_repository_goes() {
    let (space, project, spec) = team(Space::new("folders-going"));
    let module = database("one");
    project.push("main", &[("envs/db/main.tf", &module), ("envs/old/main.tf", &module)]);
    let spec = with(spec, in_envs(json!({"deletionPolicy": "Destroy"})));
    let repository = Repository::create(&space, spec.clone());
    let [db, old] = ["envs-db", "envs-old"].map(|name| Stack::existing(&space, name));
    db.is("Applied");
    old.is("Applied");
    let uids = || {
        space
            .list("stacks")
            .into_iter()
            .map(|it| (it["metadata"]["uid"].clone(), it["metadata"]["deletionTimestamp"].clone()))
            .collect::<Vec<_>>()
    };
    let before = uids();

    project.push("main", &[("envs/db/main.tf", ""), ("envs/moved/main.tf", &module)]);
    repository.says("Failed", "It may be folder envs/db, moved");
    db.says("Waiting", "Folder envs/db is gone");
    let pinned = project.push("main", &[("envs/moved/terrace.yaml", "\u{feff}metadata:\r\n  name: envs-db\r\n")]);
    assert_eq!(is_at(&db, "Applied", &pinned)["lastRun"]["result"], "Unchanged");

    project.push("main", &[("envs/old/terrace.yaml", "spec: {policy: null}")]);
    repository.says("Failed", "spec.policy: not allowed");
    old.says("Waiting", "to update this Stack");
    repository.edit(json!({"stacks": [{"folders": ["nothing/*"]}]})).says("Failed", "no longer selected");

    for cascade in ["foreground", "background"] {
        repository.delete(cascade).is_gone();
        linger();
        assert_eq!(uids(), before);
        let advice = Repository::create(&space, spec.clone())
            .says("Failed", "this Repository has not made it")
            .message()
            .to_string();
        run("sh", &["-c", &format!("{} --yes", advice.split('`').nth(1).unwrap())]);
        repository.says("Failed", "spec.policy: not allowed");
    }

    project.push("main", &[("envs/old/terrace.yaml", ""), ("envs/old/main.tf", "")]);
    repository.says("Failed", "terrace destroy envs-old");
    space.terrace(&["destroy", "envs-old", "--yes"]);
    repository.says("Watching", "It has made 1 Stack.");
    assert_eq!(db.is("Applied")["history"].as_array().unwrap().len(), 1);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_module_and_its_variables_arrive_together_and_a_new_folder_is_planned() {
    let (space, project, spec) = team(Space::new("folders-settings"));
    project.push("main", &[("envs/app/main.tf", VALUE)]);
    Repository::create(&space, with(spec, in_envs(json!({}))));
    let app = Stack::existing(&space, "envs-app");
    app.is("Applied");

    let pull = project.open(
        "more",
        &[
            ("envs/app/main.tf", &VALUE.replace("\"one\"", "\"never applied\"")),
            ("envs/app/terrace.yaml", "spec:\n  vars: {value: two}\n  varsFrom: [{secret: {name: infra-bot}}]\n"),
            ("envs/new/main.tf", VALUE),
        ],
    );
    pull.says(&["2 allowed", "\"two\"", "also changes spec.varsFrom", "The merge creates this Stack."]);
    assert!(!json!(space.list("proposals")).to_string().contains("infra-bot"));
    let commit = project.push("more", &[("envs/app/terrace.yaml", "spec:\n  vars: {value: two}\n")]);
    pull.says(&["2 allowed", &commit[..7]]);
    pull.merge("merge");
    pull.says(&["2 applied", "This is the plan that the comment showed."]);
    assert_eq!((app.outputs()["value"].clone(), app.status()["history"].as_array().unwrap().len()), (json!("two"), 2));
    assert_eq!(runs(&Stack::existing(&space, "envs-new")), 1);
}

#[test]
#[ignore = "needs the test cluster"]
fn terragrunt_units_get_their_needs() {
    let (space, project, spec) = team(Space::new("folders-units"));
    run("load-test-image", &["terragrunt"]);
    let unit = |more: &str| {
        format!(
            "include \"root\" {{\n  path = find_in_parent_folders(\"root.hcl\")\n}}\nterraform {{\n  source = \"../../modules//value\"\n}}\n{more}"
        )
    };
    let depending = "dependency \"base\" {\n  config_path = \"${get_terragrunt_dir()}/../base\"\n}\ninputs = {\n  value = dependency.base.outputs.value\n}\n";
    let files = [
        ("root.hcl", "inputs = {\n  value = \"root\"\n}\n"),
        ("modules/value/main.tf", VALUE),
        ("envs/base/terragrunt.hcl", &unit("")),
        ("envs/app/terragrunt.hcl", &unit(depending)),
    ];
    project.push("main", &files);
    let repository =
        Repository::create(&space, with(spec, in_envs(json!({"engine": {"image": "localhost/terragrunt:test"}}))));
    let [base, app] = ["envs-base", "envs-app"].map(|name| Stack::existing(&space, name));
    assert_eq!(app.is("Applied")["outputs"]["value"]["value"], "root");
    assert_eq!(app.object().unwrap()["spec"]["needs"], json!([{"stack": "envs-base"}]));

    repository
        .has_seen(&project.push("main", &[("README.md", "Nothing loads this."), ("modules/other/main.tf", VALUE)]));
    linger();
    assert_eq!([&base, &app].map(runs), [1, 1]);
    let commit = project.push("main", &[("root.hcl", "inputs = {\n  value = \"changed\"\n}\n")]);
    assert_eq!(is_at(&app, "Applied", &commit)["outputs"]["value"]["value"], "changed");
    assert_eq!([&base, &app].map(runs), [2, 2]);
}
