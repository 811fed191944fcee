//! A Release whose chart follows a Repository.

use serde_json::{Value, json};

use super::chart;
use crate::world::{World, core, text, with};

const INDEX: &str = "terrace-index-infra";

fn source() -> Value {
    json!([{"repository": {"name": "infra", "ref": "main"}}])
}

/// A Release of the folder `shop`, which has not been read yet.
fn following(patch: &Value) -> World {
    let mut world = chart(patch);
    world.parent["spec"]["chart"] = json!({"sources": source(), "path": "shop"});
    world
}

pub fn deployed(patch: &Value) -> World {
    let mut world = following(patch);
    world.pushed(&[]).take_in("1.0.0").work();
    world.is("Deployed", "");
    world
}

impl World {
    fn known_pushes(&self) -> Vec<Value> {
        let index: Value =
            serde_json::from_str(text(&self.get("ConfigMap", INDEX)["data"]["index.json"])).unwrap_or_default();
        index["refs"]["main"]["pushes"].as_array().cloned().unwrap_or_default()
    }

    fn index_of(&mut self, pushes: &[Value]) -> &mut Self {
        let index =
            json!({"version": 1, "url": "https://git.example.com/infra.git", "refs": {"main": {"pushes": pushes}}});
        let content =
            json!({"metadata": {"labels": {"terrace.dev/role": "index"}}, "data": {"index.json": index.to_string()}});
        self.put(with(core("ConfigMap", INDEX), &content))
    }

    /// The commits are `c1`, `c2` and so on.
    pub fn pushed(&mut self, paths: &[&str]) -> &mut Self {
        let mut pushes = self.known_pushes();
        pushes.push(json!({"commit": format!("c{}", pushes.len() + 1), "paths": paths}));
        self.index_of(&pushes)
    }

    /// Answers a `Prepare` as a runner that has fetched the latest commit.
    #[track_caller]
    fn answer_at_head(&mut self, answer: &Value) -> &mut Self {
        assert_eq!(self.task(), "Prepare");
        assert_eq!(self.journal()["runner"]["task"]["work"]["Prepare"]["inputsAreUnchanged"], false);
        let checkout =
            json!({"commits": [self.known_pushes().last().unwrap()["commit"]], "loaded": ["common", "shop"]});
        self.write_report(&json!({"answer": answer, "checkout": checkout}))
    }

    /// The chart has this version there.
    #[track_caller]
    pub fn take_in(&mut self, version: &str) -> &mut Self {
        let occasion = if self.settle().journal()["schema"].is_null() { "Install" } else { "Upgrade" };
        let events = ["pre-install", "pre-upgrade"];
        let rendered = json!({"pin": format!("pin-{version}"), "chart": format!("shop-{version}"), "occasion": occasion, "events": events});
        self.answer_at_head(&json!({"Prepared": {"version": format!("shop:{version}"), "rendered": rendered}}))
    }

    #[track_caller]
    fn rests_at(&mut self, commit: &str, revision: u64) -> &mut Self {
        assert_eq!(self.task(), "");
        assert_eq!((&self.status()["commits"], &self.journal()["lastRevision"]), (&json!([commit]), &json!(revision)));
        self
    }
}

#[test]
fn only_a_push_to_what_the_chart_is_made_of_starts_a_runner() {
    let mut world = following(&json!({}));
    world.is("Waiting", "Repository infra does not exist");
    world.pushed(&[]).sync().golden("following-first-runner");
    assert_eq!(world.take_in("1.0.0").work(), ["pre-install"]);
    assert_eq!(world.status()["loaded"], json!(["common", "shop"]));

    world
        .pushed(&["README.md", "shopping/list"])
        .golden("following-push-elsewhere")
        .is("Deployed", "")
        .rests_at("c1", 1);
    world.pushed(&["common/templates/a.yaml"]).golden("following-push").is("Waiting", "trying the spec out");
    assert_eq!(world.take_in("1.1.0").work(), ["pre-upgrade"]);
    world.is("Deployed", "").rests_at("c3", 2);

    world.pushed(&["shop"]).take_in("1.1.0").is("Deployed", "").rests_at("c4", 2);
    world.remove("ConfigMap", INDEX).golden("following-without-index").is("Deployed", "").rests_at("c4", 2);
}

