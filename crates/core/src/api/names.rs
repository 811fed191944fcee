//! Names the objects, labels and annotations that Terrace makes, and checks whether a name is legal.
//!
//! Users' objects depend on these names, so they never change.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

/// On everything that belongs to a Stack. Its value is [`label_value`] of the Stack's name.
pub const STACK_LABEL: &str = "terrace.dev/stack";
/// On all that belongs to a Proposal. Its value is [`label_value`] of the Proposal's name.
pub const PROPOSAL_LABEL: &str = "terrace.dev/proposal";
/// On the Pods and Jobs of a Release. Its value is [`label_value`] of the Release's name.
pub const RELEASE_LABEL: &str = "terrace.dev/release";
/// On the entries of a Release's journal, by which a later Release of that name finds them. Its value is as above.
pub const JOURNAL_LABEL: &str = "terrace.dev/journal";
/// On the workloads that a Release's runner has applied, by which the server sees them. Its value is as above.
pub const DEPLOYED_BY_LABEL: &str = "terrace.dev/deployed-by";
/// On all that a Release's runner has applied: the Release's namespace and name, as `prod/shop`.
pub const OWNER_ANNOTATION: &str = "terrace.dev/owner";
/// On the Job of a Release's runner. Its value is a digest of the Job's spec.
pub const RUNNER_LABEL: &str = "terrace.dev/runner";
/// On a Release: a person's request to go back to an earlier revision.
pub const ROLLBACK_ANNOTATION: &str = "terrace.dev/rollback";
/// On the resources of a Release or an Environment: what each has been set to.
pub const REVISION_ANNOTATION: &str = "terrace.dev/revision";
/// That annotation's value on a member that its Environment has suspended between the two steps of a reordering.
pub const REORDERING_MARK: &str = "reordering";
/// Its value on a Release that its Environment has created suspended, and has yet to see.
pub const UNSEEN_MARK: &str = "unseen";
/// On an Environment's children, and on a namespace that is lent to it. Its value is [`label_value`] of its name.
pub const ENVIRONMENT_LABEL: &str = "terrace.dev/environment";
/// On all that a Repository makes. Its value is the Repository's name.
pub const REPOSITORY_LABEL: &str = "terrace.dev/repository";
/// On the Proposals of a pull request. Its value is the number.
pub const PULL_REQUEST_LABEL: &str = "terrace.dev/pull-request";
/// On a Stack that a Repository has made: the [digest](super::repository::Folder::digest) of what its spec was made from.
pub const FOLDER_ANNOTATION: &str = "terrace.dev/folder";
/// The role of the ConfigMaps that only a Repository's watcher may write. An admission policy selects it.
pub const INDEX_ROLE: &str = "index";
/// On a Stack's Secrets: what each is for.
pub const ROLE_LABEL: &str = "terrace.dev/role";
pub const INPUTS_ROLE: &str = "inputs";
pub const OUTPUTS_ROLE: &str = "outputs";
pub const RESCUE_ROLE: &str = "rescue";
/// A state that a push or a command has replaced.
pub const REPLACED_ROLE: &str = "replaced";
/// On a Stack, a Release or an Environment: the shard that is to serve it. On a Namespace: the shard for all that is in it.
pub const SHARD_LABEL: &str = "terrace.dev/shard";
/// The role of the one CompositeController that stands for each shard.
pub const SHARD_ROLE: &str = "shard";
/// The shard that the first Metacontroller is.
pub(crate) const MAIN_SHARD: &str = "main";
/// With the value `true` on that controller, the shard gets only the namespaces that name it.
pub const DRAIN_LABEL: &str = "terrace.dev/drain";
/// On the objects with which a Stack takes part in a queue. Its value is the queue's name.
pub const QUEUE_LABEL: &str = "terrace.dev/queue";
/// On a Stack: a person's [request](super::stack::Request) for a plan with options.
pub const REPLAN_ANNOTATION: &str = "terrace.dev/replan";
/// On a Stack: a person's request for one of the engine's own commands.
pub const COMMAND_ANNOTATION: &str = "terrace.dev/command";
/// The whole name of the Stack that wrote a record or a Secret.
pub const STACK_NAME_ANNOTATION: &str = "terrace.dev/stack-name";
/// On a record whose state, or a rescued one, lives in its namespace. The admission policy selects it.
pub const HOLDS_STATE_LABEL: &str = "terrace.dev/holds-state";
pub const ORDER_ANNOTATION: &str = "terrace.dev/order";
pub const OUTPUTS_ANNOTATION: &str = "terrace.dev/outputs";
/// On a record: a dependant waits for this Stack to have a run with this number, or a higher one.
pub const WANTED_RUN_ANNOTATION: &str = "terrace.dev/wanted-run";
/// On a record that was restored: the UID of its ConfigMap, once a person has confirmed it. On an earlier journal's
/// highest entry: the UID of the Release whose `adopt.image` a person has put in its place.
pub const CONFIRMED_ANNOTATION: &str = "terrace.dev/confirmed";
/// On a runner's ServiceAccount: the claim on which its runs share providers.
pub const PROVIDER_CACHE_ANNOTATION: &str = "terrace.dev/provider-cache";
pub const HOOK_ANNOTATION: &str = "terrace.dev/hook";
/// On a chart's hook: the events at which it runs.
pub const HELM_HOOK_ANNOTATION: &str = "helm.sh/hook";
/// On Jobs and their Pods, since a restore would start them again. Velero leaves out whatever has it.
pub const NO_BACKUP_LABEL: (&str, &str) = ("velero.io/exclude-from-backup", "true");
/// Velero puts this on whatever it restores.
pub const RESTORED_LABEL: &str = "velero.io/restore-name";

