//! What a Stack that is deleted still does before it goes.

use serde_json::{Value, json};

use super::{
    applied, hook, other_stack,
    runner::{Point, Twist},
    stack,
};
use crate::world::{NAMESPACE, World, core, with};

const RECORD: &str = "database-terrace-record";

/// `patch` for a Stack whose deletion destroys.
fn destroying(patch: &Value) -> Value {
    with(json!({"deletionPolicy": "Destroy"}), patch)
}

fn with_hook() -> Value {
    json!({"hooks": {"afterApply": [hook("notify")]}})
}

fn from_config_map() -> World {
    let mut world = stack(&destroying(&json!({"sources": [{"configMap": {"name": "module"}}]})));
    world.put(core("ConfigMap", "module"));
    world
}

impl World {
    /// As `kubectl delete --cascade=foreground`, once the garbage collector has removed the Jobs.
    fn delete_in_foreground(&mut self) -> &mut Self {
        for job in self.jobs() {
            self.delete_job(&job);
        }
        self.delete_parent()
    }

    /// As `kubectl delete --cascade=orphan`, once the garbage collector has taken the owner from each child.
    fn delete_but_orphan_children(&mut self) -> &mut Self {
        for object in self.objects.values_mut() {
            if object["metadata"].as_object_mut().unwrap().remove("ownerReferences").is_some() {
                self.orphans.push(object["metadata"]["uid"].clone());
            }
        }
        self.delete_parent()
    }

    /// Shows `stale` a view that lacks the record, as from a cache that is behind.
    fn without_record_in_view(&mut self, stale: impl FnOnce(&mut Self) -> &mut Self) -> &mut Self {
        let (key, record) = self.objects.remove_entry(&("ConfigMap".into(), RECORD.into())).unwrap();
        stale(self).objects.insert(key, record);
        self
    }

    #[track_caller]
    fn has_destroyed_everything(&mut self) -> &mut Self {
        assert!(self.is("Destroyed", "Nothing is left to destroy.").is_let_go(true).cloud().real.is_empty());
        self
    }
}

#[test]
fn by_default_a_deletion_leaves_the_infrastructure() {
    let mut world = applied(&json!({}));
    world.delete_parent().golden("delete-orphan").is("Suspended", "Its infrastructure and state stay.");
    assert!(world.is_let_go(true).has_jobs(&["1"]).has("ConfigMap", RECORD));
}

#[test]
fn a_deletion_waits_for_the_apply_that_is_under_way() {
    let mut world = stack(&json!({}));
    world.run_until(Point::Apply).delete_parent().golden("delete-orphan-waits-for-the-apply");
    world.is("Running", "is applying").is_let_go(false).finish_run().is_let_go(true);
}

#[test]
fn a_stack_that_only_leaves_the_selector_is_never_destroyed() {
    let mut world = applied(&destroying(&json!({})));
    world.is_unselected = true;
    world.golden("selector-mismatch-never-destroys").is("Suspended", "has let go").is_let_go(true).has_jobs(&["1"]);
}

#[test]
fn a_deletion_destroys_without_an_approval_and_without_the_source() {
    let mut world = from_config_map();
    world.finish_run().is("Applied", "").remove("ConfigMap", "module").delete_parent();
    world.golden("delete-destroy-without-its-source").run_until(Point::Apply).is("Running", "is destroying");
    world.is_let_go(false).finish_run().golden("delete-destroy-done").has_destroyed_everything();
}

#[test]
fn a_deletion_does_not_destroy_what_the_policy_denies() {
    let rule = json!({"actions": ["delete", "replace"], "types": ["aws_db_instance"], "then": "Deny"});
    let mut world = applied(&destroying(&json!({"policy": {"rules": [rule]}})));
    world.delete_parent().finish_run().golden("delete-destroy-denied");
    world.is("Denied", "set spec.deletionPolicy to Orphan").is_let_go(false);
    assert_eq!(world.edit(&json!({"deletionPolicy": "Orphan"})).is_let_go(true).cloud().real.len(), 2);
}

