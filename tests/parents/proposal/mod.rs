//! A Proposal beside its Stack, whose own stories make the records that it reads.

mod of_release;

use serde_json::{Value, json};
use terrace::names;

use crate::{
    stack::{Point, applied, stack},
    world::{World, core, text, with},
};

/// Has the Stack of `world` make way for a new Proposal `next`, which has `patch` on its spec.
fn propose<'a>(world: &'a mut World, patch: &Value) -> &'a mut World {
    let spec = with(json!({"stack": "database", "ref": "feature"}), patch);
    world.put(
        json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Proposal", "metadata": {"name": "next"}, "spec": spec}),
    );
    world.proposal()
}

fn plan(verdict: &str) -> Value {
    json!({"plan": {"id": "plan-1", "change": 1, "verdict": verdict, "heldBy": "spec.policy.rules[0]"}})
}

impl World {
    fn switch_to(&mut self, kind: &str, name: &str) -> &mut Self {
        let next = self.settle().objects.remove(&(kind.into(), name.into())).unwrap();
        let previous = std::mem::replace(&mut self.parent, next);
        self.objects.insert((text(&previous["kind"]).into(), text(&previous["metadata"]["name"]).into()), previous);
        self
    }

    fn proposal(&mut self) -> &mut Self {
        self.switch_to("Proposal", "next")
    }

    fn its_stack(&mut self) -> &mut Self {
        self.switch_to("Stack", "database")
    }

    /// The Proposal's one Job.
    #[track_caller]
    fn planner(&mut self) -> Value {
        let is_own = |job: &&Value| job["kind"] == "Job" && job["metadata"]["labels"][names::PROPOSAL_LABEL] == "next";
        let jobs: Vec<_> = self.settle().objects.values().filter(is_own).collect();
        assert_eq!(jobs.len(), 1);
        jobs[0].clone()
    }

    #[track_caller]
    fn is_at_job(&mut self, number: u64) -> &mut Self {
        let job = self.planner();
        assert!(text(&job["metadata"]["name"]).ends_with(&format!("-{number}")), "{}", job["metadata"]["name"]);
        self
    }

    fn end_planner(&mut self, condition: &str) -> &mut Self {
        let conditions =
            json!([{"type": condition, "status": "True", "lastTransitionTime": self.now, "reason": "Evicted"}]);
        let job = self.planner();
        self.patch("Job", text(&job["metadata"]["name"]), &json!({"status": {"conditions": conditions}}))
    }

    fn result_name(&self) -> String {
        names::proposal_result("next", text(&self.parent["metadata"]["uid"]))
    }

    /// Leaves the result that `job` would, with these fields.
    fn leave_result(&mut self, job: &Value, fields: &Value) -> &mut Self {
        let order: Value =
            serde_json::from_str(text(&job["metadata"]["annotations"][names::ORDER_ANNOTATION])).unwrap();
        let result = with(json!({"version": 1, "order": order, "finishedAt": self.now}), fields);
        self.put(with(core("ConfigMap", &self.result_name()), &json!({"data": {"result.json": result.to_string()}})))
    }

    fn finish_planner(&mut self, fields: &Value) -> &mut Self {
        let job = self.planner();
        self.end_planner("Complete").leave_result(&job, fields)
    }
}

#[test]
fn it_is_planned_once_and_again_when_the_state_moves_on() {
    let mut world = applied(&json!({}));
    propose(&mut world, &json!({})).golden("customize").golden("new").is("Running", "is planning");
    world.finish_planner(&plan("Ask")).golden("planned").is("Planned", "would be held by spec.policy.rules[0]");

    world.its_stack().edit(&json!({"approvedPlan": "plan-1"})).ask_for_run().finish_run().is("Applied", "");
    world.proposal().golden("stack-checked").is("Planned", "").is_at_job(1);

    world.its_stack().push(&json!({"model.queue": 1})).ask_for_run().finish_run().is("Applied", "3 resources");
    world.proposal().golden("state-moved-on").is("Running", "").is_at_job(2);
    assert_eq!(world.status()["plan"], Value::Null);
    world.finish_planner(&plan("Deny")).is("Planned", "would be denied");

    world.its_stack().edit(&json!({"policy": {"rules": [{"actions": ["update"], "then": "Ask"}]}}));
    world.proposal().is("Running", "").is_at_job(3).finish_planner(&json!({"plan": {}})).is("Planned", "No changes.");
}

#[test]
fn it_is_planned_again_when_a_clean_plan_ends_what_would_have_held_it() {
    let mut world = applied(&json!({}));
    world.ask_for_run().run_until(Point::Plan).cancel("2").finish_run().is("Cancelled", "");
    propose(&mut world, &json!({})).finish_planner(&plan("Ask")).is("Planned", "");
    world.its_stack().ask_for_run().finish_run().is("Applied", "");
    world.proposal().is("Running", "").is_at_job(2);
}

#[test]
fn a_new_question_is_planned_beside_an_apply_and_an_old_one_after_it() {
    let mut world = applied(&json!({}));
    world.push(&json!({"model.queue": 1})).ask_for_run().run_until(Point::Apply);
    propose(&mut world, &json!({})).golden("beside-an-apply").is("Running", "");
    world.finish_planner(&plan("Allow")).is("Planned", "would be allowed");

    world.its_stack().edit(&json!({"vars": {"size": 2}}));
    world.proposal().golden("awaits-an-apply").is("Waiting", "Stack database is applying").is_at_job(1);
    world.its_stack().finish_run();
    world.proposal().is("Running", "").is_at_job(2);
}

