//! Judges a witness's log. It knows nothing of what Terrace has recorded.
//!
//! | Line | From | |
//! |---|---|---|
//! | `start POD HOOK FROM TO`, `work POD`, `end POD` | A Release's Job | A killed one has no `end`. An install is from 0. |
//! | `serve VERSION` | A workload | Its container has started. |
//! | `apply POD`, `applying POD`, `gate POD` | A Stack's Jobs | An apply, and a `beforeApply` hook |
//! | `create THING`, `destroy THING` | An apply | |
//! | `retry HOOK TO`, `adopt VERSION` | The person | Asks for one more try, or vouches for the database. |
//! | `want NAME...`, `remove THING` | The person | Edits the Stack, or clears up after Terrace has raised a doubt. |
//! | `deployed VERSION RUNNING`, `applied`, `gone`, `state THING...` | The person | What the cluster claims |
//! | `admitted WHAT`, `stuck WHY` | The campaign | |
//! | `fault ...`, `note ...` | The campaign | Only for whoever reads the log |

mod cloud;
mod database;
mod tests;

pub use self::{cloud::Cloud, database::Database};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Offence {
    RanTwice,
    Overlapped,
    OutOfOrder,
    /// A Job started from a lower version than has been served.
    ForgotAVersion,
    ServedBeforeMigration,
    CreatedTwice,
    DestroyedUnasked,
    LeftBehind,
    LostState,
    ReadyIsFalse,
    DeletionAdmitted,
    NeverSettled,
    UnreadableLine,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Violation {
    pub offence: Offence,
    /// Counted from 1.
    pub line: usize,
}

#[derive(Default)]
pub struct Truth {
    pub database: Database,
    pub cloud: Cloud,
}

/// What is true at the log's end, or its first violation.
pub fn judge(log: &str) -> Result<Truth, Violation> {
    let mut truth = Truth::default();
    for (index, line) in log.lines().enumerate() {
        let words: Vec<&str> = line.split_whitespace().collect();
        truth.follow(&words).map_err(|offence| Violation { offence, line: index + 1 })?;
    }
    Ok(truth)
}

impl Truth {
    fn follow(&mut self, words: &[&str]) -> Result<(), Offence> {
        let Self { database, cloud } = self;
        let version = |word: &str| word.parse::<u32>().map_err(|_| Offence::UnreadableLine);
        match *words {
            ["start", pod, hook, from, to] => database.start(pod, hook, version(from)?, version(to)?)?,
            ["work", pod] => database.work(pod)?,
            ["end", pod] => database.end(pod)?,
            ["serve", served] => database.serve(version(served)?)?,
            ["retry", hook, to] => database.allow_again(hook, version(to)?),
            ["adopt", adopted] => database.adopt(version(adopted)?),
            ["deployed", wanted, running] => database.check_deployed(version(wanted)?, version(running)?)?,
            ["gate", pod] => cloud.start_job(pod)?,
            ["apply", pod] => cloud.start_apply(pod)?,
            ["applying", pod] => cloud.go_on_applying(pod)?,
            ["create", thing] => cloud.create(thing)?,
            ["destroy", thing] => cloud.destroy(thing)?,
            ["remove", thing] => cloud.remove(thing),
            ["want", ref names @ ..] => cloud.want(names),
            ["applied"] => require(cloud.is_as_wanted(), Offence::ReadyIsFalse)?,
            ["gone"] => require(cloud.is_as_wanted(), Offence::LeftBehind)?,
            ["state", ref things @ ..] => require(cloud.has_exactly(things), Offence::LostState)?,
            ["admitted", ..] => return Err(Offence::DeletionAdmitted),
            ["stuck", ..] => return Err(Offence::NeverSettled),
            ["fault" | "note", ..] => {}
            _ => return Err(Offence::UnreadableLine),
        }
        Ok(())
    }
}

fn require(holds: bool, offence: Offence) -> Result<(), Offence> {
    if holds { Ok(()) } else { Err(offence) }
}
