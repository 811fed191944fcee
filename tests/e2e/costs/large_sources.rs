//! What a run fetches from a large monorepo.

use std::{fs, os::unix::fs::symlink};

use super::last_log;
use crate::{
    repositories::{Repository, in_envs, team},
    support::*,
};

const PARTIAL: &str = "only the files that the module may read were fetched";
const WHOLE: &str = "so the sources were fetched whole";
const NOISE_BYTES: usize = 600 * 8000;

const APP: &str = r#"
module "greeting" { source = "../../modules/greeting" }
variable "size" {}
resource "terraform_data" "main" { input = "${module.greeting.text} ${var.size} ${file("linked.txt")}" }
output "all" { value = terraform_data.main.output }
"#;
/// The paths are in a file of data, where no estimate looks.
const INDIRECT: &str = r#"
locals { paths = jsondecode(file("paths.json")) }
output "count" { value = length(fileset(local.paths.folder, "*/data")) }
output "exists" { value = fileexists(local.paths.file) }
"#;
const PATHS: &str = r#"{"folder": "../../services", "file": "../../assets/far.txt"}"#;

/// Other people's files, which do not compress.
fn noise() -> Vec<(String, String)> {
    let mut random = fastrand::Rng::with_seed(1);
    let file =
        |index| (format!("services/{index}/data"), (0..NOISE_BYTES / 600).map(|_| random.alphanumeric()).collect());
    (0..600).map(file).collect()
}

fn with_noise<'a>(noise: &'a [(String, String)], more: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
    let shared = [
        ("modules/greeting/main.tf", r#"output "text" { value = file("${path.module}/../../assets/a greeting.txt") }"#),
        ("assets/a greeting.txt", "hello"),
        ("assets/target.txt", "linked"),
        ("assets/far.txt", "far"),
        ("sizes/large.tfvars", "size = 3"),
    ];
    noise.iter().map(|(name, text)| (name.as_str(), text.as_str())).chain(shared).chain(more.iter().copied()).collect()
}

/// A repository on the plain Git server, which leaves files out only if `settings` say so.
fn serve(space: &Space, files: &[(&str, &str)], settings: &[&str]) -> Value {
    let app = git::SERVED.join(format!("work/{}/envs/app", space.name));
    fs::create_dir_all(&app).unwrap();
    symlink("../../assets/target.txt", app.join("linked.txt")).unwrap();
    git::commit(&space.name, &with_noise(&noise(), &[&[("envs/app/main.tf", APP)], files].concat()));
    let bare = git::SERVED.join(format!("git/{}.git", space.name));
    for (name, value) in settings.iter().filter_map(|setting| setting.split_once('=')) {
        run("git", &["-C", bare.to_str().unwrap(), "config", name, value]);
    }
    with(git::tracking(space, &space.name), json!({"retry": {"maxAttempts": 1}}))
}

fn app() -> Value {
    json!({"path": "envs/app", "varsFrom": [{"file": "sizes/large.tfvars"}], "deletionPolicy": "Destroy"})
}

/// By the server's log, which it writes every few seconds.
fn bytes_served(space: &Space) -> usize {
    std::thread::sleep(std::time::Duration::from_secs(5));
    let log = fs::read_to_string(format!("{}/logs/https-access.log", std::env::var("CLUSTER_DIR").unwrap())).unwrap();
    let own = log.lines().filter(|line| line.contains(&format!("/git/{}.git/", space.name)));
    own.filter_map(|line| line.split(' ').nth(9)?.parse::<usize>().ok()).sum()
}

#[test]
#[ignore = "needs the test cluster"]
fn a_run_fetches_what_its_module_names_and_that_is_enough_to_destroy() {
    let space = Space::new("partial");
    let named = json!({"runner": {"env": [{"name": "SOME_CONFIG_FILE", "value": "/terrace/work/assets/far.txt"}]}});
    let stack = space.stack("app", with(with(serve(&space, &[], &["uploadpack.allowFilter=true"]), app()), named));
    let status = stack.is("Applied");
    assert_eq!([&status["outputs"]["all"]["value"], &status["savedInputs"]], ["hello 3 linked", "Complete"]);
    // Two modules, a file of variables, and three files that are named or linked to.
    assert!(last_log(&space, &stack).contains(&format!("{PARTIAL}: 6.")), "{}", last_log(&space, &stack));
    let bytes = bytes_served(&space);
    assert!((1..NOISE_BYTES / 50).contains(&bytes), "{bytes}");

    fs::remove_dir_all(git::SERVED.join("git/partial.git")).unwrap();
    stack.delete("background").is_gone();
}

