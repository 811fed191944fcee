//! A tenant's Stack and Release, whose Jobs and Pods write to its witness.

use std::sync::Mutex;

use crate::support::{
    Space, Value, json,
    manifests::{V1, deployment, pod},
    modules::inline,
    run, with,
};

const REPOSITORY: &str = "localhost/campaign";
/// The Release's hooks, as its messages name them.
pub const HOOKS: [(&str, &str); 4] =
    [("preInstall", "install"), ("preUpgrade", "migrate"), ("preUpgrade", "index"), ("postUpgrade", "tidy")];

/// The slow step comes after the creates, so that an apply which is killed in it has made things that no state knows.
const MODULE: &str = r#"
variable "names" {}
resource "local_file" "thing" {
  for_each = toset(var.names)
  filename = "/world/things/${each.key}.${substr(uuid(), 0, 8)}"
  content  = "made"
  lifecycle { ignore_changes = [filename] }
}
resource "terraform_data" "slow" {
  depends_on       = [local_file.thing]
  triggers_replace = var.names
  provisioner "local-exec" {
    command = <<-END
      pod=$(hostname); echo apply $pod >> /world/log
      for step in 1 2 3; do sleep 0.5; echo applying $pod >> /world/log; done
    END
  }
}
output "count" { value = length(local_file.thing) }
"#;

/// Gives the node an image for `version`, and returns its name.
pub fn image(version: u32) -> String {
    static TAGGED: Mutex<u32> = Mutex::new(0);
    let name = |version: u32| format!("{REPOSITORY}:{version}.0.0");
    let mut tagged = TAGGED.lock().unwrap();
    while *tagged < version {
        *tagged += 1;
        run("ctr", &["--namespace", "k8s.io", "images", "tag", V1, &name(*tagged)]);
    }
    name(version)
}

/// Of the first image that `text` names.
pub fn version_in(text: &str) -> Option<u32> {
    text.split_once(&format!("{REPOSITORY}:"))?.1.split_once('.')?.0.parse().ok()
}

/// Each edition drops one thing and adds another.
pub fn names(edition: u32) -> Vec<String> {
    (edition..edition + 3).map(|number| format!("t{number}")).collect()
}

/// The policy allows everything, so only Terrace's own doubts hold a plan.
pub fn stack(space: &Space, edition: u32) -> Value {
    let spec = json!({
        "vars": {"names": names(edition)},
        "policy": {"rules": [{"actions": ["delete", "replace"], "then": "Allow"}]},
        "retry": {"backoffScale": "1s"},
        "runner": {"resources": {"requests": {"cpu": "10m"}}},
    });
    space.stack_manifest("", with(inline(MODULE), spec))["spec"].take()
}

pub fn gate(space: &Space) -> Value {
    json!({"beforeApply": [space.hook("gate", "echo gate $HOSTNAME >> /world/log; sleep 1")]})
}

pub fn release(space: &Space, version: u32) -> Value {
    let mut hooks = json!({"preInstall": [], "preUpgrade": [], "postUpgrade": []});
    for (list, name) in HOOKS {
        let script = format!(
            "from=${{TERRACE_FROM_VERSION:-0}}
            echo start $HOSTNAME {name} ${{from%%.*}} ${{TERRACE_TO_VERSION%%.*}} >> /world/log
            for step in 1 2 3; do sleep 0.5; echo work $HOSTNAME >> /world/log; done
            echo end $HOSTNAME >> /world/log"
        );
        hooks[list].as_array_mut().unwrap().push(space.hook(name, &script));
    }
    // The probe keeps the Pod from being ready before its line is written.
    let container = json!({
        "image": REPOSITORY,
        "command": ["sh", "-c", format!("echo serve {version} >> /world/log; exec httpd -f -p 8080")],
        "startupProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1, "failureThreshold": 300},
        "volumeMounts": [{"name": "world", "mountPath": "/world"}],
    });
    let web = deployment("web", with(pod(container), json!({"volumes": space.volumes()})));
    json!({"image": image(version), "hooks": hooks, "resources": [web]})
}
