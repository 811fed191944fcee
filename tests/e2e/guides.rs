//! The guides' own commands, and what `adopt` must refuse or resume.

use std::{fs, os::unix::fs::symlink, process::Command};

use tempfile::TempDir;

use crate::support::{
    PROJECT, Parent, Release, Space, Value, json, kubectl,
    manifests::{claim, deployment, idle, logging_hook},
    try_run, with,
};

/// A reader with a clone, who goes through one guide.
struct Reader {
    folder: TempDir,
    guide: String,
}

impl Reader {
    fn of(guide: &str) -> Self {
        let folder = TempDir::new().unwrap();
        for name in ["examples", "manifests", "tests"] {
            symlink(format!("{PROJECT}/{name}"), folder.path().join(name)).unwrap();
        }
        Self { folder, guide: fs::read_to_string(format!("{PROJECT}/docs/{guide}")).unwrap() }
    }

    /// Runs the commands under a heading, and returns all that they print.
    fn does(&self, heading: &str) -> String {
        let section = self.guide.split("\n## ").find(|section| section.starts_with(&format!("{heading}\n"))).unwrap();
        let section = section.replace("<!-- not run -->\n```sh", "```");
        let blocks: Vec<&str> =
            section.split("```sh\n").skip(1).map(|block| block.split("```").next().unwrap()).collect();
        assert!(!blocks.is_empty());
        // The test cluster can pull no image, which its overlay allows for.
        let script = blocks.concat().replace("--kustomize manifests\n", "--kustomize tests/cluster/overlay\n");
        let script = format!("{{\n(set -euxo pipefail\n{script})\n}} >log 2>&1");
        let result = try_run(Command::new("bash").args(["-c", &script]).current_dir(&self.folder), "");
        let log = fs::read_to_string(self.folder.path().join("log")).unwrap();
        assert!(result.is_ok(), "{heading}:\n{log}");
        log
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn the_first_guide_leads_to_an_apply() {
    let reader = Reader::of("guide-start.md");
    reader.does("Install");
    reader.does("Check");
    let log = reader.does("Apply");
    assert!(log.contains("Hello, world!") && log.contains("Hello, Terrace!"), "{log}");
}

#[test]
#[ignore = "needs the test cluster"]
fn the_helm_guide_leads_to_an_upgrade_and_back_with_no_other_restart() {
    let reader = Reader::of("guide-helm.md");
    let get = |what: &str, path: &str| {
        kubectl(&["get", what, "--namespace", "diary", "--output", &format!("jsonpath={path}")])
    };
    let rollout = r"{.metadata.uid} {.metadata.annotations.deployment\.kubernetes\.io/revision} {..image}";
    let running = || (get("deployment/diary", rollout), get("secret/diary", "{.data}"));
    reader.does("# From Helm, and back");
    let installed = running();
    let log = reader.does("Adopt");
    assert!(log.contains("No Job would run") && !log.contains("my-own") && !log.contains("create from"), "{log}");
    assert_eq!(running(), installed);

    let log = reader.does("Upgrade");
    assert!(log.contains("pre-upgrade/diary-migrate") && log.contains("Started Job diary-migrate"), "{log}");
    assert!(running().0.ends_with(" 2 docker.io/library/busybox:1.37"), "{:?}", running());
    reader.does("Roll back");
    let rolled_back = running();
    assert!(rolled_back.0.ends_with(":1.36") && rolled_back.1 == installed.1, "{rolled_back:?}");
    reader.does("The way back");
    assert_eq!((running(), get("releases", "{.items}")), (rolled_back, "[]".into()));
}

#[test]
#[ignore = "needs the test cluster"]
fn the_guide_for_rendered_manifests_leads_to_an_upgrade_and_back_with_no_other_restart() {
    let reader = Reader::of("guide-import.md");
    let get = |what: &str, path: &str| {
        kubectl(&["get", what, "--namespace", "notes", "--output", &format!("jsonpath={path}")])
    };
    let processes = || {
        let running = "{range .items[?(@.metadata.labels.app)]}{.metadata.deletionTimestamp}{.status.containerStatuses[0].containerID} {end}";
        get("pods", running).split(' ').filter(|it| it.starts_with("containerd")).collect::<Vec<_>>().join(" ")
    };
    reader.does("# From rendered manifests");
    let installed = processes();
    assert_eq!(installed.split(' ').count(), 2);
    assert!(reader.does("Import what is live").contains("Left out: Secret notes"));

    let log = reader.does("Adopt");
    assert!(log.contains("Deployment notes: unchanged") && log.contains("owner=helm,name=notes"), "{log}");
    assert_eq!(
        (processes(), get("jobs", "{.items}"), get("release/notes", "{.spec.adopt}")),
        (installed.clone(), "[]".into(), String::new())
    );
    assert_eq!(get("configmap/notes", "{.data}"), r#"{"SIGN_UP":"off","UMASK":"0027"}"#);

    let log = reader.does("Upgrade");
    assert!(
        log.contains("migrate from 1.36 to 1.37") && !log.contains("create from") && !log.contains("Warning:"),
        "{log}"
    );
    let upgraded = processes();
    assert_ne!(upgraded, installed);

    reader.does("The way back");
    assert_eq!((processes(), get("jobs,controllerrevisions", "{.items}")), (upgraded, "[]".into()));
    let chart = format!("{PROJECT}/examples/chart");
    crate::support::run("helm", &["upgrade", "notes", &chart, "--namespace", "notes", "--set", "tag=1.36", "--wait"]);
    assert!(get("deployment/notes", "{..image}").ends_with(":1.36"));
}

#[test]
#[ignore = "needs the test cluster"]
fn adopt_refuses_a_restart_resumes_and_can_be_undone() {
    let space = Space::with_world("adopt");
    let at = |version: &str| {
        let mut web = deployment("web", idle());
        web["spec"]["template"]["spec"]["containers"][0]["image"] = format!("localhost/busybox:{version}").into();
        web
    };
    let data = claim(&space, "data");
    let apply = |object: &Value| space.try_kubectl(&["apply", "-f", "-"], &object.to_string()).unwrap();
    for object in [&at("1.0.0"), &data] {
        apply(object);
    }
    space.kubectl(&["rollout", "status", "deployment/web"]);
    let before = space.processes_of("web");
    let hooks =
        json!({"preInstall": [logging_hook(&space, "create")], "preUpgrade": [logging_hook(&space, "migrate")]});
    let file = |web: Value| {
        let spec = json!({"image": "localhost/busybox:2.0.0", "resources": [web, data], "hooks": hooks});
        json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Release", "metadata": {"name": "shop"}, "spec": spec})
    };
    let adopt = |file: &Value, flags: &[&str]| {
        try_run(Command::new("terrace").args(["adopt", "-", "-n", &space.name]).args(flags), &file.to_string())
    };
    let edited = with(at("2.0.0"), json!({"spec": {"template": {"metadata": {"annotations": {"a": "b"}}}}}));
    assert!(adopt(&file(edited), &["--yes"]).unwrap_err().contains("a Pod template differs"));
    let moved = with(at("2.0.0"), json!({"spec": {"selector": {"matchLabels": {"a": "b"}}}}));
    assert!(adopt(&file(moved), &["--yes"]).unwrap_err().contains("Deployment web cannot become what the file says"));
    let file = file(at("2.0.0"));
    assert!(adopt(&file, &[]).unwrap_err().contains("Add --yes"));
    assert!(space.names("releases").is_empty());

    // As if a GitOps tool had applied the file first, and an earlier try had got as far as the claim.
    space.try_kubectl(&["apply", "--server-side", "-f", "-"], &file.to_string()).unwrap();
    let release = Release::existing(&space, "shop");
    release.is("Waiting");
    space.kubectl(&["label", "pvc/data", &format!("controller-uid={}", space.uid("releases", "shop"))]);
    assert!(adopt(&file, &["--yes"]).unwrap().contains("The file has localhost/busybox:2.0.0"));
    assert!(adopt(&file, &["--yes"]).unwrap().contains("already has all"));
    release.runs("localhost/busybox:1.0.0");
    assert_eq!((space.processes_of("web"), space.log()), (before, vec![]));

    space.try_kubectl(&["apply", "--server-side", "-f", "-"], &file.to_string()).unwrap();
    release.runs("localhost/busybox:2.0.0");
    let upgraded = space.processes_of("web");
    space.kubectl(&["delete", "release/shop", "--cascade=orphan"]);
    apply(&with(at("2.0.0"), json!({"metadata": {"annotations": {"by": "kubectl"}}})));
    let renamed = with(file.clone(), json!({"metadata": {"name": "other"}}));
    assert!(adopt(&renamed, &["--yes"]).unwrap_err().contains("a Pod template differs"));
    adopt(&file, &["--yes"]).unwrap();
    assert_eq!((space.processes_of("web"), space.log()), (upgraded, vec!["migrate Upgrade 1.0.0>2.0.0".to_string()]));
    space.kubectl(&["delete", "release/shop"]);
    crate::support::until_true("the Deployment to go", || space.names("deployments").is_empty());
    assert!(space.get("persistentvolumeclaims", "data").unwrap()["metadata"]["deletionTimestamp"].is_null());
}
