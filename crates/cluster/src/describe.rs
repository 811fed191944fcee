//! Reads one object's status, and the few settings that explain it. The rest of its spec may hold anything, and stays out.

use serde::Serialize;
use serde_json::Value;
use terrace_core::api::stack::Source;
use url::Url;

use crate::{
    cluster::Cluster,
    objects::read,
    plan::Forge,
    target::{Kind, Target},
};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    /// Each is a label and a value, for people.
    pub settings: Vec<(&'static str, String)>,
    /// As the object has it.
    pub status: Value,
    /// For a Repository with a forge: the address of a pull request's page, without its number.
    pub pull_request_pages: Option<String>,
}

pub async fn of(cluster: &Cluster, target: &Target) -> anyhow::Result<Description> {
    let object = cluster.get(target).await?;
    let (spec, status) = (&object.data["spec"], object.data["status"].clone());
    let pull_request_pages = Forge::of(spec).map(|forge| forge.pull_request_pages());
    Ok(Description { settings: settings(target.kind, spec), status, pull_request_pages })
}

fn settings(kind: Kind, spec: &Value) -> Vec<(&'static str, String)> {
    let fields: &[(&str, &str)] = match kind {
        Kind::Stack => &[
            ("Path", "/path"),
            ("Engine", "/engine/name"),
            ("Mode", "/mode"),
            ("Checked every", "/interval"),
            ("On drift", "/drift"),
            ("On deletion", "/deletionPolicy"),
            ("Queue", "/queue/name"),
        ],
        Kind::Release => &[
            ("Image", "/image"),
            ("Chart", "/chart/name"),
            ("Chart version", "/chart/version"),
            ("Chart path", "/chart/path"),
            ("On failure", "/onFailure"),
            ("Timeout", "/timeout"),
        ],
        Kind::Repository => &[("Looks every", "/interval"), ("Forge", "/pullRequests/forge")],
        Kind::Proposal => &[("Ref", "/ref"), ("Merges", "/merge/head"), ("Into", "/merge/base")],
        Kind::Environment => &[("Lives for", "/ttl")],
    };
    let text_at = |pointer: &str| spec.pointer(pointer)?.as_str().filter(|text| !text.is_empty());
    let addresses = ["/url", "/chart/repository"].into_iter().filter_map(text_at).map(without_secrets);
    let sources = [&spec["sources"], &spec["chart"]["sources"]].into_iter().flat_map(read::<Vec<Source>>);
    let origins = addresses.chain(sources.map(|source| in_words(&source))).map(|origin| ("Source", origin));
    origins.chain(fields.iter().filter_map(|(label, pointer)| Some((*label, text_at(pointer)?.into())))).collect()
}

fn in_words(source: &Source) -> String {
    let at = |reference: &str| if reference.is_empty() { String::new() } else { format!(" at {reference}") };
    match source {
        Source { git: Some(git), .. } => format!("{}{}", without_secrets(&git.url), at(&git.reference)),
        Source { repository: Some(own), .. } => format!("Repository {}{}", own.name, at(&own.reference)),
        Source { config_map: Some(map), .. } => format!("ConfigMap {}", map.name),
        Source { files: Some(_), .. } => "Files in the spec".into(),
        Source { flux: Some(_), .. } => "A Flux source".into(),
        _ => "A module".into(),
    }
}

/// The server refuses a password in an address, but the spec that it has refused is still there to be shown.
fn without_secrets(address: &str) -> String {
    match Url::parse(address).ok().filter(Url::has_host) {
        Some(url) => format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPath]),
        None => address.rsplit('@').next().unwrap_or_default().into(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn no_password_and_no_variable_is_among_the_settings() {
        let git = |url: &str| json!({"git": {"url": url, "ref": "main"}});
        let sources = [git("https://me:pw@git.example.com/a.git?sshkey=pw"), git("me:pw@git.example.com:a.git")];
        let shown = settings(Kind::Stack, &json!({"sources": sources, "path": "db", "vars": {"password": "pw"}}));
        let values: Vec<&str> = shown.iter().map(|(_, value)| value.as_str()).collect();
        assert_eq!(values, ["https://git.example.com/a.git at main", "git.example.com:a.git at main", "db"]);
    }
}
