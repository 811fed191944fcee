//! Any text comes out of a command as it went in, and none steers the terminal, which [`Desk::run`] checks.

use serde_json::{Value, json};

use crate::{
    Desk, awkward,
    import::{import, object, workload},
};

/// Has each text as a value, and each printable one as a key, at several depths and in lists.
fn queue(texts: &[String]) -> Value {
    let is_printable =
        |text: &&String| text.chars().all(|c| (c.is_ascii() && !c.is_control()) || c == '\t' || c == '\n');
    let keys: Value =
        texts.iter().filter(is_printable).map(|text| json!({text: [[text], {text: {text: text}}]})).collect();
    let mut queue = object("example.com/v1", "Queue", "q", &json!({}));
    queue["spec"] =
        json!({"values": texts, "keys": keys, "numbers": [0, -1, 1.5, 1e21, 1e-7, i64::MAX], "z": texts.last()});
    queue
}

#[test]
fn what_import_writes_reads_back_the_same() {
    let desk = Desk::new();
    for seed in 0..4 {
        let queue = queue(&awkward::texts(seed, 120));
        let objects = [workload("web", "shop:1", &Value::Null), queue.clone()];
        assert_eq!(import(&desk, &objects, "--kind example.com/v1/Queue").0["resources"][1], queue, "seed {seed}");
        assert!(desk.read("release").starts_with("apiVersion: terrace.dev/v1alpha1\nkind: Release\nmetadata:\n"));

        // The file of what was left out is read by Terrace's own reader, which has the habits of YAML 1.1.
        import(&desk, &objects, "--rest rest");
        let again = "(cat rest; echo ---; cat stream) | terrace import - --name a --kind example.com/v1/Queue -o json";
        let stream = serde_saphyr::to_string(&objects[0]).unwrap();
        assert_eq!(desk.write("stream", stream).run(again).json()["spec"]["resources"][0], queue, "seed {seed}");
    }
}

#[test]
fn a_block_never_begins_with_a_tab_and_a_key_may_hold_anything() {
    let (desk, mut queue) = (Desk::new(), queue(&[]));
    queue["spec"] = json!({"a": "\tlisten;\n\troot;\n", "b": "\n\tx\n", "c": "all:\n\tmake\n"});
    import(&desk, &[workload("web", "shop:1", &Value::Null), queue.clone()], "--rest rest");
    let expected = "  a: \"\\tlisten;\\n\\troot;\\n\"\n  b: \"\\n\\tx\\n\"\n  c: |\n    all:\n    \tmake\n";
    assert!(desk.read("rest").ends_with(expected), "{}", desk.read("rest"));

    queue["spec"] = json!({"a\u{202e}b": 1});
    let (spec, _) =
        import(&desk, &[workload("web", "shop:1", &Value::Null), queue.clone()], "--kind example.com/v1/Queue");
    assert_eq!(spec["resources"][1], queue);
}

#[test]
fn other_commands_keep_any_text_in_their_data_and_print_none_that_reorders_a_line() {
    let (desk, texts) = (Desk::new(), awkward::texts(0, 100));
    let maps: Value = texts.iter().map(|text| object("v1", "ConfigMap", text, &Value::Null)).collect();
    let rows = desk.write("file", maps.to_string()).run("terrace health file -o json").json();
    assert_eq!(rows.as_array().unwrap().iter().map(|row| row["name"].as_str().unwrap()).collect::<Vec<_>>(), texts);
    assert_eq!(serde_saphyr::from_str::<Value>(&desk.run("terrace health file -o yaml").out).unwrap(), rows);
    desk.run("terrace health file").says(0, "Healthy");

    let plan = desk.read("tests/plans/tofu-replace/plan.json").replace("terraform_data.a", "x.a\u{202e}\u{200f}b");
    desk.write("plan", plan).run("terrace check-plan plan").says(0, "replace x.ab");
    desk.run("terrace check-plan plan -o json").says(0, r#""x.a\u202e\u200fb""#);
    desk.run("terrace check-plan plan -o yaml").says(0, r#""x.a\u202e\u200fb""#);
}