#[test]
fn the_late_result_of_an_earlier_question_is_not_shown() {
    let mut world = applied(&json!({}));
    let first = propose(&mut world, &json!({})).planner();
    world.edit(&json!({"ref": "other"})).golden("edited-while-planning").is_at_job(2);
    world.leave_result(&first, &plan("Allow")).golden("late-result").is("Running", "").is_at_job(2);
    assert_eq!(world.status()["plan"], Value::Null);
}

#[test]
fn a_failure_stays_until_someone_asks_again() {
    let mut world = applied(&json!({}));
    propose(&mut world, &json!({})).finish_planner(&json!({"failure": "The plan failed."}));
    world
        .wait(86_400)
        .golden("failed")
        .is("Failed", "The plan failed. To plan again, run `terrace retry proposal/next");
    world.ask_for_run().is_at_job(2).end_planner("Failed").golden("died").is("Failed", "left no result");
    world.wait(86_400).is_at_job(2).ask_for_run().is_at_job(3);
    world.wait(30).golden("without-a-pod").is("Waiting", "it has no Pod");
}

#[test]
fn a_result_that_is_deleted_is_made_again() {
    let mut world = applied(&json!({}));
    propose(&mut world, &json!({})).finish_planner(&plan("Allow")).is("Planned", "");
    let name = world.result_name();
    world.remove("ConfigMap", &name).is("Running", "").is_at_job(1).wait(10).golden("result-deleted").is_at_job(2);
}

#[test]
fn it_says_what_it_waits_for_and_what_is_wrong() {
    let mut world = stack(&json!({}));
    propose(&mut world, &json!({})).golden("stack-has-not-planned").is("Waiting", "has not made a plan yet");
    world.edit(&json!({"stack": "other"})).golden("no-stack").is("Waiting", "Stack other does not exist");
    world.its_stack().finish_run();
    let sources = json!([{"configMap": {"name": "module"}}]);
    world.proposal().edit(&json!({"stack": "database", "sources": sources}));
    world.golden("invalid-spec").is("InvalidSpec", "spec.ref: give ref or sources, not both");
    world.edit(&json!({"ref": null})).is("Waiting", "ConfigMap module");
    world.put(core("ConfigMap", "module")).is("Running", "");

    world.its_stack().edit(&json!({"proposals": {"runner": {"envform": []}}}));
    world.proposal().is("Waiting", "envform");
    world.its_stack().edit(&json!({"proposals": null, "mode": "Destroy"}));
    world.proposal().is("Waiting", "is being destroyed");
}

#[test]
fn a_volume_gives_its_code_a_token_for_a_cloud_and_none_for_the_cluster() {
    let audiences =
        [("own", json!(null)), ("named", json!("https://kubernetes.default.svc")), ("aws", json!("sts.amazonaws.com"))];
    let volume = |(name, audience): &(&str, Value)| json!({"name": name, "projected": {"sources": [{"serviceAccountToken": {"path": "token", "audience": audience}}]}});
    let mounts = audiences.each_ref().map(|(name, _)| json!({"name": name, "mountPath": format!("/{name}")}));
    let mut world = applied(&json!({"runner": {"volumes": audiences.each_ref().map(volume), "volumeMounts": mounts}}));
    let job = propose(&mut world, &json!({})).planner();
    let mounts = job["spec"]["template"]["spec"]["initContainers"][2]["volumeMounts"].as_array().unwrap();
    assert_eq!(mounts[2..], [json!({"name": "aws", "mountPath": "/aws", "readOnly": true})]);
}

#[test]
fn only_the_containers_that_run_none_of_its_code_have_the_token() {
    let volumes = json!([{"name": "cache", "persistentVolumeClaim": {"claimName": "cache"}}]);
    let runner = json!({
        "envFrom": [{"secretRef": {"name": "writer"}}],
        "volumes": volumes, "volumeMounts": [{"name": "cache", "mountPath": "/cache"}],
    });
    let reading = json!({"runner": {"envFrom": [{"secretRef": {"name": "reader"}}], "serviceAccountName": "planner"}});
    let mut world = stack(&json!({"runner": runner, "proposals": reading}));
    world.put(core("Secret", "writer")).put(core("PersistentVolumeClaim", "cache")).finish_run();
    let job = propose(&mut world, &json!({})).golden("own-credentials").planner();

    let pod = &job["spec"]["template"]["spec"];
    assert_eq!((&pod["automountServiceAccountToken"], &pod["serviceAccountName"]), (&json!(false), &json!("planner")));
    assert!(!pod.to_string().contains("writer"));
    let mounts = |container: &Value| -> Vec<String> {
        let describe = |it: &Value| format!("{}{}", text(&it["name"]), if it["readOnly"] == true { " ro" } else { "" });
        container["volumeMounts"].as_array().unwrap().iter().map(describe).collect()
    };
    assert_eq!(pod["initContainers"][2]["name"], "plan");
    assert_eq!(mounts(&pod["initContainers"][2]), ["terrace-sandbox", "terrace-sandbox-tmp", "cache ro"]);
    assert_eq!(mounts(&pod["containers"][0]), ["terrace", "terrace-token ro", "terrace-sandbox ro"]);
}
