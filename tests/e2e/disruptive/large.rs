//! A Stack large enough to take the whole processor.

use crate::support::{modules::*, *};

#[test]
#[ignore = "needs the test cluster"]
fn five_thousand_resources_leave_the_status_and_the_record_small() {
    for engine in ENGINES {
        let space = Space::new(&format!("large-{engine}"));
        let module = "resource \"terraform_data\" \"many\" {\n count = 5000\n input = { n = count.index }\n}";
        let stack = space.stack("app", with(inline(module), json!({"engine": {"name": engine}})));
        assert_eq!(stack.is("Applied")["resourceCount"], 5000);
        let plan = space.secret_values("app-terrace-plan");
        assert!(plan["plan.txt"].as_str().unwrap().starts_with("This plan was cut short"));

        let held = stack.edit(inline("")).is("AwaitingApproval");
        assert_eq!([&held["plan"]["destroy"], &held["plan"]["destructiveOmitted"]], [5000, 4950]);
        let record = space.get("configmaps", "app-terrace-record").unwrap()["data"].to_string();
        assert!(held.to_string().len() < 8000 && record.len() < 8000, "{} {}", held.to_string().len(), record.len());
    }
}
