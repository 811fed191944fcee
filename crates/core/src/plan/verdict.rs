//! Gives the policy's verdict on a plan, and names the rule behind an `Ask` or a `Deny`.
//!
//! Each change takes its first matching rule, and the plan takes the worst verdict.

use super::{
    pattern::Patterns,
    summary::{Change, Summary},
};
use crate::{
    api::stack::{Action, Objection, Policy, Rule, Verdict},
    text,
};

/// How much of what a check has printed fits into the sentence that names it.
const QUOTED_BYTES: usize = 600;

/// A verdict, and what gave it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ruling {
    pub verdict: Verdict,
    pub held_by: String,
}

impl Ruling {
    /// Takes the worse of the two. Of equals, the first stands.
    pub(crate) fn at_least(&mut self, verdict: Verdict, held_by: impl FnOnce() -> String) {
        if verdict > self.verdict {
            *self = Self { verdict, held_by: held_by() };
        }
    }

    /// Asks, for a `cause` that the approver must know first. So it is named even where a rule asks as well.
    pub(crate) fn ask_first_of_all(&mut self, cause: &str) {
        match self.verdict {
            Verdict::Allow => *self = Self { verdict: Verdict::Ask, held_by: cause.into() },
            Verdict::Ask => self.held_by = format!("{cause}, and by {}", self.held_by),
            Verdict::Deny => {}
        }
    }

    /// Takes the verdicts of the checks that have failed. What the strictest has printed becomes the reason.
    pub(crate) fn heed(&mut self, objections: &[Objection]) {
        let Some(worst) = objections.iter().rev().max_by_key(|objection| objection.verdict) else { return };
        let said = text::shorten(&worst.message.split_whitespace().collect::<Vec<_>>().join(" "), QUOTED_BYTES);
        let reason = format!("the check {} ({said})", worst.check);
        match worst.verdict {
            Verdict::Ask => self.ask_first_of_all(&reason),
            verdict => self.at_least(verdict, || reason),
        }
    }
}

/// With `deletion_consents`, the deletion of the Stack answers the Ask that a delete gets by default.
pub fn rule_on(policy: &Policy, summary: &Summary, deletion_consents: bool) -> Ruling {
    let matchers: Vec<Matcher> = policy.rules.iter().map(Matcher::new).collect();
    let mut ruling = Ruling::default();
    // A resource that moves answers to the rules of both its addresses, or a rule on one could hide a Deny on the other.
    let places = summary.changes.iter().flat_map(|change| {
        [&change.address].into_iter().chain(&change.previous_address).map(move |address| (change, address))
    });
    for (change, address) in places {
        let action = &change.action;
        match matchers.iter().position(|matcher| matcher.matches(change, address)) {
            Some(index) => {
                ruling
                    .at_least(policy.rules[index].then, || format!("spec.policy.rules[{index}] ({action} {address})"));
            }
            None if deletion_consents && *action == Action::Delete => {}
            None if action.is_destructive() => {
                ruling.at_least(Verdict::Ask, || format!("the default policy ({action} {address})"));
            }
            None => {}
        }
    }
    let destroyed = summary.count(&[Action::Delete, Action::Replace]);
    if let Some(most) = policy.max_destroy.filter(|most| destroyed > *most) {
        ruling.at_least(Verdict::Ask, || format!("spec.policy.maxDestroy ({destroyed} is more than {most})"));
    }
    ruling
}

/// Rules on a command that gives the resource of `known` the further or other address `alias`.
///
/// A rule that guards the old address would not hold a later change at the new one. So the command gets its verdict.
pub(crate) fn rule_on_alias(policy: &Policy, known: &Change, alias: &str, ruling: &mut Ruling) {
    for action in [Action::Delete, Action::Replace, Action::Forget, Action::Update] {
        let [old, new] = [known.address.as_str(), alias].map(|address| {
            let change = Change { address: address.into(), previous_address: None, action, kind: known.kind.clone() };
            rule_on(policy, &Summary { changes: vec![change], ..Summary::default() }, false)
        });
        if old.verdict > new.verdict {
            ruling.at_least(old.verdict, || format!("{}, which would not hold for {alias}", old.held_by));
        }
    }
}

struct Matcher<'a> {
    actions: &'a [Action],
    types: Patterns,
    addresses: Patterns,
}

impl<'a> Matcher<'a> {
    fn new(rule: &'a Rule) -> Self {
        Self {
            actions: &rule.actions,
            types: Patterns::of_names(&rule.types),
            addresses: Patterns::of_addresses(&rule.addresses),
        }
    }

    fn matches(&self, change: &Change, address: &str) -> bool {
        // A rule on `unknown` is written to catch all that its author has not heard of, which includes invocations.
        let is_caught_as_unknown = change.action == Action::Invoke && self.actions.contains(&Action::Unknown);
        (self.actions.is_empty() || self.actions.contains(&change.action) || is_caught_as_unknown)
            && self.types.match_name(&change.kind)
            && self.addresses.match_address(address)
    }
}
