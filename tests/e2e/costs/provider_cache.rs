//! How often a namespace's runs download a provider, and what they refuse to take from its cache.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    time::Duration,
};

use super::last_log;
use crate::support::{
    manifests::{claim, parent},
    modules::*,
    *,
};

const MIRRORED: &str = r#"
terraform {
  required_providers {
    null = { source = "example.com/acme/null" }
  }
}
resource "null_resource" "main" {}
"#;
const FOREIGN_CHECKSUM: &str = "h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";

/// A namespace whose runs get their provider from a mirror, under a path that no other test uses.
struct Team {
    space: Space,
    engine: &'static str,
    mirror: PathBuf,
}

impl Team {
    fn new(name: &str, engine: &'static str) -> Self {
        let mirror = Path::new(&std::env::var("CLUSTER_DIR").unwrap()).join("provider-mirror");
        let space = Space::with_world(&format!("{name}-{engine}"));
        let url = run("provider-mirror", &[mirror.to_str().unwrap(), &space.name]);
        let settings = format!("provider_installation {{\n  network_mirror {{ url = \"{}\" }}\n}}\n", url.trim());
        fs::write(space.world("mirror.tfrc"), settings).unwrap();
        fs::copy(mirror.join("ca.crt"), space.world("ca.crt")).unwrap();
        Self { space, engine, mirror }
    }

    fn with_cache(self) -> Self {
        fs::create_dir(self.space.world("providers")).unwrap();
        fs::set_permissions(self.space.world("providers"), fs::Permissions::from_mode(0o777)).unwrap();
        self.space.apply(claim(&self.space, "providers"));
        self.name_cache("providers");
        self
    }

    fn name_cache(&self, claim: &str) {
        let annotation = format!("terrace.dev/provider-cache={claim}");
        self.space.kubectl(&["annotate", "--overwrite", "serviceaccount", "terrace-runner", &annotation]);
    }

