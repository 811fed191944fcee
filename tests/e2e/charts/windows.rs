//! Outside a window a chart is only tried out, and the history says what each revision changed.

use super::*;
use crate::releases::windows::{close, closed};

#[test]
#[ignore = "needs the test cluster"]
fn a_chart_is_upgraded_rolled_back_and_removed_only_in_a_window() {
    let space = space("chart-windows");
    let spec = |size: &str, other: &str| {
        let sized = with(config_map("sized"), json!({"data": {"size": size}}));
        let migrate = as_hook(job(&space, "migrate", "true"), "pre-upgrade");
        with(chart_with(json!([sized, config_map(other), migrate])), json!({"windows": closed()}))
    };
    let size = || space.get("configmaps", "sized").map(|map| map["data"]["size"].clone());
    let open = || space.terrace(&["open-window", "release/shop"]);
    let release = space.release("shop", spec("small", "old"));
    release.says("Waiting", "terrace open-window release/shop");
    assert!(size().is_none() && space.names("secrets").is_empty());
    open();
    assert_eq!(deployed_as(&release, 1)["history"][0]["changes"], "Added ConfigMap sized, ConfigMap old.");

    close(&release);
    release.edit(spec("large", "new")).says("Waiting", "waits for a window");
    assert!(size() == Some(json!("small")) && space.get("jobs", "migrate").is_none());
    open();
    let ending = deployed_as(&release, 2)["history"][0].clone();
    let changes = "The values changed. Added ConfigMap new. Changed ConfigMap sized. Removed ConfigMap old.";
    assert_eq!([&ending["changes"], &ending["hooks"]], [changes, "Ran pre-upgrade/migrate."]);
    assert!(ending["windowOpenedBy"].is_string());

    close(&release);
    let (succeeded, said) = terrace_with(&space, "rollback release/shop", "");
    assert!(!succeeded && said.contains("terrace open-window release/shop"), "{said}");
    open();
    space.terrace(&["rollback", "release/shop"]);
    let changes = "The values changed. Added ConfigMap old. Changed ConfigMap sized. Removed ConfigMap new.";
    assert_eq!(release.is("RolledBack")["history"][0]["changes"], changes);

    close(&release);
    release.delete("background").says("Waiting", "The deletion waits for a window");
    assert_eq!(size(), Some(json!("small")));
    open();
    release.is_gone();
    assert_eq!(size(), None);
}
