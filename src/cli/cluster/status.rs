//! Implements `terrace status`, which draws the objects as a tree.

use clap::Args;
use jiff::Timestamp;
use terrace_cluster::{
    Cluster,
    status::{self, Entry, HelmRelease, Named, Scope},
};
use terrace_core::api::{
    health::Rollout,
    repository::{FolderProblem, RefStatus},
};

use super::{pull_requests, screen::style_of};
use crate::cli::output::{self, BAD, BOLD, BUSY, DIM, Exit, Output, one_line, paint};

#[derive(Args)]
pub(crate) struct Arguments {
    /// KIND/NAME: stack, release, environment, proposal, repository, deployment, statefulset, daemonset, cronjob,
    /// helmrelease or service. A bare name is a Stack's. The default is everything in the namespace.
    #[arg(value_name = "KIND/NAME")]
    subject: Option<Named>,
    /// Show every namespace.
    #[arg(short = 'A', long, conflicts_with = "subject")]
    all_namespaces: bool,
    #[command(flatten)]
    output: Output,
}

pub(super) async fn run(
    Arguments { subject, all_namespaces, output }: Arguments,
    cluster: &Cluster,
) -> anyhow::Result<Exit> {
    let options = Options { namespaces: all_namespaces, details: subject.is_some(), now: Timestamp::now() };
    let scope = match subject {
        Some(named) => Scope::One(named),
        None if all_namespaces => Scope::AllNamespaces,
        None => Scope::Namespace,
    };
    let report = status::read(cluster, &scope, options.now).await?;
    output.print(&report, || match &report.items[..] {
        [] if all_namespaces => "There is nothing to show.".into(),
        [] => format!("There is nothing to show in {}.", cluster.namespace()),
        items => forest(items, options),
    })?;
    if output.format.is_none() {
        for note in &report.notes {
            output::note(&paint(BUSY, note));
        }
    }
    Ok(Exit::Done)
}

#[derive(Clone, Copy)]
struct Options {
    /// Whether each name has its namespace.
    namespaces: bool,
    /// Whether annotations are shown, and a Repository's refs, problems and pull requests.
    details: bool,
    now: Timestamp,
}

fn forest(roots: &[Entry], options: Options) -> String {
    roots.iter().flat_map(|root| lines(root, true, options)).collect::<Vec<_>>().join("\n")
}

fn lines(entry: &Entry, is_root: bool, options: Options) -> Vec<String> {
    let namespace = entry.namespace.as_ref().filter(|_| options.namespaces).map(|it| format!("{it}/"));
    let title = one_line(&format!("{} {}{}", entry.kind, namespace.unwrap_or_default(), entry.name));
    let head = format!(
        "{}  {}  {}",
        paint(BOLD, title),
        paint(style_of(entry.mood), one_line(&entry.state)),
        one_line(&entry.message)
    );
    let mut lines = vec![head.trim_end().to_string()];
    let stem = if entry.children.is_empty() { "   " } else { "│  " };
    lines.extend(facts(entry, is_root, options).into_iter().map(|fact| format!("{stem}{fact}")));
    for (index, child) in entry.children.iter().enumerate() {
        let (first, rest) = if index + 1 == entry.children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let indent = |(index, line)| format!("{}{line}", if index == 0 { first } else { rest });
        lines.extend(self::lines(child, false, options).into_iter().enumerate().map(indent));
    }
    lines
}

fn facts(entry: &Entry, is_root: bool, options: Options) -> Vec<String> {
    let mut facts = Vec::new();
    let mut add = |style, label: &str, value: &str| {
        facts.push(format!("{} {}", paint(style, format!("{label}:")), one_line(value)));
    };
    // Below its Release, a workload's error has just been shown.
    if let Some(error) = entry.sync_error.as_ref().filter(|_| is_root || entry.release.is_none()) {
        let age = jiff::SignedDuration::from_secs(options.now.duration_since(error.at).as_secs().max(0));
        add(BAD, &format!("SyncError, {age:#} ago"), &error.message);
    }
    if let Some(Rollout { desired, updated, ready, available, outdated }) = entry.rollout {
        let counts = format!("{desired} desired, {updated} updated, {ready} ready, {available} available");
        add(DIM, "Pods", &format!("{counts}, {outdated} outdated"));
    }
    for container in &entry.containers {
        add(
            DIM,
            "Image",
            &format!("{} ({}{})", container.image, if container.init { "init " } else { "" }, container.name),
        );
    }
    for address in &entry.addresses {
        add(DIM, "Address", address);
    }
    if let Some(release) = entry.release.as_ref().filter(|_| is_root) {
        add(DIM, "Release", release);
    }
    if let Some(HelmRelease { namespace, name }) = &entry.helm_release {
        add(DIM, "Helm release", &format!("{namespace}/{name}"));
    }
    for (key, value) in entry.annotations.iter().filter(|_| options.details && is_root) {
        add(DIM, "Annotation", &value.as_str().map_or(key.clone(), |value| format!("{key}={value}")));
    }
    if let Some(repository) = entry.repository.as_ref().filter(|_| is_root) {
        add(DIM, "Repository", repository);
    }
    if let Some(number) = entry.pull_request {
        add(DIM, "Pull request", &number.to_string());
    }
    if !entry.follows.is_empty() {
        add(DIM, "Follows", &entry.follows.join(", "));
    }
    for warning in &entry.warnings {
        add(BUSY, "Warning", warning);
    }
    // An overview has only the Repository's message, which sums these up.
    if options.details {
        for RefStatus { name, commit } in &entry.refs {
            add(DIM, "Ref", &format!("{name} at {}", if commit.is_empty() { "no known commit" } else { commit }));
        }
        for FolderProblem { folder, message } in &entry.problems {
            add(BAD, "Problem", &format!("Folder {folder}: {message}"));
        }
        facts.extend(entry.pull_requests.iter().flat_map(pull_requests::lines));
    }
    facts
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn a_repository_shows_its_refs_problems_and_pull_requests_only_when_it_is_named() {
        let parts = json!([
            {"name": "db", "state": "Asks", "changes": "1 to destroy", "isDestructive": true, "plan": "plan-1", "proposal": "pr-7-db"},
            {"kind": "Release", "name": "shop", "state": "Running"},
        ]);
        let pull =
            json!({"number": 7, "head": "0123456789", "summary": "1 to approve", "parts": parts, "notes": ["A\nB"]});
        let roots = [Entry {
            kind: "Repository".into(),
            name: "infra".into(),
            state: "Failed".into(),
            refs: from_value(json!([{"name": "main", "commit": "abc"}, {"name": "v2"}])).unwrap(),
            problems: from_value(json!([{"folder": "old", "message": "It is gone."}])).unwrap(),
            pull_requests: from_value(json!([pull])).unwrap(),
            ..Entry::default()
        }];
        let drawn = |details| {
            let text = forest(&roots, Options { namespaces: false, details, now: Timestamp::UNIX_EPOCH });
            anstream::adapter::strip_str(&text).to_string()
        };
        assert_eq!(drawn(false).trim_end(), "Repository infra  Failed");
        let expected = [
            "Repository infra  Failed",
            "   Ref: main at abc",
            "   Ref: v2 at no known commit",
            "   Problem: Folder old: It is gone.",
            "   Pull request 7: Open at 0123456  Pending  1 to approve",
            "     Stack db  Asks  1 to destroy (destructive). Its id is plan-1. See proposal/pr-7-db.",
            "     Release shop  Running",
            "     Note: A B",
        ];
        assert_eq!(drawn(true).lines().collect::<Vec<_>>(), expected);
    }
}
