//! Lets an upstream go first where one commit changes both it and its dependant.
//!
//! Each Stack finds a commit by its own check, so a dependant may find it first. It then asks the upstream for a run,
//! and waits for that. The runner decides this from the upstream's live record, which no cache can make stale.

use crate::{
    api::stack::{
        GitSource, Mode, Source, SourceStatus, StackSpec,
        record::{Outcome, Phase, Record, RequestedRun},
    },
    inputs::indexes::{self, Indexes},
};

/// Another Stack, as it was before this run read any of its outputs.
pub struct Upstream {
    pub name: String,
    /// Whether this Stack names it, and does not merely depend on it through others.
    pub is_direct: bool,
    pub generation: i64,
    pub spec: StackSpec,
    pub record: Record,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Precedence {
    /// The upstream has nothing to do first.
    Clear,
    /// It has had the run that was requested, and found something else: a later commit, or the head of another branch.
    Answered,
    /// The upstream has yet to finish what it knows of.
    Unfinished,
    /// The upstream has not seen the shared sources as this run has them. It must have this run.
    Behind(RequestedRun),
}

/// Whether a run that has `fetched` the sources of `spec` may plan. `requested` is what it last asked of the upstream.
pub fn of(
    spec: &StackSpec,
    fetched: &[SourceStatus],
    upstream: &Upstream,
    requested: Option<&RequestedRun>,
) -> Precedence {
    let mut shared = Vec::new();
    for (ours, our_status) in spec.sources.iter().zip(fetched) {
        let twins = upstream.spec.sources.iter().enumerate().filter(|(_, theirs)| follow_the_same(ours, theirs));
        shared.extend(twins.map(|(index, _)| (version(our_status), upstream.record.sources.get(index).map(version))));
    }
    if shared.is_empty() && !upstream.is_direct {
        return Precedence::Clear;
    }
    if !has_finished(upstream, spec.mode) {
        return Precedence::Unfinished;
    }
    if shared.iter().all(|(ours, theirs)| Some(ours) == theirs.as_ref()) {
        return Precedence::Clear;
    }
    let versions = shared.iter().map(|(ours, _)| *ours).collect::<Vec<_>>().join(" ");
    let last_run = upstream.record.last.as_ref().map_or(0, |last| last.run.number);
    match requested.filter(|requested| requested.versions == versions) {
        Some(requested) if last_run >= requested.number => Precedence::Answered,
        Some(requested) if requested.number <= upstream.record.sequence + 1 => Precedence::Behind(requested.clone()),
        _ => Precedence::Behind(RequestedRun { versions, number: upstream.record.sequence + 1 }),
    }
}

/// Whether an upstream that follows one of the same Repositories has yet to finish with what was pushed there.
///
/// It need not be asked, since its own syncs see the index. One that the push has not changed does not run at all.
pub(super) fn owes_push(spec: &StackSpec, indexes: &Indexes, upstream: &Upstream) -> bool {
    let Upstream { spec: theirs, record, .. } = upstream;
    if indexes::repositories(&spec.sources).is_disjoint(&indexes::repositories(&theirs.sources)) {
        return false;
    }
    let commits = record.last.as_ref().map_or(&[][..], |last| &last.run.order.commits);
    !has_finished(upstream, spec.mode) || indexes.has_moved(&theirs.sources, commits, &record.loaded)
}

fn has_finished(upstream: &Upstream, own_mode: Mode) -> bool {
    let Some(last) = &upstream.record.last else { return false };
    let has_succeeded = match last.outcome {
        Outcome::Applied | Outcome::Unchanged | Outcome::Drifted => true,
        Outcome::Planned => own_mode == Mode::Plan,
        _ => false,
    };
    let is_applying = upstream.record.active.as_ref().is_some_and(|run| run.phase != Phase::Planning);
    let order = &last.run.order;
    has_succeeded && !is_applying && order.generation == upstream.generation && order.epoch == upstream.record.epoch
}

fn version(status: &SourceStatus) -> &str {
    status.commit.as_ref().or(status.revision.as_ref()).unwrap_or(&status.hash)
}

/// Whether one push or edit can change both sources.
fn follow_the_same(ours: &Source, theirs: &Source) -> bool {
    if let (Some(ours), Some(theirs)) = (&ours.git, &theirs.git) {
        let (our_branch, their_branch) = (branch(ours), branch(theirs));
        // Only the server knows which branch is the default, so it may be any.
        let may_be_same = our_branch == their_branch || our_branch.is_empty() || their_branch.is_empty();
        return may_be_same && repository(&ours.url) == repository(&theirs.url);
    }
    if let (Some(ours), Some(theirs)) = (&ours.module, &theirs.module) {
        // What follows the last `//` is a folder of the package, and what follows `?` is its ref.
        let package = |address: &str| {
            let (place, query) = address.split_once('?').unwrap_or((address, ""));
            let folder = place.rfind("//").filter(|slashes| !place[..*slashes].ends_with(':'));
            format!("{}?{query}", &place[..folder.unwrap_or(place.len())])
        };
        return package(&ours.address) == package(&theirs.address) && ours.version == theirs.version;
    }
    if let (Some(ours), Some(theirs)) = (&ours.config_map, &theirs.config_map) {
        return ours.name == theirs.name;
    }
    ours.flux.is_some() && ours.flux == theirs.flux
}

fn branch(git: &GitSource) -> &str {
    let name = git.reference.trim_start_matches("refs/heads/");
    if name == "HEAD" { "" } else { name }
}

/// A repository's host and path, which are the same over HTTPS and SSH.
pub(crate) fn repository(address: &str) -> String {
    let url = url::Url::parse(address).ok().filter(url::Url::has_host);
    let (host, path) = if let Some(url) = &url {
        (url.host_str().unwrap_or_default(), url.path())
    } else {
        let (login, path) = address.split_once(':').unwrap_or(("", address));
        (login.rsplit('@').next().unwrap_or_default(), path)
    };
    format!("{host}/{}", path.trim_matches('/').trim_end_matches(".git")).to_lowercase()
}
