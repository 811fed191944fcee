//! Tests that secret values are hidden.

use serde_json::json;

use super::{search::LONGEST_COMPILED, *};

fn knowing(values: &[&str]) -> Secrets {
    let secrets = Secrets::default();
    for value in values {
        secrets.add_text(value);
    }
    secrets
}

#[test]
fn a_value_is_hidden_in_the_forms_that_tools_print() {
    let secrets = knowing(&["p@ss\"word\n", "first-line\nsecond-line", r#"{"key": "inner-value"}"#]);
    for shown in
        ["p@ss\"word", "p@ss\\\"word", "p%40ss%22word", "cEBzcyJ3b3Jk", "second-line", "inner-value", "p@ss\u{7}\"word"]
    {
        assert_eq!(secrets.scrub(&format!("a {shown} b")), "a *** b");
    }
}

#[test]
fn a_long_value_is_hidden_whole() {
    for length in [LONGEST_COMPILED, LONGEST_COMPILED + 1, 100_000] {
        let value = "x".repeat(length);
        assert_eq!(knowing(&[&value]).scrub(&format!("<{value}>")), "<***>");
    }
}

#[test]
fn overlapping_values_leave_nothing_of_either() {
    assert_eq!(knowing(&["abcdef", "defghi"]).scrub("<abcdefghi> é"), "<***> é");
}

#[test]
fn an_output_holds_a_short_value_only_if_it_is_that_value() {
    let secrets = knowing(&["42", "hunter2"]);
    assert!(secrets.are_in(&json!({"port": 42})) && secrets.are_in(&json!(["db://u:hunter2@host"])));
    assert!(secrets.are_in(&json!({"hunter2": true})));
    assert!(!secrets.are_in(&json!("vpc-0421")));
}

#[test]
fn only_the_keys_of_an_address_are_scrubbed() {
    assert_eq!(knowing(&["postgres"]).scrub_keys(r#"db.postgres["postgres"].x[0]"#), r#"db.postgres["***"].x[0]"#);
}

#[test]
fn a_key_is_hidden_whatever_its_address_escapes() {
    for (value, key) in [
        (r#"one["two"]three"#, r#"one[\"two\"]three"#),
        ("ends-with[", "ends-with["),
        (r"back\slash\", r"back\\slash\\"),
        ("${dollar}%{percent}", "$${dollar}%%{percent}"),
        ("no\u{a0}break\u{8}é", r"no\u00a0break\u0008é"),
        ("two\nlines", r"two\nlines"),
    ] {
        let secrets = knowing(&[value, "postgres"]);
        let address = format!(r#"module.a["{key}"].db.postgres["{key}"]"#);
        let hidden = r#"module.a["***"].db.postgres["***"]"#;
        assert_eq!(secrets.scrub_keys(&format!("{address}, {address}")), format!("{hidden}, {hidden}"));
        assert_eq!(secrets.scrub(&format!(r#"a.b["{key}"]: create"#)), r#"a.b["***"]: create"#);
        let quoted = json!([format!(r#"module.a["{key}"].b.c"#)]).to_string();
        assert_eq!(secrets.scrub_keys(&quoted), r#"["module.a[\"***\"].b.c"]"#);
    }
}

#[test]
fn a_value_is_hidden_after_it_was_wrapped_or_indented() {
    let secrets = knowing(&["correct horse battery", "abcd\nefgh\nij"]);
    assert_eq!(secrets.scrub("é  got correct\n    horse\r\nbattery,  twice"), "é  got ***,  twice");
    assert_eq!(secrets.scrub("<<-EOT\n    abcd\n    efgh\n    ij\nEOT"), "<<-EOT\n    ***\nEOT");
    // This is what is left of it when lines are logged one by one, or when the later ones are dropped.
    assert_eq!(secrets.scrub("  efgh\nabcdef"), "  ***\nabcdef");
}

/// Secrets that know these entries of a Secret, and this module.
fn with_entries(entries: &[(&str, &str)], module: &str) -> Secrets {
    let secrets = Secrets::default();
    secrets.list_as_public(&["ENDPOINT".into(), "KMS_KEY_ID".into()]);
    for (key, value) in entries {
        secrets.add_entry(&[key], *value);
    }
    let mut spelling = Spelling::default();
    spelling.add_file(&hcl::from_str(module).unwrap());
    secrets.learn_spelling(spelling);
    secrets
}

const MODULE: &str = r#"
    # commented
    variable "plain" {
      default     = "defaulted"
      description = "described"
    }
    variable "login" {
      default   = "changeme"
      sensitive = true
    }
    variable "db_password" { default = "unmarked" }
    resource "aws_kms_key" "main" {
      engine   = "postgres"
      name     = "shop-${var.plain}-changeme-literal-wrapped"
      port     = 5432
      password = "literal"
      other    = sensitive("wrapped")
      url      = "https://user:embedded@example.com"
      pasted   = "ghp_16C7e42F292c6912E7710c838347Ae178B4a"
    }
"#;

#[test]
fn what_is_plainly_no_secret_is_shown() {
    for (key, value) in [
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("USE_TOKEN", "False"),
        ("AWS_SDK_LOAD_CONFIG", "1"),
        ("AWS_DEFAULT_REGION", "eu-west-1"),
        ("KMS_KEY_REGION", "us-gov-west-1"),
        ("primary", "europe-west4-b"),
        ("ARM_LOCATION", "West Europe"),
        ("CLOUDSDK_COMPUTE_ZONE", "northamerica-northeast1-a"),
        ("OS_REGION_NAME", "RegionOne"),
        ("TF_VAR_region", "nyc3"),
        ("PGUSER", "postgres"),
        ("PGPORT", "5432"),
        ("app", "shop"),
        ("size", "defaulted"),
        ("ENDPOINT", "http://10.0.0.1:5000"),
        ("KMS_KEY_ID", "alias/shop"),
    ] {
        let secrets = with_entries(&[(key, value)], MODULE);
        assert_eq!(secrets.scrub(value), value, "{key}");
        assert!(!secrets.are_in(&json!(value)), "{key}");
    }
}

#[test]
fn a_secret_stays_hidden_though_it_looks_plain() {
    for (key, value) in [
        ("PGPASSWORD", "postgres"),
        ("dbPass", "postgres"),
        ("apikey", "shop"),
        ("PIN", "5432"),
        ("token", "eu-west-1"),
        ("secret_location", "under-the-mat"),
        ("location", "https://example.com/hook"),
        ("zone", "023e105f4ecef8ad9ca31a8372d0c353"),
        ("a", "changeme"),
        ("a", "unmarked"),
        ("a", "literal"),
        ("a", "wrapped"),
        ("a", "embedded"),
        ("a", "commented"),
        ("a", "described"),
        ("a", "post"),
        ("a", "ghp_16C7e42F292c6912E7710c838347Ae178B4a"),
    ] {
        assert_eq!(with_entries(&[(key, value)], MODULE).scrub(value), "***", "{key}: {value}");
    }
}

#[test]
fn a_plain_value_is_hidden_once_anything_calls_it_secret() {
    let entries = [("PGUSER", "postgres"), ("AWS_REGION", "eu-west-1"), ("ENDPOINT", "db.internal")];
    let text = "postgres eu-west-1 db.internal";
    let secrets = with_entries(&entries, MODULE);
    assert_eq!(secrets.scrub(text), text);
    secrets.add_entry(&["value", "DB_PASSWORD"], "postgres");
    secrets.add_marked(&json!("eu-west-1"));
    secrets.add(&json!("db.internal"));
    assert_eq!(secrets.scrub(text), "*** *** ***");
}

#[test]
fn the_parts_of_json_are_judged_by_their_own_keys() {
    let settings = r#"{"region": "westeurope", "engine": "postgres", "tls": "true", "passwords": {"admin": "shop"}}"#;
    let secrets = with_entries(&[("settings", settings)], MODULE);
    assert_eq!(secrets.scrub(&format!("westeurope postgres true shop {settings}")), "westeurope postgres true *** ***");
}

#[test]
fn a_value_is_plain_throughout_only_if_nothing_unknown_is_left() {
    let secrets = with_entries(&[("AWS_REGION", "eu-west-1"), ("PGUSER", "postgres"), ("DEBUG", "1")], MODULE);
    for plain in
        [json!(1), json!("eu-west-1a"), json!({"engine": "postgres", "port": 5432}), json!("postgres://shop:5432")]
    {
        assert!(secrets.is_plain_throughout(&plain), "{plain}");
    }
    for unknown in
        [json!("postgres://shop:rotated@main"), json!(["eu-west-1", "x7!k#2"]), json!("shop"), json!("a1b1c1d")]
    {
        assert!(!secrets.is_plain_throughout(&unknown), "{unknown}");
    }
}
