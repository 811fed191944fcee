//! Finds a forge's API, and a repository's path there, from the URL that Git uses. No error repeats a URL.

use url::Url;

use crate::{api::repository::ForgeKind, text::json::FieldError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    /// It is HTTPS unless the user wrote `http://`, and has no user, query or fragment.
    pub api: Url,
    /// Such as `acme/infra`. On GitLab it may have more parts.
    pub path: String,
}

/// An empty `api_url` is derived. An error's path is `url` or `pullRequests.apiUrl`.
pub fn locate(kind: ForgeKind, git_url: &str, api_url: &str) -> Result<Address, FieldError> {
    let wrong = |cause: &str| FieldError::new("url", cause);
    let unknown = || wrong("must be https://host/path, ssh://user@host/path or user@host:path");
    let git = parse_git(git_url).ok_or_else(unknown)?;
    let given = if api_url.is_empty() { None } else { Some(parse_api(api_url)?) };

    let whole = git.path().trim_matches('/');
    let parts: Vec<&str> = whole.strip_suffix(".git").unwrap_or(whole).split('/').collect();
    let (folder, path) = parts.split_at(match kind {
        ForgeKind::GitHub => 0,
        ForgeKind::GitLab => given.as_ref().map_or(0, |api| gitlab_folder(&git, api)).min(parts.len()),
        ForgeKind::Gitea => parts.len().saturating_sub(2),
    });
    if path.len() < 2 || (kind == ForgeKind::GitHub && path.len() > 2) || !path.iter().all(|part| is_name(part)) {
        return Err(wrong(&format!("must name an owner and a repository on {kind}, as in https://host/acme/infra")));
    }
    let api = match given {
        Some(api) => api,
        None => derive(kind, &git, folder).ok_or_else(unknown)?,
    };
    Ok(Address { api, path: path.join("/") })
}

fn parse_git(text: &str) -> Option<Url> {
    let url = if text.contains("://") {
        Url::parse(text).ok()?
    } else {
        // The colons of an IPv6 address are in brackets.
        let host_end = text.find(']').unwrap_or(0);
        let (host, path) = text.split_at(host_end + text[host_end..].find(':')?);
        if host.contains('/') {
            return None;
        }
        Url::parse(&format!("ssh://{host}/{}", &path[1..])).ok()?
    };
    (matches!(url.scheme(), "https" | "http" | "ssh") && url.has_host() && is_bare(&url)).then_some(url)
}

fn parse_api(text: &str) -> Result<Url, FieldError> {
    let wrong = |cause| Err(FieldError::new("pullRequests.apiUrl", cause));
    match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            wrong("must not hold a user or a password: the token belongs in the Secret")
        }
        Ok(url) if matches!(url.scheme(), "https" | "http") && is_bare(&url) => Ok(url),
        _ => wrong("must be a URL with no query, such as https://git.example.com/api/v1"),
    }
}

fn is_bare(url: &Url) -> bool {
    url.query().is_none() && url.fragment().is_none()
}

/// A lone dash begins the part of a GitLab page's URL that follows the project.
fn is_name(part: &str) -> bool {
    !matches!(part, "" | "-" | "." | "..") && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
}

/// How many parts of the path are the folder that GitLab is served from. Only the API's URL tells them from groups.
fn gitlab_folder(git: &Url, api: &Url) -> usize {
    match api.path().trim_end_matches('/').strip_suffix("api/v4") {
        Some(folder) if git.scheme() != "ssh" && git.path().starts_with(folder) => folder.matches('/').count() - 1,
        _ => 0,
    }
}

fn derive(kind: ForgeKind, git: &Url, folder: &[&str]) -> Option<Url> {
    let host = git.host_str()?.to_ascii_lowercase();
    // The port of SSH says nothing about that of the API.
    let origin = if git.scheme() == "ssh" { format!("https://{host}") } else { git.origin().ascii_serialization() };
    let api = match (kind, host.as_str()) {
        (ForgeKind::GitHub, "github.com" | "www.github.com" | "ssh.github.com") => "https://api.github.com".into(),
        (ForgeKind::GitHub, _) if host.ends_with(".ghe.com") => format!("https://api.{host}"),
        (ForgeKind::GitHub, _) => format!("{origin}/api/v3"),
        (ForgeKind::GitLab, "altssh.gitlab.com") => "https://gitlab.com/api/v4".into(),
        (ForgeKind::GitLab, _) => format!("{origin}/api/v4"),
        (ForgeKind::Gitea, _) => [&[origin.as_str()], folder, &["api/v1"]].concat().join("/"),
    };
    Url::parse(&api).ok()
}
