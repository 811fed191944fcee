//! Each limit that the docs state for a file or a manifest, at its edge and just past it.

use serde_json::{Value, json};

use crate::Desk;

fn parent(kind: &str, mut spec: Value, more: Value) -> Value {
    let Value::Object(more) = more else { panic!("expected fields") };
    spec.as_object_mut().unwrap().extend(more);
    json!({"apiVersion": "terrace.dev/v1alpha1", "kind": kind, "metadata": {"name": "a"}, "spec": spec})
}

fn job() -> Value {
    json!({"template": {"spec": {"containers": [{"name": "main", "image": "shop"}]}}})
}

fn hooks(count: usize) -> Value {
    several(count, |name| json!({"name": name, "job": job()}))
}

fn stack(more: Value) -> Value {
    parent("Stack", json!({"sources": [{"files": {"main.tf": ""}}]}), more)
}

fn release(more: Value) -> Value {
    parent("Release", json!({"image": "shop:1", "hooks": {"preInstall": hooks(1)}, "resources": []}), more)
}

fn environment(resources: &Value) -> Value {
    parent("Environment", json!({}), json!({"resources": resources}))
}

fn config_map(name: &str, text: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"text": text}})
}

fn several(count: usize, entry: impl Fn(&str) -> Value) -> Value {
    (0..count).map(|number| entry(&format!("n{number}"))).collect()
}

/// What `make` gives for the text that brings its JSON to exactly `bytes`.
fn of_size(bytes: usize, make: impl Fn(&str) -> Value) -> Value {
    make(&"a".repeat(bytes - make("").to_string().len()))
}

/// `validate` passes what `make` gives for `limit`, and refuses what it gives for one more.
#[track_caller]
fn holds(limit: usize, words: &str, make: impl Fn(usize) -> Value) {
    let desk = Desk::new();
    desk.write("file", make(limit).to_string()).run("terrace validate file").says(0, "no errors");
    desk.write("file", make(limit + 1).to_string()).run("terrace validate file").says(1, words);
}

#[test]
fn a_stack_is_held_to_its_limits() {
    holds(253, "metadata.name", |length| {
        let mut stack = stack(json!({}));
        stack["metadata"]["name"] = "a".repeat(length).into();
        stack
    });
    holds(100, "spec.sources: ", |count| {
        stack(json!({"sources": several(count, |name| json!({"files": {name: ""}}))}))
    });
    holds(100, "spec.varsFrom: ", |count| stack(json!({"varsFrom": several(count, |name| json!({"file": name}))})));
    for list in ["beforeApply", "afterApply"] {
        holds(50, "at most 50 hooks", |count| stack(json!({"hooks": {list: hooks(count)}})));
    }
    // The runner is measured with its defaults, which take less than a KiB.
    holds(99, "spec.runner: larger than 100 KiB", |kib| stack(json!({"runner": {"prepare": ["a".repeat(kib << 10)]}})));
    holds(1536 << 10, "spec: 1537 KiB of JSON is too large", |bytes| {
        of_size(bytes, |text| stack(json!({"sources": [{"files": {"main.tf": text}}]})))
    });
}