#[test]
fn it_keeps_up_with_pushes_elsewhere_so_that_the_index_never_forgets_its_commit() {
    let mut world = deployed(&json!({}));
    for _ in 0..25 {
        world.pushed(&["docs"]).sync();
        assert_eq!(world.status()["conditions"][0]["reason"], "Deployed");
        assert_eq!(world.task(), "");
    }
    world.rests_at("c21", 1);
}

#[test]
fn an_index_that_has_forgotten_repeats_no_migration_and_retries_no_failure() {
    let mut world = deployed(&json!({}));
    world.index_of(&[json!({"commit": "later"})]).take_in("1.0.0").is("Deployed", "").rests_at("later", 1);

    world.pushed(&["shop"]).take_in("1.1.0").work_until("RunHook pre-upgrade");
    world.answer_with(&json!({"Failed": {"message": "no such column"}})).work();
    world.is("Failed", "no such column").rests_at("c2", 2);
    world.index_of(&[json!({"commit": "last"})]).take_in("1.1.0").is("Failed", "no such column").rests_at("last", 2);
}

#[test]
fn a_push_that_is_refused_stalls_it_until_another_mends_the_chart() {
    let mut world = deployed(&json!({}));
    world.pushed(&["shop/Chart.yaml"]).answer_at_head(&json!({"Refused": {"cause": "Fetch", "message": "no name"}}));
    world.golden("following-push-refused").is("Failed", "no name").rests_at("c2", 1);
    world.pushed(&["docs"]).is("Failed", "no name").rests_at("c2", 1);
    world.pushed(&["shop/Chart.yaml"]).take_in("1.0.0").is("Deployed", "").rests_at("c4", 1);

    // This runner has not got as far as the index.
    world.pushed(&["shop"]).answer_with(&json!({"Refused": {"cause": "Fetch", "message": "forbidden"}}));
    world.is("Failed", "forbidden").rests_at("c5", 1).wait(15).take_in("1.1.0").work();
    world.is("Deployed", "").rests_at("c5", 2);
}

#[test]
fn an_edit_that_is_refused_and_taken_back_loses_no_push() {
    let mut world = deployed(&json!({}));
    world.edit(&json!({"chart": {"path": "other"}})).settle();
    let refused = json!({"Refused": {"cause": "Content", "message": "no"}});
    world.write_report(&json!({"answer": refused, "checkout": {"commits": ["c1"], "loaded": ["other"]}}));
    world.pushed(&["shop"]).is("Failed", "no").edit(&json!({"chart": {"path": "shop"}}));
    assert_eq!(world.take_in("1.1.0").work(), ["pre-upgrade"]);
}

#[test]
fn what_it_needs_takes_the_same_push_first() {
    let mut world = deployed(&json!({}));
    let parent = |kind: &str, name: &str, spec: Value| json!({"apiVersion": "terrace.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec});
    let outputs = json!({"metadata": {"annotations": {"terrace.dev/outputs": r#"{"version":1,"outputs":{}}"#}}});
    world.put(with(core("Secret", &terrace::names::outputs_secret("database")), &outputs));
    world.put(parent("Stack", "database", json!({"sources": source()}))).report("Stack", "database", "Applied", "");
    world
        .put(parent("Release", "cache", json!({"chart": {"sources": source()}})))
        .report("Release", "cache", "Deployed", "");
    let stack_at = |commit: &str| json!({"status": {"sources": [{"type": "git", "commit": commit, "hash": ""}], "loaded": ["database"]}});
    let cache_at = |commit: &str| json!({"status": {"commits": [commit], "loaded": ["cache"]}});
    world.patch("Stack", "database", &stack_at("c1")).patch("Release", "cache", &cache_at("c1"));
    world.edit(&json!({"needs": [{"stack": "database"}, {"release": "cache"}]}));
    world.pushed(&["shop"]).take_in("1.1.0").work();

    // The runner finds a later commit than the one that it was started for, and that one changes the others too.
    assert_eq!(world.pushed(&["shop"]).task(), "Prepare");
    let answer = json!({"Prepared": {"version": "shop:1.2.0", "rendered": {"pin": "early"}}});
    world
        .write_report(&json!({"answer": answer, "checkout": {"commits": ["c4"]}}))
        .pushed(&["cache", "database", "shop"]);
    world.golden("following-stack-goes-first").is("Waiting", "Stack database to run the push first").rests_at("c2", 2);
    world.patch("Stack", "database", &stack_at("c4")).is("Waiting", "Release cache to deploy the push first");
    assert_eq!(world.patch("Release", "cache", &cache_at("c4")).take_in("1.2.0").work(), ["pre-upgrade"]);
}
