//! What shards make of the requests in `fixtures`, and which shard a parent is given.

use std::{collections::BTreeMap, fs, path::Path};

use jiff::Timestamp;
use serde_json::{Value, json};
use terrace::{
    hook::{self, Refusal, Route},
    names::{JOURNAL_LABEL, SHARD_LABEL},
    settings::Settings,
};

use crate::world::{text, with};

#[derive(Clone)]
struct Case {
    name: String,
    request: Value,
    now: Timestamp,
}

/// Every sync of a kind that shards share, but those of a parent that has only left its selector.
fn cases() -> Vec<Case> {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
    let folders =
        ["stack", "release", "environment"].into_iter().flat_map(|kind| fs::read_dir(top.join(kind)).unwrap());
    let read = |folder: &Path| {
        let request: Value = serde_json::from_slice(&fs::read(folder.join("request.json")).ok()?).unwrap();
        let now = fs::read_to_string(folder.join("now")).unwrap_or_else(|_| "2026-01-01T00:00:00Z".into());
        let is_unselected = request["finalizing"] == true && !is_deleted(&request);
        let is_wanted = request["children"].is_object() && !is_unselected;
        is_wanted.then(|| Case { name: folder.display().to_string(), request, now: now.trim().parse().unwrap() })
    };
    let all: Vec<Case> = folders.filter_map(|folder| read(&folder.unwrap().path())).collect();
    assert!(all.len() > 100, "{}", all.len());
    all
}

fn is_deleted(request: &Value) -> bool {
    request["parent"]["metadata"]["deletionTimestamp"].is_string()
}

impl Case {
    /// As the shard `own` gets it, for a parent that is labelled `label` and has the finalizers of `holders`.
    fn at(&self, own: &str, label: Option<&str>, holders: &[&str]) -> Self {
        let mut request = self.request.clone();
        let kind = text(&request["parent"]["kind"]).to_lowercase();
        let shipped = fs::read_to_string(format!(
            "{}/manifests/metacontroller/{kind}-controller.yaml",
            env!("CARGO_MANIFEST_DIR")
        ));
        let shipped: Value = serde_saphyr::from_str(&shipped.unwrap()).unwrap();
        let selector = json!({"labelSelector": {"matchLabels": {SHARD_LABEL: own}}});
        let controller = if request["controller"]["spec"].is_object() { request["controller"].take() } else { shipped };
        request["controller"] =
            with(controller, &json!({"metadata": {"name": own}, "spec": {"parentResource": selector}}));

        let metadata = &mut request["parent"]["metadata"];
        let others = metadata["finalizers"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|it| !text(it).starts_with("metacontroller"));
        let held = holders.iter().map(|shard| json!(format!("metacontroller.io/compositecontroller-{shard}")));
        metadata["finalizers"] = others.cloned().chain(held).collect();
        *metadata = with(metadata.take(), &json!({"labels": {SHARD_LABEL: label}}));
        // Metacontroller gives each kind that a rule names a key, which a fixture may have left out.
        request["related"] = with(json!({"Namespace.v1": {}}), &with(json!({}), &request["related"]));
        request["finalizing"] = (is_deleted(&request) || label != Some(own)).into();
        Self { request, ..self.clone() }
    }

    fn ask(&self, route: Route) -> Result<Value, Refusal> {
        let answer = hook::answer(route, self.request.to_string().as_bytes(), &Settings::default(), self.now)?;
        Ok(serde_json::from_str(&answer.body).unwrap())
    }

    #[track_caller]
    fn answer(&self) -> Value {
        self.ask(Route::Sync).unwrap_or_else(|refusal| panic!("{}: {refusal}", self.name))
    }

    #[track_caller]
    fn must_wait(&self) {
        assert!(matches!(self.ask(Route::Sync), Err(Refusal::NotYet(_))), "{}", self.name);
    }

    fn with_status(mut self, status: &Value) -> Self {
        self.request["parent"]["status"] = status.clone();
        self
    }

    #[track_caller]
    fn keeps_its_children(&self, answer: &Value) {
        let observed = self.request["children"].as_object().unwrap().values().filter_map(Value::as_object);
        let names = |objects: Vec<&Value>| {
            let mut all: Vec<String> =
                objects.iter().map(|it| format!("{} {}", it["kind"], it["metadata"]["name"])).collect();
            all.sort();
            all
        };
        let answered = answer["children"].as_array().unwrap().iter().collect();
        assert_eq!(names(answered), names(observed.flat_map(|kind| kind.values()).collect()), "{}", self.name);
    }
}

