//! Jobs that admission has rewritten.

use serde_json::json;

use super::{deployed, hook};

#[test]
fn a_job_is_let_go_and_kept_with_the_template_that_admission_gave_it() {
    let mut world = deployed(&json!({"hooks": {"preUpgrade": [hook("migrate")]}}));
    let name = world.version("2").sync().sync().names("Job").pop().unwrap();
    let mut template = world.get("Job", &name)["spec"]["template"].clone();
    template["spec"]["containers"][0]["image"] = "mirror.example.com/shop:2".into();
    world.patch("Job", &name, &json!({"spec": {"template": template}})).sync().golden("job-rewritten");

    assert_eq!(world.running_job(), Some(name.clone()));
    assert_eq!(world.get("Job", &name)["spec"]["template"], template);
    world.run();
    assert_eq!(world.is("Deployed", "").get("Job", &name)["spec"]["template"], template);
}
