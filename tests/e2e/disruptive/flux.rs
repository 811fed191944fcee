//! Flux sources, with `manifests/overlays/flux`. The test does source-controller's part.

use std::{
    fs,
    path::PathBuf,
    process::{Child, Command},
};

use super::install;
use crate::{
    bare_kinds::install_bare_kinds,
    support::{modules::*, *},
};

const KINDS: [(&str, &str); 3] =
    [("GitRepository", "gitrepositories"), ("OCIRepository", "ocirepositories"), ("Bucket", "buckets")];
const SERVER: &str = "10.96.0.1:9090";

/// Puts the plain installation back when it is dropped.
struct Flux {
    folder: PathBuf,
    server: Child,
}

impl Flux {
    fn install(folder: PathBuf) -> Self {
        install_bare_kinds("source.toolkit.fluxcd.io", "v1", &KINDS);
        fs::create_dir(&folder).unwrap();
        let busybox = format!("{}/rootfs/bin/busybox", std::env::var("CLUSTER_DIR").unwrap());
        let server = Command::new(busybox).args(["httpd", "-f", "-p", SERVER, "-h"]).arg(&folder).spawn().unwrap();
        let flux = Self { folder, server };
        install("e2e/disruptive/flux");
        flux
    }

    /// Serves an archive of one file.
    fn artifact(&self, revision: &str, algorithm: &str, (file, text): (&str, &str)) -> Value {
        let folder = self.folder.to_str().unwrap();
        fs::write(self.folder.join(file), text).unwrap();
        let archive = format!("{folder}/{revision}.tar.gz");
        run("tar", &["-czf", &archive, "-C", folder, file]);
        self.describe(revision, algorithm)
    }

    /// Serves `bytes` zeros, which are no archive.
    fn zeros(&self, revision: &str, bytes: u64) -> Value {
        fs::File::create(self.folder.join(format!("{revision}.tar.gz"))).unwrap().set_len(bytes).unwrap();
        self.describe(revision, "sha256")
    }

    fn describe(&self, revision: &str, algorithm: &str) -> Value {
        let sum = run(&format!("{algorithm}sum"), &[&format!("{}/{revision}.tar.gz", self.folder.display())]);
        let digest = format!("{algorithm}:{}", sum.split(' ').next().unwrap());
        json!({"url": format!("http://{SERVER}/{revision}.tar.gz"), "digest": digest, "revision": revision})
    }
}

impl Drop for Flux {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
        install("cluster/overlay");
    }
}