/// `length` hexadecimal digits that stand for `parts`.
pub fn digest<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>, length: usize) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_be_bytes());
        hasher.update(part);
    }
    let mut digits = hex::encode(hasher.finalize());
    digits.truncate(length);
    digits
}

/// `name` if it is shorter than `limit`; else its start and a hash, exactly `limit` long so that the two cannot meet.
fn fit(name: &str, limit: usize) -> String {
    if name.len() < limit {
        return name.into();
    }
    let start = name[..name.floor_char_boundary(limit - 11)].replace('.', "-");
    format!("{start}-{}", digest([name], 10))
}

pub fn label_value(name: &str) -> String {
    fit(name, 63)
}

/// The labels of a Job and its Pods. `parent_label` is that of the parent's kind, such as [`STACK_LABEL`].
pub(crate) fn job_labels(parent_label: &str, parent: &str) -> BTreeMap<String, String> {
    [(parent_label.into(), label_value(parent)), (NO_BACKUP_LABEL.0.into(), NO_BACKUP_LABEL.1.into())].into()
}

/// An Environment's namespace. Only a name with a hash has `--`, so no two Environments get the same.
pub fn namespace(environment: &str) -> String {
    if is_dns_label(environment) && !environment.contains("--") {
        return environment.into();
    }
    let start = environment[..environment.floor_char_boundary(45)].replace('.', "-");
    format!("{start}--{}", digest([environment], 16))
}

fn with_suffix(name: &str, suffix: &str) -> String {
    let room = 253 - suffix.len();
    if name.len() <= room { format!("{name}{suffix}") } else { format!("{}{suffix}", fit(name, room)) }
}

pub fn outputs_secret(stack: &str) -> String {
    with_suffix(stack, "-outputs")
}

pub fn record(stack: &str) -> String {
    with_suffix(stack, "-terrace-record")
}

/// The ConfigMap in which a Release's runner answers the server.
pub fn runner_report(release: &str) -> String {
    with_suffix(release, "-terrace-report")
}

/// The ConfigMap that lists what a Release's runner has applied.
pub fn inventory(release: &str) -> String {
    with_suffix(release, "-terrace-inventory")
}

