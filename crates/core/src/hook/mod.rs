//! Answers Metacontroller: a request goes in, a response comes out, and nothing else happens.

mod check;

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    api::{API_VERSION, decision::DecisionName, settings::Settings},
    environment, manifest, proposal, release, repository, stack,
    text::json::{self, FieldError},
    wire::{
        child::{Child, Desired},
        kinds::{Declared, Kind},
        nesting,
        observed::{self, Object, Request},
        response,
    },
};

/// Which of the server's routes Metacontroller has called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Route {
    /// The desired children and status. A request with `finalizing: true` is answered as by `Finalize`.
    Sync,
    /// The same for a parent that is going away.
    Finalize,
    /// The related objects to send with later requests.
    Customize,
}

/// A response, with a few words about it that hold no payload.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Answer {
    /// The response's JSON.
    pub body: String,
    /// The parent's kind.
    pub kind: &'static str,
    /// The parent's namespace.
    pub namespace: String,
    /// The parent's name.
    pub name: String,
    /// What was decided, in one word.
    pub decision: &'static str,
    /// The reason of the `Ready` condition; empty for `Customize`.
    pub reason: &'static str,
}

/// Why there is no response. The text names a field's path, and never a value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// The request is not JSON, or not of the right shape.
    #[error("{0}")]
    Malformed(String),
    /// The request has more levels of objects and arrays than [`Settings::max_depth`].
    #[error("nested more than {limit} levels deep at byte {offset} (--max-depth)")]
    TooDeep {
        /// The limit that applied.
        limit: usize,
        /// Where the first level past it opens.
        offset: usize,
    },
    /// The parent is of a kind that Terrace does not serve.
    #[error(
        "parent.kind: unknown kind; Terrace serves Stack, Release, Environment, Proposal and Repository in terrace.dev/v1alpha1"
    )]
    UnknownKind,
    /// The response would have broken the rules on children or related objects.
    #[error("refusing to answer: {0}")]
    Unsafe(String),
}

impl From<FieldError> for Refusal {
    fn from(error: FieldError) -> Self {
        Self::Malformed(error.to_string())
    }
}

/// What a server does with each request: [`answer`], except in a benchmark.
#[doc(hidden)]
pub type Answerer = fn(Route, &[u8], &Settings, Timestamp) -> Result<Answer, Refusal>;

/// Answers one request. The same arguments always give the same bytes.
pub fn answer(route: Route, body: &[u8], settings: &Settings, now: Timestamp) -> Result<Answer, Refusal> {
    let text = str::from_utf8(body)
        .map_err(|error| Refusal::Malformed(format!("malformed JSON: not UTF-8 at byte {}", error.valid_up_to())))?;
    if let Some(offset) = nesting::first_too_deep(body, settings.max_depth) {
        return Err(Refusal::TooDeep { limit: settings.max_depth, offset });
    }
    let mut request: Request = json::from_str(text)?;
    if observed::has_reserved_key(text) {
        return Err(Refusal::Malformed(observed::RESERVED_KEY.into()));
    }
    let kind = Parent::of(&request.parent).ok_or(Refusal::UnknownKind)?;
    let is_namespaced = kind != Parent::Environment;
    check::parent(&request.parent, is_namespaced)?;
    let own_namespace = request.parent.metadata.namespace.to_string();
    let namespace = if is_namespaced { own_namespace.clone() } else { environment::namespace_of(&request.parent) };
    let mut strays = request.children.confine_to(&namespace);
    strays.extend(request.children.take(|child| child.is("v1", "Namespace") && child.name() != namespace));
    strays.retain(|_| !is_namespaced);
    strays.extend(request.children.take(|child| !crate::api::names::is_object_name(child.name())));
    request.related.confine_to(&namespace);
    request.finalizing |= route == Route::Finalize;

    let (request, parent) = (&request, &request.parent);
    let kinds = &Declared::of(request, kind.shipped_children());
    let (body, decision, reason) = if route == Route::Customize {
        let rules = match kind {
            Parent::Stack => stack::references::rules(parent, settings),
            Parent::Release => release::rules::rules(parent, kinds, settings),
            Parent::Environment => environment::rules::rules(parent, kinds),
            Parent::Proposal => proposal::rules(parent, settings),
            Parent::Repository => repository::rules(parent),
        };
        check::rules(&rules, &namespace, kinds, settings).map_err(Refusal::Unsafe)?;
        (response::customize(&rules).map_err(unwritable)?, DecisionName::Customize.into(), "")
    } else {
        let reply = Reply { request, kinds, namespace: &namespace, strays: &strays, now };
        match kind {
            Parent::Stack => reply.with(stack::sync(request, settings, now)?)?,
            Parent::Release => reply.with(release::sync(request, kinds, settings, now)?)?,
            Parent::Environment => reply.with(environment::sync(request, kinds, settings, now)?)?,
            Parent::Proposal => reply.with(proposal::sync(request, settings, now)?)?,
            Parent::Repository => reply.with(repository::sync(request, settings, now)?)?,
        }
    };
    Ok(Answer { body, kind: kind.name(), namespace: own_namespace, name: parent.name().into(), decision, reason })
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Parent {
    Stack,
    Release,
    Environment,
    Proposal,
    Repository,
}

impl Parent {
    fn of(parent: &Object) -> Option<Self> {
        [Self::Stack, Self::Release, Self::Environment, Self::Proposal, Self::Repository]
            .into_iter()
            .find(|kind| parent.is(API_VERSION, kind.name()))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Stack => "Stack",
            Self::Release => "Release",
            Self::Environment => "Environment",
            Self::Proposal => "Proposal",
            Self::Repository => "Repository",
        }
    }

    fn shipped_children(self) -> &'static [Kind] {
        match self {
            Self::Stack => stack::CHILD_KINDS,
            Self::Release => release::CHILD_KINDS,
            Self::Environment => environment::CHILD_KINDS,
            Self::Proposal => proposal::CHILD_KINDS,
            Self::Repository => repository::CHILD_KINDS,
        }
    }
}

struct Reply<'a> {
    request: &'a Request<'a>,
    kinds: &'a Declared<'a>,
    namespace: &'a str,
    /// Children that someone has labelled for the parent, in another namespace or with an odd name. They are only kept.
    strays: &'a [Object<'a>],
    now: Timestamp,
}

impl Reply<'_> {
    /// The body, the decision and the reason.
    fn with<Status: Serialize>(
        &self,
        mut desired: Desired<Status>,
    ) -> Result<(String, &'static str, &'static str), Refusal> {
        check::children(&desired.children, &self.request.parent, self.namespace, self.kinds)
            .map_err(Refusal::Unsafe)?;
        for stray in self.strays {
            desired.children.push(Child::new(&manifest::kept(stray))?);
        }
        let body = response::sync(&desired, self.request.finalizing, self.now).map_err(unwritable)?;
        Ok((body, desired.decision.into(), desired.reason.into()))
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is passed to `map_err`")]
fn unwritable(error: serde_json::Error) -> Refusal {
    Refusal::Unsafe(error.to_string())
}