    /// `checksums` are those of its lock file, if it has one.
    fn stack(&self, name: &str, checksums: Option<&[&str]>, more: &[(&str, &str)]) -> Stack<'_> {
        let always = [("TF_CLI_CONFIG_FILE", "/world/mirror.tfrc"), ("SSL_CERT_FILE", "/world/ca.crt")];
        let env: Vec<_> =
            always.iter().chain(more).map(|(name, value)| json!({"name": name, "value": value})).collect();
        let mut files = json!({"main.tf": MIRRORED});
        if let Some(checksums) = checksums {
            // As an editor on Windows saves it.
            let block = format!("  version = \"1.0.0\"\r\n  hashes = {}\r\n", json!(checksums));
            files[".terraform.lock.hcl"] =
                format!("\u{feff}provider \"example.com/acme/null\" {{\r\n{block}}}\r\n").into();
        }
        let spec = json!({"engine": {"name": self.engine}, "sources": [{"files": files}], "runner": {"env": env}});
        self.space.stack(name, with(spec, json!({"retry": {"maxAttempts": 1}})))
    }

    fn downloads(&self) -> usize {
        let requests = fs::read_to_string(self.mirror.join("requests")).unwrap();
        requests.matches(&format!("/{}/example.com/acme/null/null.zip", self.space.name)).count()
    }

    /// As a registry would give it.
    fn checksum_of_archive(&self) -> String {
        let archive = self.mirror.join("www/example.com/acme/null/null.zip");
        format!("zh:{}", &run("sha256sum", &[archive.to_str().unwrap()])[..64])
    }

    fn cached_program(&self) -> PathBuf {
        run("find", &[self.space.world("providers").to_str().unwrap(), "-name", "terraform-provider-*"]).trim().into()
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn thirty_stacks_at_once_download_a_provider_once() {
    set_patience(Duration::from_mins(6));
    let team = Team::new("thirty", "OpenTofu").with_cache();
    let names: Vec<String> = (0..30).map(|index| format!("app-{index}-x")).collect();
    let stacks: Vec<Stack> = names.iter().map(|name| team.stack(name, None, &[])).collect();
    for stack in &stacks {
        assert_eq!(stack.is("Applied")["resourceCount"], 1);
    }
    assert_eq!(team.downloads(), 1);
}

fn the_cache_gives_only_what_the_lock_file_would_accept(engine: &'static str) {
    let team = Team::new("checksums", engine).with_cache();
    let archive = team.checksum_of_archive();
    // Lock files from a laptop have the checksum of each archive, but not that of this platform's files.
    let first = ["first", "rival"].map(|name| team.stack(name, Some(&[FOREIGN_CHECKSUM, &archive]), &[]));
    for stack in &first {
        stack.is("Applied");
    }
    let unlocked = team.stack("unlocked", None, &[]);
    unlocked.is("Applied");
    assert_eq!(team.downloads(), 1);

    let forged = format!("zh:{}", "0".repeat(64));
    team.stack("forged", Some(&[FOREIGN_CHECKSUM, &forged]), &[]).is("Failed").saying("checksums");
    assert_eq!(team.downloads(), 2);

    let genuine = fs::read(team.cached_program()).unwrap();
    for stack in [&first[0], &unlocked] {
        fs::write(team.cached_program(), "#!/bin/sh\necho poisoned >>/world/log\n").unwrap();
        stack.run_again("Applied");
        assert!(last_log(&team.space, stack).contains("has a damaged copy of example.com/acme/null 1.0.0"));
        assert!(fs::read(team.cached_program()).unwrap() == genuine);
        assert_eq!(team.space.log(), [""; 0]);
    }
}

#[test]
#[ignore = "needs the test cluster"]
fn opentofu_gets_only_what_the_lock_file_would_accept() {
    the_cache_gives_only_what_the_lock_file_would_accept("OpenTofu");
}

#[test]
#[ignore = "needs the test cluster"]
fn terraform_gets_only_what_the_lock_file_would_accept() {
    the_cache_gives_only_what_the_lock_file_would_accept("Terraform");
}

#[test]
#[ignore = "needs the test cluster"]
fn a_proposal_reads_the_cache_and_cannot_write_to_it() {
    let team = Team::new("cache-proposal", "OpenTofu").with_cache();
    let write = "for top in /terrace-providers* /world/providers; do touch $top/poison && echo wrote || echo refused $top; done";
    let stack = team.stack("app", None, &[]);
    stack.edit(json!({"proposals": {"runner": {"prepare": ["sh", "-c", write]}}})).is("Applied");
    let proposed = inline(&format!("{MIRRORED}resource \"null_resource\" \"more\" {{}}"));
    team.space.apply(parent("Proposal", "next", with(json!({"stack": "app"}), proposed)));
    assert_eq!(Proposal(&team.space).is("Planned")["plan"]["add"], 1);
    let log = team.space.kubectl(&["logs", "-l", "terrace.dev/proposal", "-c", "plan", "--tail=-1"]);
    assert!(log.contains("refused /terrace-providers\n") && !log.contains("wrote"), "{log}");
    assert_eq!(team.downloads(), 1);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_cache_that_is_missing_is_explained_and_one_that_is_unwritable_only_costs_downloads() {
    let team = Team::new("cache-amiss", "OpenTofu");
    team.name_cache("Not a name");
    let stack = team.stack("app", None, &[]);
    stack.says("Waiting", "must be the name of a PersistentVolumeClaim");
    team.name_cache("absent");
    if sees_pods() {
        stack.until("the cause", |it| it.message().contains("persistentvolumeclaim \"absent\" not found"));
    }
    // The kubelet makes this folder, for root alone.
    team.space.apply(claim(&team.space, "providers"));
    team.name_cache("providers");
    stack.is("Applied");
    assert!(last_log(&team.space, &stack).contains("The provider cache was not updated"));
    stack.run_again("Applied");
    assert_eq!(team.downloads(), 2);
}

#[test]
#[ignore = "needs the test cluster"]
fn a_stack_keeps_a_cache_that_it_has_set_up_itself() {
    let team = Team::new("cache-own", "OpenTofu").with_cache();
    let own = [("TF_PLUGIN_CACHE_DIR", "/world/own"), ("TF_PLUGIN_CACHE_MAY_BREAK_DEPENDENCY_LOCK_FILE", "1")];
    let stack = team.stack("app", None, &own);
    stack.is("Applied");
    stack.run_again("Applied");
    assert_eq!((team.downloads(), team.cached_program()), (1, PathBuf::new()));
    assert!(team.space.world("own/example.com/acme/null/1.0.0").is_dir());
}