#[test]
fn the_first_holder_serves_as_if_there_were_no_shards_whatever_the_label_says() {
    for case in cases() {
        let plain = case.answer();
        for (label, holders) in [(Some("a"), &["a"][..]), (Some("b"), &["a"]), (None, &["a"]), (Some("b"), &["a", "b"])]
        {
            assert_eq!(case.at("a", label, holders).answer(), plain, "{}", case.name);
        }
    }
}

#[test]
fn a_request_that_lacks_its_related_kinds_or_is_not_its_turn_changes_nothing() {
    for case in cases() {
        for holders in [&["b"][..], &["a", "b"]] {
            let mut lacking = case.at("b", Some("b"), holders);
            lacking.request["related"] = json!({});
            lacking.must_wait();
        }
        case.at("b", Some("b"), &["a"]).must_wait();
        case.at("b", Some("b"), &["a", "c", "b"]).must_wait();
        case.at("b", Some("b"), &["a", "b"]).with_status(&json!({"observedGeneration": -1})).must_wait();
    }
}

#[test]
fn a_handover_writes_no_child_and_no_deleted_parent_is_handed_over() {
    let mut handovers = 0;
    for case in cases() {
        let status = case.answer()["status"].take();
        let case = case.with_status(&status);
        let plain = case.answer();
        let (former, next) = (case.at("a", Some("b"), &["a", "b"]), case.at("b", Some("b"), &["a", "b"]));
        let asked = with(status.clone(), &json!({"handover": "b"}));
        if is_deleted(&case.request) {
            next.must_wait();
            assert_eq!(former.with_status(&asked).answer(), plain, "{}", case.name);
        } else if plain["status"] == status {
            let (asking, leaving) = (next.answer(), former.with_status(&asked).answer());
            assert_eq!([&asking["status"], &asking["finalized"]], [&asked, &Value::Null], "{}", case.name);
            assert_eq!([&leaving["status"], &leaving["finalized"]], [&status, &json!(true)], "{}", case.name);
            case.keeps_its_children(&asking);
            case.keeps_its_children(&leaving);
            handovers += 1;
        }
    }
    assert!(handovers > 50, "{handovers}");
}

#[test]
fn a_shard_gives_rules_only_for_what_it_selects_or_holds_or_may_be_given() {
    for case in cases() {
        let rules =
            |label, holders| case.at("a", label, holders).ask(Route::Customize).unwrap()["relatedResources"].take();
        let own = rules(Some("a"), &[]);
        assert_ne!(own, json!([]), "{}", case.name);
        assert_eq!([&rules(Some("b"), &["a", "b"]), &rules(None, &[]), &rules(Some("b"), &[])], [&own; 3]);
        assert_eq!(
            [rules(Some("b"), &["b"]), rules(Some("b"), &["c"]), rules(None, &["b"])],
            [const { Value::Array(vec![]) }; 3]
        );
    }
}

#[test]
fn a_kind_that_is_only_watched_is_no_kind_of_resource() {
    let secret = json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "own"}});
    let metadata = json!({"name": "shop", "namespace": "prod", "uid": "u", "generation": 1});
    let spec = json!({"image": "shop:1.0.0", "resources": [secret]});
    let parent = json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Release", "metadata": metadata, "spec": spec});
    let watched = json!({"statusChecks": {"conditions": [{"type": "TerraceOnlyWatches"}]}});
    let is_refused = |strategies: &[&Value]| {
        let declared =
            strategies.iter().map(|it| json!({"apiVersion": "v1", "resource": "secrets", "updateStrategy": it}));
        let controller = json!({"spec": {"childResources": declared.collect::<Value>()}});
        let children = json!({"Secret.v1": {}, "ControllerRevision.apps/v1": {}});
        let request = json!({"controller": controller, "parent": parent, "children": children});
        Case { name: String::new(), request, now: Timestamp::UNIX_EPOCH }
            .answer()
            .to_string()
            .contains("does not declare Secret")
    };
    let in_place = json!({"method": "InPlace"});
    assert_eq!([&[&watched][..], &[&in_place], &[&watched, &in_place]].map(is_refused), [true, false, false]);
}

