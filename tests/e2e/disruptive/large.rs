//! Stacks and Releases large enough to take the whole processor.

use std::process::Command;

use crate::support::{manifests::*, modules::*, *};

fn is_small(space: &Space, status: &Status) {
    let sizes = [status.to_string(), space.get("configmaps", "app-terrace-record").unwrap()["data"].to_string()]
        .map(|json| json.len());
    assert!(sizes.iter().all(|size| *size < 10_000), "{sizes:?}");
}

#[test]
#[ignore = "needs the test cluster"]
fn five_thousand_resources_leave_the_status_and_the_record_small() {
    let spaces = ENGINES.map(|engine| Space::new(&format!("large-{engine}")));
    let module = inline("resource \"terraform_data\" \"one_of_five_thousand\" { count = 5000 }");
    let stacks = [0, 1]
        .map(|index| spaces[index].stack("app", with(module.clone(), json!({"engine": {"name": ENGINES[index]}}))));

    assert_eq!(stacks[0].is("Applied")["resourceCount"], 5000);
    assert!(
        spaces[0].secret_values("app-terrace-plan")["plan.txt"]
            .as_str()
            .unwrap()
            .starts_with("This plan was cut short")
    );
    let held = stacks[0].edit(inline("")).is("AwaitingApproval");
    assert_eq!([&held["plan"]["destroy"], &held["plan"]["destructiveOmitted"]], [5000, 4950]);
    is_small(&spaces[0], &held);
    for arguments in [&["plan", "app"][..], &["plan", "app", "--run", &held["history"][0]["run"].to_string()]] {
        let shown =
            until("the plan", || try_run(Command::new("terrace").args(["-n", &spaces[0].name]).args(arguments), ""));
        assert_eq!(shown.matches("will be destroyed").count(), 5000, "{arguments:?}");
    }

    let applied = stacks[1].is("Applied");
    assert_eq!(applied["resourceCount"], 5000);
    is_small(&spaces[1], &applied);
}

/// Rules as a monitoring chart has them, about 20 KiB to a ConfigMap.
fn rule_files(threshold: u32) -> Vec<Value> {
    let mut random = fastrand::Rng::with_seed(1);
    let mut rule = || {
        let (service, minutes) = (random.u32(..500), random.u32(1..60));
        format!(
            "- alert: Service{service}IsFailing\n  expr: rate(errors_total{{job=\"service-{service}\"}}[{minutes}m]) > \
             {threshold}\n  for: {minutes}m\n  labels:\n    severity: warning\n  annotations:\n    summary: Requests to \
             service {service} have failed for {minutes} minutes.\n"
        )
    };
    let file = |index| {
        config_map(&format!("rules-{index}"), json!({"rules.yaml": (0..96).map(|_| rule()).collect::<String>()}))
    };
    (0..50).map(file).collect()
}

#[test]
#[ignore = "needs the test cluster"]
fn a_megabyte_of_manifests_is_installed_and_upgraded() {
    let space = Space::with_world("large-release");
    let spec = |image: &str, mut resources: Vec<Value>| {
        resources.push(deployment("web", idle()));
        json!({"image": image, "resources": resources, "hooks": {"preUpgrade": [logging_hook(&space, "migrate")]}})
    };
    let last_rules = || space.get("configmaps", "rules-49").unwrap()["data"].clone();
    assert!(spec(V1, rule_files(1)).to_string().len() > 1_000_000);

    space.release("app", spec(V1, rule_files(1))).runs(V1);
    assert_eq!(last_rules(), rule_files(1)[49]["data"]);
    let status = space.release("app", spec(V2, rule_files(2))).runs(V2);
    assert_eq!(last_rules(), rule_files(2)[49]["data"]);
    assert_eq!(space.log(), ["migrate Upgrade 1.0.0>2.0.0"]);
    assert!(status.to_string().len() < 10_000);

    let mut random = fastrand::Rng::with_seed(2);
    let noise = |index| {
        let text: String = (0..100_000).map(|_| random.alphanumeric()).collect();
        config_map(&format!("noise-{index}"), json!({"noise": text}))
    };
    space.release("app", spec(V2, (0..3).map(noise).collect())).is("InvalidSpec").saying("216 KiB");
    assert_eq!(last_rules(), rule_files(2)[49]["data"]);
}
