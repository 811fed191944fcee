//! A Stack whose `path` is a Terragrunt unit runs with the real Terragrunt, under the same policy as any module.

use std::{fs, sync::LazyLock};

use crate::support::{aws::Aws, *};

const PASSWORD: &str = "0pen-sesame-4711";

const PROVIDER: &str = r#"
generate "provider" {
  path      = "provider.tf"
  if_exists = "overwrite"
  contents  = "provider \"aws\" { skip_metadata_api_check = true }"
}
"#;

/// The engine does not know `skip_bucket_versioning`, so Terragrunt must leave it out.
const REMOTE_STATE: &str = r#"
remote_state {
  backend = "s3"
  config = {
    bucket                  = get_env("BUCKET", "states")
    key                     = "${path_relative_to_include()}.tfstate"
    region                  = "eu-west-1"
    use_path_style          = true
    use_lockfile            = true
    skip_metadata_api_check = true
    skip_bucket_versioning  = true
  }
  generate = { path = "backend.tf", if_exists = "overwrite" }
}
"#;

const NETWORK_MODULE: &str = r#"
variable "password" { sensitive = true }
resource "aws_vpc" "main" { cidr_block = "10.0.0.0/16" }
output "vpc_id" { value = aws_vpc.main.id }
output "password" {
  value     = var.password
  sensitive = true
}
"#;

const NETWORK: &str = r#"
include "root" { path = find_in_parent_folders("root.hcl") }
terraform { source = "${get_repo_root()}//modules/network" }
"#;

/// It does not declare the password sensitive, and even prints it.
const SUBNET_MODULE: &str = r#"
variable "vpc_id" {}
variable "password" {}
variable "range" {}
variable "tags" { type = map(string) }
resource "aws_subnet" "main" {
  vpc_id     = var.vpc_id
  cidr_block = var.range
  tags       = merge(var.tags, { Note = file("${path.module}/note.txt") })
}
resource "terraform_data" "login" {
  triggers_replace = var.password
  provisioner "local-exec" { command = "echo signing in with ${var.password}" }
}
output "id" { value = aws_subnet.main.id }
output "login" { value = "admin:${var.password}" }
"#;

const SUBNET: &str = r#"
include "root" { path = find_in_parent_folders("root.hcl") }
include "shared" { path = find_in_parent_folders("shared.hcl") }
terraform { source = "SOURCE" }
dependency "network" {
  config_path  = "../network"
  mock_outputs = { vpc_id = "vpc-mock", password = "mock" }
}
inputs = dependency.network.outputs
"#;

const VALUE_MODULE: &str = r#"
variable "value" {}
resource "terraform_data" "main" { input = var.value }
output "value" { value = var.value }
"#;

/// The part of a spec that runs `engine` in an image with Terragrunt.
fn engine(name: &str) -> Value {
    static LOADED: LazyLock<String> = LazyLock::new(|| run("load-test-image", &["terragrunt"]));
    LazyLock::force(&LOADED);
    json!({"engine": {"name": name, "image": "localhost/terragrunt:test"}, "interval": "0s"})
}

fn shared(range: &str, team: &str) -> String {
    format!("inputs = {{ range = \"{range}\", tags = {{ Team = \"{team}\" }} }}")
}

/// Commits the two units, and returns what their Stacks' specs share.
fn repository(space: &Space, engine_name: &str, root: &str, subnet_source: &str) -> Value {
    // Each run loads the AWS provider several times.
    set_patience(std::time::Duration::from_mins(6));
    let files = [
        ("root.hcl", root),
        ("shared.hcl", &shared("10.0.1.0/24", "red")),
        ("modules/network/main.tf", NETWORK_MODULE),
        ("modules/subnet/main.tf", SUBNET_MODULE),
        ("modules/subnet/note.txt", "first"),
        ("live/network/terragrunt.hcl", NETWORK),
        ("live/subnet/terragrunt.hcl", &SUBNET.replace("SOURCE", subnet_source)),
    ];
    git::commit(&space.name, &files);
    let spec = with(git::tracking(space, &space.name), Aws::runner(space));
    with(with(spec, engine(engine_name)), json!({"deletionPolicy": "Destroy"}))
}

fn network<'a>(space: &'a Space, common: &Value) -> Stack<'a> {
    space.secret("network", json!({"password": PASSWORD}));
    space.stack(
        "network",
        with(common.clone(), json!({"path": "live/network", "varsFrom": [{"secret": {"name": "network"}}]})),
    )
}

/// All that someone sees of a Stack who may read its status, its logs and its plan.
fn shown(space: &Space, stack: &Stack) -> String {
    let selector = format!("terrace.dev/stack={}", stack.name);
    // A Pod may be pruned while the logs are read.
    let logs = until("the logs", || space.try_kubectl(&["logs", "-l", &selector, "--tail=-1"], ""));
    let plan = space.secret_bytes(&format!("{}-terrace-plan", stack.name)).unwrap();
    format!("{}{logs}{}", *stack.status(), String::from_utf8_lossy(&plan["plan.txt"]))
}