#[test]
fn a_release_is_held_to_its_limits() {
    holds(2000, "at most 2000", |count| release(json!({"resources": several(count, |name| config_map(name, ""))})));
    holds(50, "at most 50 hooks", |count| release(json!({"hooks": {"postDowngrade": hooks(count)}})));
    holds(100, "spec.needs: at most 100", |count| {
        release(json!({"needs": several(count, |name| json!({"secret": name}))}))
    });
    holds(100, "spec.waitFor: at most 100", |count| {
        release(
            json!({"waitFor": several(count, |name| json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": name}))}),
        )
    });
    holds(100, "spec.extraImages: at most 100", |count| {
        let containers = several(count, |name| json!({"name": name, "image": name}));
        let other = json!({"name": "other", "job": {"template": {"spec": {"containers": containers}}}});
        let hooks = json!({"preInstall": hooks(1), "postInstall": [other]});
        release(json!({"hooks": hooks, "extraImages": several(count, |name| json!(format!("{name}:1")))}))
    });
    holds(100 << 10, "larger than 100 KiB", |bytes| {
        let job = of_size(bytes, |text| {
            let mut job = job();
            job["template"]["spec"]["containers"][0]["args"] = json!([text]);
            job
        });
        release(json!({"hooks": {"preInstall": [{"name": "a", "job": job}]}}))
    });
    holds(1536 << 10, "spec: 1537 KiB of JSON is too large", |bytes| {
        let filler = several(7, |name| config_map(name, &"a".repeat(200 << 10)));
        let with = |text: &str| {
            filler.as_array().unwrap().iter().cloned().chain([config_map("last", text)]).collect::<Value>()
        };
        of_size(bytes, |text| release(json!({"resources": with(text)})))
    });
}

#[test]
fn a_revision_holds_216_kib_once_compressed() {
    // Random letters and digits take as much room packed as they did before.
    let noise = |kib: usize| {
        let mut random = fastrand::Rng::with_seed(1);
        let text: String = (0..kib << 10).map(|_| random.alphanumeric()).collect();
        release(json!({"resources": [config_map("noise", &text)]})).to_string()
    };
    let desk = Desk::new();
    desk.write("file", noise(212)).run("terrace validate file").says(0, "no errors");
    desk.write("file", noise(218)).run("terrace validate file").says(1, "a revision holds 216 KiB");
}

#[test]
fn one_resource_and_an_environment_are_held_to_their_limits() {
    let resource = |bytes| {
        // Annotations count twice, and here they are `{}`.
        json!([of_size(bytes - 2, |text| {
            let mut map = config_map("a", text);
            map["metadata"]["annotations"] = json!({});
            map
        })])
    };
    holds(250 << 10, "251 KiB is too large", |bytes| release(json!({"resources": resource(bytes)})));
    holds(250 << 10, "251 KiB is too large", |bytes| environment(&resource(bytes)));
    holds(2000, "at most 2000", |count| environment(&several(count, |name| config_map(name, ""))));
    holds(100, "spec.resources[0].spec.needs: at most 100", |count| {
        environment(&json!([release(json!({"needs": several(count, |name| json!({"secret": name}))}))]))
    });
}

#[test]
fn a_file_may_nest_128_levels_however_it_is_written() {
    let desk = Desk::new();
    let blocks = |levels: usize| (0..levels).map(|level| " ".repeat(level) + "a:\n").collect::<String>();
    let brackets = |levels: usize| "[".repeat(levels - 1) + &"]".repeat(levels - 1);
    let forms: [&dyn Fn(usize) -> String; 3] =
        [&blocks, &|levels| format!("a: {}", brackets(levels)), &|levels| format!("{{\"a\": {}}}", brackets(levels))];
    for form in forms {
        desk.write("file", form(128)).run("terrace validate file").says(1, "found no Stack");
        for levels in [129, 1000] {
            desk.write("file", form(levels)).run("terrace validate file").says(1, "nested more than 128 levels deep");
        }
    }
}

#[test]
fn a_file_past_another_limit_is_refused_in_words() {
    let desk = Desk::new();
    let aliases = |count: usize| format!("a: &a 1\nb: [{}]", "*a,".repeat(count));
    desk.write("file", aliases(50_000)).run("terrace validate file").says(1, "found no Stack");
    let doubling = (1..30).map(|level| format!("k{level}: &k{level} [*k{0}, *k{0}]\n", level - 1));
    for (text, words) in [
        (aliases(50_001), "file: at line 2, it has more than 50000 aliases"),
        ("---\n".repeat(100_001), "it has more than 100000 documents"),
        (["k0: &k0 a\n".to_string()].into_iter().chain(doubling).collect(), "it has aliases that expand to too much"),
        ("{\"kind\": \"a\",\n\"kind\": \"b\"}".into(), "the key kind is repeated at line 2"),
    ] {
        desk.write("file", text).run("terrace validate file").says(1, words);
    }
}