/// The label that `parent` is given beside these `shards`, of which those with a `!` are being drained.
fn assigned(parent: &Value, namespace: Option<&Value>, shards: &[&str]) -> Option<String> {
    let controller = |shard: &&str| {
        let selector = json!({"matchLabels": {SHARD_LABEL: shard.trim_end_matches('!')}});
        let controller = json!({
            "apiVersion": "metacontroller.k8s.io/v1alpha1", "kind": "CompositeController",
            "metadata": {"name": shard, "labels": {"terrace.dev/drain": shard.ends_with('!').to_string()}},
            "spec": {"parentResource": {"labelSelector": selector}, "childResources": []},
        });
        (shard.to_string(), controller)
    };
    let namespace =
        namespace.map(|metadata| json!({"it": {"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}}));
    let related =
        json!({"Namespace.v1": namespace, "controllers": shards.iter().map(controller).collect::<BTreeMap<_, _>>()});
    let request = json!({"object": parent, "attachments": {}, "related": related});
    let answer = Case { name: String::new(), request, now: Timestamp::UNIX_EPOCH }.ask(Route::Assign).unwrap();
    answer["labels"][SHARD_LABEL].as_str().map(String::from)
}

fn stack_in(namespace: &str) -> Value {
    json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Stack", "metadata": {"name": "db", "namespace": namespace, "uid": "u"}})
}

#[test]
fn namespaces_are_spread_evenly_and_a_new_shard_moves_only_those_that_it_takes() {
    let spread = |shards: &[&str]| -> Vec<String> {
        let names = (0..400).map(|index| format!("team-{index}"));
        names.map(|name| assigned(&stack_in(&name), Some(&json!({"name": name})), shards).unwrap()).collect()
    };
    let (three, four) = (spread(&["main", "b", "c"]), spread(&["main", "b", "c", "d"]));
    for shard in ["main", "b", "c", "d"] {
        assert!((75..125).contains(&four.iter().filter(|it| *it == shard).count()), "{shard}");
    }
    assert!(three.iter().zip(&four).all(|(before, after)| before == after || after == "d"));
    assert_eq!(spread(&["main", "b", "c", "d!"]), three);
}

#[test]
fn a_shard_takes_no_release_until_it_sees_the_namespace_that_keeps_the_journal() {
    let has_lasting_journal = |case: &Case| {
        let entries = case.request["children"]["ControllerRevision.apps/v1"].as_object();
        entries.is_some_and(|all| all.values().any(|entry| entry["metadata"]["labels"][JOURNAL_LABEL].is_string()))
    };
    let releases: Vec<Case> =
        cases().into_iter().filter(|it| has_lasting_journal(it) && !is_deleted(&it.request)).collect();
    assert!(releases.len() > 10, "{}", releases.len());
    for case in releases {
        let mut next = case.at("b", Some("b"), &["main", "b"]);
        next.request["related"]["Namespace.v1"] = json!({});
        let refusal = next.ask(Route::Sync).unwrap_err().to_string();
        assert!(refusal.contains("has not yet seen the Namespace"), "{}: {refusal}", case.name);
    }
}

#[test]
fn nothing_goes_to_a_shard_because_the_others_are_missing_or_drained() {
    for name in (0..20).map(|index| format!("team-{index}")) {
        let among = |shards: &[&str]| assigned(&stack_in(&name), Some(&json!({"name": name})), shards);
        assert_eq!([among(&["b!", "c!"]), among(&["b"])], [None, None]);
        assert_eq!(among(&["main!", "b!", "c!"]).unwrap(), "main");
    }
}

#[test]
fn a_namespace_can_name_its_shard_if_that_exists() {
    let (stack, pinned) = (stack_in("prod"), |shard: &str| json!({"name": "prod", "labels": {SHARD_LABEL: shard}}));
    let shards = ["main", "b!"];
    assert_eq!(assigned(&stack, Some(&pinned("b")), &shards).unwrap(), "b");
    assert_eq!(assigned(&stack, Some(&pinned("typo")), &shards).unwrap(), "main");
    assert_eq!(assigned(&stack, None, &shards), None);
    assert_eq!(assigned(&stack, Some(&pinned("b")), &[]), None);
    let labelled = with(stack, &json!({"metadata": {"labels": {SHARD_LABEL: "b"}}}));
    assert_eq!(assigned(&labelled, Some(&pinned("b")), &shards), None);

    let environment = json!({"apiVersion": "terrace.dev/v1alpha1", "kind": "Environment", "metadata": {"name": "prod", "uid": "u"}, "spec": {"namespace": {"labels": {SHARD_LABEL: "b"}}}});
    assert_eq!(assigned(&environment, None, &shards).unwrap(), "b");
}