pub fn key_secret(stack: &str) -> String {
    with_suffix(stack, "-terrace-key")
}

pub fn plan_secret(stack: &str) -> String {
    with_suffix(stack, "-terrace-plan")
}

pub fn baseline_secret(stack: &str) -> String {
    with_suffix(stack, "-terrace-baseline")
}

pub fn planned_outputs_secret(stack: &str) -> String {
    with_suffix(stack, "-terrace-planned")
}

pub fn inputs_secret(stack: &str) -> String {
    with_suffix(stack, "-terrace-inputs")
}

pub fn debug_secret(stack: &str) -> String {
    with_suffix(stack, "-terrace-debug")
}

pub fn rescue_secret(stack: &str, run: u64, part: usize) -> String {
    with_suffix(stack, &format!("-terrace-rescue-{run}-{part:03}"))
}

/// What the names of the Secrets of a replaced state begin with.
pub fn replaced_state(stack: &str, now: jiff::Timestamp) -> String {
    format!("{}-replaced-{}", state_suffix(stack), now.strftime("%Y%m%d-%H%M%S%3f"))
}

/// The Secret with the plan's text and the log of a run in the history.
pub fn run_secret(stack: &str, run: u64) -> String {
    with_suffix(stack, &format!("-terrace-run-{run}"))
}

/// One of the Secrets that carry a command to its run, or its output back. `role` says which.
pub fn command_secret(stack: &str, role: &str, request: &str, part: usize) -> String {
    with_suffix(stack, &format!("-terrace-{role}-{request}-{part:03}"))
}

/// The ConfigMap with a Proposal's result, and the Secret with the text of its plan.
pub fn proposal_result(proposal: &str, uid: &str) -> String {
    format!("{}result", child_prefix("Proposal", proposal, uid))
}

/// A Repository's watcher: its Deployment, service account, role binding and Service.
pub fn watcher(repository: &str) -> String {
    format!("terrace-watcher-{repository}")
}

/// The ConfigMap with a Repository's index.
pub fn index(repository: &str) -> String {
    format!("terrace-index-{repository}")
}

/// The ConfigMap with a Repository's pull requests.
pub fn pulls(repository: &str) -> String {
    format!("terrace-pulls-{repository}")
}

/// Whether a Repository can have this name, with which that of its watcher's Service ends.
pub fn is_repository_name(name: &str) -> bool {
    is_dns_label(name) && watcher(name).len() <= 63
}

/// The Lease that lists the runs which have a place in a queue.
pub fn queue_lease(queue: &str) -> String {
    format!("terrace-queue-{queue}")
}

/// The Secret in which the `kubernetes` backend keeps a state.
pub fn state_secret(workspace: &str, suffix: &str) -> String {
    format!("tfstate-{workspace}-{suffix}")
}

/// The `kubernetes` backend's `secret_suffix`: a label value, which Terraform needs to end in a letter.
pub fn state_suffix(stack: &str) -> String {
    format!("{}-terrace", fit(stack, 55))
}

/// What the names of a parent's Jobs and receipts begin with. It leaves room for a Pod's name to hold a Job's whole.
pub fn child_prefix(kind: &str, name: &str, uid: &str) -> String {
    format!("{}{}-", child_stem(kind, name), life(uid))
}

/// The start of [`child_prefix`], which all parents that have had this name share.
pub fn child_stem(kind: &str, name: &str) -> String {
    let start = name[..name.floor_char_boundary(26)].replace('.', "-");
    format!("{}-{}-", kind.to_lowercase(), start.trim_end_matches('-'))
}

const LIFE_DIGITS: usize = 8;

/// Tells a parent from the earlier and later ones of the same name.
pub fn life(uid: &str) -> String {
    digest([uid], LIFE_DIGITS)
}

