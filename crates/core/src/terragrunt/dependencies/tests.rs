use std::fmt::Write;

use super::*;

const UNIT: &str = "live/prod/app/terragrunt.hcl";
const ENV: (&str, &str) = (
    "live/prod/env.hcl",
    "locals {\n name = \"prod\"\n here = get_terragrunt_dir()\n from = get_original_terragrunt_dir()\n\
     id = run_cmd(\"id\")\n}\n\
     inputs = { net = \"vpc\", token = get_env(\"TOKEN\") }",
);

fn with<T>(files: &[(&str, &str)], ask: impl FnOnce(&mut Units) -> T) -> T {
    let paths = files.iter().map(|(path, _)| (*path).into()).collect();
    let read = files.iter().filter(|(path, _)| may_read(path));
    let texts = read.map(|(path, text)| ((*path).into(), (*text).into())).collect();
    ask(&mut Units::new(Files { paths: &paths, texts: &texts }))
}

/// The dependencies of `live/prod/app`, or what is said of them.
fn found(files: &[(&str, &str)]) -> String {
    with(files, |units| units.dependencies("live/prod/app")).map_or_else(|clause| clause, |all| all.join(" "))
}

fn leads_to(config_path: &str) -> String {
    let unit = format!(
        "include \"root\" {{\n path = find_in_parent_folders(\"root.hcl\")\n expose = true\n}}\n\
         locals {{\n env = read_terragrunt_config(find_in_parent_folders(\"env.hcl\"))\n again = local.again\n}}\n\
         dependency \"a\" {{\n config_path = {config_path}\n}}"
    );
    let root = ("live/root.hcl", "locals { key = path_relative_to_include() }");
    found(&[(UNIT, &unit), root, ENV, ("live/net.yaml", "net: vpc"), ("live/prod/vpc/terragrunt.hcl", "")])
}

#[test]
fn a_path_may_be_computed() {
    for expression in [
        r#""../vpc/""#,
        r#""../vpc/terragrunt.hcl""#,
        r#"find_in_parent_folders("vpc")"#,
        r#""${get_terragrunt_dir()}/../vpc""#,
        r#""${get_repo_root()}/live/${local.env.locals.name}/vpc""#,
        r#""${get_path_to_repo_root()}/${dirname(get_path_from_repo_root())}/vpc""#,
        r#""${get_parent_terragrunt_dir()}/${dirname(include.root.locals.key)}/vpc""#,
        r#""${path_relative_from_include()}/${split("/", path_relative_to_include())[0]}/vpc""#,
        r#"format("%s/%s", local.env.locals.here, local.env.inputs.net)"#,
        r#""${local.env.locals.from}/../vpc""#,
        r#""../../${merge(local.env.locals, {a = 1}).name}/vpc""#,
        r#""../${yamldecode(file(find_in_parent_folders("net.yaml")))["net"]}""#,
        r#"try(local.env.locals.absent, find_in_parent_folders("absent"), "../vpc")"#,
        r#"1 + 2 * 3 == 7 && !fileexists("x") ? "../vpc" : get_env("A")"#,
        r#"[for name in ["db", "VPC"] : "../${lower(name)}" if name != "db"][0]"#,
    ] {
        assert_eq!(leads_to(expression), "live/prod/vpc", "{expression}");
    }
    assert_eq!(leads_to("get_repo_root()"), ".");
}

