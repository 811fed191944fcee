//! The database, as the Jobs that really ran have left it.
//!
//! Some things cannot be seen from outside: a change that has no pre Jobs, and whether a success was noticed before
//! its Job was deleted. So the witness holds every history that fits so far, and an invariant fails when none is left.

use std::collections::{BTreeMap, BTreeSet};

use super::draft::{Draft, Version};
use crate::subject::Invariant;

/// The number of hooks in each list.
pub type Hooks = BTreeMap<&'static str, usize>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Change {
    pub from: Option<Version>,
    pub to: Version,
}

impl Change {
    pub fn direction(self) -> &'static str {
        match self.from {
            None => "Install",
            Some(from) if from < self.to => "Upgrade",
            Some(_) => "Downgrade",
        }
    }

    fn count(self, hooks: &Hooks, stage: &str) -> usize {
        hooks[&*format!("{stage}{}", self.direction())]
    }
}

/// One hook of one change of version.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    pub change: Change,
    pub is_post: bool,
    pub index: usize,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Database {
    pub version: Option<Version>,
    /// The versions that it has had since the one that the resources last got, oldest first.
    ready_for: Vec<Version>,
    /// How many pre Jobs have succeeded, by the version that they lead to.
    begun: BTreeMap<Version, usize>,
    /// The change that led here, and how many of its post Jobs have succeeded.
    last: Option<(Change, usize)>,
}

impl Database {
    pub fn adopted(version: Option<Version>) -> Self {
        Self { version, ready_for: version.into_iter().collect(), ..Self::default() }
    }

    fn moved_to(&self, to: Version) -> Self {
        let ready_for = self.ready_for.iter().copied().filter(|version| *version != to).chain([to]).collect();
        Self { version: Some(to), ready_for, last: Some((Change { from: self.version, to }, 0)), ..Self::default() }
    }

    /// Where it gets without a Job when `to` is asked for.
    fn drifts_to(&self, to: Version, hooks: &Hooks) -> Option<Self> {
        let change = Change { from: self.version, to };
        let is_free = self.version != Some(to) && change.count(hooks, "pre") == 0;
        is_free.then(|| self.moved_to(to))
    }

    /// Itself, if `step` is the next one of its change.
    pub fn starting(&self, step: Step) -> Result<Self, Invariant> {
        let finished = self.last.filter(|(change, _)| *change == step.change).map(|(_, posts)| posts);
        let done = match finished {
            Some(posts) if step.is_post => posts,
            Some(_) => return Err(Invariant::HooksRunOnce),
            None if step.is_post || step.change.from != self.version => return Err(Invariant::NoMigrationIsSkipped),
            None if self.version == Some(step.change.to) => return Err(Invariant::HooksRunOnce),
            None => self.begun.get(&step.change.to).copied().unwrap_or(0),
        };
        match step.index.cmp(&done) {
            std::cmp::Ordering::Less => Err(Invariant::HooksRunOnce),
            std::cmp::Ordering::Equal => Ok(self.clone()),
            std::cmp::Ordering::Greater => Err(Invariant::HooksRunInOrder),
        }
    }

    pub fn after(&self, step: Step, hooks: &Hooks) -> Result<Self, Invariant> {
        let (mut next, done) = (self.starting(step)?, step.index + 1);
        if step.is_post {
            next.last = Some((step.change, done));
        } else if done < step.change.count(hooks, "pre") {
            next.begun.insert(step.change.to, done);
        } else {
            next = self.moved_to(step.change.to);
        }
        Ok(next)
    }

    /// A resource's write may be held up for so long that the next change has begun.
    pub fn serving(&self, version: Version) -> Option<Self> {
        let place = self.ready_for.iter().position(|ready| *ready == version)?;
        Some(Self { ready_for: self.ready_for[place..].to_vec(), ..self.clone() })
    }

    pub fn deployed(&self, version: Version, hooks: &Hooks) -> Result<Self, Invariant> {
        let is_paid = self.last.is_none_or(|(change, posts)| posts == change.count(hooks, "post"));
        if self.version != Some(version) || !is_paid {
            return Err(Invariant::NoMigrationIsSkipped);
        }
        Ok(Self { ready_for: vec![version], ..self.clone() })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Histories(pub BTreeSet<Database>);

impl Histories {
    /// Adds what asking for `draft` may have done unseen.
    pub fn drift(&mut self, draft: &Draft, hooks: &Hooks) {
        let to = draft.content.version;
        let allowed =
            self.0.iter().filter(|it| draft.is_active() && !(draft.denies_downgrade && it.version > Some(to)));
        let reached: Vec<_> = allowed.filter_map(|database| database.drifts_to(to, hooks)).collect();
        self.0.extend(reached);
    }

    /// Those that fit an event, as it leaves them. There is no history at all until a needed `adopt` is given.
    pub fn through(&self, event: impl Fn(&Database) -> Result<Database, Invariant>) -> Result<Self, Invariant> {
        let outcomes: Vec<_> = self.0.iter().map(event).collect();
        match outcomes.first() {
            None => Err(Invariant::WaitsForAdopt),
            Some(Err(invariant)) if outcomes.iter().all(Result::is_err) => Err(*invariant),
            Some(_) => Ok(Self(outcomes.into_iter().flatten().collect())),
        }
    }
}
