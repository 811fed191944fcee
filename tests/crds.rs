//! `manifests/crds` is generated from the Rust types. `UPDATE=1 cargo test` renews it.

#![allow(clippy::unwrap_used)]

use std::{env, fs, path::Path};

use serde_json::Value;

#[test]
fn the_shipped_crds_are_up_to_date() {
    for (file, crd) in terrace::api::crd::all() {
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("manifests/crds").join(file);
        let yaml = serde_saphyr::to_string(&crd).unwrap();
        let generated = format!("# Generated from src/api. `UPDATE=1 cargo test` renews it.\n{yaml}");
        if env::var_os("UPDATE").is_some() {
            fs::write(&path, &generated).unwrap();
        }
        assert!(fs::read_to_string(&path).unwrap() == generated, "{file} is out of date: run `UPDATE=1 cargo test`");
    }
}

fn undescribed(schema: &Value, path: &str) -> Vec<String> {
    let inner = ["items", "additionalProperties"].into_iter().filter_map(|keyword| schema.get(keyword));
    let mut found: Vec<String> = inner.flat_map(|inner| undescribed(inner, path)).collect();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let path = format!("{path}.{name}");
        found.extend(undescribed(field, &path));
        found.extend(field["description"].is_null().then_some(path));
    }
    found
}

#[test]
fn kubectl_explain_has_words_for_every_field() {
    for (file, crd) in terrace::api::crd::all() {
        assert_eq!(undescribed(&crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"], ""), [""; 0], "{file}");
    }
}
