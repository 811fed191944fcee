//! The notifier from its shipped manifests, with a stand-in for each service on the node.

#[path = "../notifier/services.rs"]
mod services;

use crate::support::https;

/// It would write Events about the objects of every other test.
mod disruptive {
    use std::{fs, os::unix::fs::symlink, path::PathBuf};

    use super::services::{FORMATS, Service, TOKEN};
    use crate::support::{aws::Aws, manifests::*, modules::*, *};

    const SPACE: &str = "notify";
    const PODS: &str = "app.kubernetes.io/name=terrace-notifier";

    /// It is removed when it is dropped.
    struct Notifier {
        overlay: PathBuf,
        /// In the order of `FORMATS`.
        services: [Service; 4],
    }

    fn system(arguments: &[&str]) -> String {
        kubectl(&[&["--namespace", "terrace-system"], arguments].concat())
    }

    impl Notifier {
        /// Discord gets only the failures of one team. The others get all that happens in the test's namespace.
        fn install(space: &Space) -> Self {
            let services = FORMATS.map(|format| Service::start(format, "10.96.0.1"));
            let names = FORMATS.map(|format| format.to_string().to_lowercase());
            let config = json!({
                "cluster": "test",
                "receivers": names.iter().zip(FORMATS).map(|(name, it)| json!({"name": name, "format": it})).collect::<Value>(),
                "routes": [
                    {"to": ["slack", "teams", "cloudevents"], "namespaces": [space.name]},
                    {"to": ["discord"], "selector": {"matchLabels": {"team": "shop"}}, "notices": ["Failed"]},
                ],
            });
            let mut secrets: Vec<_> =
                names.iter().zip(&services).map(|(name, it)| format!("{name}={}", it.url())).collect();
            secrets.push(format!("ca.crt={}", services.each_ref().map(|it| it.server.certificate.as_str()).concat()));
            let generated = json!({"name": "terrace-notifier", "namespace": "terrace-system"});
            let debug = json!([{"op": "add", "path": "/spec/template/spec/containers/0/env", "value": [{"name": "TERRACE_LOG", "value": "debug"}]}]);
            let kustomization = json!({
                "resources": ["terrace/manifests/notifier"],
                "images": [{"name": "terrace", "newName": "localhost/terrace", "newTag": "test"}],
                "replicas": [{"name": "terrace-notifier", "count": 2}],
                "patches": [{"target": {"kind": "Deployment"}, "patch": debug.to_string()}],
                "configMapGenerator": [with(generated.clone(), json!({"behavior": "replace", "literals": [format!("config.yaml={config}")]}))],
                "secretGenerator": [with(generated, json!({"literals": secrets}))],
            });
            let overlay = PathBuf::from(std::env::var("CLUSTER_DIR").unwrap()).join("notifier");
            fs::create_dir(&overlay).unwrap();
            symlink(PROJECT, overlay.join("terrace")).unwrap();
            fs::write(overlay.join("kustomization.yaml"), kustomization.to_string()).unwrap();
            kubectl(&["apply", "--kustomize", overlay.to_str().unwrap()]);
            let notifier = Self { overlay, services };
            until_true("the first lists", || Self::log().matches(r#""listed""#).count() >= 3);
            notifier
        }

        fn log() -> String {
            let arguments = ["logs", "--namespace", "terrace-system", "--selector", PODS, "--tail=-1"];
            try_run(std::process::Command::new("kubectl").args(arguments), "").unwrap_or_default()
        }

        fn scale(replicas: &str) {
            system(&["scale", "deployment/terrace-notifier", "--replicas", replicas]);
        }

        fn has_ended() {
            until_true("its Pods to go", || system(&["get", "pods", "--selector", PODS, "--output=name"]).is_empty());
        }

        /// The titles that one service has accepted, in order.
        fn titles(&self, service: usize) -> Vec<String> {
            let pointer = ["/text", "/attachments/0/content/body/0/inlines/0/text", "/content", "/data/title"][service];
            let title = |body: &Value| {
                let line = body.pointer(pointer).unwrap().as_str().unwrap().lines().next().unwrap();
                line.trim_matches('*').trim_end_matches(" in test").replace("notify/", "")
            };
            self.services[service].state.lock().unwrap().accepted.iter().map(title).collect()
        }

        /// Waits for the receiver of `CloudEvents` to have `count` of them, and returns the data of the last.
        #[track_caller]
        fn told(&self, count: usize, title: &str) -> Value {
            until(title, || if self.titles(3).len() >= count { Ok(()) } else { Err(format!("{:?}", self.titles(3))) });
            assert_eq!(self.titles(3)[count - 1], title, "{:?}", self.titles(3));
            self.services[3].state.lock().unwrap().accepted[count - 1]["data"].clone()
        }
    }

    impl Drop for Notifier {
        fn drop(&mut self) {
            for service in &self.services {
                service.state.lock().unwrap().is_slow = false;
            }
            if std::thread::panicking() {
                Self::log().lines().filter(|line| !line.contains("DEBUG")).for_each(|line| eprintln!("{line}"));
            }
            kubectl(&["delete", "--kustomize", self.overlay.to_str().unwrap()]);
            Self::has_ended();
            system(&["delete", "configmaps", "--selector=terrace.dev/ledger"]);
            fs::remove_dir_all(&self.overlay).unwrap();
        }
    }

    /// The reasons of the notifier's Events about an object, sorted.
    fn events(namespace: &str, name: &str) -> Vec<String> {
        let all = read(&format!("/api/v1/namespaces/{namespace}/events")).unwrap();
        let is_ours =
            |it: &&Value| it["source"]["component"] == "terrace-notifier" && it["involvedObject"]["name"] == name;
        let ours = all["items"].as_array().unwrap().iter().filter(is_ours);
        let mut reasons: Vec<String> = ours.map(|event| event["reason"].as_str().unwrap().into()).collect();
        reasons.sort();
        reasons
    }

    #[test]
    #[ignore = "needs the test cluster"]
    fn an_apply_and_a_hand_edit_in_aws_are_told_on_both_backends() {
        set_patience(std::time::Duration::from_mins(6));
        let space = Space::with_world("notify-aws");
        let aws = Aws::start(&space);
        let notifier = Notifier::install(&space);
        for (before, name, backend) in [(0, "remote", Aws::backend("remote")), (2, "local", json!({}))] {
            let group = format!(
                "resource \"aws_cloudwatch_log_group\" \"main\" {{\nname = \"{name}\"\nretention_in_days = 7\n}}"
            );
            let spec = with(inline(&format!("{AWS_PROVIDER}{group}")), with(Aws::runner(&space), backend));
            let stack = space.stack(name, spec);
            notifier.told(before + 1, &format!("Stack notify-aws/{name} is applied"));
            aws.set_retention(name, 30);
            stack.trigger();
            let told = notifier.told(before + 2, &format!("Stack notify-aws/{name} has drifted"));
            assert!(told.to_string().contains("aws_cloudwatch_log_group.main"), "{told}");
        }
    }

    #[test]
    #[ignore = "needs the test cluster"]
    fn each_notice_arrives_once_through_an_outage_and_a_restart() {
        let space = Space::with_world(SPACE);
        let stack = space.stack("app", inline(THINGS));
        stack.is("Applied");
        let notifier = Notifier::install(&space);
        let [slow, teams, discord, _] = &notifier.services;

        // The first apply is old history. Teams is away from here until after the restart.
        teams.state.lock().unwrap().is_away = true;
        let held = stack.edit(json!({"vars": {"names": ["b"]}})).is("AwaitingApproval");
        let told = notifier.told(1, "Stack app has a plan to approve");
        assert_eq!(told["plan"], held.plan_id());
        stack.run_again("AwaitingApproval");
        run("sh", &["-c", &format!("{} --yes", told["command"].as_str().unwrap())]);
        assert_eq!(notifier.told(2, "Stack app is applied")["plan"], held.plan_id());
        stack.is("Applied");
        space.remove("b.thing");
        stack.run_again("Applied");
        notifier.told(3, "Stack app has drifted");

        let broken = space.stack("broken", with(inline("<!channel> = @everyone"), json!({"suspend": true})));
        broken.kubectl("label", &["team=shop"]).edit(json!({"suspend": false})).is("Failed");
        notifier.told(4, "Stack broken has failed");
        broken.run_again("Failed");

        // It is told to stop while Slack has a message and has not answered.
        until_true("Slack to catch up", || notifier.titles(0).len() == 4);
        let log = Notifier::log();
        slow.state.lock().unwrap().is_slow = true;
        let release = space.release("web", json!({"image": V1, "resources": [deployment("web", idle())]}));
        until_true("Slack to get the message", || notifier.titles(0).len() == 5);
        Notifier::scale("0");
        until_true("it to begin to stop", || Notifier::log().contains("stopping, once"));
        slow.state.lock().unwrap().is_slow = false;
        Notifier::has_ended();
        assert_eq!(log.matches("this replica notifies now").count(), 1);
        assert!(log.contains("HTTP 503") && !log.contains(TOKEN) && !log.contains(&teams.server.host));

        // Two changes finish while it is down, and its Events expire.
        until_true("the Events", || events(SPACE, "app") == ["Applied", "AwaitingApproval", "Drifted"]);
        assert_eq!(events(SPACE, "broken"), ["Failed"]);
        space.kubectl(&["delete", "events", "--field-selector", "source=terrace-notifier"]);
        release.edit(json!({"image": V1_1})).runs(V1_1);
        release.edit(json!({"image": V2})).runs(V2);
        teams.state.lock().unwrap().is_away = false;
        Notifier::scale("2");
        assert_eq!(notifier.told(6, "Release web is deployed")["version"], V1_1);
        assert_eq!(notifier.told(7, "Release web is deployed")["version"], V2);

        let uid = space.uid("releases", "web");
        let ledger = || system(&["get", "configmaps", "--selector=terrace.dev/ledger", "--output=json"]);
        assert!(ledger().contains(&uid));
        release.delete("background");
        notifier.told(8, "Release web is deleted");
        // An Environment's Events are in `default`, and no route takes this one's namespace.
        let elsewhere = Space::without_namespace("notify-elsewhere");
        let environment = elsewhere.environment(json!({}));
        environment.is("Available");
        until_true("the Environment's Event", || events("default", "notify-elsewhere") == ["Available"]);

        // The pause before Teams is tried again has grown with its outage, to five minutes at most.
        set_patience(std::time::Duration::from_mins(6));
        until_true("every service to catch up", || notifier.titles(0).len() >= 8 && notifier.titles(1).len() >= 8);
        until_true("the ledger to forget the Release", || !ledger().contains(&uid));
        linger();
        assert_eq!(notifier.titles(3).len(), 8);
        assert_eq!([notifier.titles(0), notifier.titles(1)], [notifier.titles(3), notifier.titles(3)]);
        assert_eq!(notifier.titles(2), ["Stack broken has failed"]);
        assert_eq!(discord.server.requests().len(), 1);
        for service in &notifier.services {
            assert_eq!(service.state.lock().unwrap().offences, [""; 0]);
        }
        assert_eq!(events(SPACE, "app"), [""; 0]);
        assert!(events(SPACE, "web").starts_with(&["Deleted", "Deployed", "Deployed"].map(String::from)));
        assert!(!Notifier::log().contains(r#""level":"WARN""#) && !Notifier::log().contains(r#""level":"ERROR""#));
    }
}
