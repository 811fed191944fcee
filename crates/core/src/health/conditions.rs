//! Judges an object's health by its conditions, which is also how an unknown kind is judged.

use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::{Assessment, CHANGE_NOT_SEEN, Health, NEVER_SEEN, Verdict, citing, failed, healthy, quote};
use crate::{
    text::json::FieldError,
    wire::observed::{Object, SeenCondition, SeenConditions},
};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Spec {
    suspend: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status<'a> {
    #[serde(deserialize_with = "generation")]
    observed_generation: Option<i64>,
    #[serde(borrow)]
    conditions: SeenConditions<'a>,
}

/// Some controllers write it as a string, or put a hash there.
fn generation<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<i64>, D::Error> {
    Ok(<&RawValue>::deserialize(deserializer)?.get().trim_matches('"').parse().ok())
}

struct Report<'a> {
    generation: i64,
    is_suspended: bool,
    status: Status<'a>,
}

impl<'a> Report<'a> {
    fn read(object: &Object<'a>) -> Result<Self, FieldError> {
        let is_suspended = object.spec::<Spec>().is_ok_and(|spec| spec.suspend);
        Ok(Self { generation: object.metadata.generation, is_suspended, status: object.status()? })
    }

    fn is_behind(&self) -> bool {
        self.status.observed_generation.is_some_and(|seen| seen < self.generation)
    }

    /// A condition's own generation comes first: Flux leaves the status's behind while it retries.
    fn current(&self, kind: &str) -> Option<&SeenCondition<'a>> {
        let is_current = |it: &&SeenCondition| {
            it.observed_generation.or(self.status.observed_generation).is_none_or(|seen| seen >= self.generation)
        };
        self.status.conditions.get(kind).filter(is_current)
    }

    fn current_with(&self, kind: &str, status: &str) -> Option<&SeenCondition<'a>> {
        self.current(kind).filter(|condition| condition.status == status)
    }

    /// By the condition `kind` alone. Nothing if the object has no such condition and is not known to lag.
    fn by(&self, kind: &str) -> Option<Assessment> {
        match self.current(kind) {
            Some(unmet) if unmet.status != "True" => {
                Some(Health::Progressing.because(citing(&format!("it is not {}", quote(kind)), unmet)))
            }
            Some(_) if !self.is_behind() => Some(healthy()),
            None if !self.is_behind() && self.status.conditions.get(kind).is_none() => None,
            _ => Some(Health::Progressing.because(CHANGE_NOT_SEEN)),
        }
    }

    /// As [`Self::by`], with `Stalled`, `Reconciling` and `spec.suspend`.
    fn by_convention(&self, ready: &str) -> Option<Assessment> {
        if let Some(stalled) = self.current_with("Stalled", "True") {
            return Some(failed(citing("it is stalled", stalled), Some(stalled)));
        }
        let verdict = match self.status.conditions.holding("Reconciling") {
            Some(_) if self.current("Reconciling").is_none() => Some(Health::Progressing.because(CHANGE_NOT_SEEN)),
            // A controller that retries sets and clears `Reconciling` each time, while the cause stays in `Ready`.
            Some(busy) if self.current_with(ready, "False").is_none() => {
                Some(Health::Progressing.because(citing("it is reconciling", busy)))
            }
            None if self.status.conditions.holding("Stalled").is_some() => {
                Some(Health::Progressing.because(CHANGE_NOT_SEEN))
            }
            _ => self.by(ready),
        };
        if self.is_suspended && verdict.as_ref().is_none_or(|verdict| verdict.health != Health::Healthy) {
            return Some(Health::Suspended.because("it is suspended"));
        }
        verdict
    }
}

pub(crate) fn any_kind(object: &Object) -> Verdict {
    let report = Report::read(object)?;
    let ready = if report.status.conditions.get("Ready").is_some() { "Ready" } else { "Available" };
    // Calling this healthy would let an apply start in the moment before a controller first writes a status.
    let silent =
        || Assessment { is_silent: true, ..Health::Progressing.because("it has no Ready or Available condition") };
    Ok(report.by_convention(ready).unwrap_or_else(silent))
}

pub(super) fn by_name(object: &Object, kind: &str) -> Verdict {
    Ok(Report::read(object)?.by(kind).unwrap_or_else(|| {
        Health::Progressing.because(format!("it has no {} condition, which terrace.dev/ready-when names", quote(kind)))
    }))
}

pub(super) fn helm_release(object: &Object, ready: &str) -> Verdict {
    let report = Report::read(object)?;
    let verdict = report.by_convention(ready).unwrap_or_else(|| Health::Progressing.because(NEVER_SEEN));
    // After a rollback, `Ready` tells of the rollback's success. The cause is in these.
    let cause = ["Released", "TestSuccess"].into_iter().find_map(|kind| report.current_with(kind, "False"));
    Ok(match (verdict.health, cause) {
        (Health::Progressing, Some(cause)) => Health::Progressing.because(citing("its last attempt failed", cause)),
        (Health::Failed, Some(cause)) => Assessment { message: citing("it has stopped trying", cause), ..verdict },
        _ => verdict,
    })
}

pub(super) fn definition(object: &Object) -> Verdict {
    let report = Report::read(object)?;
    Ok(match report.current_with("NamesAccepted", "False") {
        Some(refused) => failed(citing("its names are refused", refused), Some(refused)),
        None => report.by("Established").unwrap_or_else(|| Health::Progressing.because(NEVER_SEEN)),
    })
}