#[test]
fn a_destroy_waits_for_its_credentials() {
    let mut world = stack(&destroying(&json!({"runner": {"envFrom": [{"secretRef": {"name": "aws"}}]}})));
    world.put(core("Secret", "aws")).finish_run().is("Applied", "").remove("Secret", "aws").delete_parent();
    world.golden("delete-destroy-missing-credentials").is("Waiting", "Secret aws does not exist").is_let_go(false);
    world.put(core("Secret", "aws")).finish_run().has_destroyed_everything();
}

#[test]
fn a_destroy_cannot_start_in_a_namespace_that_is_being_deleted() {
    let mut world = applied(&destroying(&json!({})));
    let namespace = with(core("Namespace", NAMESPACE), &json!({"metadata": {"deletionTimestamp": world.now}}));
    world.put(namespace).delete_parent().golden("delete-destroy-in-a-deleted-namespace");
    world.is("Failed", "The namespace is being deleted").is_let_go(false).has_jobs(&["1"]);
}

#[test]
fn a_destroy_waits_for_the_stacks_that_depend_on_it() {
    let mut world = applied(&destroying(&json!({})));
    world.put(other_stack("app", &json!({"needs": [{"stack": "database"}]}))).turn_to("app").finish_run();
    world.turn_to("database").delete_parent().golden("delete-destroy-waits-for-dependants");
    world.is("Waiting", "the Stacks that depend on this one: app.").has_jobs(&["1"]);
    world.remove("Stack", "app").finish_run().has_destroyed_everything();
}

#[test]
fn a_destroy_does_not_wait_for_a_dependant_that_came_after_the_deletion() {
    let needs = json!({"needs": [{"stack": "database"}]});
    let release =
        json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Release", "metadata": {"name": "shop"}, "spec": needs});
    for dependant in [other_stack("app", &needs), release] {
        for (is_later, state, reason) in
            [(false, "Waiting", "Waiting"), (true, "Running", "Waiting"), (true, "Waiting", "Running")]
        {
            let mut world = stack(&destroying(&json!({})));
            world.put(dependant.clone()).wait(60).delete_parent();
            if is_later {
                world.wait(1).put(dependant.clone());
            }
            let [kind, name] = [&dependant["kind"], &dependant["metadata"]["name"]].map(|it| it.as_str().unwrap());
            world.report(kind, name, state, "").is(reason, "");
        }
    }
}

#[test]
fn a_stack_that_could_never_run_goes_without_a_destroy() {
    let mut world = stack(&destroying(&json!({})));
    world.remove("ServiceAccount", "terrace-runner").is("Waiting", "").delete_parent().is_let_go(false);
    world.wait_until_due().golden("delete-destroy-never-able-to-run").has_destroyed_everything().has_jobs(&[]);
}

#[test]
fn a_stack_that_has_only_planned_goes_without_its_credentials() {
    let runner = json!({"envFrom": [{"secretRef": {"name": "aws"}}]});
    let mut world = stack(&destroying(&json!({"mode": "Plan", "runner": runner})));
    world.put(core("Secret", "aws")).finish_run().is("Planned", "").remove("Secret", "aws").delete_parent();
    world.wait_until_due().golden("delete-destroy-only-ever-planned").has_destroyed_everything().has_jobs(&["1"]);
}

#[test]
fn a_destroy_after_a_first_apply_that_crashed_needs_no_source_but_asks() {
    let mut world = from_config_map();
    world.run_until(Point::Apply).run_out_of_memory().wait_until_due().finish_run().is("Interrupted", "");
    world.remove("ConfigMap", "module").delete_parent().golden("delete-destroy-after-a-crashed-first-apply");
    world.finish_run().is("Interrupted", "held by the crash of the last apply").is_let_go(false);
    world.approve().finish_run().has_destroyed_everything();
}

#[test]
fn a_destroy_after_a_foreground_deletion_leaves_a_gap_for_jobs_that_it_cannot_see() {
    let mut world = applied(&destroying(&json!({})));
    world.delete_in_foreground().golden("delete-destroy-after-foreground").has_jobs(&["101"]);
    world.finish_run().has_destroyed_everything();
}

