//! Defines what is reported while an object or a log is followed.

use std::sync::Arc;

use crate::{objects::events::Event, parent::Standing};

#[derive(Clone, Debug)]
pub enum Progress {
    /// There is something to wait for. A watch that ends at once does not report this.
    Waiting,
    /// The object stands otherwise than it was last reported to.
    Changed(Standing),
    /// The object no longer exists.
    Gone,
    /// Something has happened to the object or to one of its descendants. Each Event is reported once.
    Event(Event),
    /// A line of a container's log. `source` names the Job or the Pod, and the container, where there may be several.
    Log {
        source: Option<String>,
        line: String,
    },
    /// A container's log is given up.
    LogUnreadable {
        pod: String,
        container: String,
        cause: String,
    },
    /// The user may not watch some kind of descendant, so Events or logs may be missing.
    PartlyHidden {
        cause: String,
    },
    /// The cluster does not answer. It is tried again, and nothing is reported twice.
    ConnectionLost {
        cause: String,
    },
    ConnectionBack,
}

/// The caller's callback. Each log is followed by a task of its own, and they all share it.
pub(crate) type Listener = Arc<dyn Fn(Progress) + Send + Sync>;
