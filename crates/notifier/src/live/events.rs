//! Creates Kubernetes Events.

use k8s_openapi::api::core::v1::Event;
use kube::{Api, Client, api::PostParams};
use tokio::time::timeout;

use super::API_TIMEOUT;
use crate::decide::answer::Answer;

pub(super) async fn create(client: &Client, event: &Event) -> Answer {
    let api = Api::<Event>::namespaced(client.clone(), event.metadata.namespace.as_deref().unwrap_or_default());
    match timeout(API_TIMEOUT, api.create(&PostParams::default(), event)).await {
        Ok(Ok(_)) => Answer::Delivered,
        Ok(Err(kube::Error::Api(status))) => {
            let mut causes = status.details.iter().flat_map(|details| &details.causes);
            let is_namespace_going = status.code == 404 || causes.any(|cause| cause.reason == "NamespaceTerminating");
            // Either the Event exists already, or its namespace would take it along at once.
            if status.reason == "AlreadyExists" || is_namespace_going {
                return Answer::Delivered;
            }
            match status.code {
                // One namespace's quota or policy must not hold up the Events of all others.
                400 | 403 | 422 => Answer::Refused { cause: status.message },
                _ => Answer::away(status.message),
            }
        }
        Ok(Err(error)) => Answer::away(error.to_string()),
        Err(_) => Answer::away("the API server did not answer"),
    }
}
