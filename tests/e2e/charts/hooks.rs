//! No Job runs twice, whatever is retried, and each hook runs when Helm would run it.

use super::*;

#[test]
#[ignore = "needs the test cluster"]
fn a_retry_repeats_only_the_hook_that_failed_and_renders_nothing() {
    let space = space("chart-retry");
    space.secret("token", json!({"token": "hunter2-of-the-shop"}));
    let from_secret =
        json!({"chart": {"valuesFrom": [{"secret": {"name": "token", "key": "token", "path": "token"}}]}});
    let release = space.release("shop", with(shop(&space, json!({"makesUp": true})), from_secret));
    deployed_as(&release, 1);
    space.touch("fail-migrate");
    release.edit(values(json!({"tag": "2.0.0"})));
    release
        .is("Failed")
        .saying("Job migrate of the hook pre-upgrade/migrate failed")
        .saying("exited with code 3: cannot sign in with ***");
    assert_hidden(&space, "hunter2");
    assert!(space.get("serviceaccounts", "migrator").is_none(), "Helm deletes the hooks that have succeeded");
    let pins = space.names("secrets");

    space.terrace(&["retry", "release/shop"]);
    release.until("another failure", |status| status.reason() == "Failed" && status["target"]["revision"] == 3);
    space.terrace(&["retry", "release/shop", "--succeeded"]);
    deployed_as(&release, 4);
    assert_eq!(
        (&space.log()[2..], space.names("secrets")),
        (&["save 2.0.0", "migrate 2.0.0", "migrate 2.0.0"].map(String::from)[..], pins)
    );

    // The annotation is still there, and the next Job has the same name.
    release.edit(values(json!({"tag": "1.1.0"})));
    release.says("Failed", "pre-upgrade/migrate failed");
    linger();
    assert_eq!(release.status().reason(), "Failed");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_job_that_is_deleted_while_it_runs_is_not_started_again_and_an_edit_waits_for_one() {
    let space = space("chart-lost");
    space.touch("hold-migrate");
    let release = space.release("shop", shop(&space, json!({})));
    until_true("the migration", || !space.log().is_empty());
    release.says("RunningHook", "The hook pre-install/migrate (Job migrate) is running");
    space.kubectl(&["delete", "job", "migrate"]);
    release.says("Failed", "was deleted before its result was recorded");
    let key = space.secret_values("master-key");
    linger();
    assert_eq!(space.log(), ["migrate 1.0.0"]);

    release.trigger();
    until_true("the second try", || space.log().len() == 2);
    release.edit(values(json!({"tag": "2.0.0"})));
    linger();
    assert_eq!((space.log().len(), space.secret_values("master-key")), (2, key.clone()));
    space.touch("done-seed");
    space.remove("hold-migrate");
    release.until("the edit", |status| status.reason() == "Deployed");
    assert_eq!(
        (&space.log()[2..], space.secret_values("master-key")),
        (&["save 2.0.0", "migrate 2.0.0"].map(String::from)[..], key)
    );
}

#[test]
#[ignore = "needs the test cluster"]
fn with_wait_the_post_hooks_wait_for_health() {
    let space = space("chart-wait");
    let release = space.release("shop", with(shop(&space, json!({})), json!({"chart": {"wait": true}})));
    release.says("RollingOut", "waiting for Deployment web");
    linger();
    assert_eq!(space.log(), ["migrate 1.0.0"]);
    space.touch("done-seed");
    deployed_as(&release, 1);
    assert_eq!(space.log(), ["migrate 1.0.0", "seed 1.0.0"]);
}

#[test]
#[ignore = "needs the test cluster"]
fn an_imported_post_hook_does_not_wait_for_health_and_one_that_changes_runs_again() {
    let space = space("chart-imported");
    let import = |token: &str| {
        let set = format!("world={},token={token}", space.world("").display());
        let stream = helm(&space, &["template", "shop", CHART, "--is-upgrade", "--set", &set]);
        let (succeeded, printed) = terrace_with(&space, "import - --name shop --runner --output json", &stream);
        let left_out: Vec<&str> = printed.lines().filter(|line| line.starts_with("Left out")).collect();
        assert!(succeeded && left_out.len() == 1 && left_out[0].contains("it is a test"), "{printed}");
        space.apply(serde_json::from_str(&printed[printed.find("\n{").unwrap()..]).unwrap());
    };
    import("one");
    let release = Release::existing(&space, "shop");
    deployed_as(&release, 1);
    assert_eq!(space.log(), ["migrate 1.0.0", "seed 1.0.0"]);
    import("two");
    deployed_as(&release, 2);
    assert_eq!(space.log()[2..], ["save 1.0.0", "migrate 1.0.0"]);
    release.delete("background").is_gone();
    assert_eq!(
        (&space.log()[4..], space.get("secrets", "database")),
        (&["drain 1.0.0", "purge 1.0.0"].map(String::from)[..], None)
    );
}
