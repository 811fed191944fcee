//! A plan's text, divided into resources. The two `.txt` files have what both engines print for one change of a module of ours.

use serde_json::json;
use terrace::{
    api::stack::PlanStatus,
    plan::{document::Plan, summary::Summary, text},
};
use terrace_cluster::plan::outline::{Outline, Resource};

use super::summary::cases;

const TEXTS: [&str; 2] = [include_str!("tofu-text.txt"), include_str!("terraform-text.txt")];

fn outline(text: &str) -> Outline {
    Outline::of(text, &PlanStatus::default())
}

fn titles(outline: &Outline) -> Vec<String> {
    let action = |it: &Resource| it.action.map_or("none".into(), |action| action.to_string());
    outline.resources.iter().map(|it| format!("{} {}", action(it), it.address.replace("terraform_data.", ""))).collect()
}

/// Each row as `sign name | before | after`, indented by its depth.
fn table(resource: &Resource) -> Vec<String> {
    let rows = resource.rows.iter().map(|row| {
        let [before, after] = [&row.before, &row.after].map(|side| side.as_deref().unwrap_or("·"));
        format!("{}{} {}{} | {before} | {after}", " ".repeat(row.depth), row.sign.unwrap_or('='), row.name, row.note)
    });
    rows.collect()
}

