//! Sources and variables that need no server.

use crate::support::{modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn variables_keep_their_types_and_later_layers_win() {
    let module = r#"
        variable "a" {}
        variable "b" {}
        variable "c" {}
        variable "d" {}
        variable "zones" { type = list(string) }
        variable "size" { type = number }
        variable "tags" {}
        module "child" { source = "../../modules/child" }
        output "all" {
          value     = [var.a, var.b, var.c, var.d, var.zones, var.size, var.tags, module.child.text, filebase64("blob")]
          sensitive = true
        }"#;
    for engine in ENGINES {
        let space = Space::new(&format!("vars-{engine}"));
        space.apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "module"},
            "data": {"main.tf": module, "zz.auto.tfvars": "a = \"module\""}, "binaryData": {"blob": "AP8="}}));
        space.config_map(
            "defaults",
            json!({"b": "map", "c": "map", "d": "map", "zones": "[\"x\", \"y\"]", "size": "3\n"}),
        );
        space.secret("secrets", json!({"c": "${secret} \"q\"", "d": "secret"}));
        let stack = space.stack("app", json!({
            "engine": {"name": engine},
            "sources": [
                {"files": {"envs/prod/main.tf": "overwritten", "prod.tfvars": "a = \"file\"\r\nb = \"file\"\r\n"}},
                {"configMap": {"name": "module"}, "into": "envs/prod"},
                {"files": {"child/main.tf": "output \"text\" { value = \"child\" }"}, "into": "modules"},
            ],
            "path": "envs/prod",
            "varsFrom": [{"file": "prod.tfvars"}, {"configMap": {"name": "defaults"}}, {"secret": {"name": "secrets"}}],
            "vars": {"d": "%{spec}", "tags": {"on": true, "ids": [1, 2]}, "misspelt": 1},
        }));
        let status = stack.is("Applied").saying("declares no variable misspelt");
        assert_eq!(status["plan"]["warnings"][0], "The module declares no variable misspelt, which spec.vars sets.");
        let all: Value = serde_json::from_str(stack.outputs()["all"].as_str().unwrap()).unwrap();
        assert_eq!(
            all,
            json!(["file", "map", "${secret} \"q\"", "%{spec}", ["x", "y"], 3, {"on": true, "ids": [1, 2]}, "child", "AP8="])
        );
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_missing_input_is_waited_for_and_a_changed_one_starts_a_run() {
    let space = Space::new("changes");
    let stack = space.stack(
        "app",
        json!({"sources": [{"configMap": {"name": "module"}}], "varsFrom": [{"secret": {"name": "values"}}]}),
    );
    stack.says("Waiting", "ConfigMap module does not exist");
    space.config_map("module", json!({"main.tf": VALUE}));
    stack.says("Waiting", "Secret values does not exist");
    assert_eq!(space.names("jobs").len(), 0);
    space.secret("values", json!({"value": "first-value"}));
    stack.is("Applied");

    stack.after(|| space.secret("values", json!({"value": "second-value"})), "Applied");
    assert_eq!(stack.outputs(), json!({"value": "second-value"}));
    stack.after(
        || space.config_map("module", json!({"main.tf": VALUE, "more.tf": "output \"more\" { value = 1 }"})),
        "Applied",
    );
    assert_eq!(stack.outputs()["more"], "1");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_change_during_an_apply_waits_for_it() {
    let space = Space::with_world("mid-run");
    let stack = space.stack("app", inline(&format!("{PAUSING}{VALUE}")));
    space.await_file("paused");
    stack.edit(json!({"vars": {"value": "two"}})).says("Running", "is applying");
    linger();
    assert_eq!(space.names("jobs").len(), 1);
    space.touch("go");
    stack.is("Applied");
    assert_eq!((stack.outputs()["value"].as_str(), space.log().len()), (Some("two"), 1));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_lock_file_from_another_platform_works_with_and_without_a_cache() {
    for (engine, registry) in ENGINES.into_iter().zip(["registry.opentofu.org", "registry.terraform.io"]) {
        let space = Space::with_world(&format!("lock-file-{engine}"));
        let providers =
            format!("{}/conda/plugins/registry.terraform.io/hashicorp/local", std::env::var("CLUSTER_TOOLS").unwrap());
        let version = std::fs::read_dir(providers).unwrap().next().unwrap().unwrap().file_name().into_string().unwrap();
        let sources = |version: &str| {
            let hashes = format!("[\"h1:{}=\", \"zh:{}\"]", "A".repeat(43), "0".repeat(64));
            let lock = format!(
                "provider \"{registry}/hashicorp/local\" {{\n version = \"{version}\"\n hashes = {hashes}\n}}\n"
            );
            json!({"sources": [{"files": {"main.tf": THINGS, ".terraform.lock.hcl": lock}}]})
        };
        let stack = space.stack("app", with(sources(&version), json!({"engine": {"name": engine}})));
        stack.is("Applied");
        let cached = json!({"runner": {"env": [{"name": "TF_PLUGIN_CACHE_DIR", "value": "/world/cache"}]}, "vars": {"names": ["a", "b"]}});
        stack.edit(cached).is("Applied");
        // This one finds the cache filled.
        stack.edit(json!({"vars": {"names": ["a", "b", "c"]}})).is("Applied");
        assert_eq!(space.things(), ["a", "b", "c"]);
        stack.edit(sources("0.0.1")).says("Retrying", "0.0.1");

        let strict = json!({"runner": {"env": [{"name": "TF_CLI_ARGS_init", "value": "-lockfile=readonly"}]}});
        stack.edit(with(sources(&version), strict)).says("Retrying", "checksums");
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_variable_of_any_type_takes_the_value_that_its_text_spells() {
    let module = r#"
        variable "teams" { type = any }
        variable "logins" { type = any }
        variable "size" { type = any }
        variable "word" { type = any }
        resource "terraform_data" "team" {
          for_each = var.teams
          input    = each.value.size
        }
        output "all" { value = [keys(terraform_data.team), var.size, var.word] }
        output "login" { value = var.logins[0].password }"#;
    for engine in ENGINES {
        let space = Space::new(&format!("any-{engine}"));
        space.config_map("teams", json!({"teams": r#"{"web": {"size": 2}}"#, "size": "3\n", "word": "1.10"}));
        space.secret("logins", json!({"logins": r#"[{ password = "in-hcl" }]"#}));
        let from = json!([{"configMap": {"name": "teams"}}, {"secret": {"name": "logins"}}]);
        let stack = space.stack("app", with(inline(module), json!({"engine": {"name": engine}, "varsFrom": from})));
        let outputs = stack.is("Applied")["outputs"].clone();
        assert_eq!(
            (&outputs["all"]["value"], &outputs["login"]["value"]),
            (&json!([["web"], 3, "1.10"]), &Value::Null)
        );
        assert_eq!(stack.outputs()["login"], "in-hcl");
        stack.after(|| space.secret("logins", json!({"logins": "[{"})), "Failed").saying("logins is not JSON or HCL");
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn a_bad_number_names_its_secret_and_not_its_value() {
    let space = Space::new("bad-number");
    space.secret("sizes", json!({"size": "CANARY-three"}));
    let module = "variable \"size\" { type = number }\noutput \"size\" { value = var.size }";
    let more = json!({"varsFrom": [{"secret": {"name": "sizes"}}], "retry": {"maxAttempts": 1}});
    let stack = space.stack("app", with(inline(module), more));
    let status = stack.says("Failed", "spec.varsFrom[0] (Secret sizes): a number is required for size");
    assert!(!status.message().contains("CANARY"), "{}", status.message());
    stack.edit(json!({"vars": {"size": 3}})).is("Applied");
}
