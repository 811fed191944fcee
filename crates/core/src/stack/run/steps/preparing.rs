//! Fetches a run's inputs and runs `init`, unless an upstream must run the same sources first.

use crate::{
    api::{
        names,
        stack::{
            SourceStatus,
            record::{Outcome, RequestedRun},
        },
    },
    inputs::indexes::{self, Indexes, MadeFrom},
    stack::run::{
        ending::{Attempt, Ending},
        history,
        machine::{Machine, Step, then},
        precedence::{self, Precedence, Upstream},
        progress::{Ask, Deferring},
        remarks,
        workspace::Workspace,
    },
};

impl Machine {
    pub(super) fn prepare_to_apply() -> Step {
        Step::ReadArtifacts(then(Self::note_artifacts))
    }

    fn note_artifacts(&mut self, artifacts: String) -> Attempt<Step> {
        // Otherwise an artifact that changed after the order and then changed back would look as if it had been run.
        if let Some(active) = &mut self.record.active {
            active.order.artifacts = artifacts;
        }
        if self.follows_repository()? { Ok(Step::ReadIndexes(then(Self::note_indexes))) } else { self.read_upstreams() }
    }

    fn follows_repository(&self) -> Attempt<bool> {
        Ok(indexes::sources(&self.spec()?.sources).next().is_some())
    }

    fn note_indexes(&mut self, indexes: Indexes) -> Attempt<Step> {
        let (spec, metadata) = (self.spec()?, &self.stack.metadata);
        let digest = metadata.annotations.get(names::FOLDER_ANNOTATION).map(String::as_str);
        let made = MadeFrom::of(&self.assignment.stack, |key| metadata.labels.get(key).map(String::as_str), digest);
        if let Some(cause) =
            indexes.missing(&spec.sources).or_else(|| indexes.outdated_spec(made, &spec.sources, &spec.path))
        {
            return Err(Ending::new(Outcome::Postponed, cause));
        }
        if let Some(active) = &mut self.record.active {
            active.order.commits = indexes.heads(&spec.sources);
        }
        self.indexes = indexes;
        self.read_upstreams()
    }

    /// Upstreams are read before any of their outputs, so one that had finished by then has written those of its commit.
    fn read_upstreams(&mut self) -> Attempt<Step> {
        let spec = self.spec()?;
        let direct = spec.upstream();
        let mut all = direct.clone();
        for path in &self.stack.status.upstream {
            let mut stacks = path.split('/');
            if stacks.next().is_some_and(|first| direct.contains(first)) {
                all.extend(stacks.next_back());
            }
        }
        let wanted = all.into_iter().map(|name| (name.into(), direct.contains(name))).collect();
        Ok(Step::ReadUpstreams(wanted, then(Self::note_upstreams)))
    }

    fn note_upstreams(&mut self, upstreams: Vec<Upstream>) -> Attempt<Step> {
        self.deferring.upstreams = upstreams;
        Ok(Self::fetch())
    }

    pub(super) fn fetch() -> Step {
        Step::Fetch(then(Self::let_upstreams_go_first))
    }

    /// This comes before `init`, which may have to download large providers.
    fn let_upstreams_go_first(&mut self, sources: Vec<SourceStatus>) -> Attempt<Step> {
        let spec = self.spec()?;
        let (record, Deferring { upstreams, asks, waits }) = (&mut self.record, &mut self.deferring);
        history::note(record, |account| account.commit = remarks::commit_of(&sources).unwrap_or_default());
        record.sources = sources;
        record.requested_runs.retain(|name, _| upstreams.iter().any(|upstream| upstream.name == *name));
        let mut waits_on_distant = false;
        for upstream in &*upstreams {
            let name = &upstream.name;
            let earlier = record.requested_runs.get(name);
            let precedence = if precedence::owes_push(&spec, &self.indexes, upstream) {
                Precedence::Unfinished
            } else {
                precedence::of(&spec, &record.sources, upstream, earlier)
            };
            match precedence {
                Precedence::Clear => {
                    record.requested_runs.remove(name);
                }
                Precedence::Answered => {}
                Precedence::Unfinished => {
                    waits.push(format!("Waiting for Stack {name} to finish."));
                    waits_on_distant |= !upstream.is_direct;
                }
                Precedence::Behind(request) => {
                    waits.push(format!(
                        "Waiting for Stack {name} to run the same sources first ({}).",
                        request.versions
                    ));
                    let repeated = if earlier == Some(&request) { Some(request.number) } else { None };
                    asks.push_back(Ask { stack: name.clone(), repeated, request: Some(request) });
                }
            }
        }
        if waits.is_empty() {
            return Ok(Step::Init(then(Self::note_workspace)));
        }
        if waits_on_distant {
            // The server sees only direct upstreams. Once those are waiting too, it stops starting runs that cannot plan.
            let direct = upstreams.iter().filter(|upstream| upstream.is_direct);
            asks.extend(direct.map(|upstream| Ask { stack: upstream.name.clone(), repeated: None, request: None }));
        }
        self.ask_next_upstream()
    }

    /// Once all have been asked, the run ends. The server starts another when they have run.
    fn ask_next_upstream(&mut self) -> Attempt<Step> {
        match self.deferring.asks.front() {
            Some(ask) => Ok(Step::AskUpstream(ask.stack.clone(), ask.repeated, then(Self::note_request))),
            None => Err(Ending::new(Outcome::Postponed, self.deferring.waits.join(" "))),
        }
    }

    fn note_request(&mut self, number: Option<u64>) -> Attempt<Step> {
        if let Some(Ask { stack, request: Some(request), .. }) = self.deferring.asks.pop_front() {
            let number = number.unwrap_or(request.number);
            self.record.requested_runs.insert(stack, RequestedRun { number, ..request });
        }
        self.ask_next_upstream()
    }

    fn note_workspace(&mut self, workspace: Workspace) -> Attempt<Step> {
        self.record.state_secret.clone_from(&workspace.state_secret);
        self.record.loaded = if self.follows_repository()? { workspace.files.loaded.clone() } else { Vec::new() };
        self.workspace.set(workspace);
        Ok(self.make_main_plan())
    }
}
