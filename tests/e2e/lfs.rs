//! Files that are kept in Git LFS are fetched, or refused by name.

use std::{fs, path::PathBuf};

use crate::support::{
    gitea::{HOST, SERVER},
    *,
};

const ATTRIBUTES: (&str, &str) = (".gitattributes", "*.bin filter=lfs diff=lfs merge=lfs -text\n");
const READS_CODE: &str = r#"output "code" { value = file("${path.module}/code.bin") }"#;

/// The pointer to a file that no server has.
fn pointer() -> String {
    format!("version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 12\n", "ab".repeat(32))
}

/// Makes a repository on the LFS server, with git-lfs itself, and returns its commit.
fn push(repository: &str, files: &[(&str, &str)], submodule: Option<(&str, &str)>) -> String {
    let work = tempfile::tempdir().unwrap();
    let git_lfs = PathBuf::from(run(&format!("{PROJECT}/tests/conda-program"), &["git-lfs", "git-lfs"]).trim());
    let path = format!("PATH={}:{}", git_lfs.parent().unwrap().display(), std::env::var("PATH").unwrap());
    let authority = format!("GIT_SSL_CAINFO={}/ca.crt", SERVER.display());
    let git = |line: &str| {
        let mut arguments = vec!["-C", work.path().to_str().unwrap(), &path, &authority, "git"];
        arguments.extend(line.split(' '));
        run("env", &arguments)
    };
    git("init --initial-branch=main");
    git("lfs install --local");
    git::write_files(work.path(), &[&[ATTRIBUTES], files].concat());
    git("add .");
    if let Some((name, commit)) = submodule {
        git(&format!("config --file .gitmodules submodule.{name}.path {name}"));
        git(&format!("config --file .gitmodules submodule.{name}.url ../{name}.git"));
        git(&format!("update-index --add --cacheinfo 160000,{commit},{name} .gitmodules"));
    }
    git("-c user.name=Test -c user.email=test@example.com commit --message Change");
    git(&format!("remote add origin https://terrace:test-password@{HOST}/terrace/{repository}.git"));
    // The server takes LFS files only for a repository that exists, and the first push makes it.
    git("push --no-verify origin main");
    git("-c lfs.allowIncompletePush=true lfs push --all origin main");
    git("rev-parse HEAD").trim().into()
}

#[test]
#[ignore = "needs the test cluster"]
fn an_image_with_git_lfs_fetches_by_every_route_with_the_stacks_credentials() {
    let library = |name: &str| push(name, &[("main.tf", READS_CODE), ("code.bin", name)], None);
    let submodule = library("submodule");
    library("called");
    library("source");
    let root = format!(
        r#"
        module "submodule" {{ source = "../submodule" }}
        module "called" {{ source = "git::https://{HOST}/terrace/called.git" }}
        module "source" {{ source = "../source" }}
        output "all" {{ value = [file("code.bin"), module.submodule.code, module.called.code, module.source.code] }}"#
    );
    let lost = pointer();
    let files =
        [("app/main.tf", &*root), ("app/code.bin", "own"), ("lost/main.tf", READS_CODE), ("lost/code.bin", &lost)];
    push("root", &files, Some(("submodule", &submodule)));

    let space = Space::new("lfs-fetched");
    let authority = fs::read_to_string(SERVER.join("ca.crt")).unwrap();
    space.secret("forge", json!({"username": "terrace", "password": "test-password", "ca.crt": authority}));
    let sources = json!([
        {"git": {"url": format!("https://{HOST}/terrace/root.git")}},
        {"module": {"address": format!("git::https://{HOST}/terrace/source.git")}, "into": "source"},
    ]);
    let credentials = json!([{"host": HOST, "secretName": "forge"}]);
    let stack = space.stack("app", json!({"sources": sources, "path": "app", "credentials": credentials}));
    let refused = "app/.terraform/modules/called/code.bin, app/code.bin, source/code.bin, submodule/code.bin.";
    stack.is("Failed").saying("Git LFS pointer").saying(refused);

    run("load-test-image", &["opentofu-lfs"]);
    let status = stack.edit(json!({"engine": {"image": "localhost/opentofu-lfs:test"}})).is("Applied");
    assert_eq!(status["outputs"]["all"]["value"], json!(["own", "submodule", "called", "source"]));

    // The file that the server lacks did not matter until now.
    stack.edit(json!({"path": "lost"})).is("Retrying").saying("Git LFS could not fetch lost/code.bin").saying("404");
    let inline = json!([{"files": {"main.tf": READS_CODE, "code.bin": lost}, "into": "lost"}]);
    stack.edit(json!({"sources": inline})).is("Failed").saying("Take such files from a `git` source");
}

#[test]
#[ignore = "needs the test cluster"]
fn without_git_lfs_only_a_pointer_that_the_module_may_read_is_refused() {
    let pointer = pointer();
    git::commit("pointers-library", &[ATTRIBUTES, ("main.tf", READS_CODE), ("code.bin", &pointer)]);
    let calling = format!(r#"module "library" {{ source = "git::https://{}/git/pointers-library.git" }}"#, git::HOST);
    let files = [
        ATTRIBUTES,
        ("docs/picture.bin", &pointer),
        ("assets/code.bin", &pointer),
        ("plain/main.tf", modules::VALUE),
        ("beside/main.tf", READS_CODE),
        ("beside/code.bin", &pointer),
        ("naming/main.tf", r#"output "code" { value = file("../assets/code.bin") }"#),
        ("calling/main.tf", &calling),
    ];
    git::commit("pointers", &files);

    let space = Space::new("lfs-refused");
    let tracking = git::tracking(&space, "pointers");
    let stack = |folder: &str| space.stack(folder, with(tracking.clone(), json!({"path": folder})));
    let plain = stack("plain");
    plain.is("Applied");
    assert!(space.kubectl(&["logs", "-l", "terrace.dev/stack", "--tail=-1"]).contains("docs/picture.bin"));
    plain.edit(json!({"varsFrom": [{"file": "assets/code.bin"}]})).is("Failed").saying("Git LFS pointer");
    for (folder, file) in [
        ("beside", "beside/code.bin"),
        ("naming", "assets/code.bin"),
        ("calling", "calling/.terraform/modules/library/code.bin"),
    ] {
        let refused = stack(folder).is("Failed").saying(&format!("Git LFS pointer in place of the content of {file}."));
        assert!(refused.saying("an image that has git-lfs")["plan"].is_null());
    }

    let wanted = json!({"runner": {"env": [{"name": "GIT_LFS_SKIP_SMUDGE", "value": "1"}]}});
    assert_eq!(Stack::existing(&space, "beside").edit(wanted).is("Applied")["outputs"]["code"]["value"], pointer);
}
