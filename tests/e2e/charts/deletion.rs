//! Each kind of deletion, and a Release that comes back.

use super::*;
use crate::support::manifests::claim;

#[test]
#[ignore = "needs the test cluster"]
fn a_foreground_deletion_runs_the_hooks_and_a_failed_one_holds_it_up() {
    let space = space("chart-foreground");
    let release = space.release("shop", shop(&space, json!({})));
    deployed_as(&release, 1);
    space.touch("fail-drain");
    release
        .delete("foreground")
        .says("Failed", "The deletion has stopped. Job drain of the hook pre-delete/drain failed");
    assert!(!space.pods_of("web").is_empty());
    space.remove("fail-drain");
    space.terrace(&["retry", "release/shop"]);
    release.is_gone();
    assert_eq!(space.log()[2..], ["drain 1.0.0", "drain 1.0.0", "purge 1.0.0"]);
    assert!(space.names("deployments").is_empty());
}

#[test]
#[ignore = "needs the test cluster"]
fn an_orphaning_deletion_leaves_everything_and_also_ends_one_that_is_stuck() {
    let space = space("chart-orphan");
    let release = space.release("shop", shop(&space, json!({})));
    deployed_as(&release, 1);
    let pods = space.processes_of("web");
    space.touch("fail-drain");
    release.delete("background").says("Failed", "--cascade=orphan");
    release.delete("orphan").is_gone();
    linger();
    assert_eq!((space.processes_of("web"), space.log().len()), (pods, 3));
}

#[test]
#[ignore = "needs the test cluster"]
fn a_release_that_comes_back_waits_and_then_has_the_passwords_of_its_data() {
    let space = space("chart-returns");
    let spec = shop(&space, json!({"hooks": false, "makesUp": true, "extra": [claim(&space, "data")]}));
    let release = space.release("shop", spec.clone());
    deployed_as(&release, 1);
    let passwords = space.secret_values("database");
    release.delete("background").is_gone();
    assert!(space.get("secrets", "database").is_none() && space.get("persistentvolumeclaims", "data").is_some());

    space.release("shop", spec.clone()).says("Waiting", "An earlier Release of this name has left a journal");
    space.terrace(&["confirm", "release/shop", "--yes"]);
    release.is("Deployed");
    assert_eq!(space.secret_values("database"), passwords);

    // With other values it is rendered anew, and must find the password that it looks up.
    release.delete("background").is_gone();
    space.release("shop", with(spec.clone(), values(json!({"replicas": 2})))).is("Waiting");
    space.terrace(&["confirm", "release/shop", "--yes"]);
    assert_eq!(release.is("Deployed")["changedSecrets"], json!(["database/madeUp"]));
    assert_eq!(space.secret_values("database")["kept"], passwords["kept"]);

    release.delete("background").is_gone();
    space.terrace(&["forget", "release/shop", "--yes"]);
    let status = space
        .release("shop", spec)
        .says("Waiting", "Found PersistentVolumeClaim data, and cannot know which migrations have run");
    assert_eq!(status["awaitsConfirmation"], true);
    deployed_as(release.edit(json!({"adopt": {"install": true}})), 1);
}

#[test]
#[ignore = "needs the test cluster"]
fn after_a_lost_journal_nothing_is_rendered_or_run_again() {
    let space = space("chart-amnesia");
    let release = space.release("shop", shop(&space, json!({"makesUp": true})));
    deployed_as(&release, 1);
    let before = (space.secret_values("database"), space.processes_of("web"), space.log());
    space.kubectl(&["delete", "controllerrevisions", "--all"]);
    release.says("Waiting", "The Release's journal is gone");
    release.edit(json!({"adopt": {"image": "shop:1.0.0"}})).is("Deployed");
    assert_eq!((space.secret_values("database"), space.processes_of("web"), space.log()), before);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_restore_starts_no_copy_of_a_migration_that_was_running() {
    let space = space("chart-restored");
    let release = space.release("shop", shop(&space, json!({"makesUp": true})));
    deployed_as(&release, 1);
    space.touch("hold-migrate");
    release.edit(values(json!({"tag": "2.0.0"})));
    until_true("the migration", || space.log().len() == 4);
    let backup = backup::Backup::take(&space);
    space.remove("hold-migrate");
    deployed_as(&release, 2);
    let (ran, passwords) = (space.log(), space.secret_values("database"));

    backup::lose_namespace(&space);
    let refused = backup.restore(&space);
    for copy in ["copy of the Job", "copy of the Pod"] {
        assert!(refused.iter().any(|refusal| refusal.contains(copy)), "{refused:?}");
    }
    release.says("Waiting", "was under way");
    space.terrace(&["confirm", "--yes"]);
    release.says("Failed", "pre-upgrade/migrate").saying("It may have done its work");
    space.terrace(&["retry", "release/shop", "--succeeded"]);
    release.is("Deployed");
    assert_eq!((space.log(), space.secret_values("database")), (ran, passwords));
}
