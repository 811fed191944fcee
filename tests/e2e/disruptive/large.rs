//! Stacks large enough to take the whole processor.

use crate::support::{modules::*, *};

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

    let applied = stacks[1].is("Applied");
    assert_eq!(applied["resourceCount"], 5000);
    is_small(&spaces[1], &applied);
}