#[test]
fn what_is_not_known_is_named_with_its_file() {
    let command = "live/prod/env.hcl calls run_cmd(), whose result is not known before a run";
    assert_eq!(leads_to(r#"try(local.env.locals.id, "../vpc")"#), command);
    for (expression, cause) in [
        (r#"get_env("A", "../vpc")"#, "calls get_env(), whose result is not known before a run"),
        (r#""../../../../other""#, "has a dependency outside the repository"),
        (r#""../${basename(get_repo_root())}""#, "has a dependency outside the repository"),
        (r#"find_in_parent_folders("db")"#, "looks for db, which no folder above has"),
        ("local.again", "has a value that refers to itself, or is nested too deeply"),
        ("[", "cannot be parsed at line 11"),
    ] {
        assert_eq!(leads_to(expression), format!("{UNIT} {cause}"));
    }
}

#[test]
fn includes_are_merged_by_their_strategy() {
    let common = "dependency \"a\" { config_path = \"../a\" }\ndependency \"b\" { config_path = \"../b\" }\n\
                  dependency \"c\" {\n config_path = \"../c\"\n enabled = false\n}\n\
                  dependencies { paths = [\"../d\"] }";
    for (strategy, expected) in [("no_merge", "b2 c2 e"), ("shallow", "a b2 c2 d e"), ("deep", "a b2 d e")] {
        let unit = format!(
            "include {{\n path = \"../../common.hcl\"\n merge_strategy = \"{strategy}\"\n}}\n\
             dependency \"b\" {{ config_path = \"../b2\" }}\ndependency \"c\" {{ config_path = \"../c2\" }}\n\
             dependencies {{ paths = [\"../e\"] }}"
        );
        assert_eq!(found(&[(UNIT, &unit), ("live/common.hcl", common)]).replace("live/prod/", ""), expected);
    }
}

#[test]
fn each_form_of_file_is_read() {
    let windows = "\u{feff}dependency \"a\" {\r\n config_path = \"../vpc\"\r\n}\r\n";
    assert_eq!(found(&[(UNIT, windows)]), "live/prod/vpc");
    let json = r#"{"locals": {"a": "vpc"}, "dependency": {"a": {"config_path": "../${local.a}"}},
        "dependencies": [{"paths": ["../db"]}]}"#;
    assert_eq!(found(&[("live/prod/app/terragrunt.hcl.json", json)]), "live/prod/db live/prod/vpc");
    let values = ("live/prod/app/terragrunt.values.hcl", "vpc = \"../vpc\"");
    assert_eq!(found(&[(UNIT, "dependency \"a\" { config_path = values.vpc }"), values]), "live/prod/vpc");
    assert_eq!(found(&[("live/prod/app/main.tf", "")]), "");
}

#[test]
fn no_file_takes_endless_work_or_stack() {
    let chain = |step: &str, length: usize| {
        let mut text = "dependencies { paths = local.a0 }\nlocals {\n".to_owned();
        for link in 0..length {
            writeln!(text, "a{link} = {}", step.replace('@', &format!("local.a{}", link + 1))).unwrap();
        }
        text + &format!("a{length} = \"{}\"\n}}", "x".repeat(200))
    };
    let nested = |open: &str, close: &str, depth| format!("{}1{}", open.repeat(depth), close.repeat(depth));
    let mut cases = vec![
        (chain("@", 3000), "nested too deeply"),
        (chain("\"${@}${@}${@}\"", 25), "too much work"),
        (chain("[@, @, @]", 25), "too much work"),
        (chain("replace(@, \"x\", @)", 9), "too much work"),
        (format!("# {}", "x".repeat(300_000)), "larger than"),
        (format!("a = {{{}}}", "a=1,".repeat(30_000)), "too large in all"),
        ("include { path = \"terragrunt.hcl\" }".into(), "has an include itself"),
        ("include { path = get_parent_terragrunt_dir() }".into(), "refers to itself"),
        (chain("read_terragrunt_config(\"terragrunt.hcl\").locals.a0", 1), "refers to itself"),
        (chain(&format!("yamldecode(\"{}\")", nested("[", "]", 20_000)), 1), "cannot decode"),
    ];
    for (open, close) in [("[", "]"), ("(", ")"), ("f(", ")"), ("{a=", "}"), ("\"${", "}\""), ("!", ""), ("a?b:", "")] {
        cases.push((format!("a = {}", nested(open, close, 10_000)), "cannot be parsed"));
    }
    for (text, expected) in cases {
        let clause = found(&[(UNIT, &text)]);
        assert!(clause.contains(expected), "{text:.80}: {clause}");
    }
}

#[test]
fn a_file_that_is_only_there_for_others_is_no_unit() {
    let files = [
        ("terragrunt.hcl", "locals {}"),
        ("live/terragrunt.hcl", "terraform { source = \"../module\" }"),
        ("live/app/terragrunt.hcl", "include { path = find_in_parent_folders() }"),
        ("live/app/.terragrunt-cache/a/terragrunt.hcl", ""),
        ("net/terragrunt.hcl", ""),
        ("net/main.tf", ""),
        ("net/broken/terragrunt.hcl", "{"),
        ("module/main.tf", ""),
    ];
    let folders = [".", "live", "live/app", "live/app/.terragrunt-cache/a", "net", "net/broken", "module"];
    let units: Vec<_> = with(&files, |units| folders.into_iter().filter(|folder| units.is_unit(folder)).collect());
    assert_eq!(units, ["live/app", "net", "net/broken"]);
}
