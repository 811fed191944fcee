//! The repository, its three Stacks and their account.

use crate::support::{aws::Aws, *};

pub struct Shop<'a> {
    pub space: &'a Space,
    pub aws: Aws,
    pub network: Stack<'a>,
    pub database: Stack<'a>,
    pub application: Stack<'a>,
    /// The id of the network's VPC.
    pub vpc: String,
}

impl<'a> Shop<'a> {
    /// Returns once all three are applied. `engines` are those of the network, the database and the application.
    /// Only the network checks its repository unprompted.
    pub fn create(space: &'a Space, database_module: &str, application_module: &str, engines: [&str; 3]) -> Self {
        let aws = Aws::start(space);
        let common = include_str!("modules/common.tf");
        let files = [
            ("journal/main.tf", include_str!("modules/journal/main.tf")),
            ("network/main.tf", include_str!("modules/network/main.tf")),
            ("network/common.tf", common),
            ("database/main.tf", database_module),
            ("database/common.tf", common),
            ("application/main.tf", application_module),
            ("application/database.tf", include_str!("modules/application/database.tf")),
            ("application/common.tf", common),
        ];
        git::commit(&space.name, &files);

        let shared = with(git::tracking(space, &space.name), Aws::runner(space));
        let stack = |name: &str, engine: &str, link: Value| {
            let own = json!({"path": name, "engine": {"name": engine}, "deletionPolicy": "Destroy", "interval": "0s"});
            space.stack(name, with(with(shared.clone(), Aws::backend(name)), with(own, link)))
        };
        // Dependants come first, so that the order of the runs is Terrace's doing.
        let application = stack("application", engines[2], json!({"needs": [{"stack": "database"}]}));
        let subnets = json!({"stack": {"name": "network", "outputs": {"subnet_ids": "subnet_ids"}}});
        let database = stack("database", engines[1], json!({"varsFrom": [subnets]}));
        let network = stack("network", engines[0], json!({"interval": "30s"}));

        let vpc = network.is("Applied")["outputs"]["vpc_id"]["value"].as_str().unwrap().to_string();
        database.is("Applied");
        assert_eq!(application.is("Applied")["outputs"]["retention"]["value"], 7);
        let shop = Self { space, aws, network, database, application, vpc };
        assert_eq!(shop.order_of("create"), ["network", "database", "application"]);
        shop
    }

    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        git::commit(&self.space.name, files)
    }

    /// Prompts `stack` as a person would, and waits for a new run to leave it at `reason`.
    #[track_caller]
    pub fn retry(&self, stack: &Stack, reason: &str) -> Status {
        stack.after(|| _ = self.space.terrace(&["retry", &stack.name]), reason)
    }

    /// The Stacks whose journals have logged `event`, in the order in which they did.
    pub fn order_of(&self, event: &str) -> Vec<String> {
        let mut stacks = Vec::new();
        for line in self.space.log() {
            if let Some(stack) = line.strip_prefix(event) {
                stacks.push(stack.trim().to_string());
            }
        }
        stacks
    }
}
