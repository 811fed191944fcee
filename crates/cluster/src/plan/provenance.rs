//! Finds the pages of the commit and the pull requests that a plan comes from.

use kube::{ResourceExt, api::DynamicObject};
use serde::Serialize;
use serde_json::Value;
use terrace_core::{
    api::{
        names,
        repository::{ForgeKind, PartKind, PullReport, PullRequests, PullState},
        stack::Source,
    },
    inputs::indexes,
    watcher::address,
};
use url::Url;

use crate::{
    advice::without_commands,
    cluster::Cluster,
    objects::{read, repository_of},
    target::{Kind, Target},
};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Provenance {
    pub commit: Option<String>,
    pub commit_page: Option<String>,
    pub pull_requests: Vec<PullRequest>,
}

#[derive(Debug, Serialize)]
pub struct PullRequest {
    pub number: u64,
    pub state: PullState,
    pub page: String,
    /// What its comment says about this plan, such as why its review has not approved it.
    pub note: String,
}

impl Provenance {
    /// `object` is a Stack or a Proposal. Whoever may not read its Repository gets the commit alone.
    pub(crate) async fn of(cluster: &Cluster, object: &DynamicObject, plan: &str, commit: Option<String>) -> Self {
        let mut found = Self { commit, ..Self::default() };
        let sources: Vec<Source> = read(&object.data["spec"]["sources"]);
        let followed = indexes::sources(&sources).next().map(|(source, _)| source.name.as_str());
        let Some(name) = followed.or(repository_of(object)) else { return found };
        let Ok(repository) = cluster.get(&Target { kind: Kind::Repository, name: name.into() }).await else {
            return found;
        };
        let Some(forge) = Forge::of(&repository.data["spec"]) else { return found };

        // The commit is that of the first Git source, which may be elsewhere. A pull request's is a merge that was never pushed.
        let first = sources.iter().find(|source| source.git.is_some() || source.repository.is_some());
        let is_proposed = object.labels().contains_key(names::PULL_REQUEST_LABEL);
        let is_on_forge = !is_proposed && first.is_some_and(|source| source.repository.is_some());
        found.commit_page = found.commit.as_ref().filter(|_| is_on_forge).map(|commit| forge.commit_page(commit));

        let (own, reports) = (object.name_any(), repository.data["status"]["pullRequests"].as_array());
        for PullReport { number, state, parts, .. } in
            reports.into_iter().flatten().filter_map(read::<Option<PullReport>>)
        {
            let part = parts.into_iter().find(|part| {
                let is_merged = state == PullState::Merged && part.kind == PartKind::Stack && part.name == own;
                if is_proposed { part.proposal == own } else { is_merged && part.plan == plan }
            });
            let page = format!("{}{number}", forge.pull_request_pages());
            found.pull_requests.extend(part.map(|part| PullRequest {
                number,
                state,
                page,
                note: without_commands(part.note),
            }));
        }
        found
    }
}

/// A repository as a browser sees it.
pub(crate) struct Forge {
    kind: ForgeKind,
    home: String,
}

impl Forge {
    /// From a Repository's spec. There is none unless that says which kind of forge it is.
    pub(crate) fn of(spec: &Value) -> Option<Self> {
        let (own, url) = (read::<Option<PullRequests>>(&spec["pullRequests"])?, spec["url"].as_str()?);
        let address = address::locate(own.forge, url, &own.api_url).ok()?;
        let home = if let Some(git) = Url::parse(url).ok().filter(|url| url.scheme().starts_with("http")) {
            format!("{}{}", git.origin().ascii_serialization(), git.path().trim_end_matches('/'))
        } else {
            // Over SSH, only the API tells where the pages are.
            let api = address.api.as_str().trim_end_matches('/');
            let top =
                api.rsplit_once("/api/v").map_or_else(|| api.replacen("://api.", "://", 1), |(top, _)| top.into());
            format!("{top}/{}", address.path)
        };
        Some(Self { kind: own.forge, home: home.trim_end_matches(".git").into() })
    }

    pub(crate) fn pull_request_pages(&self) -> String {
        let folder = match self.kind {
            ForgeKind::GitHub => "pull",
            ForgeKind::GitLab => "-/merge_requests",
            ForgeKind::Gitea => "pulls",
        };
        format!("{}/{folder}/", self.home)
    }

    fn commit_page(&self, commit: &str) -> String {
        format!("{}{}/commit/{commit}", self.home, if self.kind == ForgeKind::GitLab { "/-" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_forge_has_its_pages_whichever_way_git_reaches_it() {
        for (forge, url, pages) in [
            ("GitHub", "git@github.com:acme/infra.git", "https://github.com/acme/infra/pull/"),
            ("GitHub", "ssh://git@code.example.com:2222/acme/infra", "https://code.example.com/acme/infra/pull/"),
            ("GitLab", "git@gitlab.com:acme/ops/infra.git", "https://gitlab.com/acme/ops/infra/-/merge_requests/"),
            (
                "Gitea",
                "https://bot@example.com:3000/git/acme/infra.git/",
                "https://example.com:3000/git/acme/infra/pulls/",
            ),
        ] {
            let spec = json!({"url": url, "pullRequests": {"forge": forge, "secretName": "bot"}});
            assert_eq!(Forge::of(&spec).unwrap().pull_request_pages(), pages);
        }
        assert!(Forge::of(&json!({"url": "https://example.com/acme/infra"})).is_none());
    }
}
