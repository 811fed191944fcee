//! A bad Stack spec is refused with its field, and one that only looks bad is run.

use serde_json::{Value, json};

use crate::{job_name, ready, running_job, sync};

fn source(source: &Value) -> Value {
    json!({"sources": [{"files": {"main.tf": ""}}, source]})
}

fn git(url: &str, reference: &str) -> Value {
    source(&json!({"git": {"url": url, "ref": reference}}))
}

fn hook(job: &Value) -> Value {
    json!({"hooks": {"afterApply": [{"name": "notify", "job": job}]}})
}

const URL: &str = "https://git.example.com/infra.git";

#[test]
fn a_bad_spec_names_its_field_and_keeps_the_running_job() {
    for (fields, path) in [
        (json!({"sources": []}), "sources"),
        (json!({"sources": "hunter2"}), "sources"),
        (source(&json!({})), "sources[1]"),
        (source(&json!({"files": {}, "configMap": {"name": "a"}})), "sources[1]"),
        (source(&json!({"files": {}, "into": "a/../../hunter2"})), "sources[1].into"),
        (source(&json!({"files": {"../a.tf": "hunter2"}})), r#"sources[1].files["../a.tf"]"#),
        (source(&json!({"files": {"/a.tf": ""}})), r#"sources[1].files["/a.tf"]"#),
        (source(&json!({"files": {"a/": ""}})), r#"sources[1].files["a/"]"#),
        (source(&json!({"module": {"address": "-hunter2"}})), "sources[1].module.address"),
        (source(&json!({"module": {"address": "../hunter2"}})), "sources[1].module.address"),
        (source(&json!({"module": {"address": "git::https://me:hunter2@a.example/b"}})), "sources[1].module.address"),
        (source(&json!({"module": {"address": "git::ssh://a.example/b?sshkey=hunter2"}})), "sources[1].module.address"),
        (json!({"publicKeys": ["hunter2 *"]}), "publicKeys[0]"),
        (source(&json!({"configMap": {"name": "Hunter2"}})), "sources[1].configMap.name"),
        (source(&json!({"flux": {"kind": "GitRepository", "name": "a"}, "files": {}})), "sources[1]"),
        (source(&json!({"flux": {"kind": "GitRepository", "name": "other/hunter2"}})), "sources[1].flux.name"),
        (source(&json!({"flux": {"kind": "Hunter2", "name": "a"}})), "sources[1].flux.kind"),
        (source(&json!({"flux": {"kind": "Bucket", "name": "hunter2"}})), "sources[1].flux.kind"),
        (git("--upload-pack=hunter2", "main"), "sources[1].git.url"),
        (git("ext::hunter2", "main"), "sources[1].git.url"),
        (git("https://me:hunter2@git.example.com/infra.git", "main"), "sources[1].git.url"),
        (git("https://git.example.com/a\nhunter2", "main"), "sources[1].git.url"),
        (git(URL, "--hunter2"), "sources[1].git.ref"),
        (git(URL, "main:hunter2"), "sources[1].git.ref"),
        (json!({"path": ".."}), "path"),
        (json!({"path": "/hunter2"}), "path"),
        (json!({"path": "envs", "varsFrom": [{"file": "../../hunter2"}]}), "varsFrom[0].file"),
        (json!({"varsFrom": [{}]}), "varsFrom[0]"),
        (json!({"needs": [{"stack": "a/hunter2"}]}), "needs[0].stack"),
        (json!({"credentials": [{"host": "https://hunter2", "secretName": "a"}]}), "credentials[0].host"),
        (json!({"backend": {"type": "local"}}), "backend.type"),
        (json!({"backend": {"configFiles": ["../hunter2"]}}), "backend.configFiles[0]"),
        (json!({"workspace": "-hunter2"}), "workspace"),
        (json!({"mode": "hunter2"}), "mode"),
        (json!({"interval": "hunter2"}), "interval"),
        (json!({"timeout": "0s"}), "timeout"),
        (json!({"retry": {"maxAttempts": 0}}), "retry.maxAttempts"),
        (json!({"outputs": [{"secretName": "db-terrace-key"}]}), "outputs[0].secretName"),
        (json!({"policy": {"rules": [{"then": "hunter2"}]}}), "policy.rules[0].then"),
        (json!({"policy": {"volatile": [{}]}}), "policy.volatile[0]"),
        (json!({"waitFor": [{"apiVersion": "v1", "kind": "Node", "name": "a"}]}), "waitFor[0].kind"),
        (json!({"runner": {"env": [{"name": "TERRACE_RUN", "value": "hunter2"}]}}), "runner.env[0].name"),
        (json!({"runner": {"volumeMounts": [{"name": "a", "mountPath": "/a"}]}}), "runner.volumeMounts[0].name"),
        (json!({"runner": {"podMetadata": {"labels": {"job-name": "a"}}}}), r#"runner.podMetadata.labels["job-name"]"#),
        (hook(&json!({"template": {}})), "hooks.afterApply[0].job.template.spec.containers"),
        (
            hook(&json!({"template": {}, "ttlSecondsAfterFinished": 0})),
            "hooks.afterApply[0].job.ttlSecondsAfterFinished",
        ),
    ] {
        let response = sync(&fields, &[running_job()], &[]);
        let (reason, message) = ready(&response);
        assert_eq!(reason, "InvalidSpec", "{fields}");
        assert!(message.starts_with(&format!("spec.{path}: ")), "{fields}: {message}");
        assert!(!message.to_lowercase().contains("hunter2"), "{message}");
        assert_eq!(response["status"]["conditions"][2]["status"], "True", "{fields} is not Stalled");
        let kept: Vec<&Value> =
            response["children"].as_array().unwrap().iter().map(|it| &it["metadata"]["name"]).collect();
        assert_eq!(kept, [&json!(job_name())], "{fields}");
    }
}

#[test]
fn what_only_looks_bad_runs() {
    for fields in [
        git("git@git.example.com:infra.git", "release/1.0-rc"),
        git("ssh://git@[::1]:2222/infra.git", ""),
        source(&json!({"files": {"a..b/..c.tf": ""}, "into": "./x"})),
        source(&json!({"module": {"address": "gcs::https://example.com/a.zip//sub"}})),
        json!({"path": "envs/prod", "varsFrom": [{"file": "../../common.tfvars"}]}),
        json!({"interval": "0s"}),
    ] {
        assert_eq!(ready(&sync(&fields, &[], &[])).0, "Running", "{fields}");
    }
}
