//! Answers Metacontroller: a request goes in, a response comes out, and nothing else happens.

mod check;

use jiff::Timestamp;
use serde::Serialize;

use crate::{
    api::{API_VERSION, decision::DecisionName, settings::Settings},
    environment, manifest, proposal, release, repository,
    shard::{self, Standing, Step, assignment},
    stack,
    text::json::{self, FieldError},
    wire::{
        child::{Child, Desired},
        controller::Controller,
        kinds::{Declared, Kind},
        nesting,
        observed::{self, Object, Request},
        related::Rules,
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
    /// The label of the shard that is to serve a parent, or the related objects that say which that is.
    Assign,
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
    /// The request is a shard's that must change nothing yet, and no response can say that.
    #[error("not yet: {0}")]
    NotYet(&'static str),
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
    let text = simdutf8::compat::from_utf8(body)
        .map_err(|error| Refusal::Malformed(format!("malformed JSON: not UTF-8 at byte {}", error.valid_up_to())))?;
    if let Some(offset) = nesting::first_too_deep(body, settings.max_depth) {
        return Err(Refusal::TooDeep { limit: settings.max_depth, offset });
    }
    if route == Route::Assign {
        return assign(&json::from_str(text)?);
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
    let controller = Controller::of_large_cluster(&request);
    if let Some(controller) = &controller {
        strays.extend(request.children.take_kinds(|api_version, kind| controller.only_watches(api_version, kind)));
    }
    let standing = controller.and_then(|controller| Standing::of(&controller, &request.parent));
    request.finalizing = match standing {
        // A shard goes on serving a parent that it no longer selects, until it has handed that over.
        Some(_) => request.parent.is_being_deleted(),
        None => request.finalizing || route == Route::Finalize,
    };

    let (request, parent) = (&request, &request.parent);
    let kinds = &Declared::of(request, kind.shipped_children());
    let (body, decision, reason) = if route == Route::Customize {
        let rules = match kind {
            _ if standing.as_ref().is_some_and(|standing| !standing.needs_rules()) => Rules::default(),
            Parent::Stack => stack::references::rules(parent, settings),
            Parent::Release => release::rules::rules(parent, kinds, settings),
            Parent::Environment => environment::rules::rules(parent, kinds),
            Parent::Proposal => proposal::rules(parent, settings),
            Parent::Repository => repository::rules(parent),
        };
        check::rules(&rules, &namespace, kinds, settings).map_err(Refusal::Unsafe)?;
        (response::customize(&rules).map_err(unwritable)?, DecisionName::Customize.into(), "")
    } else {
        standing.as_ref().map_or(Ok(()), |standing| standing.admit(request)).map_err(Refusal::NotYet)?;
        let reply = Reply { request, kinds, namespace: &namespace, strays: &strays, standing, now };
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

fn assign(request: &assignment::Request) -> Result<Answer, Refusal> {
    let parent = request.object.as_ref().or(request.parent.as_ref());
    let parent = parent.ok_or_else(|| FieldError::new("object", "missing"))?;
    let kind = Parent::of(parent).ok_or(Refusal::UnknownKind)?;
    check::parent(parent, kind != Parent::Environment)?;
    let (body, decision) = match request.object {
        Some(_) => (assignment::answer(parent, &request.related).to_string(), DecisionName::Assign),
        None => (response::customize(&assignment::rules(parent)).map_err(unwritable)?, DecisionName::Customize),
    };
    let (namespace, name) = (parent.metadata.namespace.to_string(), parent.name().into());
    Ok(Answer { body, kind: kind.name(), namespace, name, decision: decision.into(), reason: "" })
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
    /// Children that someone has labelled for the parent, in another namespace, with an odd name or of a kind that is only
    /// watched. They are only kept.
    strays: &'a [Object<'a>],
    standing: Option<Standing>,
    now: Timestamp,
}

/// A response's body, its decision and its reason.
type Written = (String, &'static str, &'static str);

impl Reply<'_> {
    fn with<Status: Serialize>(&self, desired: Desired<Status>) -> Result<Written, Refusal> {
        let step = self.standing.as_ref().map(|it| it.step(&self.request.parent, || serde_json::json!(desired.status)));
        let (status, decision) = match step.transpose().map_err(Refusal::NotYet)? {
            None | Some(Step::Serve) => return self.write(desired, self.request.finalizing),
            Some(Step::Ask(status)) => (status, DecisionName::AskForTurn),
            Some(Step::HandOver(status)) => (status, DecisionName::HandOver),
        };
        let children = shard::children_as_they_are(self.request).iter().map(Child::new).collect::<Result<_, _>>()?;
        let finalized = decision == DecisionName::HandOver;
        self.write(Desired { status, children, wake_at: None, finalized, reason: desired.reason, decision }, finalized)
    }

    fn write<Status: Serialize>(&self, mut desired: Desired<Status>, finalizing: bool) -> Result<Written, Refusal> {
        check::children(&desired.children, &self.request.parent, self.namespace, self.kinds)
            .map_err(Refusal::Unsafe)?;
        for stray in self.strays {
            desired.children.push(Child::new(&manifest::kept(stray))?);
        }
        let body = response::sync(&desired, finalizing, self.now).map_err(unwritable)?;
        Ok((body, desired.decision.into(), desired.reason.into()))
    }
}

#[expect(clippy::needless_pass_by_value, reason = "it is passed to `map_err`")]
fn unwritable(error: serde_json::Error) -> Refusal {
    Refusal::Unsafe(error.to_string())
}
