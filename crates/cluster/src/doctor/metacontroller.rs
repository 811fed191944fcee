//! Judges Metacontroller by its workload. Its version and its flags show nowhere else.

use kube::{ResourceExt, api::DynamicObject};
use serde::Deserialize;
use terrace_core::api::names::SHARD_LABEL;

use super::{
    finding::{
        Finding, Seen,
        Verdict::{Fail, Unknown, Warn},
        pass,
    },
    reading::major_and_minor,
    served::Served,
};
use crate::objects::{kind_of, read};

const NEEDS: &str = "Terrace needs Metacontroller 4.15 or later, with its default apply strategy.";
const DEFAULT_RATE: f64 = 5.0;

pub(super) fn is_installed(served: &Served) -> Seen<()> {
    match "compositecontrollers" {
        resource if served.is_going(resource) => Err(Fail
            .because("Metacontroller's CRDs are being deleted.", "Once they are gone, install it and Terrace again.")),
        resource if served.has(resource) => Ok(()),
        _ => Err(Fail.because("Metacontroller's CRDs are not installed.", format!("Install it. {NEEDS}"))),
    }
}

/// The check `metacontroller` says why there is no process to look at.
pub(super) fn found(process: &Seen<Process>) -> Seen<&Process> {
    process.as_ref().map_err(|_| Unknown.because("Cannot see it without Metacontroller's workload.", ""))
}

pub(super) fn setting(process: &Seen<Process>, judge: impl Fn(&Process) -> Finding) -> Seen<Finding> {
    found(process).map(judge)
}

#[derive(Clone, Debug)]
pub(super) struct Process {
    /// As kubectl takes it.
    workload: String,
    /// The namespace and the name of its ServiceAccount.
    pub(super) account: (String, String),
    is_ready: bool,
    /// Whether it is one of those that Terrace installs beside the user's own.
    is_shard: bool,
    image: String,
    words: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Container {
    image: String,
    command: Vec<String>,
    args: Vec<String>,
}

/// What follows the registry and the path, without a digest.
fn name_and_tag(image: &str) -> (&str, &str) {
    let last = image.split('@').next().unwrap_or_default().rsplit('/').next().unwrap_or_default();
    last.split_once(':').unwrap_or((last, ""))
}

impl Process {
    /// The process that `workload` runs, if it is Metacontroller.
    fn of(workload: &DynamicObject) -> Option<Self> {
        let containers: Vec<Container> = read(&workload.data["spec"]["template"]["spec"]["containers"]);
        let Container { image, command, args } =
            containers.into_iter().find(|container| name_and_tag(&container.image).0.starts_with("metacontroller"))?;
        let (kind, namespace) = (kind_of(workload).to_lowercase(), workload.namespace().unwrap_or_default());
        let account = workload.data["spec"]["template"]["spec"]["serviceAccountName"].as_str().unwrap_or("default");
        Some(Self {
            workload: format!("{kind}/{} -n {namespace}", workload.name_any()),
            account: (namespace, account.into()),
            is_ready: read::<i64>(&workload.data["status"]["readyReplicas"]) > 0,
            is_shard: workload.labels().contains_key(SHARD_LABEL),
            image,
            words: command.iter().chain(&args).flat_map(|word| word.split_whitespace()).map(String::from).collect(),
        })
    }

    pub(super) fn all(workloads: &[DynamicObject]) -> Vec<Self> {
        workloads.iter().filter_map(Self::of).collect()
    }

    /// Of several, it takes the user's own, and one that is ready.
    pub(super) fn find(workloads: &[DynamicObject]) -> Seen<Self> {
        Self::all(workloads).into_iter().min_by_key(|process| (process.is_shard, !process.is_ready)).ok_or_else(|| {
            Unknown.because(
                "Cannot see Metacontroller: no Deployment or StatefulSet has an image of that name.",
                format!("If it runs elsewhere, check it there. {NEEDS}"),
            )
        })
    }

    /// The last value, in any of the forms that Go's flags take.
    fn flag(&self, name: &str) -> Option<&str> {
        self.words.iter().enumerate().rev().find_map(|(index, word)| {
            match word.strip_prefix('-')?.trim_start_matches('-').strip_prefix(name)? {
                "" => self.words.get(index + 1).map(String::as_str),
                rest => rest.strip_prefix('='),
            }
        })
    }

    pub(super) fn running(&self) -> Finding {
        let workload = &self.workload;
        if self.is_ready {
            return pass(format!("It runs as {workload}."));
        }
        Fail.because("It has no ready Pod.", format!("See `kubectl describe {workload}`."))
    }

