//! Sums a pull request's parts up into its commit status.

use std::collections::BTreeSet;

use super::proposals::Wish;
use crate::{
    api::repository::{CheckState, Part, PartState, Pull, PullReport, PullState},
    text,
};

const NOTE_BYTES: usize = 600;
const MESSAGE_BYTES: usize = 300;
const LISTED_NOTES: usize = 20;

/// What is known of a pull request before its Proposals are looked at.
#[derive(Default)]
pub(super) struct Draft {
    pub parts: Vec<Part>,
    pub wishes: Vec<Wish>,
    pub notes: Vec<String>,
    /// Why the commit status fails whatever the parts say, in a few words.
    pub refusal: Option<&'static str>,
}

impl Draft {
    pub(super) fn len(&self) -> usize {
        self.parts.len() + self.wishes.len()
    }

    pub(super) fn refused(refusal: &'static str, note: String) -> Self {
        Self { refusal: Some(refusal), notes: vec![note], ..Self::default() }
    }

    pub(super) fn crowded_out(count: usize, most: usize) -> Self {
        let note = format!(
            "It affects {count} Stacks and Releases, and a Repository follows {most} in all its pull requests together. \
             It is followed once older ones have ended."
        );
        Self::refused("Not planned: too many plans are open", note)
    }
}

pub(super) fn report(number: u64, pull: &Pull, draft: Draft) -> PullReport {
    let Draft { mut parts, mut notes, refusal, .. } = draft;
    parts.sort_by(|a, b| order(a).cmp(&order(b)));
    let tidy = |text: &mut String, bytes| *text = text::shorten(&text::printable(text), bytes);
    for part in &mut parts {
        tidy(&mut part.note, NOTE_BYTES);
        tidy(&mut part.message, MESSAGE_BYTES);
    }
    if notes.len() > LISTED_NOTES {
        let more = notes.split_off(LISTED_NOTES).len();
        notes.push(format!("There are {more} more notes."));
    }
    notes.iter_mut().for_each(|note| tidy(note, NOTE_BYTES));

    let has = |states: &[PartState]| parts.iter().any(|part| states.contains(&part.state));
    let check = if refusal.is_some() || has(&[PartState::Denied, PartState::Failed]) {
        CheckState::Failure
    } else if has(&[PartState::Running, PartState::Waiting]) {
        CheckState::Pending
    } else {
        CheckState::Success
    };
    let is_settled = check == CheckState::Success && !has(&[PartState::Asks]);
    PullReport {
        number,
        head: pull.head.clone(),
        state: pull.state,
        check,
        summary: refusal.map_or_else(|| summary(pull.state, &parts), String::from),
        is_final: pull.state != PullState::Open && is_settled,
        parts,
        notes,
    }
}

/// A status belongs to a commit. So where one commit is proposed to several branches, each pull request says the worst.
pub(super) fn share_checks(reports: &mut [PullReport]) {
    for worse in [CheckState::Pending, CheckState::Failure] {
        let open = |report: &PullReport| report.state == PullState::Open;
        let heads: BTreeSet<String> =
            reports.iter().filter(|it| open(it) && it.check == worse).map(|it| it.head.clone()).collect();
        for report in reports.iter_mut().filter(|it| open(it) && heads.contains(&it.head)) {
            if report.check != CheckState::Failure {
                report.check = worse;
            }
        }
    }
}

fn order(part: &Part) -> impl Ord + '_ {
    (!part.is_destructive, part.state, part.kind, &part.name)
}

fn summary(state: PullState, parts: &[Part]) -> String {
    if state == PullState::Closed {
        return "Closed without a merge".into();
    }
    if parts.is_empty() {
        return "No Stack or Release is affected".into();
    }
    let count = |wanted: PartState| parts.iter().filter(|part| part.state == wanted).count();
    let counts = [
        (parts.iter().filter(|part| part.is_destructive).count(), "destructive"),
        (count(PartState::Denied), "denied"),
        (count(PartState::Failed), "failed"),
        (count(PartState::Asks), "to approve"),
        (count(PartState::Allowed), "allowed"),
        (count(PartState::Applied), "applied"),
        (count(PartState::Running) + count(PartState::Waiting), "under way"),
        (count(PartState::NotPlanned), "not planned"),
        (count(PartState::Unchanged), "unchanged"),
    ];
    let listed = counts.iter().filter(|(count, _)| *count > 0).map(|(count, words)| format!("{count} {words}"));
    listed.collect::<Vec<_>>().join(", ")
}
