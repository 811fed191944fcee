//! The history has what the runner says of a revision's objects, between the versions and the hooks.

use serde_json::json;

use super::installed;
use crate::world::with;

#[test]
fn the_runner_says_what_an_upgrade_and_a_rollback_change() {
    let mut world = installed(&json!({}));
    let said = json!({"Prepared": {"changes": "The chart changed. Added Secret login."}});
    let prepared = with(world.chart_version("1.1.0").prepared(), &said);
    world.answer_with(&prepared).work();
    assert_eq!(
        world.last_account(),
        ["From 1.0.0 to 1.1.0. The chart changed. Added Secret login.", "Ran pre-upgrade/job, post-upgrade/job."]
    );

    let life = terrace::names::life("parent-uid");
    world.annotate("terrace.dev/rollback", &format!("1 from 2@{life}")).work_until("Apply");
    assert_eq!(world.journal()["target"]["account"]["leftPin"], "pin-1.1.0-1");
    world.answer_with(&json!({"Applied": {"changedSecrets": [], "changes": "Removed Secret login."}})).work();
    assert_eq!(
        world.last_account(),
        ["From 1.1.0 to 1.0.0. Removed Secret login.", "Ran pre-rollback/job, post-rollback/job."]
    );
}
