//! Which Stacks a push runs, with plain Git servers and no forge.

use super::{Repository, in_envs, is_at, runs};
use crate::support::{
    git::{self, SERVED, served},
    *,
};

fn shared(text: &str) -> String {
    format!("resource \"terraform_data\" \"main\" {{\n  input = \"{text}\"\n}}\n")
}

#[test]
#[ignore = "needs the test cluster"]
fn a_push_runs_only_the_stacks_that_load_it_and_upstreams_first() {
    let space = Space::new("push-https");
    let calling = "module \"shared\" {\n  source = \"../../modules/shared\"\n}\n";
    let files = [
        ("modules/shared/main.tf", &*shared("one")),
        ("envs/network/main.tf", calling),
        ("envs/app/main.tf", calling),
        ("envs/app/terrace.yaml", "spec:\n  needs: [{stack: envs-network}]\n"),
        ("envs/other/main.tf", &shared("one")),
    ];
    let first = git::commit(&space.name, &files);
    let url = git::tracking(&space, &space.name)["sources"][0]["git"]["url"].clone();
    let repository = Repository::create(&space, with(json!({"url": url, "secretName": "https"}), in_envs(json!({}))));
    let stacks = ["envs-network", "envs-app", "envs-other"].map(|name| Stack::existing(&space, name));
    let [network, app, other] = &stacks;
    assert_eq!(is_at(app, "Applied", &first)["loaded"], json!(["envs/app", "modules/shared"]));
    other.is("Applied");

    repository.has_seen(&git::commit(&space.name, &[("README.md", "Nothing loads this.")]));
    is_at(app, "Applied", &git::commit(&space.name, &[("envs/app/more.tf", &shared("more"))]));
    assert_eq!(stacks.each_ref().map(runs), [1, 2, 1]);

    let last = git::commit(&space.name, &[("modules/shared/main.tf", &shared("two"))]);
    let (later, earlier) = (is_at(app, "Applied", &last), is_at(network, "Applied", &last));
    assert!(earlier["lastRun"]["finishedAt"].as_str() <= later["lastRun"]["startedAt"].as_str());
    assert_eq!(stacks.each_ref().map(runs), [2, 3, 1]);

    let versions = || {
        let all = ["configmaps", "repositories", "stacks"].into_iter().flat_map(|resource| space.list(resource));
        all.map(|object| object["metadata"]["resourceVersion"].clone()).collect::<Vec<_>>()
    };
    app.jobs_have_ended();
    linger();
    let idle = versions();
    linger();
    assert_eq!(versions(), idle);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_stack_follows_a_branch_over_ssh_and_says_what_is_missing() {
    let space = Space::new("push-ssh");
    git::commit(&space.name, &[("main.tf", &shared("one"))]);
    let stack = space.stack("app", json!({"sources": [{"repository": {"name": "infra", "ref": "live"}}]}));
    stack.says("Waiting", "Repository infra does not exist");

    let url = format!("ssh://{}@10.96.0.1:2222{}/git/{}.git", served("ssh-user"), SERVED.display(), space.name);
    let repository = Repository::create(&space, json!({"url": url, "secretName": "ssh"}));
    repository.says("Waiting", "Secret ssh does not exist");
    space.secret("ssh", json!({"identity": served("identity"), "known_hosts": served("known_hosts")}));
    repository.says("Retrying", "no branch or tag live");

    is_at(&stack, "Applied", &git::commit_to(&space.name, "live", &[("main.tf", &shared("two"))]));
    is_at(&stack, "Applied", &git::commit_to(&space.name, "live", &[("main.tf", &shared("three"))]));
    let bare = SERVED.join(format!("git/{}.git", space.name));
    run("git", &["-C", bare.to_str().unwrap(), "tag", "live", "main"]);
    repository.says("Retrying", "live is both a branch and a tag");
    run("git", &["-C", bare.to_str().unwrap(), "tag", "--delete", "live"]);
    repository.is("Watching");

    space.kubectl(&["delete", "configmap", "terrace-index-infra"]);
    until_true("another index", || space.get("configmaps", "terrace-index-infra").is_some());
    repository.is("Watching");
    linger();
    assert_eq!(runs(&stack), 2);
}
