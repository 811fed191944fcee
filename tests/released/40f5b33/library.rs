//! A program written against the documented library of 40f5b33: every public path, field, variant and trait.

use std::{error::Error, fmt::Debug, hash::Hash, str::FromStr};

use jiff::Timestamp;
use terrace::{
    hook::{self, Answer, Refusal, Route},
    settings::{RelatedKind, Settings},
};

const ANSWER: fn(Route, &[u8], &Settings, Timestamp) -> Result<Answer, Refusal> = hook::answer;

const REQUEST: &str = r#"{
    "parent": {
        "apiVersion": "terrace.dev/v1alpha1", "kind": "Stack",
        "metadata": {"name": "database", "namespace": "shop", "uid": "1", "generation": 1},
        "spec": {"sources": [{"files": {"main.tf": ""}}]}
    },
    "children": {},
    "related": {"ServiceAccount.v1": {"shop/terrace-runner": {
        "apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "terrace-runner", "namespace": "shop"}
    }}}
}"#;

fn ask(route: Route, request: &str, settings: &Settings) -> Result<Answer, Refusal> {
    ANSWER(route, request.as_bytes(), settings, Timestamp::UNIX_EPOCH)
}

#[test]
fn the_types_have_their_traits() {
    fn route<T: Copy + Debug + Eq + Hash + Send + Sync>() {}
    fn answer<T: Debug + Default + Send + Sync>() {}
    fn refusal<T: Error + Send + Sync + 'static>() {}
    fn settings<T: Clone + Debug + Default + Send + Sync>() {}
    fn related_kind<T: Clone + Debug + Eq + FromStr<Err = String> + Send + Sync>() {}
    route::<Route>();
    answer::<Answer>();
    refusal::<Refusal>();
    settings::<Settings>();
    related_kind::<RelatedKind>();
}

#[test]
fn an_answer_has_its_fields_and_follows_the_settings() {
    let mut settings = Settings::default();
    settings.image = String::from("example.com/terrace:1");
    settings.opentofu_image = String::from("example.com/opentofu:1");
    settings.terraform_image = String::from("example.com/terraform:1");
    settings.related_kinds = Vec::<RelatedKind>::from(["apps/v1/Deployment=deployments".parse().unwrap()]);
    settings.max_depth = 64_usize;

    let Answer { body, kind, namespace, name, decision, reason, .. } = ask(Route::Sync, REQUEST, &settings).unwrap();
    let (body, namespace, name): (String, String, String) = (body, namespace, name);
    let words: [&'static str; 3] = [kind, decision, reason];
    assert_eq!(words, ["Stack", "Start", "Running"]);
    assert_eq!([namespace, name], ["shop", "database"]);
    assert!(body.contains("example.com/terrace:1") && body.contains("example.com/opentofu:1"));

    assert!(ask(Route::Finalize, REQUEST, &settings).unwrap().body.contains("finalized"));
    assert!(ask(Route::Customize, REQUEST, &settings).unwrap().body.contains("relatedResources"));
    assert!("Deployment".parse::<RelatedKind>().is_err());
}

#[test]
fn a_refusal_has_its_variants() {
    let mut settings = Settings::default();
    assert!(matches!(ask(Route::Sync, "{", &settings), Err(Refusal::Malformed(_))));
    assert!(matches!(ask(Route::Sync, &REQUEST.replace("Stack", "Other"), &settings), Err(Refusal::UnknownKind)));
    settings.max_depth = 2;
    assert!(matches!(ask(Route::Sync, "[[[]]]", &settings), Err(Refusal::TooDeep { limit: 2_usize, offset: 2_usize })));
    let _: [fn(String) -> Refusal; 2] = [Refusal::Malformed, Refusal::Unsafe];
}
