//! Compares one value three ways: as it was agreed, as it really is, and as the plan wants it.
//!
//! Only a part that the plan changes counts. If that part is no longer as it was agreed, the plan overwrites a hand
//! edit. If the plan wants it to be something other than was agreed, the module demands that. Both can be true.

use std::collections::{BTreeMap, BTreeSet};

use super::{declarations::Setting, shape::Shape};

/// What the module wants of a change, beyond putting things back as they were. A later one outranks an earlier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Demand {
    #[default]
    Nothing,
    /// A file that an earlier run wrote into its own Pod.
    LostFile,
    /// The very change that was applied before, and that did not take.
    Recurring,
    /// A value that is known only after the apply. It may be new, or may just follow another change or the clock.
    Uncertain,
    /// A known value that is not the agreed one, or a resource that comes or goes.
    NewValue,
}

/// Why a plan changes something.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Why {
    pub undoes_hand_edit: bool,
    pub demand: Demand,
}

impl Why {
    pub fn new(undoes_hand_edit: bool, demand: Demand) -> Self {
        Self { undoes_hand_edit, demand }
    }

    #[must_use]
    pub fn and(self, other: Self) -> Self {
        Self::new(self.undoes_hand_edit || other.undoes_hand_edit, self.demand.max(other.demand))
    }
}

pub(super) fn compare(agreed: &Shape, real: &Shape, wanted: &Shape, setting: &Setting) -> Why {
    use Shape::{Blank, List, Map, Unknown};
    match (real, wanted) {
        _ if real == wanted => Why::default(),
        (_, Unknown) if matches!(setting, Setting::Expression) => Why::new(agreed != real, Demand::Uncertain),
        // The provider computes it, so nobody has edited it and nobody wants it.
        (_, Unknown) => Why::default(),
        (Map(_) | Blank, Map(_) | Blank) if matches!(agreed, Map(_) | Blank) => {
            let names: BTreeSet<&str> = real.names().chain(wanted.names()).collect();
            let field = |name| compare(agreed.get(name), real.get(name), wanted.get(name), &setting.within(name));
            let why = names.into_iter().map(field).fold(Why::default(), Why::and);
            // An empty block has no field that could show its coming or going.
            if real.names().chain(wanted.names()).next().is_none() { compare_whole(agreed, real, wanted) } else { why }
        }
        (List(_) | Blank, List(_) | Blank) if matches!(agreed, List(_) | Blank) => {
            compare_items(agreed.items(), real.items(), wanted.items(), setting)
        }
        _ => compare_whole(agreed, real, wanted),
    }
}

fn compare_whole(agreed: &Shape, real: &Shape, wanted: &Shape) -> Why {
    Why::new(agreed != real, if wanted == agreed { Demand::Nothing } else { Demand::NewValue })
}

/// A plan shows sets as lists, in an order that shifts with their content, so items are matched by content first.
fn compare_items(agreed: &[Shape], real: &[Shape], wanted: &[Shape], setting: &Setting) -> Why {
    if wanted == agreed {
        return Why::new(true, Demand::Nothing);
    }
    let [agreed, real, wanted] = [agreed, real, wanted].map(|items| items.iter().collect::<Vec<_>>());
    let (leaving, coming) = (without(&real, &wanted), without(&wanted, &real));
    let staying = without(&real, &leaving);
    let is_reordered = staying != without(&wanted, &coming);
    let was_reordered_by_hand =
        without(&agreed, &without(&agreed, &staying)) != without(&staying, &without(&staying, &agreed));
    let order =
        Why::new(is_reordered && was_reordered_by_hand, if is_reordered { Demand::NewValue } else { Demand::Nothing });
    let (was_shortened_by_hand, agreed) = (real.len() < agreed.len(), without(&agreed, &staying));
    let (added_by_hand, new) = (without(&leaving, &agreed), without(&coming, &agreed));
    // An item that was removed by hand may come back in another form, as a rule does with a new description.
    let puts_item_back = new.len() < coming.len() || (was_shortened_by_hand && !new.is_empty());

    // Where items are changed in place, their attributes tell an edit from a computed value that has moved.
    let originals = if added_by_hand.is_empty() { &leaving } else { &agreed };
    if !puts_item_back && leaving.len() == coming.len() && originals.len() == leaving.len() {
        let item = |index: usize| compare(originals[index], leaving[index], coming[index], setting);
        return (0..leaving.len()).map(item).fold(order, Why::and);
    }
    let has_unknown = new.iter().any(|item| item.has_unknown());
    let may_put_item_back = has_unknown && !without(&agreed, &leaving).is_empty();
    let demand = if has_unknown {
        Demand::Uncertain
    } else if !new.is_empty() || added_by_hand.len() < leaving.len() {
        Demand::NewValue
    } else {
        Demand::Nothing
    };
    order.and(Why::new(!added_by_hand.is_empty() || puts_item_back || may_put_item_back, demand))
}

/// `items` in their order, less one of them for each equal item of `others`.
fn without<'a>(items: &[&'a Shape], others: &[&Shape]) -> Vec<&'a Shape> {
    let mut counts: BTreeMap<&Shape, usize> = BTreeMap::new();
    for other in others {
        *counts.entry(other).or_default() += 1;
    }
    let mut left = Vec::new();
    for item in items {
        match counts.get_mut(item) {
            Some(count) if *count > 0 => *count -= 1,
            _ => left.push(*item),
        }
    }
    left
}
