//! What a comment says, and which plans it counts as shown.

use std::{
    pin::pin,
    task::{Context, Poll, Waker},
};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Written;
use crate::api::{
    proposal::ProposalStatus,
    repository::{Part, PartState, PullReport},
};
use crate::watcher::world::{Cluster, Outcome, Page, Site};

/// Every Proposal has this status, and this text.
struct Planned(Value, String);

impl Cluster for Planned {
    async fn read(&self, _: Page) -> Outcome<Option<String>> {
        Err("A comment needs no page.".into())
    }

    async fn write(&self, _: Page, _: &str) -> Outcome<()> {
        Err("A comment needs no page.".into())
    }

    async fn proposal(&self, _: &str) -> Outcome<Option<ProposalStatus>> {
        Ok(serde_json::from_value(self.0.clone()).ok())
    }

    async fn plan_text(&self, _: &str, _: &str) -> Outcome<Option<String>> {
        Ok(Some(self.1.clone()))
    }

    fn now(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH
    }

    fn log(&self, _: &str) {}
}

fn replacing(text: &str) -> Planned {
    let destructive = json!([{"address": "aws_db_instance.main[\"`@all\"]", "action": "replace"}]);
    let plan = json!({"id": "plan-1", "secret": "text", "heldBy": "the default policy", "destructive": destructive, "warnings": ["/merge 42"]});
    Planned(json!({"plan": plan}), text.into())
}

fn part(name: &str, state: PartState) -> Part {
    let (plan, changes) = ("plan-1".into(), "1 to add, 1 to destroy".into());
    Part {
        name: name.into(),
        state,
        proposal: format!("pr-7-{name}"),
        plan,
        changes,
        is_destructive: true,
        ..Part::default()
    }
}

fn write(cluster: &Planned, detail: &str, parts: Vec<Part>) -> Option<Written> {
    let own = json!({"forge": "GitHub", "secretName": "bot", "reviewsApprove": true, "detail": detail});
    let spec = &serde_json::from_value(json!({"url": "https://github.com/acme/infra", "pullRequests": own})).unwrap();
    let (git, forge) = (Err::<&(), _>(String::new()), Err::<&(), _>(String::new()));
    let site = Site { namespace: "prod", name: "infra", generation: 1, spec, git, forge, cluster };
    let report =
        PullReport { head: "0123456789".into(), summary: "1 to approve".into(), parts, ..PullReport::default() };
    match pin!(super::write(&site, &report, 1)).poll(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(written) => written.unwrap(),
        Poll::Pending => unreachable!("nothing here waits"),
    }
}

#[test]
fn it_shows_the_verdict_the_losses_and_then_the_plan() {
    let written = write(&replacing("-/+ size = 42"), "Full", vec![part("db", PartState::Asks)]).unwrap();
    let expected = r#"<!-- terrace: prod/infra -->
<!-- push 1 -->
### Terrace: 1 to approve

Commit `0123456`, merged into its base · `prod/infra`

| | Result | Changes | Plan |
|---|---|---|---|
| Stack `db` | **Needs approval** | **1 to add, 1 to destroy** | `plan-1` |

#### Stack `db`

- **replace** `` aws_db_instance.main["`@all"] ``

Held by `the default policy`.

```text
 /merge 42
```

<details open><summary>The plan</summary>

```text
-/+ size = 42
```

</details>

An approving review by a writer other than the author approves exactly"#;
    assert!(written.body.starts_with(expected), "{}", written.body);
    assert_eq!(written.plans, [("db".into(), "plan-1".into())].into());
}

#[test]
fn a_summary_has_addresses_and_no_value_or_error() {
    let written = write(&replacing("size = 42"), "Summary", vec![part("db", PartState::Asks)]).unwrap();
    assert!(written.body.contains("aws_db_instance.main") && !written.body.contains("42"), "{}", written.body);

    let condition = json!({"type": "Ready", "status": "False", "reason": "Failed", "message": "42 is too large.", "observedGeneration": 1, "lastTransitionTime": Timestamp::UNIX_EPOCH});
    let failing = Planned(json!({"conditions": [condition]}), String::new());
    let failed = || vec![Part { message: "42 is".into(), plan: String::new(), ..part("db", PartState::Failed) }];
    assert!(write(&failing, "Full", failed()).unwrap().body.contains("42 is too large."));
    assert!(!write(&failing, "Summary", failed()).unwrap().body.contains("42"));
}

#[test]
fn it_keeps_to_the_forges_limit_and_only_a_plan_with_a_row_is_shown() {
    for (count, text) in
        [(1, "é\n".repeat(300_000)), (3, "`".repeat(600_000)), (40, "a line\n".repeat(9000)), (1500, "short".into())]
    {
        let parts = (0..count).map(|number| part(&format!("db-{number}"), PartState::Asks)).collect();
        let Written { body, plans } = write(&replacing(&text), "Full", parts).unwrap();
        assert!((50_000..=65_000).contains(&body.len()), "{} for {count}", body.len());
        assert_eq!(
            (plans.len(), plans.len()),
            (body.matches("| Stack `").count(), body.matches("- **replace**").count())
        );
        assert_eq!(plans.len() < count, body.contains("more do not fit here"));
        assert_eq!(plans.len(), body.matches("run `terrace plan proposal/pr-7-db-").count());
    }
}

#[test]
fn neither_a_denied_plan_nor_one_that_has_been_replaced_is_shown() {
    assert!(write(&replacing(""), "Full", vec![part("db", PartState::Denied)]).unwrap().plans.is_empty());
    let outdated = Part { plan: "plan-0".into(), ..part("db", PartState::Asks) };
    assert!(write(&replacing(""), "Full", vec![outdated]).is_none());
}