#[test]
fn destructive_changes_come_first_and_no_value_poses_as_a_resource() {
    for text in TEXTS {
        let outline = outline(text);
        let destructive =
            [r#"delete gone["a \"b\" will be created"]"#, "forget kept", "replace replaced", "replace tainted"];
        let others = ["move old", "update secret", "update texts", "create added_first[0]"];
        assert_eq!(titles(&outline), [destructive, others].concat());
        assert_eq!(
            outline.resources[0].fate,
            ["will be destroyed", "(because terraform_data.gone is not in configuration)"]
        );
        assert_eq!(
            json!(outline.outputs),
            json!([{"depth": 0, "sign": "~", "name": "zone", "before": "\"north\"", "after": "\"south\""}])
        );
        assert!(outline.remarks.contains("Plan: 3 to add"), "{}", outline.remarks);
    }
}

#[test]
fn each_value_is_on_its_own_side() {
    for text in TEXTS {
        let resources = outline(text).resources;
        assert_eq!(table(&resources[0])[1..4], ["- input | · | ·", " - list | · | ·", r#"  -  | "x" | ·"#]);
        assert_eq!(table(&resources[5])[1], "~ input | (sensitive value) | (sensitive value)");
        assert_eq!(table(&resources[7])[1], r#"+ input | · | "<b>new</b>""#);
        let texts = [
            "~ input | · | ·",
            r#" ~ arrow | "a -> b" | "c # forces replacement""#,
            " ~ lines | · | ·",
            "  =  | items: | items:",
            "  =  | - one | - one",
            "  +  | · | - two",
            "  =  |  | ",
            "  =  |   # x.y will be destroyed |   # x.y will be destroyed",
            "  =  | EOT | EOT",
            " ~ policy | · | ·",
            "  ~ allow | · | ·",
            r#"   =  | "get" | "get""#,
            r#"   +  | · | "put""#,
            "  = (1 unchanged attribute hidden) | · | ·",
            "~ output | · | (known after apply)",
            r#" - arrow | "a -> b" | ·"#,
            " - lines | · | ·",
            "  -  | items: | ·",
            "  -  | - one | ·",
            "  -  |  | ·",
            "  -  |   # x.y will be destroyed | ·",
            "  -  | EOT | ·",
            " - policy | · | ·",
            "  - allow | · | ·",
            r#"   -  | "get" | ·"#,
            "  - version | 1 | ·",
        ];
        assert_eq!(table(&resources[6])[1..], texts);
        assert!(resources[6].forced_by.is_empty());
    }
}

#[test]
fn what_forces_a_replacement_is_found_wherever_the_engine_marks_it() {
    let text = r#"
  # x.a must be replaced
  # (imported from "a")
+/- resource "x" "a" {
      ~ zones = [ # forces replacement
          - "a",
        ]
      ~ ids   = [
          - "b",
        ] -> (known after apply) # forces replacement
      ~ disk {
          ~ encrypted = false -> true # forces replacement
        }
      ~ policy = jsonencode(
          ~ {
              ~ a = 1 -> 2
            } # forces replacement
        )
    }
"#;
    let resource = &outline(text).resources[0];
    assert_eq!(resource.forced_by, ["zones", "ids", "disk.encrypted", "policy"]);
    assert_eq!(resource.fate, ["must be replaced", "(imported from \"a\")", "(the new one is created first)"]);
    assert_eq!(json!(resource.also), json!(["import"]));
}

#[test]
fn a_comment_in_the_middle_and_a_change_of_type_lose_no_value() {
    let text = r#"
  # x.a must be replaced
-/+ resource "x" "a" {
      ~ subnet = "one" # forces replacement -> (known after apply) # forces replacement
      ~ widens = "two" -> [
          + "three",
        ]
      ~ turns  = [
          - "four",
        ] -> {
          + five = 5
        }
      ~ policy = jsonencode( # whitespace changes force replacement
            {}
        )
      ~ disk (known after apply)
    }
"#;
    let resource = &outline(text).resources[0];
    let rows = [
        r#"~ subnet | "one" | (known after apply)"#,
        r#"~ widens | "two" | ·"#,
        r#" +  | · | "three""#,
        "~ turns | · | ·",
        r#" -  | "four" | ·"#,
        " + five | · | 5",
        "~ policywhitespace changes force replacement | · | ·",
        " =  | {} | {}",
        "~ disk | · | (known after apply)",
    ];
    assert_eq!(
        (table(resource), &resource.forced_by[..]),
        (rows.map(String::from).into(), &["subnet".into(), "policy".into()][..])
    );
}

#[test]
fn a_text_that_comes_or_goes_whole_is_on_one_side_only() {
    let text = "
  # x.a will be updated in-place
  ~ resource \"x\" \"a\" {
      + added   = <<-EOT
            new\r
        EOT
      - removed = <<-EOT
            old
        EOT -> null
      ~ unknown = <<-EOT
            old
        EOT -> (known after apply)
      ~ grows   = 1 -> <<-EOT
            new
        EOT
        stays   = <<-EOT
            same
        EOT
      + cut     = <<-EOT
            new
";
    let rows = table(&outline(text).resources[0]);
    let lines: Vec<&String> = rows.iter().filter(|row| row.starts_with(' ')).collect();
    let (added, removed) = (" +  | · | new", " -  | old | ·");
    assert_eq!(lines, [" +  | · | new\r", removed, removed, added, " =  | same | same", added]);
}

#[test]
fn a_reason_without_a_mark_begins_no_resource() {
    let text = "  # x.a will be removed from the OpenTofu state but will not be destroyed
 (because lifecycle.destroy = false)
  # (moved from x.b)
  . resource \"x\" \"a\" {
    id = 1
}
";
    let outline = outline(text);
    assert_eq!(
        (titles(&outline), table(&outline.resources[0])),
        (vec!["forget x.a".into()], vec!["= id | 1 | 1".into()])
    );
    assert_eq!(outline.resources[0].fate[1..], ["(because lifecycle.destroy = false)", "(moved from x.b)"]);
}

#[test]
fn no_key_in_a_proposal_can_hide_a_value() {
    let tags = json!({"\"": "a = hidden { # x", "Cost # centre": "7", "- a -> b": "}"});
    let change = json!({"actions": ["create"], "after": {"tags": tags}});
    let plan = json!({"format_version": "1.2", "resource_changes": [{"address": "x.a", "change": change}]}).to_string();
    let rows = table(&outline(&text::render(&Plan::parse(&plan).unwrap())).resources[0]);
    assert_eq!(
        rows[1..],
        [r#" + \" | · | "a = hidden { # x""#, r#" + - a -> b | · | "}""#, r#" + Cost # centre | · | "7""#]
    );
}

#[test]
fn what_is_not_understood_or_not_there_is_still_shown() {
    let text =
        "  # x.drifted has changed\n\n  # x.a will be melted\n  ! resource {\n    }\n\n  # x.b will be created\n";
    let summary = serde_json::from_value(json!({"destructive": [{"address": "x.cut", "action": "delete"}]})).unwrap();
    assert_eq!(titles(&Outline::of(text, &summary)), ["unknown x.a", "delete x.cut", "create x.b", "none x.drifted"]);
    assert_eq!(titles(&Outline::of("", &summary)), ["delete x.cut"]);
}

#[test]
fn a_proposals_text_gives_back_each_change_of_a_real_plan() {
    for (name, json, _) in cases() {
        let plan = Plan::parse(&json).unwrap();
        let resources = outline(&text::render(&plan)).resources;
        for change in &Summary::of(&plan).changes {
            let own = resources.iter().filter(|it| it.address == change.address);
            assert!(
                own.clone().any(|it| it.is_destructive || !change.action.is_destructive()),
                "{name}: {resources:#?}"
            );
        }
    }
}

#[test]
fn a_text_that_is_cut_anywhere_is_read_without_a_panic() {
    let text = TEXTS[0].replace("one", "öne");
    let counts: Vec<usize> = text.char_indices().map(|(end, _)| outline(&text[..end]).resources.len()).collect();
    assert!(counts.is_sorted() && counts.last() == Some(&8));
}
