//! Where a Stack's state is kept: the state, its earlier versions, its lock, and the ways in which a save can fail.

use terrace_core::{
    api::stack::record::Outcome,
    stack::run::{Attempt, Ending},
};

use super::cloud::State;

/// The host of a person who runs the engine by hand.
pub const LAPTOP: &str = "laptop";

#[derive(Default)]
pub struct Backend {
    pub state: State,
    pub backups: Vec<State>,
    /// The host that holds the lock.
    pub holder: Option<String>,
    /// When the lock of the [`LAPTOP`] ends.
    pub laptop_until: i64,
    pub trouble: Option<Trouble>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trouble {
    AwayUntil(i64),
    /// It takes no state until a person has mended it, as when the state is too large.
    Refuses,
    /// It fails the engine's own save, and then accepts pushes without keeping them, until a person has mended it.
    DropsPushes,
}

#[derive(PartialEq)]
pub enum Saved {
    Yes,
    NotYet,
    Refused,
    Dropped,
}

impl Backend {
    pub fn is_away(&self, now: i64) -> bool {
        matches!(self.trouble, Some(Trouble::AwayUntil(end)) if now < end)
    }

    pub fn is_taking_states(&self, now: i64) -> bool {
        !self.is_away(now) && !matches!(self.trouble, Some(Trouble::Refuses | Trouble::DropsPushes))
    }

    pub fn read(&self, now: i64) -> Attempt<State> {
        if self.is_away(now) { Err(Ending::failed("The backend is away.")) } else { Ok(self.state.clone()) }
    }

    pub fn write(&mut self, state: State) {
        self.backups.push(std::mem::replace(&mut self.state, state));
    }

    /// A run may push past a lock that its own engine has left.
    pub fn push(&mut self, state: &State, host: &str, now: i64) -> Saved {
        if self.is_away(now) {
            return Saved::NotYet;
        }
        self.unlock(host);
        match self.trouble {
            Some(Trouble::Refuses) => Saved::Refused,
            Some(Trouble::DropsPushes) => Saved::Dropped,
            _ => {
                self.write(state.clone());
                Saved::Yes
            }
        }
    }

    pub fn lock(&mut self, host: &str, now: i64) -> Attempt<()> {
        self.read(now)?;
        if now >= self.laptop_until {
            self.unlock(LAPTOP);
        }
        if let Some(holder) = &self.holder {
            return Err(Ending::new(Outcome::Locked, format!("The state is locked by {holder}")));
        }
        self.holder = Some(host.into());
        Ok(())
    }

    pub fn unlock(&mut self, host: &str) {
        self.holder.take_if(|holder| holder == host);
    }
}
