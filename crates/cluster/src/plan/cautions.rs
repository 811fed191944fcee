//! Words what a person should know of a plan beside its changes, for the command line and the console alike.

use terrace_core::api::stack::{Objection, PlanStatus, ProviderUpgrade, Verdict};

use super::Review;

pub struct Caution {
    /// Whether it speaks against the plan, and is no mere remark.
    pub is_grave: bool,
    pub text: String,
    /// What a check has printed. It may be empty.
    pub detail: String,
}

impl Caution {
    fn new(is_grave: bool, text: String) -> Self {
        Self { is_grave, text, detail: String::new() }
    }

    /// One for each of `policy.checks` that has failed.
    pub fn of_objections(plan: &PlanStatus) -> impl Iterator<Item = Self> {
        plan.objections.iter().map(|Objection { check, verdict, message }| Self {
            is_grave: *verdict == Verdict::Deny,
            text: format!("The check {check} objects ({verdict:?}):"),
            detail: message.clone(),
        })
    }
}

impl Review {
    /// The milder ones come first.
    pub fn cautions(&self) -> Vec<Caution> {
        let (plan, mut all) = (&self.plan, Vec::new());
        for ProviderUpgrade { provider, from, to } in &plan.provider_upgrades {
            all.push(Caution::new(false, format!("Provider: {provider} goes from {from} to {to}.")));
        }
        all.extend(plan.warnings.iter().map(|warning| Caution::new(false, format!("Warning: {warning}"))));
        all.extend(plan.failed_checks.iter().map(|check| Caution::new(true, format!("Failed check: {check}"))));
        all.extend(Caution::of_objections(plan));
        all.extend(self.scope().map(|scope| Caution::new(false, scope.into())));
        all
    }
}