fn subnet_id(status: &Status) -> String {
    status["outputs"]["id"]["value"].as_str().unwrap().into()
}

#[test]
#[ignore = "needs the test cluster"]
fn units_on_s3_are_applied_changed_approved_and_destroyed() {
    let space = Space::with_world("terragrunt-s3");
    let aws = Aws::start(&space);
    git::commit("terragrunt-library", &[("subnet/main.tf", SUBNET_MODULE), ("subnet/note.txt", "first")]);
    let source = format!("git::https://{}/git/terragrunt-library.git//subnet?ref=main", git::HOST);
    let common = repository(&space, "OpenTofu", &format!("{PROVIDER}{REMOTE_STATE}"), &source);

    let subnet = space.stack("subnet", with(common.clone(), json!({"path": "live/subnet"})));
    subnet.is("Failed").saying("The dependency \"network\" has no outputs").saying("spec.needs");
    subnet.edit(json!({"suspend": true}));
    let network = network(&space, &common);
    network.is("Applied");
    // Without `needs`, Terragrunt itself reads the network's state.
    let id = subnet_id(&subnet.edit(json!({"suspend": false})).is("Applied"));
    let keys = aws.cli("s3api list-objects --bucket states --query Contents[].Key");
    assert_eq!(keys, json!(["live/network.tfstate", "live/subnet.tfstate"]));
    let seen = shown(&space, &subnet);
    assert!(seen.contains("signing in with ***") && !seen.contains(PASSWORD), "{seen}");
    assert_eq!(subnet.outputs()["login"], format!("admin:{PASSWORD}"));

    // An edit of an included file is asked for, and so is one of the remote module. Drift would only be reported.
    git::commit(&space.name, &[("shared.hcl", &shared("10.0.1.0/24", "blue"))]);
    subnet.run_again("Applied");
    assert_eq!(aws.tags(&id), json!({"Team": "blue", "Note": "first"}));
    git::commit("terragrunt-library", &[("subnet/note.txt", "second")]);
    subnet.run_again("Applied");
    assert_eq!(aws.tags(&id)["Note"], "second");

    git::commit(&space.name, &[("shared.hcl", &shared("10.0.2.0/24", "blue"))]);
    let proposed = space.terrace(&["plan", "subnet", "--ref", "main"]);
    let first = subnet.run_again("AwaitingApproval");
    assert!(proposed.contains(first.plan_id()) && !proposed.contains(PASSWORD), "{proposed}");
    git::commit(&space.name, &[("shared.hcl", &shared("10.0.3.0/24", "blue"))]);
    let second = subnet.after(|| _ = subnet.approve(&first), "AwaitingApproval");
    assert_ne!(first.plan_id(), second.plan_id());
    git::commit(&space.name, &[("live/other/terragrunt.hcl", "")]);
    assert_ne!(subnet_id(&subnet.approve(&second).is("Applied")), id);

    fs::remove_dir_all(git::SERVED.join(format!("git/{}.git", space.name))).unwrap();
    for stack in [subnet, network] {
        stack.delete("background").is_gone();
    }
    assert_eq!(aws.resources(), [""; 0]);
}

