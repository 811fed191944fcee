//! Where the API is, for each way to write a repository's URL. Nothing is called here.

use terrace_core::{
    api::repository::ForgeKind::{GitHub, GitLab, Gitea},
    watcher::address::locate,
};

#[test]
fn the_api_and_the_path_are_derived() {
    for (kind, url, api, path) in [
        (GitHub, "https://github.com/acme/infra.git", "https://api.github.com/", "acme/infra"),
        (GitHub, "git@GitHub.com:acme/infra.js.git", "https://api.github.com/", "acme/infra.js"),
        (GitHub, "ssh://git@ssh.github.com:443/acme/infra", "https://api.github.com/", "acme/infra"),
        (GitHub, "acme@acme.ghe.com:acme/infra", "https://api.acme.ghe.com/", "acme/infra"),
        (GitHub, "https://me:pw@git.test:8443/acme/infra/", "https://git.test:8443/api/v3", "acme/infra"),
        (GitLab, "ssh://git@git.test:2222/a/b/c.git", "https://git.test/api/v4", "a/b/c"),
        (GitLab, "ssh://git@altssh.gitlab.com:443/a/b", "https://gitlab.com/api/v4", "a/b"),
        (GitLab, "git@[fd00::1]:/a/b.git", "https://[fd00::1]/api/v4", "a/b"),
        (Gitea, "http://git.test:3000/a/b.git", "http://git.test:3000/api/v1", "a/b"),
        (Gitea, "https://git.test/tools/git/a/b.git", "https://git.test/tools/git/api/v1", "a/b"),
        (Gitea, "git.test:a/b", "https://git.test/api/v1", "a/b"),
    ] {
        let address = locate(kind, url, "").unwrap();
        assert_eq!((address.api.as_str(), address.path.as_str()), (api, path));
    }
}

#[test]
fn a_given_api_tells_gitlabs_folder_from_a_group() {
    for (url, api, path) in [
        ("https://git.test/lab/a/b.git", "https://git.test/lab/api/v4/", "a/b"),
        ("https://git.test/lab/a/b.git", "http://gitlab.svc/api/v4", "lab/a/b"),
        ("https://git.test/labs/a/b.git", "https://git.test/lab/api/v4", "labs/a/b"),
        ("git@git.test:lab/a/b.git", "https://git.test/lab/api/v4", "lab/a/b"),
    ] {
        let address = locate(GitLab, url, api).unwrap();
        assert_eq!((address.api.as_str(), address.path.as_str()), (api, path));
    }
}

#[test]
fn what_names_no_repository_or_no_api_is_refused_at_its_field() {
    for (kind, url) in [
        (Gitea, ""),
        (Gitea, "/srv/a:b/c"),
        (Gitea, "file:///a/b"),
        (Gitea, "https://git.test/a"),
        (Gitea, "https://git.test/a/b?ref=main"),
        (GitHub, "https://github.com/a/b/tree/main"),
        (GitLab, "https://git.test/a/b/-/tree/main"),
        (GitLab, "https://git.test/a/b%2Fc"),
    ] {
        assert_eq!(locate(kind, url, "").unwrap_err().path, "url", "{url}");
    }
    for api in ["git.test/api/v1", "ftp://git.test", "https://me:pw@git.test/api/v1", "https://git.test/?token=1"] {
        assert_eq!(locate(Gitea, "git.test:a/b", api).unwrap_err().path, "pullRequests.apiUrl", "{api}");
    }
}
