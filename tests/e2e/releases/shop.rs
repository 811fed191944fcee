//! `examples/shop.yaml` through its whole life, against a real PostgreSQL.

use crate::support::{manifests::*, *};

const PASSWORD: &str = "it's $(not) a\\secret";

/// Stands for the server that the example's reader already has.
struct Postgres {
    space: Space,
    address: String,
}

impl Postgres {
    fn start() -> Self {
        run("load-test-image", &["postgres"]);
        let space = Space::with_world("shop-postgres");
        let container = json!({
            "image": "localhost/postgres:test", "command": null, "securityContext": {"runAsUser": 65534},
            "env": [{"name": "POSTGRES_USER", "value": "shop"}, {"name": "POSTGRES_PASSWORD", "value": PASSWORD}],
            "startupProbe": {"tcpSocket": {"port": 5432}, "periodSeconds": 1, "failureThreshold": 180},
        });
        space.apply(json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "server"}, "spec": pod(container)}));
        space.kubectl(&["wait", "--for", "condition=Ready", "pod/server", "--timeout", "180s"]);
        let address = space.get("pods", "server").unwrap()["status"]["podIP"].as_str().unwrap().into();
        Self { space, address }
    }

    #[track_caller]
    fn query(&self, sql: &str) -> Vec<String> {
        let rows = self.space.kubectl(&["exec", "server", "--", "psql", "-h/tmp", "-Ushop", "-AtF", " ", "-c", sql]);
        rows.lines().map(String::from).collect()
    }

    fn runs(&self) -> Vec<String> {
        self.query(
            "SELECT direction, script, CASE WHEN succeeded THEN 'ok' ELSE 'failed' END FROM migrations ORDER BY id",
        )
    }

    fn columns(&self) -> Vec<String> {
        self.query("SELECT column_name FROM information_schema.columns WHERE table_name = 'products' ORDER BY 1")
    }
}

fn version(tag: &str) -> String {
    format!("localhost/shop:{tag}")
}

fn apply_the_example(space: &Space, address: &str) {
    run("load-test-image", &["shop"]);
    let example = std::fs::read_to_string(format!("{PROJECT}/examples/shop.yaml"))
        .unwrap()
        .replace("image: busybox", "image: localhost/shop")
        .replace("image: postgres:17-alpine", "image: localhost/postgres:test")
        .replace("postgres.example.com", address);
    space.secret("shop-password", json!({"password": PASSWORD}));
    space.try_kubectl(&["apply", "-f", "-"], &example).unwrap();
}

/// What each of the shop's Pods serves.
fn pages(space: &Space) -> Vec<String> {
    let fetch = |pod: &Value| run("curl", &["-fsS", &format!("{}:8080", pod["status"]["podIP"].as_str().unwrap())]);
    space.pods_of("shop").iter().map(fetch).collect()
}

#[test]
#[ignore = "needs the test cluster"]
fn the_shop_runs_each_migration_once_through_upgrades_failures_and_downgrades() {
    let (postgres, space) = (Postgres::start(), Space::new("shop"));
    apply_the_example(&space, &postgres.address);
    let (database, shop) = (Stack::existing(&space, "database"), Release::existing(&space, "shop"));
    let page = |seconds: u32| format!("The shop uses {}, and waits {seconds} s for it.\n", postgres.address);
    let mut runs = Vec::new();
    let mut has_also_run = |more: &[&'static str]| {
        runs.extend_from_slice(more);
        assert_eq!(postgres.runs(), runs);
    };

    space.kubectl(&["wait", "--for", "condition=Ready", "release/shop", "--timeout", "180s"]);
    has_also_run(&["Install install-1.35.sql ok", "Install analyze.sql ok"]);
    assert_eq!(pages(&space), [page(10), page(10)]);

    // A migration fails on the data, and leaves the old version alone.
    let old = space.processes_of("shop");
    postgres.query("INSERT INTO products (name) VALUES ('teapot')");
    shop.edit(json!({"image": version("1.36")})).says("Failed", "exited with code 3").saying("migrate");
    has_also_run(&["Upgrade 1.35-to-1.36.sql failed"]);
    assert_eq!(space.processes_of("shop"), old);
    assert_eq!(postgres.columns(), ["id", "name"]);

    postgres.query("DELETE FROM products WHERE id = 2");
    shop.trigger().runs(&version("1.36"));
    has_also_run(&["Upgrade 1.35-to-1.36.sql ok", "Upgrade analyze.sql ok"]);
    assert_eq!(image_of(&space, "shop"), version("1.36"));

    // New outputs roll the Pods, and run no Job.
    let old = space.processes_of("shop");
    database.edit(json!({"vars": {"connect_timeout": 20}})).is("Applied");
    until_true("the Pods to be replaced", || space.processes_of("shop").iter().all(|it| !old.contains(it)));
    shop.runs(&version("1.36"));
    assert_eq!(pages(&space), [page(20), page(20)]);
    has_also_run(&[]);

    // The next version migrates, crashes and is rolled back. The database stays migrated.
    let old = space.processes_of("shop");
    shop.edit(json!({"image": version("1.37")})).says("RollingOut", "keeps crashing, with exit code 7");
    shop.edit(json!({"timeout": "15s"})).is("RolledBack").saying("exit code 7");
    has_also_run(&["Upgrade 1.36-to-1.37.sql ok"]);
    assert_eq!(image_of(&space, "shop"), version("1.36"));
    until_true("only the old Pods to be left", || space.processes_of("shop") == old);
    assert_eq!(postgres.columns(), ["id", "name", "price", "stock"]);

    // So asking for the version that already runs is a downgrade.
    shop.edit(json!({"image": version("1.36"), "timeout": "3m"})).runs(&version("1.36"));
    has_also_run(&["Downgrade 1.37-to-1.36.sql ok", "Downgrade analyze.sql ok"]);
    shop.edit(json!({"image": version("1.35"), "downgrade": "Deny"})).is("Denied");
    shop.edit(json!({"downgrade": "Allow"})).runs(&version("1.35"));
    has_also_run(&["Downgrade 1.36-to-1.35.sql ok", "Downgrade analyze.sql ok"]);
    assert_eq!(image_of(&space, "shop"), version("1.35"));
    assert_eq!(postgres.query("SELECT * FROM products"), ["1 teapot"]);

    database.delete("background").says("Waiting", "shop");
    assert_eq!(space.secret_values("shop-database")["PGHOST"], postgres.address);
    shop.delete("background").is_gone();
    database.is_gone();
    until_true("the shop's Pods to go", || space.pods_of("shop").is_empty());
    has_also_run(&[]);
}
