//! Finds out whether an Environment waits for a person, on behalf of one of its Stacks or Releases.

use kube::api::DynamicObject;

use super::super::{
    objects::{self, RELEASE, STACK},
    standing::{Standing, items, namespace_of_environment, text},
};
use crate::cli::{cluster::Connection, output::Exit};

/// How a watch of such a member would end. None if the Environment can go on by itself, or has failed anyway.
pub async fn holding_up(cluster: &Connection, environment: &DynamicObject) -> Option<Exit> {
    let standing = Standing(environment);
    let is_held = standing.reason() == "Waiting" || (standing.reason() == "TearingDown" && standing.is_stalled());
    let namespace = namespace_of_environment(environment);
    let mut exit = None;
    for member in items(&environment.data["status"]["resources"]).iter().filter(|_| is_held) {
        let said = match text(&member["reason"]) {
            "AwaitingApproval" => Exit::NeedsApproval,
            "Suspended" => Exit::No,
            _ => continue,
        };
        // The Environment's status follows its members', so just after an approval it is still the old one.
        let kind = if member["kind"] == "Stack" { STACK } else { RELEASE };
        let is_still_so = match objects::api(&cluster.client, kind, Some(&namespace)).get(text(&member["name"])).await {
            Ok(live) => Standing(&live).exit(false) == Some(said),
            Err(kube::Error::Api(status)) => status.code == 403,
            Err(_) => false,
        };
        if is_still_so && exit != Some(Exit::NeedsApproval) {
            exit = Some(said);
        }
    }
    exit
}
