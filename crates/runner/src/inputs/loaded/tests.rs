use std::os::unix::fs::symlink;

use serde_json::json;

use super::*;

const OWN: &str = "envs/prod/app";
const MAIN: &str = "envs/prod/app/main.tf";
const UNIT: &str = "envs/prod/app/terragrunt.hcl";
const NEIGHBOURS: [&str; 7] = [
    "README.md",
    "envs/prod/app/own.txt",
    "envs/prod/vpc/main.tf",
    "modules/other/main.tf",
    "modules/vpc/main.tf",
    "policy/a.rego",
    "shared/a.json",
];

struct Sources {
    top: PathBuf,
    _guard: tempfile::TempDir,
}

impl Sources {
    fn with(files: &[(&str, &str)]) -> Self {
        let guard = tempfile::tempdir().unwrap();
        let top = guard.path().canonicalize().unwrap();
        for (name, text) in NEIGHBOURS.iter().map(|name| (*name, "")).chain(files.iter().copied()) {
            tree::write(&top, name, text).unwrap();
        }
        Self { top, _guard: guard }
    }

    fn plain(&self, path: &str, files: &[&str], spec: serde_json::Value) -> String {
        let folder = self.top.join(path).canonicalize().unwrap();
        let directory = Directory { top: &self.top, path, folder: &folder, files: files.into(), unit: None };
        of(&directory, &serde_json::from_value(spec).unwrap()).join(" ")
    }

    /// As if Terragrunt had copied `source` to `.terragrunt-cache/a/b`, and ran the engine in `db` there.
    fn unit(&self, source: &str) -> Vec<String> {
        let copy = self.top.join(OWN).join(".terragrunt-cache/a/b");
        tree::write(&self.top, copy.strip_prefix(&self.top).unwrap().join("vpc/main.tf"), "").unwrap();
        let folder = copy.join("db");
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("main.tf"), "module \"a\" { source = \"../vpc\" }").unwrap();
        let unit = Some(UnitSigns { source: Some(source), copy, values: &["../vpc".into(), "/".into()] });
        let directory = Directory { top: &self.top, path: OWN, folder: &folder, files: Vec::new(), unit };
        of(&directory, &serde_json::from_value(bare()).unwrap())
    }
}

fn bare() -> serde_json::Value {
    json!({"sources": []})
}

#[test]
fn common_strings_take_in_no_neighbour() {
    let strings = r#"locals {
        a = ["/", ".", "..", "", "*", "/*", "./", "${path.module}", "${path.root}/", "${var.a}/${var.b}"]
        c = ["vpc", "/shared"]
        b = replace(join("/", split(".", var.a)), "..", "arn:aws:s3:::${var.b}/*")
    }"#;
    let sources = Sources::with(&[
        (MAIN, &format!("module \"a\" {{ source = \"../../../modules/db\" }}\n{strings}")),
        ("modules/db/main.tf", &format!("module \"a\" {{ source = \"../vpc\" }}\n{strings}")),
        ("modules/vpc/a.tf", r#"locals { a = file("${path.module}/../vpc/main.tf") }"#),
        ("envs/prod/app/.terraform/modules/modules.json", r#"{"Modules": [{"Dir": ".terraform/modules/far"}]}"#),
        ("envs/prod/app/.terraform/modules/far/main.tf", strings),
    ]);
    assert_eq!(sources.plain(OWN, &[], bare()), "envs/prod/app modules/db modules/vpc");
}

#[test]
fn what_a_module_names_is_listed() {
    for (expression, expected) in [
        (r#"file("${path.module}/../../../shared/a.json")"#, "envs/prod/app shared/a.json"),
        (r#"file(format("%s/../../../shared/a.json", path.module))"#, "envs/prod/app shared/a.json"),
        (r#"fileexists("../later.json")"#, "envs/prod/app envs/prod/later.json"),
        (r#"fileset(path.module, "../../../shared/b*.json")"#, "envs/prod/app shared"),
        (r#""../../../shared/a${var.ending}""#, "envs/prod/app shared/a.json"),
        (r#""${dirname(path.cwd)}/vpc""#, "envs/prod/app envs/prod/vpc"),
        (r#"join("/", [path.module, "..", var.name])"#, "envs/prod"),
    ] {
        let sources = Sources::with(&[(MAIN, &format!("locals {{ a = {expression} }}"))]);
        assert_eq!(sources.plain(OWN, &[], bare()), expected, "{expression}");
    }
}

#[test]
fn a_link_counts_and_so_does_where_it_leads() {
    let sources = Sources::with(&[("shared/provider.tf", "")]);
    for (link, target) in [
        ("current", OWN),
        ("envs/prod/app/provider.tf", "../../../common/provider.tf"),
        ("common", "shared"),
        ("envs/prod/app/circle", "circle"),
        ("envs/prod/app/outside", "/etc"),
    ] {
        symlink(target, sources.top.join(link)).unwrap();
    }
    assert_eq!(sources.plain("current", &[], bare()), "common current envs/prod/app shared/provider.tf");
}

#[test]
fn what_the_spec_names_is_listed() {
    let sources = Sources::with(&[("envs/prod/a.tfvars", ""), ("backend.hcl", ""), ("tools/get.sh", "")]);
    let spec = json!({
        "sources": [],
        "runner": {"prepare": ["/bin/sh", "-c", "sh ../../../tools/get.sh && ls . /"]},
        "policy": {"checks": [{"name": "a", "command": ["conftest", "--policy=../../../policy", "-"]}]},
    });
    let expected = "backend.hcl envs/prod/a.tfvars envs/prod/app policy tools/get.sh";
    assert_eq!(sources.plain(OWN, &["../a.tfvars", "backend.hcl"], spec), expected);
}

#[test]
fn a_unit_loads_its_includes_and_its_module_but_not_its_dependencies() {
    let unit = r#"include { path = find_in_parent_folders("root.hcl") }
        dependency "vpc" { config_path = "../vpc" }
        inputs = { a = file("${get_repo_root()}/shared/${dependency.vpc.outputs.name}.json") }"#;
    let root = r#"locals { env = read_terragrunt_config(find_in_parent_folders("env.hcl")) }
        terraform {
          extra_arguments "a" { optional_var_files = ["${get_terragrunt_dir()}/../later.tfvars"] }
          before_hook "a" { execute = ["ls", "${get_repo_root()}/policy"] }
        }"#;
    let env = r#"locals { a = sops_decrypt_file("secrets.yaml") }"#;
    let files = [(UNIT, unit), ("envs/root.hcl", root), ("envs/prod/env.hcl", env)];
    let expected = "envs/prod/app envs/prod/env.hcl envs/prod/later.tfvars envs/prod/root.hcl envs/prod/secrets.yaml \
                    envs/root.hcl modules/db modules/vpc policy shared";
    assert_eq!(Sources::with(&files).unit("../../../modules//db").join(" "), expected);
    assert_eq!(Sources::with(&[(UNIT, "")]).unit("git::https://example.com/modules.git//db?ref=1"), [OWN]);
}

#[test]
fn a_unit_that_may_read_anything_loads_everything() {
    for unit in [r#"locals { a = read_terragrunt_config("../${get_env("A")}.hcl") }"#, "a = file(run_cmd(\"a\"))", "{"]
    {
        assert_eq!(Sources::with(&[(UNIT, unit)]).unit(""), [""], "{unit}");
    }
}