#[test]
fn a_view_without_the_record_or_any_job_does_not_skip_the_destroy() {
    let mut world = stack(&destroying(&json!({})));
    world.finish_run().delete_in_foreground().without_record_in_view(|world| {
        world.golden("delete-destroy-with-no-record-in-view").is_let_go(false).has_jobs(&["100"])
    });
    // The run that was ordered from the stale view finds its order void, and the next one destroys.
    world.finish_run().is_let_go(false).finish_run().has_destroyed_everything();
}

#[test]
fn a_job_that_has_succeeded_shows_that_a_view_without_the_record_is_behind() {
    let mut world = stack(&destroying(&json!({})));
    world.finish_run().edit(&json!({"suspend": true})).delete_parent().wait(600).without_record_in_view(|world| {
        world.golden("delete-destroy-with-record-behind-the-job").is("Suspended", "The destroy waits").is_let_go(false)
    });
    world.edit(&json!({"suspend": false})).finish_run().has_destroyed_everything();
}

#[test]
fn a_stack_with_nothing_to_destroy_still_runs_the_hook_that_a_dead_run_is_owed() {
    let hooks = json!({"beforeApply": [hook("pause")], "afterApply": [hook("resume")]});
    let mut world = stack(&destroying(&json!({"hooks": hooks})));
    world.run_until(Point::Gate).finish_hook("1-b0", 0).settle().delete_job("1").lose_run().delete_parent();
    world.finish_run_with(Twist::Forbidden).wait_until_due().golden("delete-destroy-blank-but-owed-after-apply");
    assert_eq!(world.is_let_go(false).finish_run().result_told_to("1-a0"), "NotApplied");
    world.is_let_go(false).finish_hook("1-a0", 0).finish_run().has_destroyed_everything();
}

#[test]
fn a_deleted_stack_looks_for_its_orphans_and_its_dependants() {
    let mut world = stack(&destroying(&with_hook()));
    let resources = ["jobs", "controllerrevisions", "stacks", "releases"];
    assert!(resources.iter().all(|resource| world.asks_for(resource).is_empty()));
    world.delete_parent().golden("customize-while-deleting");
    assert!(resources.iter().all(|resource| world.asks_for(resource) == ["*"]));
}

#[test]
fn a_hook_that_was_not_started_before_the_deletion_gets_a_stand_in() {
    let mut world = stack(&with_hook());
    // Times have whole seconds, so a Job that is made in the second of the deletion would count as older too.
    world.finish_run().sync().delete_parent().wait(1).golden("delete-with-after-apply-older-than-the-deletion").sync();
    world.golden("delete-with-after-apply-replaced-by-a-stand-in").has_jobs(&["1", "1-a0", "1-a0r"]);
    assert_eq!(world.is_let_go(false).job("1-a0")["spec"]["suspend"], true);
    world.finish_hook("1-a0r", 0).finish_run().is_let_go(true);
}

#[test]
fn a_hook_that_was_orphaned_before_it_started_gets_a_stand_in() {
    let mut world = stack(&with_hook());
    world.finish_run().sync().delete_but_orphan_children().wait(1);
    world.golden("delete-with-after-apply-orphaned-and-suspended");
    assert_eq!(world.has_jobs(&["1", "1-a0", "1-a0r"]).job("1-a0")["spec"]["suspend"], true);
    world.finish_hook("1-a0r", 0).finish_run().is_let_go(true);
}

#[test]
fn a_hook_that_was_orphaned_after_it_ran_does_not_run_again() {
    let mut world = stack(&with_hook());
    world.finish_run().finish_hook("1-a0", 0).is("Applied", "").delete_but_orphan_children();
    // One last run makes sure that the record in view is not behind.
    world.golden("delete-with-after-apply-orphaned-and-done").has_jobs(&["1", "1-a0", "101"]);
    world.is_let_go(false).finish_run().is_let_go(true).has_jobs(&["1", "1-a0", "101"]);
}
