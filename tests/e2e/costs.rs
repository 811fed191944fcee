//! What a Stack costs the API server and a provider's source, in counts. `benches/cluster` has the times.

use std::{fs, path::Path, thread, time::Duration};

use crate::support::{
    audit::{Audit, Request},
    modules::*,
    *,
};

fn requests_in(space: &Space, audit: &mut Audit) -> Vec<Request> {
    audit.take().unwrap().into_iter().filter(|request| request.namespace == space.name).collect()
}

#[test]
#[ignore = "needs the test cluster"]
fn a_change_costs_few_writes_and_a_settled_stack_not_even_a_sync() {
    let space = Space::new("costs");
    let mut audit = Audit::from_now().unwrap();
    // From the third on, each also has an old Job deleted.
    for value in ["a", "b", "c"] {
        let stack = space.stack("app", with(inline(VALUE), json!({"vars": {"value": value}, "interval": "24h"})));
        stack.is("Applied");
        stack.jobs_have_ended();
        linger();
        let writes: Vec<_> = requests_in(&space, &mut audit).into_iter().filter(Request::is_write).collect();
        assert!((3..=8).contains(&writes.len()), "{writes:?}");
    }

    // The timer that watched the last Job start cannot be cancelled.
    thread::sleep(Duration::from_secs(30));
    assert!(requests_in(&space, &mut audit).iter().all(Request::ends_a_sync));
    space.config_map("unrelated", json!({}));
    linger();
    let unprovoked = requests_in(&space, &mut audit);
    assert!(unprovoked.is_empty(), "{unprovoked:?}");

    Stack::existing(&space, "app").annotate("example.com/touched", "yes");
    linger();
    let forced = requests_in(&space, &mut audit);
    assert!(matches!(&forced[..], [only] if only.ends_a_sync()), "{forced:?}");
}

const MIRRORED: &str = r#"
terraform {
  required_providers {
    null = { source = "example.com/acme/null" }
  }
}
resource "null_resource" "main" {}
output "lock" { value = file(".terraform.lock.hcl") }
"#;

#[test]
#[ignore = "needs the test cluster"]
fn a_provider_cache_spares_the_download_given_a_lock_file_or_leave_to_do_without() {
    let mirror = Path::new(&std::env::var("CLUSTER_DIR").unwrap()).join("provider-mirror");
    run("provider-mirror", &[mirror.to_str().unwrap()]);
    let downloads = || fs::read_to_string(mirror.join("requests")).unwrap().matches("null.zip").count();

    for engine in ENGINES {
        let space = Space::with_world(&format!("cache-{engine}"));
        let settings = "provider_installation {\n  network_mirror { url = \"https://10.96.0.1:8444/\" }\n}\n";
        fs::write(space.world("mirror.tfrc"), settings).unwrap();
        fs::copy(mirror.join("ca.crt"), space.world("ca.crt")).unwrap();
        // The downloads of each of two runs.
        let two_runs = |name: &str, files: Value, more: &[(&str, &str)]| {
            let always = [("TF_CLI_CONFIG_FILE", "/world/mirror.tfrc"), ("SSL_CERT_FILE", "/world/ca.crt")];
            let env: Vec<_> =
                always.iter().chain(more).map(|(name, value)| json!({"name": name, "value": value})).collect();
            let spec = json!({"engine": {"name": engine}, "sources": [{"files": files}], "runner": {"env": env}});
            let before = downloads();
            let stack = space.stack(name, spec);
            stack.is("Applied");
            let between = downloads();
            stack.run_again("Applied");
            [between - before, downloads() - between]
        };
        let (plain, cache) = (json!({"main.tf": MIRRORED}), |folder| ("TF_PLUGIN_CACHE_DIR", folder));

        assert_eq!(two_runs("uncached", plain.clone(), &[]), [1, 1]);
        assert_eq!(two_runs("unlocked", plain.clone(), &[cache("/world/unlocked")]), [1, 1]);
        let lock = Stack::existing(&space, "uncached").outputs()["lock"].clone();
        let locked = json!({"main.tf": MIRRORED, ".terraform.lock.hcl": lock});
        assert_eq!(two_runs("locked", locked, &[cache("/world/locked")]), [1, 0]);
        let trusting = [cache("/world/trusting"), ("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "1")];
        assert_eq!(two_runs("trusting", plain, &trusting), [1, 0]);
    }
}
