//! Says what a Stack's next run would make of a plan, by the very rules of a run, on a copy of the record.

use super::{
    ending::{Attempt, Ending},
    facts::StoredRecord,
    judge, memory,
    planned::{Circumstances, Planned, Shown},
    workspace::Workspace,
};
use crate::{
    api::stack::{Objection, PlanStatus, SourceStatus, StackSpec},
    plan::document::Plan,
};

/// What that run would have, beside its plan.
pub struct Foresight<'a> {
    pub stored: StoredRecord,
    pub spec: &'a StackSpec,
    pub workspace: &'a Workspace,
    pub sources: &'a [SourceStatus],
    pub objections: &'a [Objection],
}

impl Foresight<'_> {
    /// The plan's summary, with its id and its verdict.
    pub fn judge(self, plan: &Plan, shown: Shown) -> Attempt<PlanStatus> {
        let Self { stored: StoredRecord { mut record, version, confirmed }, spec, workspace, sources, objections } =
            self;
        memory::note_restore(&mut record, &version.uid, confirmed.as_deref());
        record.replan = None;
        let circumstances = Circumstances {
            spec,
            workspace,
            record_uid: &version.uid,
            applies: record.applies,
            epoch: record.epoch,
            options: None,
            is_destroying: false,
        };
        let planned = Planned::examine(plan, shown, &circumstances)?;
        judge::judge(&mut record, spec, &planned.findings(false, objections));
        let mut summary = record.plan.ok_or_else(Ending::out_of_turn)?.summary;
        planned.remark_on(&mut summary, sources, workspace, &record.providers);
        Ok(summary)
    }
}
