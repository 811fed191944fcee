//! A Repository, its watcher, the Stacks of its folders, and its pull requests.

mod folders;
mod pulls;
mod watcher;

use serde_json::{Value, json};
use terrace::names;

use self::watcher::URL;
use crate::world::{NAMESPACE, World, core, text, with};

const WATCHER: &str = "terrace-watcher-infra";

fn repository(patch: &Value) -> World {
    let mut world =
        World::new("Repository", &json!({"name": "infra", "namespace": NAMESPACE}), &with(json!({"url": URL}), patch));
    world.put(core("Namespace", NAMESPACE)).put(core("Secret", "infra-bot"));
    world
}

/// A Repository whose watcher has found these folders in `envs`, and whose Stacks are applied.
fn watching(patch: &Value, folders: &[&str]) -> World {
    let template = json!({"spec": {"backend": {"type": "s3", "config": {"key": "{{name}}.tfstate"}}}});
    let mut world = repository(&with(json!({"stacks": [{"folders": ["envs/*"], "template": template}]}), patch));
    world.start_watcher().see_push(&[]).look();
    for name in folders {
        world.push_folder(&format!("envs/{name}"), Some("")).settle().run_stack(
            &format!("envs-{name}"),
            "Applied",
            &json!({}),
        );
    }
    world.is("Watching", "");
    world
}

impl World {
    fn start_watcher(&mut self) -> &mut Self {
        self.settle().patch("Deployment", WATCHER, &json!({"status": {"readyReplicas": 1}}))
    }

    /// Plays a Stack's controller, whose last run was of the latest commit.
    fn run_stack(&mut self, name: &str, reason: &str, more: &Value) -> &mut Self {
        let status = json!({
            "plan": {},
            "resourceCount": 2,
            "savedInputs": "Complete",
            "loaded": [self.get("Stack", name)["spec"]["path"], "modules/shared"],
            "sources": [{"type": "git", "commit": self.index().head(""), "hash": "files"}],
        });
        self.report("Stack", name, reason, "").patch("Stack", name, &json!({"status": with(status, more)}))
    }

    #[track_caller]
    fn has_stacks(&mut self, wanted: &[&str]) -> &mut Self {
        let stacks = self
            .settle()
            .objects
            .values()
            .filter(|it| it["kind"] == "Stack" && it["metadata"]["deletionTimestamp"].is_null());
        assert_eq!(stacks.map(|it| text(&it["metadata"]["name"])).collect::<Vec<_>>(), wanted);
        self
    }
}

#[test]
fn it_is_ready_only_while_its_watcher_runs_and_has_read_it() {
    let mut world = repository(&json!({"secretName": "infra-git", "webhook": {"secretName": "infra-hook"}}));
    world.golden("customize").golden("new").is("Waiting", "Secret infra-git does not exist");
    world.put(core("Secret", "infra-git")).put(core("Secret", "infra-hook")).is("Waiting", "has no key secret");
    world.patch("Secret", "infra-hook", &json!({"data": {"secret": "eA=="}})).is("Waiting", "The watcher has no Pod");
    world.start_watcher().is("Waiting", "Waiting for the watcher to look");
    world.see_push(&[]).look().golden("watching").is("Watching", "It follows main at");
    assert!(world.has("Service", WATCHER));

    world.edit_pulls(|pulls| pulls.troubles = vec!["git ls-remote failed.".into()]);
    world.golden("unreachable").is("Retrying", "git ls-remote failed.");
    world.edit(&json!({"webhook": null})).is("Waiting", "Waiting for the watcher to look");
    assert!(!world.has("Service", WATCHER));
}

#[test]
fn it_asks_its_watcher_for_each_ref_that_something_follows() {
    let mut world = watching(&json!({}), &[]);
    let sources = |name: &str, reference: &str| json!([{"repository": {"name": name, "ref": reference}}]);
    for (kind, name, spec) in [
        ("Stack", "live", json!({"sources": sources("infra", "refs/heads/live")})),
        ("Stack", "pinned", json!({"sources": sources("infra", &"a".repeat(40))})),
        ("Stack", "foreign", json!({"sources": sources("other", "theirs")})),
        ("Release", "shop", json!({"chart": {"sources": sources("infra", "v2")}})),
    ] {
        world
            .put(json!({"apiVersion": "terrace.dev/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}));
    }
    let refs = world.golden("new-refs").is("Waiting", "to look").status()["refs"].as_array().unwrap();
    assert_eq!(refs.iter().map(|it| text(&it["name"])).collect::<Vec<_>>(), ["live", "main", "v2"]);
}

#[test]
fn a_bad_spec_keeps_everything_and_names_the_field() {
    let forge =
        |more: &Value| json!({"pullRequests": with(json!({"forge": "GitHub", "secretName": "infra-bot"}), more)});
    let set = |more: &Value| json!({"stacks": [with(json!({"folders": ["envs/*"]}), more)]});
    for (patch, words) in [
        (json!({"url": "https://me:made-up@git.example.com/infra"}), "spec.url: holds a password"),
        (json!({"url": "/srv/infra.git"}), "spec.url: expected https://"),
        (json!({"interval": "0s"}), "spec.interval"),
        (with(forge(&json!({})), &json!({"secretName": "infra-bot"})), "spec.pullRequests.secretName: must differ"),
        (forge(&json!({"title": "--> @all"})), "spec.pullRequests.title"),
        (forge(&json!({"apiUrl": "ftp://x"})), "spec.pullRequests.apiUrl"),
        (set(&json!({"folders": ["envs/[a"]})), "spec.stacks[0].folders[0]: not a pattern"),
        (set(&json!({"exclude": ["../x"]})), "spec.stacks[0].exclude[0]"),
        (set(&json!({"template": {"policy": {}}})), "spec.stacks[0].template.policy: unknown field"),
        (set(&json!({"template": {"spec": {"approvedPlan": "plan-1"}}})), "template.spec.approvedPlan: not allowed"),
    ] {
        let mut world = watching(&json!({}), &["db"]);
        let before = world.objects.clone();
        world.edit(&patch).golden("invalid-spec").is("InvalidSpec", words);
        assert_eq!(world.objects.keys().collect::<Vec<_>>(), before.keys().collect::<Vec<_>>());
        assert_eq!(world.get("Stack", "envs-db")["spec"], before[&("Stack".into(), "envs-db".into())]["spec"]);
    }
}

#[test]
fn a_missing_damaged_or_outdated_index_changes_nothing() {
    let index = names::index("infra");
    let mut world = watching(&json!({}), &["db"]);
    let before = world.get("Stack", "envs-db")["spec"].clone();
    world.edit(&json!({"stacks": [{"folders": ["other/*"]}]})).golden("listing-outdated").is("Waiting", "to look");
    assert_eq!(world.status()["problems"], Value::Null);
    world.patch("ConfigMap", &index, &json!({"data": {"index.json": "{\"version\": 2}"}})).has_stacks(&["envs-db"]);
    world.remove("ConfigMap", &index).golden("index-missing").has_stacks(&["envs-db"]);
    assert_eq!(world.get("Stack", "envs-db")["spec"], before);
}
