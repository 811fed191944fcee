//! Checks a Repository's spec beyond its types. Errors name the field's path and never its value.

use serde_json::Value;

use super::{folders, selection};
use crate::{
    api::{
        repository::{PullRequests, RepositorySpec, StackSet, is_commit},
        settings::Settings,
    },
    inputs::{
        address,
        references::{Kind, Reference},
        validate::{self, git_ref, git_url, object_name, repository_name},
    },
    text::checks::{Checked, check, each},
    watcher::address::locate,
};

/// The key of the webhooks' Secret.
pub const WEBHOOK_KEY: &str = "secret";

pub fn validate(spec: &RepositorySpec, name: &str) -> Checked {
    repository_name("metadata.name", name)?;
    fields(spec).map_err(|error| error.within("spec"))
}

/// Checks that each template gives a valid Stack in a folder that has no `terrace.yaml`.
///
/// The server leaves this to each folder, whose file may complete the template.
pub(crate) fn templates(spec: &RepositorySpec, name: &str, settings: &Settings) -> Checked {
    each("spec.stacks", &spec.stacks, |set| {
        folders::check_template(name, set, settings).map_err(|error| error.within("template"))
    })
}

/// The Secrets that the watcher needs.
pub(super) fn secrets(spec: &RepositorySpec) -> Vec<Reference<'_>> {
    let secret = |name, field| Reference::new(Kind::Secret, name, field);
    let git = Some(secret(&spec.secret_name, "spec.secretName")).filter(|it| !it.name.is_empty());
    let forge = spec.pull_requests.as_ref().map(|it| secret(&it.secret_name, "spec.pullRequests.secretName"));
    let webhook =
        spec.webhook.as_ref().map(|it| secret(&it.secret_name, "spec.webhook.secretName").with_key(WEBHOOK_KEY));
    [git, forge, webhook].into_iter().flatten().collect()
}

fn fields(spec: &RepositorySpec) -> Checked {
    git_url("url", &spec.url)?;
    check(
        !address::has_password(&spec.url),
        "url",
        "holds a password: put it in a Secret and name that in `secretName`",
    )?;
    check(
        !address::host(&spec.url).is_empty(),
        "url",
        "expected https://host/path, ssh://user@host/path or user@host:path",
    )?;
    if !spec.secret_name.is_empty() {
        object_name("secretName", &spec.secret_name)?;
    }
    check(spec.interval.0.as_secs() >= 1, "interval", "must be at least 1s")?;
    spec.webhook.iter().try_for_each(|webhook| object_name("webhook.secretName", &webhook.secret_name))?;
    if let Some(own) = &spec.pull_requests {
        pull_requests(own, spec).map_err(|error| error.within("pullRequests"))?;
        locate(own.forge, &spec.url, &own.api_url)?;
    }
    check(spec.stacks.len() <= 50, "stacks", "at most 50 entries are allowed")?;
    each("stacks", &spec.stacks, stack_set)?;
    check(!spec.watcher.image.contains(char::is_whitespace), "watcher.image", "not an image reference")?;
    validate::runner(&spec.watcher.as_runner("watcher".into())).map_err(|error| error.within("watcher"))
}

fn pull_requests(own: &PullRequests, spec: &RepositorySpec) -> Checked {
    object_name("secretName", &own.secret_name)?;
    check(
        own.secret_name != spec.secret_name,
        "secretName",
        "must differ from spec.secretName, which the unreviewed code of a pull request can read",
    )?;
    let is_plain = own.title.chars().all(|c| c.is_ascii_alphanumeric() || " -_./".contains(c));
    check(is_plain && own.title.len() <= 100, "title", "expected up to 100 letters, digits, spaces and -_./")?;
    check((1..=500).contains(&own.parallelism), "parallelism", "must be from 1 to 500")
}

fn stack_set(set: &StackSet) -> Checked {
    check(!set.folders.is_empty(), "folders", "expected at least one pattern")?;
    for (field, patterns) in [("folders", &set.folders), ("exclude", &set.exclude)] {
        check(patterns.len() <= 100, field, "at most 100 patterns are allowed")?;
        each(field, patterns, |pattern| {
            check(validate::is_confined(pattern), "", "expected a pattern from the repository's top, without `..`")?;
            check(selection::glob(pattern).is_ok(), "", "not a pattern: a bracket or a brace is not closed")
        })?;
    }
    git_ref("ref", &set.reference)?;
    check(!is_commit(&set.reference), "ref", "expected a branch or a tag")?;
    folders::check_shape(&Value::from(set.template.clone())).map_err(|error| error.within("template"))
}
