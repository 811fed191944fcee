//! An AWS account of a test's own, played by moto, for Stacks that use the real AWS provider.

use super::{Space, Value, json, run, with};

pub struct Aws {
    /// The name of its server, for `tests/cluster/aws-server`.
    server: String,
}

impl Aws {
    /// Starts the account, and puts what leads to it in the Secret `aws`.
    ///
    /// The provider is mounted from the node, so `space` must allow that, as one from [`Space::with_world`] does.
    pub fn start(space: &Space) -> Self {
        let mut variables = json!({});
        for line in run("aws-server", &[&space.name]).lines() {
            let (name, value) = line.split_once('=').unwrap();
            variables[name] = value.into();
        }
        space.secret("aws", variables);
        Self { server: space.name.clone() }
    }

    /// The part of a spec that gives its runs the provider and the account, and keeps `/world`.
    ///
    /// The module's `provider "aws"` block must set `skip_metadata_api_check = true`.
    pub fn runner(space: &Space) -> Value {
        let mut runner: Value = serde_json::from_str(&run("aws-server", &["--runner"])).unwrap();
        runner["volumes"].as_array_mut().unwrap().push(space.volumes()[0].take());
        runner["volumeMounts"].as_array_mut().unwrap().push(json!({"name": "world", "mountPath": "/world"}));
        json!({"runner": runner})
    }

    /// The part of a spec that keeps its state in the account, as `NAME.tfstate` in the bucket `states`.
    pub fn backend(name: &str) -> Value {
        let config = json!({
            "bucket": "states", "key": format!("{name}.tfstate"),
            "use_path_style": true, "use_lockfile": true, "skip_metadata_api_check": true,
        });
        json!({"backend": {"type": "s3", "config": config}})
    }

    /// Runs the `aws` command, as a person who reads or edits by hand would. Returns null if it prints nothing.
    #[track_caller]
    pub fn cli(&self, line: &str) -> Value {
        let mut arguments = vec![self.server.as_str(), "--output=json"];
        arguments.extend(line.split(' '));
        let printed = run("aws-server", &arguments);
        if printed.trim().is_empty() { Value::Null } else { serde_json::from_str(&printed).unwrap() }
    }

    /// Makes the account check every request's rights from now on. The Secret `aws` and [`Self::cli`] then have all
    /// rights, and the new Secret `aws-reader` has only those to read.
    pub fn enforce_rights(&self, space: &Space) {
        let variables = space.secret_values("aws");
        let user = |name: &str, actions: Value| {
            let statement = json!({"Effect": "Allow", "Action": actions, "Resource": "*"});
            let policy = json!({"Version": "2012-10-17", "Statement": [statement]});
            self.cli(&format!("iam create-user --user-name {name}"));
            self.cli(&format!("iam put-user-policy --user-name {name} --policy-name own --policy-document {policy}"));
            let key = &self.cli(&format!("iam create-access-key --user-name {name}"))["AccessKey"];
            let own = json!({"AWS_ACCESS_KEY_ID": key["AccessKeyId"], "AWS_SECRET_ACCESS_KEY": key["SecretAccessKey"]});
            with(variables.clone(), own)
        };
        let reading = json!(["iam:Get*", "logs:Describe*", "logs:List*", "s3:Get*", "s3:List*", "sts:Get*"]);
        let (reader, writer) = (user("reader", reading), user("writer", json!(["*"])));
        space.secret("aws-reader", reader);
        space.secret("aws", writer.clone());
        let lines = writer.as_object().unwrap().iter().map(|(name, it)| format!("{name}={}\n", it.as_str().unwrap()));
        let folder = format!("{}/aws-servers/named/{}", std::env::var("CLUSTER_DIR").unwrap(), self.server);
        std::fs::write(format!("{folder}/variables"), lines.collect::<String>()).unwrap();
        let switch = format!("{}/moto-api/reset-auth", variables["AWS_ENDPOINT_URL"].as_str().unwrap());
        ureq::post(switch).content_type("text/plain").send("0").unwrap();
    }

    /// The tags of a VPC, or of anything else in EC2, as an object.
    pub fn tags(&self, id: &str) -> Value {
        let listed = self.cli(&format!("ec2 describe-tags --filters Name=resource-id,Values={id}"));
        let mut tags = json!({});
        for tag in listed["Tags"].as_array().unwrap() {
            tags[tag["Key"].as_str().unwrap()] = tag["Value"].clone();
        }
        tags
    }

    pub fn set_tag(&self, id: &str, key: &str, value: &str) {
        self.cli(&format!("ec2 create-tags --resources {id} --tags Key={key},Value={value}"));
    }

    /// A log group's retention in days: null if it has none, or does not exist.
    pub fn retention(&self, log_group: &str) -> Value {
        self.cli(&format!(
            "logs describe-log-groups --query logGroups[?logGroupName=='{log_group}']|[0].retentionInDays"
        ))
    }

    pub fn set_retention(&self, log_group: &str, days: u32) {
        self.cli(&format!("logs put-retention-policy --log-group-name {log_group} --retention-in-days {days}"));
    }

    pub fn delete_log_group(&self, log_group: &str) {
        self.cli(&format!("logs delete-log-group --log-group-name {log_group}"));
    }

    /// The VPCs, subnets, databases, their subnet groups and log groups, other than those that a new account has.
    pub fn resources(&self) -> Vec<String> {
        let listings = [
            "ec2 describe-vpcs --query Vpcs[?!IsDefault].VpcId",
            "ec2 describe-subnets --query Subnets[?!DefaultForAz].SubnetId",
            "rds describe-db-instances --query DBInstances[].DBInstanceIdentifier",
            "rds describe-db-subnet-groups --query DBSubnetGroups[].DBSubnetGroupName",
            "logs describe-log-groups --query logGroups[].logGroupName",
        ];
        let mut names = Vec::new();
        for listing in listings {
            names.extend(serde_json::from_value::<Vec<String>>(self.cli(listing)).unwrap());
        }
        names
    }
}