#[test]
#[ignore = "needs the test cluster"]
fn a_file_that_no_estimate_finds_changes_no_result() {
    let space = Space::new("partial-missed");
    let reading = format!("{INDIRECT}output \"text\" {{ value = file(local.paths.file) }}");
    let forgiving = format!("{INDIRECT}output \"text\" {{ value = try(file(local.paths.file), \"none\") }}");
    let running = r#"resource "terraform_data" "main" {
        provisioner "local-exec" { command = "sh script" }
    }"#;
    let files = [
        ("envs/listing/main.tf", INDIRECT),
        ("envs/listing/paths.json", PATHS),
        ("envs/reading/main.tf", &reading),
        ("envs/reading/paths.json", PATHS),
        ("envs/forgiving/main.tf", &forgiving),
        ("envs/forgiving/paths.json", PATHS),
        ("envs/template/main.tf", r#"output "text" { value = templatefile("text.tftpl", {}) }"#),
        ("envs/template/text.tftpl", r#"${try(file("../../assets/far.txt"), "none")}"#),
        ("envs/running/main.tf", running),
        ("envs/running/script", "grep far ../../assets/far.txt"),
        ("policy/check", "cat ../../assets/far.txt"),
    ];
    let tracking = serve(&space, &files, &["uploadpack.allowFilter=true"]);
    let stack = |folder: &str| space.stack(folder, with(tracking.clone(), json!({"path": format!("envs/{folder}")})));

    let listing = stack("listing");
    listing.is("Applied");
    assert_eq!(listing.outputs(), json!({"count": "600", "exists": "true"}));
    assert!(!last_log(&space, &listing).contains(WHOLE));
    let whole = json!({"runner": {"env": [{"name": "FETCH_WHOLE_SOURCES", "value": "true"}]}});
    let hash = listing.status()["sources"][0]["hash"].clone();
    listing.after(|| _ = listing.edit(whole), "Applied");
    assert_eq!(listing.status()["sources"][0]["hash"], hash);
    assert!(!last_log(&space, &listing).contains(PARTIAL));
    for (folder, cause) in [
        ("reading", "does not name"),
        ("forgiving", "inside `try`"),
        ("template", "inside `try`"),
        ("running", "a provisioner"),
    ] {
        let stack = stack(folder);
        let status = stack.is("Applied");
        assert!(folder == "running" || status["outputs"]["text"]["value"] == "far");
        assert!(last_log(&space, &stack).lines().any(|line| line.contains(cause) && line.contains(WHOLE)), "{folder}");
    }
    let checks = json!([{"name": "reads", "command": ["sh", "../../policy/check"], "then": "Deny"}]);
    let checked = space.stack("checked", with(with(tracking, app()), json!({"policy": {"checks": checks}})));
    checked.is("Applied");
    checked.delete("background").is_gone();
}

#[test]
#[ignore = "needs the test cluster"]
fn a_server_that_cannot_or_will_not_leave_files_out_sends_them_once_and_the_hash_is_the_same() {
    let (able, unwilling) = ("uploadpack.allowFilter=true", "uploadpackfilter.blob:none.allow=false");
    let hashes = [("able", &[able][..]), ("unable", &[]), ("unwilling", &[able, unwilling])].map(|(name, settings)| {
        let space = Space::new(&format!("partial-{name}"));
        let status = space.stack("app", with(serve(&space, &[], settings), app())).is("Applied");
        assert_eq!(status["outputs"]["all"]["value"], "hello 3 linked");
        let bytes = bytes_served(&space);
        assert_eq!((NOISE_BYTES / 2..NOISE_BYTES).contains(&bytes), name != "able", "{bytes}");
        status["sources"][0]["hash"].clone()
    });
    assert_eq!([&hashes[1], &hashes[2]], [&hashes[0]; 2]);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_pull_request_on_gitea_is_merged_without_the_other_files_and_keeps_its_plans_id() {
    let (space, project, spec) = team(Space::new("partial-pull"));
    let module = |name: &str, more: &str| {
        let call = "module \"greeting\" { source = \"../../modules/greeting\" }";
        let resource = format!("triggers_replace = \"${{module.greeting.text}} {name}\"");
        format!("resource \"terraform_data\" \"main\" {{\n{resource}\n}}\n\n\n\n{call}\n{more}")
    };
    project.push("main", &with_noise(&noise(), &[("envs/db/main.tf", &module("one", ""))]));
    Repository::create(&space, with(spec, in_envs(json!({}))));
    let stack = Stack::existing(&space, "envs-db");
    stack.is("Applied");

    // Both sides change the file, so the merge has a content that no server has.
    let pull = project.open("two", &[("envs/db/main.tf", &module("two", ""))]);
    let base = project.push("main", &[("envs/db/main.tf", &module("one", "output \"more\" { value = 1 }\n"))]);
    stack.until("the base", |it| it.reason() == "Applied" && it["sources"][0]["commit"] == base);
    project.push("two", &[("README.md", "Another push.")]);
    pull.says(&["1 to approve", "hello two", &project.git("rev-parse HEAD")[..7]]);
    assert!(space.kubectl(&["logs", "-l", "terrace.dev/proposal", "-c", "plan", "--tail=-1"]).contains(PARTIAL));
    pull.approve("reviewer");
    pull.merge("merge");
    pull.says(&["1 applied"]);
    assert!(last_log(&space, &stack).contains(PARTIAL));
}
