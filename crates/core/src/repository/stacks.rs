//! Decides which folders have a Stack, and which Stack each has.
//!
//! A Stack's name finds its state. So a folder gets no Stack where that might apply the same resources a second time,
//! or take another folder's state, until a person has said what is meant.

use std::{collections::BTreeMap, rc::Rc};

use serde::{Deserialize, de::IgnoredAny};
use serde_json::Value;

use super::{folders::Draft, followers::Place, observe::View, selection::Selection};
use crate::{
    api::{
        API_VERSION, names,
        reason::Reason,
        repository::{Folder, Index, StackSet},
    },
    status::upstream,
    text::sentence,
    wire::observed::Object,
};

/// The selected folders, as they are or as a pull request would leave them. An error is a clause.
#[derive(Clone)]
pub(super) struct Layout<'a> {
    view: &'a View<'a>,
    /// The entries of each ref, and whether the index has listed its folders by their present patterns.
    selections: Rc<BTreeMap<&'a str, (Selection<'a>, bool)>>,
    /// Where each Stack that follows the Repository is now, by its name.
    live: Rc<BTreeMap<&'a str, Place>>,
    drafts: BTreeMap<Place, Rc<Result<Draft<'a>, String>>>,
}

impl<'a> Layout<'a> {
    pub(super) fn of(view: &'a View<'a>, sets: &'a [StackSet], index: &'a Index) -> Self {
        let (mut selections, mut listed) = (BTreeMap::new(), Vec::new());
        for name in sets.iter().map(|set| index.name_of(&set.reference)) {
            selections.entry(name).or_insert_with(|| {
                let selection = Selection::of(sets, index, name);
                let followed = index.refs.get(name).filter(|followed| followed.patterns == selection.digest());
                listed.extend(followed.map(|followed| (name, &followed.folders)));
                (selection, followed.is_some())
            });
        }
        let live = view.followers.iter().filter_map(|it| Some((it.name(), it.place(view.name(), index)?))).collect();
        let mut layout = Self { view, selections: Rc::new(selections), live: Rc::new(live), drafts: BTreeMap::new() };
        for (name, folders) in listed {
            folders.iter().for_each(|(path, folder)| layout.put(name, path, Some(folder)));
        }
        layout
    }

    /// Adds or replaces a folder, or else takes it out.
    pub(super) fn put(&mut self, reference: &str, path: &'a str, folder: Option<&'a Folder>) {
        let place = Place { reference: reference.into(), folder: path.into() };
        let listed = self.selections.get(reference).filter(|(_, is_listed)| *is_listed);
        match listed.and_then(|(selection, _)| selection.set_of(path)).zip(folder) {
            Some((set, folder)) => self.drafts.insert(place, Rc::new(Draft::read(self.view.name(), set, path, folder))),
            None => self.drafts.remove(&place),
        };
    }

    /// Whether a change of this path on this ref may add a folder that is to have a Stack.
    pub(super) fn may_select(&self, reference: &str, path: &str) -> bool {
        let folder = path.rsplit_once('/').map_or(".", |(folder, _)| folder);
        let selects = |selection: &Selection| [path, folder].iter().any(|it| selection.set_of(it).is_some());
        self.selections.get(reference).is_some_and(|(selection, _)| path.is_empty() || selects(selection))
    }

    pub(super) fn places(&self) -> impl Iterator<Item = &Place> {
        self.drafts.keys()
    }

    pub(super) fn has(&self, place: &Place) -> bool {
        self.drafts.contains_key(place)
    }

