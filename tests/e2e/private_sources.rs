//! Git, archives and registries, behind real servers that want credentials.

use std::fs;

use crate::support::{git::*, modules::*, *};

fn archive(file: &str, module: &str) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("main.tf"), module).unwrap();
    run("tar", &["-C", folder.path().to_str().unwrap(), "-czf", SERVED.join(file).to_str().unwrap(), "main.tf"]);
}

fn text(value: &str) -> String {
    format!("output \"text\" {{ value = \"{value}\" }}")
}

#[test]
#[ignore = "needs the test cluster"]
fn credentials_reach_every_source_and_what_the_module_calls() {
    let ssh = format!("ssh://{}@10.96.0.1:2222{}/git", served("ssh-user"), SERVED.display());
    let root = format!(
        r#"
        module "https" {{ source = "git::https://{HOST}/git/library.git?ref=main" }}
        module "ssh" {{ source = "git::{ssh}/library.git" }}
        module "registry" {{ source = "{HOST}/acme/greeting/null" }}
        module "pinned" {{ source = "./pinned" }}
        module "archive" {{ source = "./archive" }}
        module "listed" {{ source = "./listed" }}
        output "all" {{ value = [for m in [module.https, module.ssh, module.registry, module.pinned, module.archive, module.listed] : m.text] }}"#
    );
    let head = commit("root", &[("infra/main.tf", &root)]);
    let old = commit("library", &[("main.tf", &text("old"))]);
    commit("library", &[("main.tf", &text("new"))]);
    archive("public/greeting.tar.gz", &text("registry"));
    archive("files/module.tar.gz", &text("archive"));

    for engine in ENGINES {
        let space = Space::new(&format!("private-{engine}"));
        let mut spec = with(tracking(&space, "root"), json!({"engine": {"name": engine}, "path": "infra"}));
        space.secret("ssh", json!({"identity": served("identity").trim_end(), "known_hosts": served("known_hosts")}));
        spec["credentials"].as_array_mut().unwrap().push(json!({"host": "10.96.0.1:2222", "secretName": "ssh"}));
        spec["sources"].as_array_mut().unwrap().extend([
            json!({"git": {"url": format!("{ssh}/library.git"), "ref": old}, "into": "infra/pinned"}),
            json!({"module": {"address": format!("https://{HOST}/files/module.tar.gz")}, "into": "infra/archive"}),
            json!({"module": {"address": format!("{HOST}/acme/greeting/null"), "version": "~> 1.0"}, "into": "infra/listed"}),
        ]);
        let stack = space.stack("app", spec);
        let status = stack.is("Applied");
        assert_eq!(status["outputs"]["all"]["value"], json!(["new", "new", "registry", "old", "archive", "registry"]));
        assert_eq!([&status["sources"][0]["commit"], &status["sources"][1]["commit"]], [head.as_str(), old.as_str()]);

        let wrong = json!({"username": "terrace", "password": "wrong-password", "ca.crt": served("ca.crt")});
        let failed =
            stack.after(|| space.secret("https", wrong), "Retrying").saying("spec.sources[0]: git fetch failed");
        let logs = space.kubectl(&["logs", "-l", "terrace.dev/stack", "--tail=-1"]);
        for secret in ["wrong-password".into(), served("password"), served("token")] {
            assert!(!format!("{}{logs}", *failed).contains(&secret));
        }
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_root_module_can_come_from_an_archive() {
    archive(
        "files/root.tar.gz",
        "terraform {\n backend \"kubernetes\" {}\n}\nvariable \"required\" {}\noutput \"o\" { value = var.required }",
    );
    for engine in ENGINES {
        let space = Space::new(&format!("archive-{engine}"));
        let source = |file: &str| json!({"sources": [{"module": {"address": format!("https://{HOST}/files/{file}")}}]});
        let spec = with(tracking(&space, "unused"), json!({"engine": {"name": engine}, "vars": {"required": "given"}}));
        let stack = space.stack("app", with(spec, source("root.tar.gz")));
        assert_eq!(stack.is("Applied")["outputs"]["o"]["value"], "given");
        stack.edit(source("absent.tar.gz")).is("Retrying").saying("404");
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_new_commit_is_a_change_and_one_elsewhere_leaves_an_approval_alone() {
    let space = Space::new("commits");
    commit("tracked", &[("app/main.tf", VALUE)]);
    let stack = space.stack("app", with(tracking(&space, "tracked"), json!({"path": "app", "interval": "5s"})));
    stack.is("Applied");
    let second = commit("tracked", &[("app/terraform.tfvars", "value = \"two\"")]);
    let status = stack.until("the commit to be applied", |status| status["outputs"]["value"]["value"] == "two");
    assert_eq!([&status["sources"][0]["commit"], &status.condition("Drifted")["status"]], [second.as_str(), "False"]);

    let held = stack.edit(json!({"vars": {"name": "b"}, "interval": "0s"})).is("AwaitingApproval");
    let elsewhere = commit("tracked", &[("other/main.tf", "# unrelated"), ("app/README.md", "Words.")]);
    assert_eq!(stack.approve(&held).is("Applied")["sources"][0]["commit"], elsewhere);
}

#[test]
#[ignore = "needs the test cluster"]
fn sources_too_large_to_save_are_destroyed_from_their_commit() {
    let space = Space::with_world("too-large");
    let mut random = fastrand::Rng::with_seed(1);
    let noise: String = (0..1_500_000).map(|_| random.alphanumeric()).collect();
    commit("large", &[("main.tf", LOGGING), ("noise", &noise)]);
    let stack = space.stack("app", with(tracking(&space, "large"), json!({"deletionPolicy": "Destroy"})));
    assert_eq!(stack.is("Applied").saying("too large to save")["savedInputs"], "CommitOnly");
    commit("large", &[("main.tf", "no longer a module")]);
    let elsewhere = json!([{"git": {"url": format!("https://{HOST}/git/large.git"), "ref": "absent"}}]);
    stack.edit(json!({"sources": elsewhere})).delete("background").is_gone();
    assert_eq!(space.log(), ["create a", "destroy a"]);
}
