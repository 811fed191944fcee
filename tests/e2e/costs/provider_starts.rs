//! Which commands of a run start the providers.

use std::{fs, os::unix::fs::PermissionsExt};

use super::last_log;
use crate::support::{modules::*, *};

const PROVIDER: &str = "terraform {\n required_providers {\n random = { source = \"example.com/acme/random\" }\n}\n}\n";
/// It notes the command that has started it, and then is the image's own `random`.
const NOTING: &str = r"#!/bin/sh
tr '\0' '\n' </proc/$PPID/cmdline | sed -n 2p >>/world/log
exec /usr/share/terraform/plugins/registry.*/hashicorp/random/*/*/terraform-provider-random*
";

#[test]
#[ignore = "needs the test cluster"]
fn showing_a_plan_starts_no_provider_and_still_follows_its_schema() {
    for engine in ENGINES {
        let space = Space::with_world(&format!("starts-{engine}"));
        let platform = format!("linux_{}", run("dpkg", &["--print-architecture"]).trim());
        let program = format!("plugins/acme/random/1.0.0/{platform}/terraform-provider-random");
        git::write_files(&space.world(""), &[(&program, NOTING)]);
        fs::set_permissions(space.world(&program), fs::Permissions::from_mode(0o755)).unwrap();
        let mounts = json!([
            {"name": "world", "mountPath": "/world"},
            {"name": "world", "subPath": "plugins", "mountPath": "/usr/share/terraform/plugins/example.com"},
        ]);
        let spec = json!({"engine": {"name": engine}, "runner": {"volumeMounts": mounts}});
        let module = format!("{PROVIDER}resource \"random_password\" \"main\" {{ length = 20 }}");
        let stack = space.stack("app", with(inline(&module), spec));
        stack.is("Applied");

        // Only the state still names the password's type.
        stack.edit(inline(&format!("{PROVIDER}resource \"random_pet\" \"main\" {{}}"))).is("AwaitingApproval");
        let text = space.secret_values("app-terrace-plan")["plan.txt"].as_str().unwrap().replace(' ', "");
        assert!(text.contains("-result=(sensitivevalue)") && text.contains("+separator=\"-\""), "{text}");
        let mut starters = space.log();
        starters.dedup();
        assert_eq!(starters, ["plan", "run", "apply", "plan", "run"], "{}", last_log(&space, &stack));
    }
}
