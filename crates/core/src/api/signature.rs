//! Defines a signature, which is an annotation that says who has done something to an object.
//!
//! Its value is `UID SUBJECT NAME`. An admission policy lets nobody write one under another's name. The subject ties
//! the name to one plan or request, so that the next one does not inherit it. The UID ties it to one object, so that
//! a copy, as from a backup, carries no signature and can be created by anyone.

use std::collections::BTreeMap;

use strum::EnumIter;

use crate::text;

const NAME_BYTES: usize = 256;

/// What a person can sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter)]
pub enum Deed {
    /// The subject is the plan's id. Only `spec.approvedPlan` approves, and this says who has set it.
    Approval,
    /// The subject is a digest of the request.
    Replan,
    /// The subject is a digest of the request.
    Command,
    /// The subject is the id of what the command would change. This is the approval itself.
    CommandApproval,
    /// The subject is the run's Job.
    Cancellation,
    /// The subject is the time until which changes may start outside `spec.windows`.
    OpenWindow,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    pub subject: String,
    pub name: String,
}

impl Deed {
    pub fn annotation(self) -> &'static str {
        match self {
            Self::Approval => "terrace.dev/approved-by",
            Self::Replan => "terrace.dev/replan-by",
            Self::Command => "terrace.dev/command-by",
            Self::CommandApproval => "terrace.dev/command-approved-by",
            Self::Cancellation => "terrace.dev/cancelled-by",
            Self::OpenWindow => "terrace.dev/window-opened-by",
        }
    }

    /// Who has signed for `subject` among the annotations of the object `uid`.
    pub fn signer(self, subject: &str, annotations: &BTreeMap<String, String>, uid: &str) -> Option<String> {
        let signature = Signature::parse(annotations.get(self.annotation())?, uid)?;
        (signature.subject == subject).then_some(signature.name)
    }
}

impl Signature {
    /// Gives nothing for a value that was written for another object than `uid`.
    ///
    /// It must accept no value that `manifests/signature-guard.yaml` lets pass unchecked.
    pub fn parse(value: &str, uid: &str) -> Option<Self> {
        let (subject, name) = value.strip_prefix(uid)?.strip_prefix(' ')?.split_once(' ')?;
        let name = text::shorten(&name.replace(char::is_control, "\u{fffd}"), NAME_BYTES);
        (!name.is_empty()).then(|| Self { subject: subject.into(), name })
    }

    /// The annotation's value on the object `uid`.
    pub fn value(&self, uid: &str) -> String {
        format!("{uid} {} {}", self.subject, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_only_for_its_own_subject_and_object() {
        let value = Signature { subject: "plan-1".into(), name: "Ada Lovelace".into() }.value("u1");
        let annotations = [(Deed::Approval.annotation().into(), value)].into();
        assert_eq!(Deed::Approval.signer("plan-1", &annotations, "u1").as_deref(), Some("Ada Lovelace"));
        for (deed, subject, uid) in
            [(Deed::Approval, "plan-2", "u1"), (Deed::Approval, "plan-1", "u"), (Deed::CommandApproval, "plan-1", "u1")]
        {
            assert_eq!(deed.signer(subject, &annotations, uid), None);
        }
        assert_eq!(
            [" u1 plan-1 ada", "u1 plan-1", "u1 plan-1 "].map(|it| Signature::parse(it, "u1")),
            [None, None, None]
        );
    }
}
