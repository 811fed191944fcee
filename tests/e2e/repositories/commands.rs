//! What the command line shows of a Repository, and does to the Stacks that it has made.

use super::{Repository, database, in_envs, is_at, team};
use crate::{
    cli_inspect::{Running, terrace},
    support::{backup::Backup, modules::VALUE, *},
};

#[test]
#[ignore = "needs the test cluster"]
fn a_repository_is_followed_and_shown_with_its_stacks_and_pull_requests() {
    let (space, project, spec) = team(Space::new("repository-shown"));
    let commit = project.push("main", &[("envs/db/main.tf", &database("one")), ("other/main.tf", VALUE)]);
    let repository = Repository::create(&space, with(spec, in_envs(json!({}))));
    terrace(&space, &["watch", "repo/infra"], 0).with(&["Repository infra is Watching"]);
    space.stack("by-hand", json!({"sources": [{"repository": {"name": "infra"}}], "path": "other"})).is("Applied");
    Stack::existing(&space, "envs-db").is("Applied");
    let pull = project.open("replace", &[("envs/db/main.tf", &database("two"))]);
    pull.says(&["1 to approve"]);

    terrace(&space, &["status"], 0).with(&["─ Stack envs-db  Applied", "\nStack by-hand"]).without("pr-1-");
    terrace(&space, &["status", "repository/infra"], 0).with(&[
        &format!("Ref: main at {commit}"),
        "Pull request 1: Open",
        "Stack envs-db  Asks",
        "─ Stack by-hand  Applied",
        "Follows: HEAD",
    ]);
    let proposal = format!("proposal/{}", space.names("proposals")[0]);
    terrace(&space, &["status", &proposal], 0).with(&["Repository: infra", "Pull request: 1"]);
    terrace(&space, &["plan", "envs-db", "--ref", "replace"], 0).with(&["terraform_data.database"]);

    pull.approve("reviewer");
    pull.merge("merge");
    pull.says(&["1 applied"]);
    terrace(&space, &["history", "envs-db"], 0)
        .with(&[&format!("by {} in http", project.user("reviewer")), "/pulls/1"]);

    let following = Running::terrace(&space, &["logs", "repository/infra", "--follow"]);
    following.shows(&commit[..7]);
    terrace(&space, &["logs", "repository/infra"], 0).with(&[&commit[..7]]);
    repository.delete("background").is_gone();
    following.ends(0);
}

#[test]
#[ignore = "needs the test cluster"]
fn an_edit_is_refused_or_warned_of_only_while_the_folder_is_there() {
    let (space, project, spec) = team(Space::new("repository-edits"));
    project.push("main", &[("envs/db/main.tf", VALUE), ("README.md", "It stays.")]);
    let repository = Repository::create(&space, with(spec, in_envs(json!({"suspend": false}))));
    let stack = Stack::existing(&space, "envs-db");
    stack.is("Applied");
    let is_suspended = || stack.object().unwrap()["spec"]["suspend"] == true;

    let source = "comes from folder envs/db of Repository infra";
    terrace(&space, &["destroy", "envs-db", "--yes"], 1).with(&[source, "would make it again"]);
    terrace(&space, &["forget", "envs-db", "--yes"], 1).with(&[source]);
    terrace(&space, &["state", "pull", "envs-db"], 0).with(&["lineage"]);
    terrace(&space, &["suspend", "envs-db"], 0).with(&["also set by Repository infra"]);
    until_true("the edit to be undone", || !is_suspended());

    project.push("main", &[("envs/db/main.tf", "")]);
    repository.says("Failed", "terrace destroy envs-db");
    terrace(&space, &["replan", "envs-db", "--refresh-only"], 1).with(&["folder envs/db is gone"]);
    terrace(&space, &["suspend", "envs-db"], 0).without("also set by");
    linger();
    assert!(is_suspended());
    terrace(&space, &["resume", "envs-db"], 0).without("also set by");
    terrace(&space, &["destroy", "envs-db", "--yes"], 0).with(&["is gone"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_restored_repository_gets_its_stacks_back_and_they_still_outlive_it() {
    let (space, project, spec) = team(Space::new("repository-restored"));
    project.push("main", &[("envs/db/main.tf", VALUE), ("envs/old/main.tf", VALUE)]);
    let repository = Repository::create(&space, with(spec, in_envs(json!({}))));
    let [db, old] = ["envs-db", "envs-old"].map(|name| Stack::existing(&space, name));
    db.is("Applied");
    old.is("Applied");
    project.push("main", &[("envs/old/main.tf", "")]);
    repository.says("Failed", "terrace destroy envs-old");

    let backup = Backup::take(&space);
    backup::lose_namespace(&space);
    let refused = backup.restore(&space);
    assert!(refused.len() == 2 && refused.iter().all(|it| it.contains("only the ServiceAccount")), "{refused:?}");
    let commit = project.push("main", &[("envs/db/terrace.yaml", "spec:\n  vars: {value: two}\n")]);
    db.says("Waiting", "to update this Stack");

    terrace(&space, &["confirm", "--yes"], 0).with(&["Repository infra owns 2 Stacks again"]);
    is_at(&db, "Applied", &commit);
    repository.says("Failed", "terrace destroy envs-old");
    terrace(&space, &["confirm", "repository/infra"], 0).with(&["Nothing waits"]);
    repository.delete("background").is_gone();
    linger();
    assert!([db, old].iter().all(|it| it.object().is_some_and(|it| it["metadata"]["deletionTimestamp"].is_null())));
}
