//! Writes the server's responses to Metacontroller.

use jiff::Timestamp;
use serde::Serialize;

use super::{child::Desired, related::Rules};

pub(crate) fn customize(rules: &Rules) -> serde_json::Result<String> {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Response<'a> {
        related_resources: &'a Rules,
    }
    serde_json::to_string(&Response { related_resources: rules })
}

pub(crate) fn sync<Status: Serialize>(
    desired: &Desired<Status>,
    finalizing: bool,
    now: Timestamp,
) -> serde_json::Result<String> {
    // The children are JSON already, which serde_json would take only after scanning it again.
    let status = serde_json::to_string(&desired.status)?;
    let mut parts = vec![r#"{"status":"#, &status, r#","children":["#];
    for (index, child) in desired.children.iter().enumerate() {
        parts.extend([if index == 0 { "" } else { "," }, child.json()]);
    }
    parts.push("]");
    // Rounded up, so that the timer never fires just short of its moment.
    let seconds = desired.wake_at.map(|at| ((at.duration_since(now).as_secs_f64() * 10.0).ceil() / 10.0).max(0.1));
    let seconds = seconds.as_ref().map(serde_json::to_string).transpose()?;
    parts.extend(seconds.iter().flat_map(|seconds| [r#","resyncAfterSeconds":"#, seconds]));
    // Metacontroller obeys this in the answer to a sync too, and would then add its finalizer again, for ever.
    if finalizing {
        parts.push(if desired.finalized { r#","finalized":true"# } else { r#","finalized":false"# });
    }
    parts.push("}");
    Ok(parts.concat())
}
