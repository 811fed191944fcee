//! The graph's layout, which runs in the browser, on shapes that would be slow to make in a cluster.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::{FIXTURES, TERRACE, browser::Browser, browser_at, ui::Ui};

fn item(kind: &str, name: &str, needs: &[String]) -> Value {
    json!({"key": name, "kind": kind, "namespace": "a", "name": name, "needs": needs, "holdsUp": [], "attention": null})
}

/// `expression` has the module's functions, and `items`.
fn with_layout(page: &Browser, items: &[Value], expression: &str) -> Value {
    let module = "import('/assets/parts/layout.js')";
    page.evaluate(&format!("{module}.then(({{groups, layOut, lineage}}, items = {}) => {expression})", json!(items)))
}

#[test]
fn no_two_nodes_share_a_place_and_each_is_right_of_its_needs() {
    let ui = Ui::start(TERRACE, &["--replay", &format!("{FIXTURES}/proposal")]);
    let Some(page) = browser_at(&ui) else { return };
    for seed in 0..30 {
        let (mut random, has_circles) = (fastrand::Rng::with_seed(seed), seed % 3 == 0);
        let size = random.usize(1..40);
        let mut needs_of = |own: usize| -> Vec<String> {
            let candidates = 0..if has_circles { size } else { own };
            candidates
                .filter(|_| random.usize(..size) < 2)
                .map(|need| need.to_string())
                .chain(["missing".into()])
                .collect()
        };
        let items: Vec<Value> = (0..size).map(|own| item("Stack", &own.to_string(), &needs_of(own))).collect();
        let laid_out = with_layout(
            &page,
            &items,
            "Object.fromEntries(layOut(items.toReversed()).map(it => [it.item.key, [it.column, it.row]]))",
        );
        let places: BTreeMap<String, (u32, u32)> = serde_json::from_value(laid_out).unwrap();
        assert_eq!(places.values().collect::<BTreeSet<_>>().len(), size, "seed {seed}");
        for item in items.iter().filter(|_| !has_circles) {
            let needs = item["needs"].as_array().unwrap().iter().filter_map(|need| places.get(need.as_str().unwrap()));
            assert!(needs.into_iter().all(|need| need.0 < places[item["key"].as_str().unwrap()].0), "seed {seed}");
        }
    }

    // A Repository ties nothing together, and what is around a Stack leaves out its siblings.
    let from = |needs: &[&str]| needs.iter().map(ToString::to_string).collect::<Vec<_>>();
    let stacks = [("a-net", &["git"][..]), ("a-db", &["git", "a-net"]), ("a-dns", &["a-net"]), ("b-net", &["git"])];
    let mut items = vec![item("Repository", "git", &[]), item("Release", "a-web", &from(&["a-db"]))];
    items.extend(stacks.map(|(name, needs)| item("Stack", name, &from(needs))));
    let groups = with_layout(
        &page,
        &items,
        "groups(items).map(it => [...it.repositories, ...it.members].map(it => it.key).sort().join(' '))",
    );
    assert_eq!(groups, json!(["a-db a-dns a-net a-web git", "b-net git"]));
    let around = with_layout(&page, &items, "lineage(items, it => it.key === 'a-db').map(it => it.key)");
    assert_eq!(around, json!(["git", "a-web", "a-net", "a-db"]));
}