#[test]
#[ignore = "needs the test cluster"]
fn units_without_remote_state_get_the_default_backend_and_their_upstreams_outputs() {
    let space = Space::with_world("terragrunt-default");
    let aws = Aws::start(&space);
    let common = repository(&space, "Terraform", PROVIDER, "../..//modules/subnet");
    let third = r#"
        dependency "subnet" { config_path = "../subnet" }
        inputs = { value = dependency.subnet.outputs.id }"#;
    git::commit(&space.name, &[("live/third/terragrunt.hcl", third), ("live/third/main.tf", VALUE_MODULE)]);
    let dependant = |name: &str, upstream: &str| {
        space.stack(name, with(common.clone(), json!({"path": format!("live/{name}"), "needs": [{"stack": upstream}]})))
    };
    let (third, subnet, _) = (dependant("third", "subnet"), dependant("subnet", "network"), network(&space, &common));
    let id = subnet_id(&subnet.is("Applied"));
    assert_eq!(third.is("Applied")["outputs"]["value"]["value"], id);
    assert!(space.state(&subnet.state_secret()).to_string().contains(&id));
    assert!(space.terrace(&["exec", "subnet", "--", "state", "show", "aws_subnet.main"]).contains(&id));
    let checkout = git::SERVED.join(format!("work/{}", space.name));
    fs::write(checkout.join("shared.hcl"), shared("10.0.1.0/24", "green")).unwrap();
    let proposed = space.terrace(&["plan", "subnet", "--from", checkout.join("live/subnet").to_str().unwrap()]);
    fs::write(checkout.join("shared.hcl"), shared("10.0.1.0/24", "red")).unwrap();
    assert!(proposed.contains(r#""red" -> "green""#) && proposed.contains("1 to change"), "{proposed}");

    aws.set_tag(&id, "Team", "by-hand");
    subnet.trigger().until("drift", |status| status.condition("Drifted")["status"] == "True");
    assert_eq!(aws.tags(&id)["Team"], "by-hand");

    // The plan shows the old password beside the new one.
    space.secret("network", json!({"password": "rotated-0815-word"}));
    subnet.until("a replacement", |status| status["plan"]["destructive"].to_string().contains("terraform_data.login"));
    let seen = shown(&space, &subnet);
    assert!(seen.contains(r#""***" -> "***""#) && !seen.contains(PASSWORD) && !seen.contains("rotated-"), "{seen}");

    // The unit's source is the whole repository, but another folder of it is nothing to the plan.
    let held = subnet.is("AwaitingApproval");
    git::commit(&space.name, &[("live/other/terragrunt.hcl", "")]);
    subnet.approve(&held).is("Applied");
    assert_eq!(subnet.outputs()["login"], "admin:rotated-0815-word");
}

fn inline(engine_name: &str, path: &str, files: Value) -> Value {
    with(engine(engine_name), json!({"sources": [{"files": files}], "path": path}))
}

#[test]
#[ignore = "needs the test cluster"]
fn no_kind_of_mock_is_applied() {
    let space = Space::new("terragrunt-mocks");
    let block = |more: &str| {
        let mocks = r#"mock_outputs = { value = "mock", later = "mock" }"#;
        format!("dependency \"base\" {{\nconfig_path = \"../base\"\n{mocks}\n{more}\n}}\n")
    };
    let unit = |head: &str, value: &str| {
        format!("{head}terraform {{ source = \"../module\" }}\ninputs = {{ value = {value} }}")
    };
    let merging = block("mock_outputs_merge_strategy_with_state = \"shallow\"");
    let reading = "locals { read = read_terragrunt_config(\"../hidden/dependencies.hcl\") }\n";
    let in_json = json!({
        "terraform": {"source": "../module"},
        "dependency": {"base": {"config_path": "../base", "skip_outputs": true, "mock_outputs": {"value": "mock"}}},
        "inputs": {"value": "${dependency.base.outputs.value}"},
    });
    let files = json!({
        "module/main.tf": VALUE_MODULE,
        "base/terragrunt.hcl": unit("", "\"real\""),
        "unused/terragrunt.hcl": unit(&merging, "dependency.base.outputs.value"),
        "merged/terragrunt.hcl": unit(&merging, "dependency.base.outputs.later"),
        "skipped/terragrunt.hcl": unit(&block("skip_outputs = true"), "dependency.base.outputs.value"),
        "hidden/dependencies.hcl": merging,
        "hidden/terragrunt.hcl": unit(reading, "local.read.dependency.base.outputs.later"),
        "json/terragrunt.hcl.json": in_json.to_string(),
    });
    space.stack("base", inline("OpenTofu", "base", files.clone())).is("Applied");
    let dependant = |path: &str| {
        space.stack(path, with(inline("OpenTofu", path, files.clone()), json!({"needs": [{"stack": "base"}]})))
    };
    assert_eq!(dependant("unused").is("Applied")["outputs"]["value"]["value"], "real");
    for path in ["merged", "hidden", "skipped", "json"] {
        let stack = dependant(path);
        stack.is("Failed").saying("The dependency \"base\"").saying("spec.needs");
        assert_eq!(space.get("secrets", &stack.state_secret()), None);
        stack.delete("background");
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn the_spec_wins_over_extra_arguments_which_win_over_inputs() {
    let module = r#"
        variable "input" {}
        variable "file" {}
        variable "option" {}
        variable "from" {}
        variable "spec" {}
        variable "empty" { default = "default" }
        variable "nothing" { default = "default" }
        resource "terraform_data" "main" {
          provisioner "local-exec" { command = "test \"$GREETING\" = hello" }
        }
        output "all" { value = [var.input, var.file, var.option, var.from, var.spec, var.empty, var.nothing] }"#;
    let unit = r#"
        terraform {
          source = "../module"
          extra_arguments "usual" {
            commands           = get_terraform_commands_that_need_vars()
            arguments          = ["-var", "option=$(option)", "-lock-timeout=5m"]
            required_var_files = ["${get_terragrunt_dir()}/../common.tfvars"]
            optional_var_files = ["${get_terragrunt_dir()}/absent.tfvars"]
            env_vars           = { GREETING = "hello" }
          }
        }
        inputs = { input = "$${input}", file = "input", option = "input", from = "input", spec = "input", empty = "", nothing = null }"#;
    let files = json!({
        "module/main.tf": module,
        "the unit/terragrunt.hcl": unit,
        "common.tfvars": "file = \"file\"\nfrom = \"file\"\nspec = \"file\"",
        "own.tfvars": "from = \"from\"\nspec = \"from\"",
    });
    let space = Space::new("terragrunt-variables");
    let own = json!({"varsFrom": [{"file": "../own.tfvars"}], "vars": {"spec": "spec"}});
    for name in ENGINES {
        let stack = space.stack(&name.to_lowercase(), with(inline(name, "the unit", files.clone()), own.clone()));
        let expected = json!(["${input}", "file", "$(option)", "from", "spec", "", null]);
        assert_eq!(stack.is("Applied")["outputs"]["all"]["value"], expected);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn the_spec_wins_over_remote_state_and_no_bucket_is_made() {
    let space = Space::with_world("terragrunt-backend");
    let aws = Aws::start(&space);
    // Without `generate`, Terragrunt gives the settings to `init`.
    let settings = REMOTE_STATE.replace("generate =", "# generate =").replace("${path_relative_to_include()}", "unit");
    let files = json!({
        "terragrunt.hcl": format!("{settings}inputs = {{ value = 1 }}"),
        "main.tf": format!("{VALUE_MODULE}terraform {{\n backend \"s3\" {{}}\n}}"),
    });
    let variables = json!([{"name": "BUCKET", "value": "absent"}, {"name": "TG_BACKEND_BOOTSTRAP", "value": "true"}]);
    let runner = json!({"runner": {"envFrom": [{"secretRef": {"name": "aws"}}], "env": variables}});
    let stack = space.stack("unit", with(inline("OpenTofu", "", files), runner));
    stack.is("Failed").saying("NoSuchBucket");
    assert_eq!(aws.cli("s3api list-buckets --query Buckets[].Name"), json!(["states"]));

    stack.edit(json!({"backend": {"config": {"bucket": "states"}}})).is("Applied");
    assert_eq!(aws.cli("s3api list-objects --bucket states --query Contents[].Key"), json!(["unit.tfstate"]));
    // Another state is a doubt, so a plan that only creates must wait.
    stack.edit(json!({"backend": {"type": "kubernetes", "config": null}})).is("AwaitingApproval").saying("backend");
}

#[test]
#[ignore = "needs the test cluster"]
fn what_cannot_be_honoured_is_refused_by_name() {
    let space = Space::with_world("terragrunt-refusals");
    let unit = |more: &str| {
        let text = format!(
            "terraform {{\nsource = \"../module\"\n{more}\n}}\ninputs = {{ value = 1 }}\nprevent_destroy = true"
        );
        json!({"sources": [{"files": {"module/main.tf": VALUE_MODULE, "unit/terragrunt.hcl": text}}], "path": "unit"})
    };
    let stack = space.stack("unit", unit(""));
    stack.is("Failed").saying("the image has no `terragrunt`");

    let hook = "before_hook \"lint\" {\ncommands = [\"plan\"]\nexecute = [\"touch\", \"/world/linted\"]\n}";
    stack.edit(with(unit(hook), engine("OpenTofu"))).says("Failed", "before_hook \"lint\"");
    assert!(!space.world("linted").exists());
    let target = "extra_arguments \"some\" {\ncommands = [\"plan\"]\narguments = [\"-target=terraform_data.main\"]\n}";
    stack.edit(unit(target)).says("Failed", "the option -target");
    stack.edit(unit("broken = ")).says("Failed", "unit/terragrunt.hcl:3");

    stack.edit(unit("")).is("Applied");
    assert_eq!(stack.edit(json!({"mode": "Destroy"})).says("Failed", "prevent_destroy")["resourceCount"], 1);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_folder_that_was_run_as_a_plain_module_stays_one_until_it_is_asked() {
    let space = Space::new("terragrunt-both");
    let module = VALUE_MODULE.replace("\"value\" {}", "\"value\" { default = \"plain\" }");
    let files = json!({"main.tf": module, "terragrunt.hcl": "inputs = { value = \"unit\" }"});
    let stack = space.stack("both", json!({"sources": [{"files": files}]}));
    let value = |status: Status| status["outputs"]["value"]["value"].clone();
    assert_eq!(value(stack.is("Applied")), "plain");
    assert_eq!(value(stack.after(|| _ = stack.edit(engine("OpenTofu")), "Applied")), "plain");
    let asked = json!({"runner": {"env": [{"name": "USE_TERRAGRUNT", "value": "true"}]}});
    assert_eq!(value(stack.after(|| _ = stack.edit(asked), "Applied")), "unit");
}
