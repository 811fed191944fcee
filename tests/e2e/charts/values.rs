//! Values come from the spec, Secrets, ConfigMaps and a Stack's outputs, and a change to any makes a new revision.

use super::*;

#[test]
#[ignore = "needs the test cluster"]
fn each_source_of_values_wins_in_its_order_and_makes_a_revision_when_it_changes() {
    let space = space("chart-values");
    let module = r#"
        variable "host" {}
        output "host" { value = var.host }
        output "ports" { value = [5432, 5433] }
        output "password" {
          value     = "from-the-${"stack"}-hunter2"
          sensitive = true
        }"#;
    let stack = space.stack("database", json!({"sources": [{"files": {"main.tf": module}}], "vars": {"host": "db-1"}}));
    let from = json!([
        {"configMap": {"name": "values"}},
        {"secret": {"name": "values"}},
        {"stack": {"name": "database", "outputs": {"host": "settings.db.host", "ports": "settings.db.ports", "password": "token"}}},
    ]);
    let own = json!({"hooks": false, "settings": {"spec": "spec", "size": null}});
    let release = space.release("shop", with(shop(&space, own), json!({"chart": {"valuesFrom": from}})));
    release.says("Waiting", "ConfigMap values does not exist. Create it, or change spec.chart.valuesFrom");
    space.config_map("values", json!({"values.yaml": "settings: {map: map, later: map, spec: map}"}));
    space.secret("values", json!({"values.yaml": "settings: {later: true, spec: false}"}));
    deployed_as(&release, 1);
    let expected = json!({"colour": "red", "map": "map", "later": true, "spec": "spec", "db": {"host": "db-1", "ports": [5432, 5433]}});
    assert_eq!(
        (settings(&space), &space.secret_values("database")["token"]),
        (expected, &json!("from-the-stack-hunter2"))
    );

    space.kubectl(&["label", "secret", "values", "touched=yes"]);
    linger();
    deployed_as(&release, 1);
    space.secret("values", json!({"values.yaml": "settings: {later: false}"}));
    deployed_as(&release, 2);
    space.config_map("values", json!({"values.yaml": "settings: {map: edited}"}));
    deployed_as(&release, 3);
    stack.edit(json!({"vars": {"host": "db-2"}}));
    deployed_as(&release, 4);
    assert_eq!(
        [&settings(&space)["later"], &settings(&space)["map"], &settings(&space)["db"]["host"]],
        [&json!(false), &json!("edited"), &json!("db-2")]
    );
    assert_hidden(&space, "from-the-stack-hunter2");

    space.secret("values", json!({"values.yaml": "password: [hunter3"}));
    release.says("Failed", "spec.chart.valuesFrom[1]: the key values.yaml of Secret values is not valid YAML");
    stack
        .edit(json!({"deletionPolicy": "Destroy"}))
        .delete("background")
        .says("Waiting", "The destroy waits for the Releases that need this Stack: shop");
}