    /// Two processes that run one controller share its finalizer, and so would both serve its parents.
    pub(super) fn keeps_to_its_shard(&self) -> Seen<()> {
        let workload = &self.workload;
        if self.flag("target-label-selector").is_none_or(str::is_empty) {
            let fix = format!("Give it --target-label-selector=!{SHARD_LABEL}.");
            return Err(Fail.because(format!("{workload} runs the controllers of all shards."), fix));
        }
        if self.is_shard && !self.is_ready {
            return Err(Fail.because("A shard has no ready Pod.", format!("See `kubectl describe {workload}`.")));
        }
        Ok(())
    }

    pub(super) fn version(&self) -> Finding {
        let tag = name_and_tag(&self.image).1;
        match major_and_minor(tag) {
            Some(numbers) if numbers >= (4, 15) => pass(format!("Its image is {tag}.")),
            Some(_) => Fail.because(format!("Its image is {tag}, which is too old."), format!("Upgrade it. {NEEDS}")),
            None => Unknown.because(format!("Cannot see a version in {}.", self.image), NEEDS),
        }
    }

    pub(super) fn apply_strategy(&self) -> Finding {
        let fix = format!("Remove --apply-strategy from {}.", self.workload);
        match self.flag("apply-strategy") {
            None | Some("dynamic-apply") => pass("It is dynamic-apply, the default."),
            Some(other) if other.contains('$') => Unknown.because(format!("Cannot see the value of {other}."), NEEDS),
            Some(other) => {
                Fail.because(format!("It is {other}, under which a Job's name keeps no two decisions apart."), fix)
            }
        }
    }

    /// Every sync costs a request, so the rate bounds how soon a restart is over.
    pub(super) fn request_rate(&self, parents: usize) -> Finding {
        let fix = format!("Give {} higher limits, such as --client-go-qps=100 --client-go-burst=200.", self.workload);
        let given = self.flag("client-go-qps");
        let Some(rate) = given.map_or(Some(DEFAULT_RATE), |it| it.parse().ok()) else {
            return Unknown.because(format!("Cannot see the value of {}.", given.unwrap_or_default()), fix);
        };
        let rate = if rate == 0.0 { DEFAULT_RATE } else { rate };
        let message = format!("It may make {rate} requests a second");
        let seconds = f64::from(u32::try_from(parents).unwrap_or(u32::MAX)) / rate;
        if rate < 0.0 {
            pass("It has no limit of its own.")
        } else if seconds > 60.0 {
            Fail.because(format!("{message}, so one sync of all {parents} objects takes {seconds:.0} seconds."), fix)
        } else if rate <= DEFAULT_RATE {
            Warn.because(format!("{message}, so busy objects will wait for each other."), fix)
        } else {
            pass(format!("{message}."))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::{super::finding::Verdict::Pass, *};
    use crate::objects::parse;

    fn process(image: &str, arguments: &[&str]) -> Seen<Process> {
        let pod = json!({"containers": [{"image": "proxy:1.0"}, {"image": image, "args": arguments}]});
        Process::find(&parse(json!([{"metadata": {"name": "x"}, "spec": {"template": {"spec": pod}}}])))
    }

    #[test]
    fn what_is_absent_is_no_pass() {
        let is_there = |name| is_installed(&Served::sample(&[name])).is_ok();
        assert_eq!(["other", "compositecontrollers!", "compositecontrollers"].map(is_there), [false, false, true]);
        assert_eq!(process("metacontroller/other:4.15.0", &[]).unwrap_err().result, Unknown);
        assert_eq!(process("metacontroller", &[]).unwrap().running().result, Fail);
    }

    #[test]
    fn the_version_is_the_images_tag() {
        let version = |end| process(&format!("r.example:5000/metacontroller{end}"), &[]).unwrap().version().result;
        let ends = [":v4.15.0", ":v5.0.1-distroless@sha256:0", ":v4.9.30", ":latest", "@sha256:0"];
        assert_eq!(ends.map(version), [Pass, Pass, Fail, Unknown, Unknown]);
    }

    #[test]
    fn flags_are_read_in_every_form() {
        for (arguments, parents, expected) in [
            (&[][..], 10, [Pass, Warn]),
            (&[], 301, [Pass, Fail]),
            (&["--apply-strategy=server-side-apply", "--client-go-qps", "50"], 301, [Fail, Pass]),
            (&["-apply-strategy", "server-side-apply", "--apply-strategy=dynamic-apply"], 0, [Pass, Warn]),
            (&["--apply-strategy=$(HOW)", "--client-go-qps=$(RATE)"], 0, [Unknown, Unknown]),
            (&["--apply-strategy-other=x", "--client-go-qps=-1"], 9999, [Pass, Pass]),
        ] {
            let process = process("metacontroller", arguments).unwrap();
            assert_eq!(
                [process.apply_strategy().result, process.request_rate(parents).result],
                expected,
                "{arguments:?}"
            );
        }
    }
}
