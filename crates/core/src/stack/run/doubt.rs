//! Checks whether a state is the one that the Stack's record knows, and words the doubt if it is not.

use crate::{api::stack::record::StateIdentity, text::plural};

/// How a plan's `heldBy` begins if a doubt holds it.
pub(crate) const HELD_BY_DOUBT: &str = "a doubt about the state";

pub struct Doubt {
    pub text: String,
    /// Whether resources that the record knows of may be missing from this state while they still exist.
    pub may_hide_resources: bool,
}

/// Why `found` is not the state that the record knows. A later serial of the same lineage is no cause for doubt.
pub fn doubt_in(known: Option<&StateIdentity>, found: &StateIdentity) -> Option<Doubt> {
    let (had, has) = (known.map_or(0, |known| known.resources), plural(found.resources, "resource"));
    let (text, may_hide_resources) = match known {
        _ if had == 0
            && found.resources == 0
            && known.is_none_or(|known| known.lineage != found.lineage || known.serial <= found.serial) =>
        {
            return None;
        }
        Some(known) if known.is_lost() && found.resources == 0 => {
            ("it is empty and the record is gone, although this Stack has run before".into(), true)
        }
        None => (format!("it is new to this Stack, and already has {has}"), false),
        Some(known) if known.is_lost() => (format!("it is new to this Stack, and already has {has}"), false),
        Some(known) if known.location != found.location => {
            (format!("it is in another backend or workspace, and has {has} where the last had {had}"), had > 0)
        }
        Some(known) if known.lineage != found.lineage => {
            (format!("it was emptied or replaced, and has {has} where the last had {had}"), had > 0)
        }
        Some(known) if found.serial < known.serial => {
            (format!("it is older than the last: serial {}, not {}", found.serial, known.serial), had > 0)
        }
        Some(_) if found.resources == 0 => (format!("it was emptied; the last had {}", plural(had, "resource")), false),
        Some(_) => return None,
    };
    Some(Doubt { text, may_hide_resources })
}
