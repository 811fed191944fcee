//! Runs the guide's own commands.

use super::{Laptop, assert_no_changes};
use crate::{
    bare_kinds::install_bare_kinds,
    support::{modules::*, *},
};

/// The blocks of one language under a heading, moved to `space`.
fn blocks(space: &Space, heading: &str, language: &str) -> Vec<String> {
    let guide = include_str!("../../../docs/guide-state.md");
    let section = guide.split("\n## ").find(|section| section.starts_with(&format!("{heading}\n"))).unwrap();
    let blocks = section.split("```").filter_map(|block| block.strip_prefix(&format!("{language}\n")));
    blocks.map(|block| block.replace("shop", &space.name)).collect()
}

/// Tells the resource that the laptop made from one that was made again.
const ID: &str = r#"output "id" { value = terraform_data.main.id }"#;

#[test]
#[ignore = "needs the test cluster"]
fn a_local_state_goes_to_a_stack_and_back() {
    for engine in ENGINES {
        let (space, module) = (Space::new(&format!("laptop-{engine}")), format!("{VALUE}{ID}"));
        let commands = |heading| blocks(&space, heading, "sh").concat();
        let point = commands("Pointing a laptop at a Stack's state");
        let first = Laptop::new(engine, &module);
        let id = first.run("tofu init >&2; tofu apply >&2; tofu output -raw id");
        first.run(&(point.clone() + &commands("From a laptop, with a local state")));

        let spec = json!({"mode": "Plan", "engine": {"name": engine}, "deletionPolicy": "Destroy"});
        let stack = space.stack("database", with(inline(&module), spec));
        assert_no_changes(&stack.is("Planned"));
        first.run(&commands("Letting the Stack apply"));
        assert_eq!(stack.is("Applied")["lastRun"]["result"], "Unchanged");
        stack.edit(json!({"vars": {"value": "two"}})).is("Applied");
        assert_eq!(stack.outputs(), json!({"id": id, "value": "two"}));

        let second = Laptop::new(engine, &module);
        assert!(second.run(&(point.clone() + &commands("Reading a Stack's state"))).contains("terraform_data.main"));
        second.run(&format!("export TF_VAR_value=two\n{point}{}", commands("From a Stack back to a laptop")));
        assert_eq!((stack.object(), space.names("secrets"), space.names("leases")), (None, vec![], vec![]));
        assert_eq!(second.run("tofu plan -detailed-exitcode -var value=two >&2; tofu output -raw id"), id);

        let [push, pull] = &blocks(&space, "Copying a state with `terrace`", "sh")[..] else {
            panic!("expected two steps")
        };
        let spec = json!({"mode": "Plan", "engine": {"name": engine}, "vars": {"value": "two"}});
        assert_eq!(space.stack("database", with(inline(&module), spec)).is("Planned")["plan"]["add"], 1);
        assert_no_changes(&stack.after(|| drop(second.run(push)), "Planned"));
        let check = "tofu init >&2; tofu plan -detailed-exitcode -var value=two >&2; tofu output -raw id";
        assert_eq!(Laptop::new(engine, &module).run(&format!("{pull}{check}")), id);
    }
}

/// The controller itself is not here: its object is a bare one, and the engine writes the state with its backend block.
#[test]
#[ignore = "needs the test cluster"]
fn a_state_of_tofu_controller_is_taken_over_where_it_is() {
    install_bare_kinds("infra.contrib.fluxcd.io", "v1alpha2", &[("Terraform", "terraforms")]);
    for engine in ENGINES {
        let (space, module) = (Space::new(&format!("controller-{engine}")), format!("{VALUE}{ID}"));
        let settings =
            format!("secret_suffix = \"database\"\nnamespace = \"{}\"\nlabels = {{team = \"data\"}}", space.name);
        let controller =
            Laptop::new(engine, &format!("{module}\nterraform {{\nbackend \"kubernetes\" {{\n{settings}\n}}\n}}"));
        let id =
            controller.run("export KUBE_CONFIG_PATH=$KUBECONFIG; tofu init >&2; tofu apply >&2; tofu output -raw id");
        space.apply(json!({
            "apiVersion": "infra.contrib.fluxcd.io/v1alpha2", "kind": "Terraform",
            "metadata": {"name": "database", "finalizers": ["finalizers.tf.contrib.fluxcd.io"]},
            "spec": {"destroyResourcesOnDeletion": true},
        }));
        let stored = || space.get("secrets", "tfstate-default-database").unwrap();
        let before = stored();

        let [stop, delete] = &blocks(&space, "From tofu-controller", "sh")[..] else { panic!("expected two steps") };
        controller.run(stop);
        let manifest: Value = serde_saphyr::from_str(&blocks(&space, "From tofu-controller", "yaml")[0]).unwrap();
        let spec = with(with(manifest["spec"].clone(), inline(&module)), json!({"engine": {"name": engine}}));
        let stack = space.stack("database", spec);
        assert_no_changes(&stack.is("Planned"));
        controller.run(delete);
        assert_eq!((space.kubectl(&["get", "terraforms", "-o", "name"]), stored()), (String::new(), before));

        controller.run(&blocks(&space, "Letting the Stack apply", "sh").concat());
        stack.edit(json!({"vars": {"value": "two"}})).is("Applied");
        assert_eq!(stack.outputs(), json!({"id": id, "value": "two"}));
        assert_eq!(space.state("tfstate-default-database")["outputs"]["value"]["value"], "two");
    }
}
