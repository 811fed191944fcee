//! Shows that the checks against the descriptions can fail, by planting mistakes in an exchange that passes.

use serde_json::{Value, json};
use terrace_core::{
    api::repository::{CheckState, ForgeKind},
    watcher::forge::Forge,
};

use crate::{
    fakes::{Fake, world::commit},
    support::{
        assert_says,
        description::Description,
        server::{Reply, Request},
        status,
    },
};

type Mistake = fn(&mut Request, &mut Reply);

const MISTAKES: [(Mistake, &str); 8] = [
    (|request, _| request.method = "PUT".into(), "the route is not described"),
    (|request, _| request.url.set_path(&request.url.path().replace("statuses", "states")), "route is not described"),
    (|request, _| request.url.set_query(Some("limit=5")), "the parameter limit"),
    (|request, _| request.body["descripton"] = json!(""), "the field descripton"),
    (|request, _| request.body["description"] = json!(5), "5 is no \"string\""),
    (|request, _| request.body["state"] = json!("broken"), "\"broken\" is none of"),
    (|request, _| request.body = json!({}), "\"state\" is missing"),
    (|_, reply| reply.body = reply.body.replace("description", "summary"), "the field summary"),
];

#[tokio::test]
async fn planted_mistakes_are_found() {
    for kind in [ForgeKind::GitHub, ForgeKind::GitLab] {
        let fake = Fake::start(kind).await;
        fake.client().set_status(&commit(1), "main", "terrace", &status(CheckState::Failure, "no")).await.unwrap();
        let exchange = fake.server.exchanges().pop().unwrap();
        for description in Description::of(kind) {
            for (plant, words) in MISTAKES {
                let (mut request, mut reply) = exchange.clone();
                plant(&mut request, &mut reply);
                assert_says(&description.check(&request, &reply).unwrap_err(), words);
            }
        }
    }
}

#[tokio::test]
async fn a_wrong_field_is_found_deep_in_a_list() {
    for (kind, user) in [(ForgeKind::GitHub, "user"), (ForgeKind::GitLab, "author")] {
        let fake = Fake::start(kind).await;
        fake.world().open(2);
        fake.client().open_pull_requests().await.unwrap();
        let (request, reply) = fake.server.exchanges().pop().unwrap();
        let mut list: Value = serde_json::from_str(&reply.body).unwrap();
        list[1][user]["nickname"] = json!("w");
        for description in Description::of(kind) {
            assert_says(&description.check(&request, &Reply::json(200, &list)).unwrap_err(), "the field nickname");
        }
    }
}
