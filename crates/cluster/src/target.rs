//! Names one of Terrace's objects. Its text form is `KIND/NAME`, as kubectl takes it.

use std::{fmt, str::FromStr};

use kube::api::ApiResource;
use terrace_core::api::{
    environment::Environment, names, proposal::Proposal, release::Release, repository::Repository, stack::Stack,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, strum::Display)]
pub enum Kind {
    Environment,
    Stack,
    Release,
    Proposal,
    Repository,
}

impl Kind {
    /// By its name, plural or short name, in any case, with or without the group.
    pub fn parse(word: &str) -> Option<Self> {
        match word.to_lowercase().trim_end_matches(".terrace.dev") {
            "environment" | "environments" | "env" | "tenv" => Some(Self::Environment),
            "stack" | "stacks" | "stk" => Some(Self::Stack),
            "release" | "releases" | "rel" => Some(Self::Release),
            "proposal" | "proposals" | "prop" => Some(Self::Proposal),
            "repository" | "repositories" | "repo" | "trepo" => Some(Self::Repository),
            _ => None,
        }
    }

    pub(crate) fn resource(self) -> ApiResource {
        match self {
            Self::Environment => ApiResource::erase::<Environment>(&()),
            Self::Stack => ApiResource::erase::<Stack>(&()),
            Self::Release => ApiResource::erase::<Release>(&()),
            Self::Proposal => ApiResource::erase::<Proposal>(&()),
            Self::Repository => ApiResource::erase::<Repository>(&()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub kind: Kind,
    pub name: String,
}

impl FromStr for Target {
    type Err = String;

    /// A bare name is a Stack's.
    fn from_str(text: &str) -> Result<Self, String> {
        let (kind, name) = text.split_once('/').unwrap_or(("stack", text));
        let kind = Kind::parse(kind)
            .ok_or("expected stack/NAME, release/NAME, environment/NAME, proposal/NAME or repository/NAME")?;
        if !names::is_object_name(name) {
            return Err("not a legal name".into());
        }
        Ok(Self { kind, name: name.into() })
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}
