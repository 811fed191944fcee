//! Finds out whether an Environment waits for a person, on behalf of one of its Stacks or Releases.

use kube::api::DynamicObject;
use terrace_core::api::{environment::MemberStatus, reason::Reason};

use crate::{
    cluster::Cluster,
    objects::{self, RELEASE, STACK, read},
    parent::{End, Parent, namespace_of_environment},
};

/// How a watch of such a member would end. There is none if the Environment can go on by itself, or has failed anyway.
pub(super) async fn holding_up(cluster: &Cluster, environment: &DynamicObject) -> Option<End> {
    let parent = Parent::of(environment);
    match parent.reason() {
        Some(Reason::Waiting) => {}
        Some(Reason::TearingDown) if parent.is_stalled() => {}
        _ => return None,
    }
    let namespace = namespace_of_environment(environment);
    let mut end = None;
    for member in read::<Vec<MemberStatus>>(&environment.data["status"]["resources"]) {
        let said = match member.reason.parse() {
            Ok(Reason::AwaitingApproval) => End::NeedsApproval,
            Ok(Reason::Suspended) => End::Stopped,
            _ => continue,
        };
        // The Environment's status follows its members', so just after an approval it is still the old one.
        let kind = if member.kind == "Stack" { STACK } else { RELEASE };
        let is_still_so = match objects::api(&cluster.client, kind, Some(&namespace)).get(&member.name).await {
            Ok(live) => Parent::of(&live).end(false) == Some(said),
            Err(error) => objects::is_forbidden(&error),
        };
        if is_still_so && end != Some(End::NeedsApproval) {
            end = Some(said);
        }
    }
    end
}