fn publish(space: &Space, kind: &str, artifact: &Value) {
    space.apply(json!({
        "apiVersion": "source.toolkit.fluxcd.io/v1", "kind": kind, "metadata": {"name": "infra"},
        "status": if artifact.is_null() { json!({}) } else { json!({"artifact": artifact}) },
    }));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_stack_follows_the_digest_of_an_artifact_and_is_destroyed_without_it() {
    let space = Space::with_world("flux");
    let sources = KINDS.map(|(kind, _)| json!({"flux": {"kind": kind, "name": "infra"}}));
    let spec = json!({"sources": sources, "deletionPolicy": "Destroy", "retry": {"maxAttempts": 1}, "interval": "0s"});
    // No run's Pod starts without this folder.
    let gate = space.world("gate");
    fs::create_dir(&gate).unwrap();
    let runner = json!({
        "volumes": [space.volumes()[0], {"name": "gate", "hostPath": {"path": gate, "type": "Directory"}}],
        "volumeMounts": [{"name": "world", "mountPath": "/world"}, {"name": "gate", "mountPath": "/gate"}],
    });
    let stack = space.stack("app", with(spec, json!({"runner": runner})));
    stack.says("InvalidSpec", "manifests/overlays/flux");

    let flux = Flux::install(space.world("artifacts"));
    stack.edit(json!({"timeout": "10m"})).says("Waiting", "GitRepository infra does not exist");
    let names =
        |revision, names: &str| flux.artifact(revision, "sha256", ("a.auto.tfvars", &format!("names = {names}")));
    let first = names("first", r#"["a"]"#);
    publish(&space, "GitRepository", &first);
    publish(&space, "OCIRepository", &flux.artifact("module", "sha512", ("main.tf", THINGS)));
    publish(&space, "Bucket", &Value::Null);
    stack.says("Waiting", "Bucket infra has no artifact");
    publish(&space, "Bucket", &flux.artifact("notes", "sha384", ("notes.txt", "")));
    stack.says("Failed", "may not read GitRepository infra");
    space.kubectl(&["apply", "--kustomize", &format!("{PROJECT}/tests/e2e/disruptive/flux/runner")]);
    let applied = stack.run_again("Applied");
    assert_eq!([0, 1, 2].map(|index| applied["sources"][index]["revision"].clone()), ["first", "module", "notes"]);
    assert_eq!(space.things(), ["a"]);

    stack.jobs_have_ended();
    let jobs = space.names("jobs");
    publish(&space, "GitRepository", &with(first.clone(), json!({"lastUpdateTime": "2030-01-01T00:00:00Z"})));
    linger();
    assert_eq!(space.names("jobs"), jobs);

    let second = names("second", r#"["a", "b"]"#);
    for (fault, words) in [
        (json!({"digest": format!("sha256:{}", "0".repeat(64))}), second["digest"].as_str().unwrap()),
        (json!({"digest": "blake3:00"}), "--artifact-digest-algo"),
        (json!({"url": format!("http://{SERVER}/gone.tar.gz"), "digest": "sha256:00"}), "404"),
        (flux.zeros("too-large", (256 << 20) + 1), "it is larger than 256 MiB"),
        (flux.zeros("largest", 256 << 20), "it is not a whole gzipped tar"),
        (flux.artifact("bomb", "sha256", ("zeros", &"\0".repeat(1 << 30))), "it unpacks to more than 1024 MiB"),
    ] {
        stack.after(|| publish(&space, "GitRepository", &with(second.clone(), fault)), "Failed").saying(words);
        assert_eq!(space.things(), ["a"]);
    }

    // A run that is ordered for one artifact and finds the next records the one that it ran, so no other run follows.
    fs::remove_dir(&gate).unwrap();
    let jobs = space.names("jobs");
    publish(&space, "GitRepository", &first);
    let ordered =
        until("a Job", || space.names("jobs").into_iter().find(|job| !jobs.contains(job)).ok_or_else(String::new));
    publish(&space, "GitRepository", &second);
    fs::create_dir(&gate).unwrap();
    let applied = stack.is("Applied");
    assert_eq!((&applied["sources"][0]["revision"], &applied["lastRun"]["job"]), (&json!("second"), &json!(ordered)));
    assert_eq!(space.things(), ["a", "b"]);

    space.kubectl(&["delete", "gitrepositories,ocirepositories,buckets", "--all"]);
    stack.says("Waiting", "GitRepository infra does not exist");
    stack.delete("background").is_gone();
    assert_eq!(space.things(), [""; 0]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_chart_follows_an_artifact_with_the_rights_of_the_default_account() {
    let space = crate::charts::space("flux-chart");
    let flux = Flux::install(space.world("artifacts"));
    let template =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {colour: {{ .Values.colour }} }}";
    let files = json!({"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "templates/map.yaml": template});
    let sources = json!([{"files": files}, {"flux": {"kind": "OCIRepository", "name": "infra"}}]);
    let release = space.release("shop", json!({"chart": {"sources": sources}, "interval": "0s"}));
    release.says("Waiting", "OCIRepository infra does not exist");

    for (revision, colour) in [(1, "red"), (2, "green")] {
        let artifact = flux.artifact(colour, "sha256", ("values.yaml", &format!("colour: {colour}")));
        publish(&space, "OCIRepository", &artifact);
        release.until(colour, |status| status.reason() == "Deployed" && status["current"]["revision"] == revision);
        assert_eq!(space.get("configmaps", "settings").unwrap()["data"]["colour"], colour);
    }
    release.delete("background").is_gone();
}
