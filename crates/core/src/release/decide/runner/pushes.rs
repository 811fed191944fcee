//! Notices the pushes that change a chart which follows a Repository.
//!
//! A push is no edit and no retry. It only has the runner look, and the same chart and values then make no revision. So
//! a doubt about the index costs a Job, and never repeats a hook.

use crate::{
    api::{
        release::{Chart, ReleaseSpec, tasks::Checkout},
        stack::RepositorySource,
    },
    inputs::indexes,
    release::decide::{retarget::Prompt, steps::Steps},
};

/// How many pushes elsewhere the journal may fall behind. An index remembers more, and noting each would cost an entry.
const MOST_BEHIND: usize = 10;

fn following(spec: &ReleaseSpec) -> Option<&Chart> {
    spec.chart.as_ref().filter(|chart| chart.follows_repository())
}

impl Steps<'_> {
    fn checkout(&self) -> Option<&Checkout> {
        self.state.runner.as_ref()?.checkout.as_ref()
    }

    fn has_moved(&self, chart: &Chart) -> bool {
        self.checkout().is_some_and(|it| self.view.indexes.has_moved(&chart.sources, &it.commits, &it.loaded))
    }

    pub(super) fn notice_push(&mut self, spec: &ReleaseSpec) {
        let Some(chart) = following(spec) else { return };
        if self.has_moved(chart) {
            let runner = self.runner();
            // What was refused or has passed is not what there is now.
            (runner.owes_push, runner.refusal, runner.passed) = (true, None, None);
        } else if self.state.target.as_ref().is_none_or(|target| target.failed) && self.is_far_behind(chart) {
            let heads = self.view.indexes.heads(&chart.sources);
            let commits = self.runner().checkout.iter_mut().flat_map(|checkout| &mut checkout.commits);
            commits.zip(heads).filter(|(_, head)| !head.is_empty()).for_each(|(commit, head)| *commit = head);
        }
    }

    /// Once the index had forgotten the Release's commit, a push elsewhere would start a Job after all.
    fn is_far_behind(&self, chart: &Chart) -> bool {
        let pushes_since = |source: &RepositorySource, commit: &String| {
            let followed = self.view.indexes.get(&source.name)?.followed(&source.reference)?;
            followed.pushes.iter().rev().position(|push| push.commit == *commit)
        };
        let commits = self.checkout().into_iter().flat_map(|checkout| &checkout.commits);
        let mut sources = indexes::sources(&chart.sources).zip(commits);
        sources.any(|((source, _), commit)| pushes_since(source, commit) >= Some(MOST_BEHIND))
    }

    /// Notes what the runner's answer to a `Prepare` is about.
    pub(super) fn note_checkout(&mut self, spec: &ReleaseSpec, prompt: Option<Prompt>) {
        let view = self.view;
        let checkout = following(spec).map(|chart| {
            let reported = view.report.as_ref().and_then(|report| report.checkout.clone());
            let standing = self.checkout().filter(|_| !self.has_moved(chart)).cloned();
            // A runner that has failed before it read the index must not be asked again without a pause.
            let assumed = || Checkout { commits: view.indexes.heads(&chart.sources), loaded: Vec::new() };
            reported.or(standing).unwrap_or_else(assumed)
        });
        let runner = self.runner();
        // An edit may be refused and taken back, and the checkout is then that of other sources.
        runner.owes_push |= prompt == Some(Prompt::Edit) && runner.checkout.is_some();
        runner.checkout = checkout;
    }
}