/// The [`life`] in a name that begins with `stem`, and what follows it.
pub fn life_after<'a>(stem: &str, name: &'a str) -> Option<(&'a str, &'a str)> {
    let is_life = |text: &str| text.len() == LIFE_DIGITS && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    name.strip_prefix(stem)?.split_once('-').filter(|(life, _)| is_life(life))
}

/// The number in a name that is `prefix` and nothing else.
pub fn number_after(prefix: &str, name: &str) -> Option<u64> {
    let digits = name.strip_prefix(prefix)?;
    digits.parse().ok().filter(|number: &u64| number.to_string() == digits)
}

/// Whether `name` is legal for a ConfigMap, a Secret, a Stack and most other kinds.
pub fn is_object_name(name: &str) -> bool {
    name.len() <= 253 && name.as_bytes().split(|byte| *byte == b'.').all(is_dns_word)
}

pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && is_dns_word(name.as_bytes())
}

fn is_dns_word(word: &[u8]) -> bool {
    is_word(word, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit(), b"-")
}

pub fn is_label_value(value: &str) -> bool {
    value.is_empty() || (value.len() <= 63 && is_word(value.as_bytes(), u8::is_ascii_alphanumeric, b"-_."))
}

/// Whether `key` is legal for a label or an annotation.
pub(crate) fn is_metadata_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').unwrap_or(("none", key));
    is_object_name(prefix) && !name.is_empty() && is_label_value(name)
}

/// Whether `key` is legal in the data of a Secret or a ConfigMap.
pub(crate) fn is_data_key(key: &str) -> bool {
    (1..=253).contains(&key.len())
        && key != "."
        && !key.starts_with("..")
        && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// An output's key in a Secret. A name such as `größe` cannot be one, and gets a key that no output can be named.
pub fn output_key(output: &str) -> String {
    if is_data_key(output) { output.into() } else { format!("output.{}", digest([output], 16)) }
}

fn is_word(word: &[u8], edge: impl Fn(&u8) -> bool, inside: &[u8]) -> bool {
    word.first().is_some_and(&edge)
        && word.last().is_some_and(&edge)
        && word.iter().all(|byte| edge(byte) || inside.iter().any(|allowed| allowed == byte))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    fn awkward_names() -> BTreeSet<String> {
        let mut random = fastrand::Rng::with_seed(1);
        let names = (0..20_000)
            .map(|_| (0..random.usize(1..=253)).map(|_| *random.choice(b"aaaa1111-.").unwrap() as char).collect());
        let same_start = (1..=253).map(|length| "7".repeat(length));
        names.chain(same_start).filter(|name: &String| is_object_name(name)).collect()
    }

    #[test]
    fn every_legal_name_gives_legal_and_distinct_names() {
        let names = awkward_names();
        assert!(names.len() > 1000);
        for derive in
            [outputs_secret, record, key_secret, plan_secret, inputs_secret, state_suffix, label_value, namespace]
        {
            let derived: BTreeSet<String> = names.iter().map(|name| derive(name)).collect();
            assert_eq!(derived.len(), names.len());
            assert!(derived.iter().all(|name| is_object_name(name)));
        }
        for name in &names {
            assert!(
                is_dns_label(&namespace(name))
                    && is_label_value(&label_value(name))
                    && is_label_value(&state_suffix(name)),
                "{name}"
            );
            assert!(is_dns_label(&format!("{}9999999-b49-started", child_prefix("Stack", name, "uid"))), "{name}");
        }
    }

    #[test]
    fn names_that_find_stored_objects_are_fixed() {
        assert_eq!(state_suffix("app-1"), "app-1-terrace");
        assert_eq!((namespace("pr-142"), namespace("a.b").len()), ("pr-142".into(), 21));
        assert_eq!(record("a.b"), "a.b-terrace-record");
        assert_eq!(state_suffix(&"a.b".repeat(30)), "a-ba-ba-ba-ba-ba-ba-ba-ba-ba-ba-ba-ba-ba-ba--83338401c8-terrace");
    }
}
