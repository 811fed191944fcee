//! Works out all that a run must know of a saved plan before judging it: its changes, their origins, and its id.

use std::{collections::BTreeMap, rc::Rc};

use super::{
    ending::{Attempt, Ending},
    judge::Findings,
    remarks::{self, Warnings},
    workspace::{self, Workspace},
};
use crate::{
    api::stack::{
        Objection, PlanOptions, PlanStatus, SourceStatus, StackSpec,
        record::{Inputs, StateIdentity},
    },
    plan::{
        baseline::{self, Baseline, StoredBaseline},
        declarations::Declarations,
        document::Plan,
        identity::{self, Key, Premises, VARIABLES, Values},
        origin::Origins,
        summary::Summary,
    },
};

/// What a driver has read after the engine has made a plan.
pub struct Shown {
    /// What `show -json` printed.
    pub json: Rc<str>,
    /// Whether the engine's exit code said that there are no changes.
    pub is_clean: bool,
    pub warnings: Warnings,
    /// It is read after the plan. So a state that was swapped earlier raises a doubt, and one that is swapped later
    /// makes the engine refuse the plan as stale.
    pub state: StateIdentity,
    pub baseline: Option<StoredBaseline>,
}

pub struct Planned {
    pub(super) json: Rc<str>,
    pub has_changes: bool,
    pub summary: Summary,
    pub origins: Origins,
    pub naming: Naming,
    /// The plan's id under version 1 of the digests. That ignored actions, so a plan with actions has none.
    pub former_naming: Option<Naming>,
    pub state: StateIdentity,
    pub inputs: Inputs,
    warnings: Warnings,
    pub(super) is_partial: bool,
    /// If it only refreshes: how many resources it would update in the state.
    refreshed: Option<u64>,
    /// What it was held against.
    pub(super) baseline: Baseline,
}

/// A plan's id, with the digests that make it up.
pub struct Naming {
    pub values: Values,
    pub parts: BTreeMap<String, String>,
    pub id: String,
}

/// The run in which a plan was made.
pub(super) struct Circumstances<'a> {
    pub spec: &'a StackSpec,
    pub workspace: &'a Workspace,
    pub record_uid: &'a str,
    pub applies: u64,
    pub epoch: u64,
    pub options: Option<&'a PlanOptions>,
    pub is_destroying: bool,
}

impl Circumstances<'_> {
    fn only_refreshes(&self) -> bool {
        self.options.is_some_and(|options| options.refresh_only)
    }
}

impl Planned {
    pub(super) fn examine(plan: &Plan, shown: Shown, run: &Circumstances) -> Attempt<Self> {
        if plan.errored {
            return Err(Ending::failed("The engine marked its plan as incomplete."));
        }
        let Shown { json, is_clean, warnings, state, baseline } = shown;
        let key = &run.workspace.key;
        let summary = Summary::of(plan);
        let has_changes = if run.is_destroying {
            // Where everything has already vanished, only an apply takes it out of the state.
            !is_clean || state.resources > 0
        } else {
            !is_clean && (run.only_refreshes() || !summary.only_reads())
        };
        let basis = baseline::basis(key, &state, run.applies);
        let baseline = baseline.map(|stored| stored.for_basis(&basis)).unwrap_or_default();
        let origins = run.workspace.trace(plan, &baseline, run.spec);
        let (naming, former_naming) = name(plan, &summary, &state, run);

        // A partial plan does not show that the rest of the module is applied, so no whole plan may have the same digest.
        let is_partial =
            warnings.is_targeted || plan.complete == Some(false) || run.options.is_some_and(PlanOptions::is_partial);
        let extent = if is_partial { "partial" } else { "whole" };
        let mut inputs = run.workspace.inputs.clone();
        inputs.module = key.digest([inputs.module.as_str(), &naming.parts[VARIABLES], extent]);
        Ok(Self {
            json,
            has_changes,
            summary,
            origins,
            naming,
            former_naming,
            state,
            inputs,
            warnings,
            is_partial,
            refreshed: run.only_refreshes().then_some(plan.resource_drift.len() as u64),
            baseline,
        })
    }

    pub fn document(&self) -> Attempt<Plan<'_>> {
        workspace::parse_plan(&self.json)
    }

    /// Adds to the summary what an approver should know beside the changes. `known` has the providers' last versions.
    pub(super) fn remark_on(
        &self,
        summary: &mut PlanStatus,
        sources: &[SourceStatus],
        workspace: &Workspace,
        known: &BTreeMap<String, String>,
    ) {
        (summary.partial, summary.refresh) = (self.is_partial, self.refreshed);
        self.warnings.note_in(summary);
        remarks::note_origin(summary, sources, workspace, known);
    }

    pub(super) fn findings<'a>(&'a self, deleted: bool, objections: &'a [Objection]) -> Findings<'a> {
        Findings {
            has_changes: self.has_changes,
            summary: &self.summary,
            origins: &self.origins,
            id: &self.naming.id,
            former_id: self.former_naming.as_ref().map(|former| former.id.as_str()),
            parts: &self.naming.parts,
            state: &self.state,
            inputs: &self.inputs,
            deleted,
            objections,
            is_outside_window: false,
            is_reviewed: false,
        }
    }
}

/// The plan's id, and the one that version 1 of the digests gives it.
fn name(plan: &Plan, summary: &Summary, state: &StateIdentity, run: &Circumstances) -> (Naming, Option<Naming>) {
    let Workspace { key, configuration, providers, files, .. } = run.workspace;
    let volatile = &run.spec.policy.volatile;
    let declarations = Declarations::of(plan);
    let has_actions = !plan.action_invocations.is_empty();
    let has_provisioners = summary.changes.iter().any(|change| declarations.has_provisioners(&change.address));
    let premises = Premises {
        configuration,
        providers,
        files: files.read_by_apply(has_actions || has_provisioners),
        state,
        record_uid: run.record_uid,
        applies: run.applies,
        epoch: run.epoch,
    };
    let values = Values::of(plan, volatile, key);
    let naming =
        Naming::new(if run.only_refreshes() { values.with_refresh(plan, key) } else { values }, &premises, key);
    if has_actions || run.options.is_some() {
        return (naming, None);
    }
    let former = Naming::new(Values::of_version_1(plan, volatile, key), &Premises { files: None, ..premises }, key);
    (naming, Some(former))
}

impl Naming {
    fn new(values: Values, premises: &Premises, key: &Key) -> Self {
        let parts = identity::parts(key, &values, premises);
        Self { id: identity::id(key, &parts), values, parts }
    }
}
