//! The health script, as it reaches `argocd-cm` and as Argo CD runs it.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::{
    goldens::{self, KINDS},
    programs::{Program, Scratch, documented_yaml, read, text},
};

const SCRIPT: &str = "manifests/argocd/health.lua";

pub struct Health {
    pub status: String,
    pub message: String,
}

fn literal(value: &Value) -> String {
    let table = |entries: Vec<String>| format!("{{{}}}", entries.join(","));
    match value {
        Value::Null => "nil".into(),
        Value::String(text) => {
            let escaped = text.bytes().fold(String::new(), |mut escaped, byte| {
                write!(escaped, "\\{byte:03}").unwrap();
                escaped
            });
            format!("'{escaped}'")
        }
        Value::Array(items) => table(items.iter().map(literal).collect()),
        Value::Object(fields) => {
            table(fields.iter().map(|(key, value)| format!("[{}]={}", literal(&json!(key)), literal(value))).collect())
        }
        Value::Bool(_) | Value::Number(_) => value.to_string(),
    }
}

fn run(lua: &Program, script: &str, objects: &[Value]) -> Result<Vec<Health>, String> {
    let scratch = Scratch::new();
    let arguments = [
        scratch.write("health.lua", script),
        scratch.write("objects.lua", &format!("return {}", literal(&json!(objects)))),
    ];
    let output = lua.try_run(&["tests/packaging/sandbox.lua", &arguments[0], &arguments[1]])?;
    let answers = output.split_terminator('\0').map(|answer| answer.split_once(' ').unwrap());
    Ok(answers.map(|(status, message)| Health { status: status.into(), message: message.into() }).collect())
}

pub fn healths(lua: &Program, objects: &[Value]) -> Vec<Health> {
    let healths = run(lua, &read(SCRIPT), objects).unwrap();
    assert_eq!(healths.len(), objects.len());
    healths
}

#[test]
fn the_message_has_the_reason_and_what_terrace_says() {
    let Some(lua) = Program::lua() else { return };
    let objects = goldens::all();
    for (object, health) in objects.iter().zip(healths(&lua, &objects)) {
        let said = |kind| text(&goldens::condition(object, kind).unwrap()["message"]);
        let mut expected = format!("{}: {}", goldens::reason(object), said("Ready"));
        if goldens::holds(object, "Ready") && goldens::holds(object, "Drifted") {
            expected = format!("{expected} {}", said("Drifted"));
        }
        assert_eq!(health.message, expected, "{}", goldens::name(object));
    }
}

#[test]
fn the_sandbox_lacks_what_argo_cds_lacks() {
    let Some(lua) = Program::lua() else { return };
    let with =
        |message| run(&lua, &format!("return {{status = 'Healthy', message = {message}}}"), &[json!({"kind": "A"})]);
    assert_eq!(with("table.concat({obj.kind, 'b'})").unwrap()[0].message, "Ab");
    for message in ["string.lower(obj.kind)", "obj.kind:lower()", "tostring(math.pi)"] {
        assert!(with(message).err().unwrap().contains("attempt to index"), "{message}");
    }
}

#[test]
fn the_component_adds_the_script_for_each_kind_and_nothing_else() {
    let Some(kustomize) = Program::kustomize() else { return };
    let bare = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm"}});
    let mut in_use = bare.clone();
    in_use["metadata"]["namespace"] = json!("argocd");
    in_use["data"] = json!({"admin.enabled": "false"});
    for mut settings in [bare, in_use] {
        let scratch = Scratch::new();
        scratch.write("argo-cd.yaml", &settings.to_string());
        let built = scratch.build(&kustomize, &documented_yaml("docs/gitops.md", "components:"));
        for kind in KINDS {
            settings["data"][format!("resource.customizations.health.terrace.dev_{kind}")] = read(SCRIPT).into();
        }
        assert_eq!(built, [settings]);
    }
}

#[test]
fn the_documented_patch_keeps_each_crd_from_being_pruned() {
    let Some(kustomize) = Program::kustomize() else { return };
    let patch = documented_yaml("docs/gitops.md", "Prune=false");
    let built = Scratch::new().build(&kustomize, &format!("resources: [terrace/manifests]\n{patch}"));
    let kept =
        built.iter().filter(|it| it["metadata"]["annotations"]["kustomize.toolkit.fluxcd.io/prune"] == "disabled");
    assert_eq!(kept.map(|crd| text(&crd["spec"]["names"]["kind"])).collect::<Vec<_>>(), KINDS);
}
