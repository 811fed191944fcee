//! An Environment's namespace, its members, and the order in which they go.

use serde_json::{Value, json};

use crate::world::{NAMESPACE, World, with};

fn member(kind: &str, name: &str, spec: &Value) -> Value {
    json!({"apiVersion": "terrace.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn stack(name: &str, needs: &[&str]) -> Value {
    let needs: Vec<Value> = needs.iter().map(|stack| json!({"stack": stack})).collect();
    member("Stack", name, &json!({"sources": [{"files": {"main.tf": ""}}], "needs": needs}))
}

fn release() -> Value {
    let job = json!({"template": {"spec": {"containers": [{"name": "job", "image": "shop"}]}}});
    member("Release", "shop", &json!({"image": "shop:1", "hooks": {"preInstall": [{"name": "create", "job": job}]}}))
}

fn core(kind: &str, name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": kind, "metadata": {"name": name}})
}

fn labelled(object: Value, key: &str, value: &str) -> Value {
    with(object, &json!({"metadata": {"labels": {key: value}}}))
}

fn environment(patch: &Value) -> World {
    let resources = json!([core("ConfigMap", "keys"), stack("net", &[]), stack("db", &["net"]), release()]);
    World::new("Environment", &json!({"name": NAMESPACE}), &with(json!({"resources": resources}), patch))
}

fn available(patch: &Value) -> World {
    let mut world = environment(patch);
    world.all_ready().is("Available", "with 2 Stacks and 1 Release.");
    world
}

impl World {
    /// Plays a member's own controller.
    fn report(&mut self, kind: &str, name: &str, reason: &str, message: &str) -> &mut Self {
        let status = |holds: bool| if holds { "True" } else { "False" };
        let conditions = json!([
            {"type": "Ready", "status": status(["Applied", "Deployed"].contains(&reason)), "reason": reason, "message": message},
            {"type": "Stalled", "status": status(["Failed", "AwaitingApproval"].contains(&reason))},
        ]);
        let status =
            json!({"observedGeneration": self.get(kind, name)["metadata"]["generation"], "conditions": conditions});
        self.patch(kind, name, &json!({"metadata": {"finalizers": ["its-own"]}, "status": status}))
    }

    fn all_ready(&mut self) -> &mut Self {
        for (kind, reason) in [("Stack", "Applied"), ("Release", "Deployed")] {
            for name in self.settle().names(kind) {
                self.report(kind, &name, reason, "");
            }
        }
        self
    }

    /// Lets what is being deleted go, and says what that was.
    fn finish_deletions(&mut self) -> Vec<String> {
        let going = self.settle().objects.extract_if(.., |_, it| !it["metadata"]["deletionTimestamp"].is_null());
        going.map(|((_, name), _)| name).collect()
    }

    fn kinds(&self) -> Vec<&str> {
        self.objects.keys().map(|(kind, _)| kind.as_str()).collect()
    }
}

#[test]
fn the_namespace_comes_first_and_stacks_and_releases_last() {
    let mut world = environment(&json!({"serviceAccount": {"annotations": {"role": "deployer"}}}));
    assert_eq!(world.golden("customize").golden("new").sync().kinds(), ["Namespace"]);
    assert_eq!(
        world.golden("namespace-created").sync().kinds(),
        ["ConfigMap", "Namespace", "RoleBinding", "ServiceAccount"]
    );
    world.is(
        "Progressing",
        "Stack net: its latest change has not been seen yet. Also not Ready: Stack db, Release shop.",
    );
    assert_eq!(
        world.get("Namespace", NAMESPACE)["metadata"]["labels"]["pod-security.kubernetes.io/enforce"],
        "baseline"
    );
    assert_eq!(world.get("ServiceAccount", "terrace-runner")["metadata"]["annotations"]["role"], "deployer");
    assert_eq!(world.get("Stack", "db")["spec"]["deletionPolicy"], "Destroy");
}

#[test]
fn a_release_starts_only_once_it_has_been_seen() {
    for wanted in [Value::Null, json!(false), json!(true)] {
        let release = with(release(), &json!({"spec": {"suspend": wanted}}));
        let mut world = environment(&json!({"resources": [release]}));
        world.sync().sync();
        if wanted.is_null() {
            world.golden("release-created-suspended");
        }
        assert_eq!(world.sync().get("Release", "shop")["spec"]["suspend"], true);
        assert_eq!(world.sync().get("Release", "shop")["spec"]["suspend"], wanted);
    }
}

#[test]
fn what_the_spec_says_wins_over_the_defaults() {
    let kept = with(stack("kept", &[]), &json!({"spec": {"deletionPolicy": "Orphan"}}));
    let namespace = json!({"name": "other", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}});
    let mut world = environment(&json!({"namespace": namespace, "resources": [kept]}));
    assert_eq!(
        world.settle().get("Namespace", "other")["metadata"]["labels"]["pod-security.kubernetes.io/enforce"],
        "restricted"
    );
    assert_eq!(world.get("Stack", "kept")["spec"]["deletionPolicy"], "Orphan");
    let before = world.objects.clone();
    assert_eq!(
        world
            .edit(&json!({"namespace": {"name": "third"}}))
            .is("InvalidSpec", "it is other, and cannot change")
            .objects,
        before
    );
}

#[test]
fn the_status_adds_up_its_members() {
    let mut world = available(&json!({}));
    let endpoint = json!({"kind": "Service", "name": "web", "address": "192.0.2.7"});
    world.patch("Release", "shop", &json!({"status": {"endpoints": [endpoint]}})).settle().golden("available");
    assert_eq!(world.status()["endpoints"], json!([with(endpoint, &json!({"release": "shop"}))]));
    world.report("Stack", "net", "Waiting", "").report("Stack", "db", "AwaitingApproval", "Approve it.");
    world.is("Waiting", "Stack db is AwaitingApproval: Approve it. Also not Ready: Stack net.");
    world
        .report("Release", "shop", "Failed", "No table.")
        .golden("failed")
        .is("Failed", "Release shop is Failed: No table.");
    assert_eq!(world.status()["stacks"], json!({"ready": 0, "total": 2}));
    // The Stack in the request is Ready, and old.
    world
        .all_ready()
        .edit(&json!({"resources": [core("ConfigMap", "keys"), stack("net", &[]), stack("db", &[]), release()]}));
    assert_eq!(world.sync().status()["conditions"][0]["reason"], "Progressing");
}

#[test]
fn an_existing_namespace_needs_its_label_and_is_never_deleted() {
    let mut world = environment(&json!({}));
    world
        .put(core("Namespace", NAMESPACE))
        .golden("namespace-exists")
        .is("Waiting", "label it terrace.dev/environment=prod");
    world
        .put(labelled(core("Namespace", NAMESPACE), "terrace.dev/environment", "other"))
        .is("Waiting", "for the Environment other");
    let ours = labelled(core("Namespace", NAMESPACE), "terrace.dev/environment", NAMESPACE);
    let owners = json!([{"kind": "Environment", "name": "other", "uid": "other-uid", "controller": true}]);
    world
        .put(with(ours.clone(), &json!({"metadata": {"ownerReferences": owners}})))
        .is("Waiting", "belongs to Environment other");
    assert_eq!(world.kinds(), ["Namespace"]);

    let before = world.put(ours).put(core("ServiceAccount", "terrace-runner")).objects.clone();
    world.all_ready().is("Available", "").golden("namespace-borrowed").delete_parent();
    while !world.finish_deletions().is_empty() {}
    assert_eq!((&world.objects, &world.response["finalized"]), (&before, &json!(true)));
}

#[test]
fn a_deletion_removes_releases_then_stacks_by_dependency_and_the_namespace_last() {
    let mut world = available(&json!({}));
    let everything: Vec<_> = world.objects.keys().cloned().collect();
    // The admission policy reads the status, so that comes first.
    world.delete_parent().golden("customize-while-deleting").golden("deleted").sync();
    assert!(
        world.objects.keys().eq(&everything) && world.get("Release", "shop")["metadata"]["deletionTimestamp"].is_null()
    );
    assert_eq!(world.golden("releases-marked").finish_deletions(), ["shop"]);
    world.settle().report("Stack", "db", "Failed", "No credentials.").golden("destroy-failed");
    assert_eq!(
        world.is("TearingDown", "Stack db is Failed: No credentials.").status()["conditions"][2]["status"],
        "True"
    );
    assert!(world.remove("ConfigMap", "keys").settle().has("ConfigMap", "keys"));
    assert_eq!((world.finish_deletions(), world.finish_deletions()), (vec!["db".into()], vec!["net".into()]));
    assert_eq!(world.sync().sync().kinds(), ["Namespace"]);
    assert_eq!(world.golden("namespace-marked").sync().response["finalized"], false);
    assert_eq!((world.sync().objects.len(), &world.response["finalized"]), (0, &json!(true)));
}

#[test]
fn stacks_in_a_cycle_go_together() {
    let mut world = environment(&json!({"resources": [stack("a", &["b"]), stack("b", &["a"])]}));
    assert_eq!(world.all_ready().delete_parent().finish_deletions(), ["a", "b"]);
}

#[test]
fn a_foreground_deletion_is_given_nothing_that_runs_a_job() {
    let mut world = available(&json!({}));
    world.delete_parent().parent["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
    assert!(
        world.report("Release", "shop", "RunningHook", "").golden("foreground-waits").settle().status()["released"]
            .is_null()
    );
    assert_eq!(world.report("Release", "shop", "Deployed", "").finish_deletions(), ["shop"]);
    assert_eq!(world.report("Stack", "db", "Running", "").sync().status()["released"], json!(["Stack/net"]));
}

#[test]
fn a_foreground_deletion_is_followed_until_the_garbage_collector_has_finished() {
    let mut world = environment(&json!({}));
    let unseen = std::mem::take(&mut world.sync().objects);
    world.delete_parent().parent["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
    assert_eq!(world.sync().response["finalized"], false);
    world.objects = unseen;
    assert_eq!(world.sync().status()["released"], json!(["Namespace/prod"]));
    world.objects.clear();
    world.parent["metadata"]["finalizers"] = json!([]);
    assert_eq!(world.sync().response["finalized"], true);
}

#[test]
fn an_orphaning_deletion_and_a_changed_selector_remove_nothing() {
    let mut world = available(&json!({}));
    let before = world.objects.clone();
    world.delete_parent().parent["metadata"]["finalizers"] = json!(["orphan"]);
    assert_eq!((&world.settle().objects.clone(), &world.response["finalized"]), (&before, &json!(true)));
    let mut world = available(&json!({}));
    world.is_unselected = true;
    assert_eq!((&world.settle().objects.clone(), &world.response["finalized"]), (&before, &json!(true)));
}

#[test]
fn an_orphaning_deletion_that_is_seen_late_removes_nothing() {
    for resources in [json!([release()]), json!([stack("net", &[])]), json!([core("ConfigMap", "keys")])] {
        let mut world = environment(&json!({"resources": resources}));
        let stale = world.all_ready().objects.clone();
        // The finalizer `orphan` has come and gone. The children still look owned, and no update of them gets through.
        world.delete_parent();
        for _ in 0..4 {
            world.objects = stale.clone();
            assert_eq!(world.sync().response["children"].as_array().unwrap().len(), stale.len());
        }
    }
}

#[test]
fn a_child_that_cannot_be_updated_is_still_deleted() {
    let mut world = available(&json!({}));
    world.refused.push("Release");
    assert_eq!(world.delete_parent().finish_deletions(), ["shop"]);
}

#[test]
fn the_namespace_is_kept_for_a_stack_of_others_or_a_state() {
    for (object, words) in [
        (stack("theirs", &[]), "holds Stack theirs, which the Environment does not own"),
        (labelled(core("Secret", "tfstate-a"), "tfstate", "true"), "holds a state, in Secret tfstate-a"),
        (labelled(core("Secret", "rescued"), "terrace.dev/role", "rescue"), "holds a state, in Secret rescued"),
        (labelled(core("ConfigMap", "record"), "terrace.dev/holds-state", "true"), "in ConfigMap record"),
    ] {
        let mut world = available(&json!({}));
        world.put(object).put(core("Secret", "harmless")).delete_parent();
        while !world.finish_deletions().is_empty() {}
        world.golden("namespace-kept").is("TearingDown", words);
        assert!(world.has("ServiceAccount", "terrace-runner") && world.response["finalized"] == false);
        world.patch(
            "Namespace",
            NAMESPACE,
            &json!({"metadata": {"annotations": {"terrace.dev/allow-deletion": "true"}}}),
        );
        assert!(!world.settle().has("Namespace", NAMESPACE));
    }
}

#[test]
fn the_ttl_counts_from_the_last_change_and_its_end_lasts_until_the_next() {
    let mut world = available(&json!({"ttl": "1h"}));
    assert_eq!(world.wait(3000).settle().response["resyncAfterSeconds"], 600.0);
    world.edit(&json!({"namespace": {"labels": {"team": "a"}}})).settle().wait(3599).is("Available", "");
    world.wait(1).golden("ttl-ended").is("TearingDown", "spec.ttl has ended");
    while !world.finish_deletions().is_empty() {}
    assert!(world.wait(86_400).is("Expired", "").golden("expired").objects.is_empty());

    world.parent["status"] = Value::Null;
    world.parent["metadata"]["managedFields"] = json!([
        {"time": "2026-01-01T00:50:00Z", "fieldsV1": {"f:spec": {}}},
        {"time": world.now, "fieldsV1": {"f:status": {}}},
    ]);
    world.is("Expired", "").annotate("terrace.dev/run", "1").is("Expired", "");
    world.edit(&json!({"ttl": "2h"})).all_ready().is("Available", "");
}

#[test]
fn a_removed_entry_goes_alone_and_after_the_destroy_that_may_use_it() {
    let mut world = available(&json!({}));
    world.edit(&json!({"resources": [stack("net", &[]), release()]})).sync().golden("entry-removed");
    assert!(world.is("Progressing", "Stack db").has("ConfigMap", "keys"));
    assert_eq!(world.finish_deletions(), ["db"]);
    assert_eq!(world.is("Available", "").kinds(), ["Namespace", "Release", "RoleBinding", "ServiceAccount", "Stack"]);
}

#[test]
fn a_bad_entry_is_named_by_position_and_removes_nothing() {
    for (entry, words) in [
        (core("Secret", "a"), "spec.resources[1].kind: the controller does not declare Secret"),
        (core("Namespace", "a"), "spec.resources[1].kind: an Environment has one namespace"),
        (core("ServiceAccount", "terrace-runner"), "spec.resources[1].metadata.name: the Environment makes"),
        (stack("net", &[]), "spec.resources[1].metadata.name: Stack net is already in the list"),
        (
            with(core("ConfigMap", "a"), &json!({"metadata": {"namespace": "b"}})),
            "spec.resources[1].metadata.namespace",
        ),
        (
            with(core("ConfigMap", "a"), &json!({"data": {"port": 80}})),
            "spec.resources[1].data.port: expected a string",
        ),
        (
            with(stack("a", &[]), &json!({"spec": {"deletionpolicy": "Orphan"}})),
            "spec.resources[1].spec.deletionpolicy: unknown field",
        ),
        (member("Stack", "a", &json!("text")), "spec.resources[1].spec: missing"),
        (with(stack("a", &[]), &json!({"spec": {"path": ".."}})), "spec.resources[1].spec.path"),
        (with(release(), &json!({"spec": {"image": "other:1"}})), "spec.resources[1].spec.image: no container"),
    ] {
        let mut world = available(&json!({"ttl": "1h"}));
        let before = world.objects.clone();
        world.edit(&json!({"resources": [stack("net", &[]), entry]})).golden("invalid-entry").settle().wait(7200);
        assert_eq!(world.is("InvalidSpec", words).objects, before);
        assert_eq!(world.delete_parent().finish_deletions(), ["shop"]);
    }
}

#[test]
fn a_name_that_is_taken_is_reported_and_left_alone() {
    let mut world = available(&json!({}));
    world.put(stack("theirs", &[])).edit(&json!({"resources": [stack("theirs", &["net"])]}));
    assert_eq!(
        world.is("Waiting", "Label it controller-uid=parent-uid").get("Stack", "theirs")["spec"]["needs"],
        json!([])
    );
}

#[test]
fn a_retry_is_passed_on_once() {
    let mut world = available(&json!({}));
    let run =
        |world: &mut World| world.settle().get("Stack", "db")["metadata"]["annotations"]["terrace.dev/run"].clone();
    let first = run(world.annotate("terrace.dev/run", "1"));
    world.patch("Stack", "db", &json!({"metadata": {"annotations": {"terrace.dev/run": "its own"}}}));
    assert_eq!((first.is_string(), run(&mut world)), (true, json!("its own")));
    assert!(![first, json!("its own")].contains(&run(world.annotate("terrace.dev/run", "2"))));
}

#[test]
fn taking_the_annotation_away_gives_a_member_no_value_that_is_new_to_it() {
    let member = |run: &str| with(stack("db", &[]), &json!({"metadata": {"annotations": {"terrace.dev/run": run}}}));
    let run =
        |world: &mut World| world.settle().get("Stack", "db")["metadata"]["annotations"]["terrace.dev/run"].clone();
    let mut world = available(&json!({}));
    let passed_on = run(world.annotate("terrace.dev/run", "1").edit(&json!({"resources": [member("a")]})));
    world.parent["metadata"]["annotations"] = json!({});
    assert_eq!(run(&mut world), passed_on);
    assert_eq!(run(world.edit(&json!({"resources": [member("b")]}))), "b");
}

#[test]
fn the_runner_has_the_same_rights_in_an_environment() {
    let rules = |text: &str| {
        let documents: Vec<Value> = serde_saphyr::from_multiple(text).unwrap();
        documents.into_iter().find_map(|document| document.get("rules").cloned()).unwrap()
    };
    assert_eq!(
        rules(include_str!("../../manifests/runner-role.yaml")),
        rules(include_str!("../../manifests/runner/identity.yaml"))
    );
}

#[test]
fn a_run_that_a_quota_holds_back_says_so_and_costs_no_attempt() {
    for (hard, used, words) in [
        (json!({"pods": "2"}), json!({"pods": "2"}), "ResourceQuota runs has no room under its limit of 2 pods"),
        (json!({"requests.memory": "1Gi"}), json!({"requests.memory": "900Mi"}), "limit of 1Gi requests.memory"),
        (json!({"requests.memory": "64Mi"}), json!({}), "allows 64Mi requests.memory in all, and a run asks for 128Mi"),
        (json!({"requests.memory": "512Mi"}), json!({}), "it has no Pod"),
        (json!({"limits.cpu": "2"}), json!({}), "ResourceQuota runs limits limits.cpu, so spec.runner.resources"),
        (json!({"requests.cpu": "1"}), json!({"requests.cpu": "950m"}), "it has no Pod"),
    ] {
        let metadata = json!({"name": "db", "namespace": NAMESPACE, "labels": {"terrace.dev/environment": NAMESPACE}});
        let mut world = World::new("Stack", &metadata, &stack("db", &[])["spec"]);
        let quota = with(core("ResourceQuota", "runs"), &json!({"status": {"hard": hard, "used": used}}));
        world.put(core("ServiceAccount", "terrace-runner")).put(quota).is("Running", "").wait(7200);
        assert!(world.golden("held-by-quota").is("Waiting", words).status()["retry"].is_null());
        assert_eq!(world.names("Job").len(), 1);
    }
}

#[test]
fn a_hook_that_is_put_first_is_applied_in_two_steps_so_that_it_stays_first() {
    let mut edited = release();
    let hooks = edited["spec"]["hooks"]["preInstall"].as_array_mut().unwrap();
    hooks.insert(0, with(hooks[0].clone(), &json!({"name": "first"})));
    for suspended in [Value::Null, json!(true)] {
        let mut world = available(&json!({}));
        world.patch("Release", "shop", &json!({"spec": {"suspend": suspended}}));
        world.edit(&json!({"resources": [edited]})).golden("hooks-reordered").sync();
        assert_eq!(world.get("Release", "shop")["spec"], json!({"image": "shop:1", "suspend": true}));
        assert_eq!(
            world.sync().get("Release", "shop")["spec"],
            with(edited["spec"].clone(), &json!({"suspend": suspended}))
        );
    }
}

#[test]
fn a_stack_is_deleted_only_once_it_has_heard_that_it_is_to_be_orphaned() {
    let mut world = available(&json!({}));
    let kept = with(stack("net", &[]), &json!({"spec": {"deletionPolicy": "Orphan"}}));
    world.refused.push("Stack");
    world.edit(&json!({"resources": [kept, stack("db", &["net"])]})).delete_parent();
    while !world.finish_deletions().is_empty() {}
    world.is("TearingDown", "has not become Orphan yet").refused.clear();
    let net = world.settle().get("Stack", "net");
    assert!(net["spec"]["deletionPolicy"] == "Orphan" && net["metadata"]["deletionTimestamp"].is_string());
}

#[test]
fn a_stack_that_needs_a_person_is_named_before_the_one_that_waits_for_it() {
    let mut world = available(&json!({}));
    let kept = with(stack("db", &["net"]), &json!({"spec": {"deletionPolicy": "Orphan"}}));
    world.refused.push("Stack");
    world.edit(&json!({"resources": [stack("net", &[]), kept]})).delete_parent();
    while !world.finish_deletions().is_empty() {}
    world.parent["metadata"]["finalizers"] = json!(["foregroundDeletion"]);
    for name in ["net", "db"] {
        let waiting = json!({"type": "Ready", "status": "False", "reason": "Waiting", "message": "It waits."});
        world.patch("Stack", name, &json!({"status": {"conditions": [waiting]}}));
    }
    let deleted = json!({"metadata": {"deletionTimestamp": world.now}});
    world.patch("Stack", "net", &deleted).is("TearingDown", "has not become Orphan yet");
}

#[test]
fn a_revival_waits_for_the_destroy_that_is_under_way() {
    let mut world = available(&json!({"ttl": "1h"}));
    assert_eq!(world.wait(3600).finish_deletions(), ["shop"]);
    assert!(!world.settle().edit(&json!({"ttl": "2h"})).settle().has("Release", "shop"));
    assert_eq!(world.finish_deletions(), ["db"]);
    world.all_ready().is("Available", "");
}

#[test]
fn a_borrowed_namespace_keeps_the_identity_for_the_stacks_of_others() {
    let mut world = environment(&json!({"resources": []}));
    world.put(labelled(core("Namespace", NAMESPACE), "terrace.dev/environment", NAMESPACE)).put(stack("theirs", &[]));
    assert!(
        world
            .settle()
            .delete_parent()
            .is("TearingDown", "kept for Stack theirs")
            .has("ServiceAccount", "terrace-runner")
    );
    assert_eq!(world.remove("Stack", "theirs").settle().kinds(), ["Namespace"]);
}

#[test]
fn a_null_variable_stays_and_what_others_label_is_only_kept() {
    let mut nullable = stack("a", &[]);
    (nullable["spec"]["vars"], nullable["spec"]["path"]) = (json!({"x": null}), Value::Null);
    let mut world = environment(&json!({"resources": [nullable]}));
    let binding =
        json!({"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "RoleBinding", "metadata": {"name": "team:view"}});
    let elsewhere = with(core("ConfigMap", "copy"), &json!({"metadata": {"namespace": "other"}}));
    world.put(labelled(binding, "controller-uid", "parent-uid")).put(labelled(
        elsewhere,
        "controller-uid",
        "parent-uid",
    ));
    let children = world.all_ready().is("Available", "").response["children"].as_array().unwrap();
    assert_eq!(children.iter().find(|child| child["kind"] == "Stack").unwrap()["spec"]["vars"], json!({"x": null}));
    assert!(world.has("RoleBinding", "team:view") && world.has("ConfigMap", "copy"));
}

#[test]
fn a_destroy_does_not_wait_for_a_dependant_that_came_after_the_deletion() {
    let spec = with(stack("db", &[])["spec"].take(), &json!({"deletionPolicy": "Destroy"}));
    let needing = with(release(), &json!({"spec": {"needs": [{"stack": "db"}]}}));
    for dependant in [stack("app", &["db"]), needing] {
        for (is_later, state, reason) in
            [(false, "Waiting", "Waiting"), (true, "Running", "Waiting"), (true, "Waiting", "Running")]
        {
            let mut world = World::new("Stack", &json!({"name": "db", "namespace": NAMESPACE}), &spec);
            world.put(core("ServiceAccount", "terrace-runner")).put(dependant.clone()).wait(60).delete_parent();
            if is_later {
                world.wait(1).put(dependant.clone());
            }
            let [kind, name] = [&dependant["kind"], &dependant["metadata"]["name"]].map(|it| it.as_str().unwrap());
            world.report(kind, name, state, "").is(reason, "");
        }
    }
}

#[test]
fn a_stack_that_says_orphan_in_a_copy_that_may_be_stale_is_not_deleted() {
    let kept = with(stack("net", &[]), &json!({"spec": {"deletionPolicy": "Orphan"}}));
    let mut world = environment(&json!({"resources": [kept]}));
    world.all_ready().is("Available", "");
    // An update from a stale copy is refused.
    world.delete_parent().refused.push("Stack");
    assert!(world.settle().get("Stack", "net")["metadata"]["deletionTimestamp"].is_null());
    world.refused.clear();
    assert!(world.settle().get("Stack", "net")["metadata"]["deletionTimestamp"].is_string());
}