    pub(super) fn draft(&self, place: &Place) -> Option<&Draft<'a>> {
        self.drafts.get(place)?.as_ref().as_ref().ok()
    }

    /// The name of the Stack that applies this folder now.
    pub(super) fn stack_at(&self, place: &Place) -> Option<&'a str> {
        self.live.iter().find(|(_, own)| *own == place).map(|(name, _)| *name)
    }

    /// Whether it is certain that the folder is not there, or is not selected.
    fn is_gone(&self, place: &Place) -> bool {
        !self.has(place) && self.selections.get(place.reference.as_str()).is_none_or(|(_, is_listed)| *is_listed)
    }

    fn claimants<'s>(&'s self, name: &'s str) -> impl Iterator<Item = &'s Place> {
        self.drafts
            .iter()
            .filter(move |(_, draft)| draft.as_ref().as_ref().is_ok_and(|it| it.name == name))
            .map(|it| it.0)
    }

    /// The Stacks of this Repository's own whose folders are gone, and which no other folder carries on.
    pub(super) fn abandoned(&self) -> impl Iterator<Item = (&'a str, &Place)> {
        let live = self.live.iter().map(|(name, place)| (*name, place));
        live.filter(|(name, place)| {
            let is_carried_on = || self.claimants(name).any(|heir| self.carries_on(heir, place));
            self.is_gone(place) && self.made(name).is_some() && !is_carried_on()
        })
    }

    /// The Stack, if this Repository or an earlier one of its name has made it, and nobody has released it.
    fn made(&self, name: &str) -> Option<&'a Object<'a>> {
        let stack = self.view.following_stack(name)?.object;
        let is_labelled = stack.label(names::REPOSITORY_LABEL).is_some_and(|label| label == self.view.name());
        self.view.own_stack(name).or(Some(stack).filter(|_| is_labelled && stack.label("controller-uid").is_some()))
    }

    /// Whether the folder at `heir` is meant to have the state of the one that was at `old`, and does not merely give
    /// the same name. Either it says that name, or it is the same folder and its entry has another `ref` now.
    fn carries_on(&self, heir: &Place, old: &Place) -> bool {
        let is_same_line = heir.reference == old.reference || !self.selections.contains_key(old.reference.as_str());
        is_same_line && (heir.folder == old.folder || self.draft(heir).is_some_and(Draft::pins_name))
    }

    /// The manifest of the Stack of the folder at `place`. The error is in sentences.
    pub(super) fn stack(&self, place: &Place) -> Result<Value, String> {
        let draft = self.drafts.get(place).ok_or("It is not selected.")?.as_ref().as_ref();
        let draft = draft.map_err(|cause| sentence(cause))?;
        self.check_name(place, draft)?;
        self.manifest(place, draft)
    }

    pub(super) fn manifest(&self, place: &Place, draft: &Draft) -> Result<Value, String> {
        let made = draft.manifest(self.view.name(), &self.upstream(place, draft)?, self.view.settings);
        made.map_err(|error| sentence(&format!("The template and terrace.yaml give no valid Stack: {error}")))
    }

    fn check_name(&self, place: &Place, draft: &Draft) -> Result<(), String> {
        let (view, name) = (self.view, draft.name.as_str());
        let rename = "Give this folder another, as metadata.name in terrace.yaml.";
        if view.own_stack(name).is_some() {
            match self.live.get(name) {
                Some(own) if own == place => {
                    let pins = |other: &&Place| {
                        other.reference == place.reference && self.draft(other).is_some_and(Draft::pins_name)
                    };
                    return match self.claimants(name).filter(|other| *other != place).find(pins) {
                        Some(rival) => Err(format!(
                            "Folder {} has the name of its Stack {name} too, so the Stack waits. Give one of the two \
                             folders another name, as metadata.name in terrace.yaml.",
                            rival.folder
                        )),
                        None => Ok(()),
                    };
                }
                // Its old folder holds something else now, under another name.
                Some(own) if self.draft(own).is_some_and(|it| it.name != name) && self.carries_on(place, own) => {}
                Some(own) if !self.is_gone(own) => {
                    return Err(format!("The name {name} is that of the Stack of folder {}. {rename}", own.folder));
                }
                Some(own) if !self.carries_on(place, own) => {
                    return Err(format!(
                        "It would take the state of Stack {name}, whose folder was {} on {}. If that is meant, say \
                         metadata.name: {name} in terrace.yaml, on that ref. If not, give it another name there.",
                        own.folder, own.reference
                    ));
                }
                _ => {}
            }
        } else if let Some(other) = view.related.find(API_VERSION, "Stack", name) {
            let own_label = other.label(names::REPOSITORY_LABEL).is_some_and(|label| label == view.name());
            let which = if own_label { format!("-l {}={}", names::REPOSITORY_LABEL, view.name()) } else { name.into() };
            return Err(format!(
                "Stack {name} exists, and this Repository has not made it. To hand it over with its state, run `kubectl \
                 label stack {which} -n {} --overwrite controller-uid={}`. Or exclude the folder.",
                view.namespace(),
                view.parent.metadata.uid
            ));
        }
        if let Some(rival) = self.claimants(name).find(|other| *other != place) {
            return Err(format!("Folder {} gives its Stack the name {name} too. {rename}", rival.folder));
        }
        if let Some((earlier, _)) = self.live.iter().find(|(other, own)| **other != name && *own == place) {
            return Err(format!(
                "Stack {earlier} applies this folder, and a Stack {name} would create its resources again. Keep the name \
                 {earlier}, as metadata.name in terrace.yaml, or delete that Stack first."
            ));
        }
        if draft.pins_name() || view.own_stack(name).is_some() {
            return Ok(());
        }
        // A move can take several pushes, or an edit of the patterns, so any Stack without a folder may be this one's.
        match self.abandoned().find(|(earlier, _)| self.made(earlier).is_some_and(may_have_resources)) {
            Some((earlier, old)) => Err(format!(
                "It may be folder {}, moved, and a new Stack would create its resources again. If so, keep the state with \
                 metadata.name: {earlier} in terrace.yaml. If not, say metadata.name: {name} there, or delete or \
                 release Stack {earlier}.",
                old.folder
            )),
            None => Ok(()),
        }
    }

    /// The Stacks of the folders that a Terragrunt unit depends on. Terragrunt itself reads a folder that has none.
    fn upstream(&self, place: &Place, draft: &Draft) -> Result<Vec<&str>, String> {
        let unknown = &draft.folder.unknown_dependencies;
        if !unknown.is_empty() && !draft.lists_needs() {
            return Err(format!(
                "Its dependencies cannot be worked out: {} List their Stacks as spec.needs in terrace.yaml.",
                sentence(unknown)
            ));
        }
        let mut stacks = Vec::new();
        for folder in &draft.folder.dependencies {
            let theirs = Place { reference: place.reference.clone(), folder: folder.clone() };
            match self.stack_at(&theirs).or_else(|| self.draft(&theirs).map(|draft| draft.name.as_str())) {
                None if self.has(&theirs) => {
                    return Err(format!("It depends on folder {folder}, which has no Stack yet."));
                }
                name => stacks.extend(name),
            }
        }
        Ok(stacks)
    }
}

/// The count is still 0 while a first apply runs, and after one has crashed.
fn may_have_resources(stack: &Object) -> bool {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Counted {
        resource_count: u64,
        untracked: Option<IgnoredAny>,
    }
    let is_empty =
        stack.status::<Counted>().is_ok_and(|status| status.resource_count == 0 && status.untracked.is_none());
    !is_empty || matches!(upstream::state_of(stack), None | Some(Reason::Running | Reason::Interrupted))
}
