//! Defines the flags that bear on an answer, which `serve`, `sync`, `explain`, `test` and `validate` share.

use clap::Args;
use terrace_core::api::settings::{self, RelatedKind, RunnerUser, Settings, Storage};

#[derive(Args)]
pub struct SettingsArgs {
    /// Terrace's own image, from which a runner's Pod copies the binary.
    #[arg(long, env = "TERRACE_IMAGE", default_value = settings::DEFAULT_IMAGE)]
    image: String,
    /// The image of a Stack that runs OpenTofu and names none.
    #[arg(long, env = "TERRACE_OPENTOFU_IMAGE", value_name = "IMAGE", default_value = settings::DEFAULT_OPENTOFU_IMAGE)]
    opentofu_image: String,
    /// The image of a Stack that runs Terraform and names none.
    #[arg(long, env = "TERRACE_TERRAFORM_IMAGE", value_name = "IMAGE", default_value = settings::DEFAULT_TERRAFORM_IMAGE)]
    terraform_image: String,
    /// The image whose `helm` renders a Release's chart.
    #[arg(long, env = "TERRACE_HELM_IMAGE", value_name = "IMAGE", default_value = settings::DEFAULT_HELM_IMAGE)]
    helm_image: String,
    /// The user and group that runs have by default. With `assigned`, the cluster chooses them, as OpenShift does.
    #[arg(long, env = "TERRACE_RUNNER_USER", value_name = "ID", default_value_t = RunnerUser::Id(settings::NOBODY))]
    runner_user: RunnerUser,
    /// The ephemeral storage that runs request by default, such as 4Gi. Without this they request none.
    #[arg(long, env = "TERRACE_RUNNER_STORAGE", value_name = "QUANTITY")]
    runner_storage: Option<Storage>,
    /// The kinds that `waitFor` may name, each as APIVERSION/KIND=RESOURCE. Metacontroller must be allowed to list and
    /// watch them.
    #[arg(long, env = "TERRACE_RELATED_KINDS", value_name = "KINDS", value_delimiter = ',')]
    #[arg(default_value = settings::DEFAULT_RELATED_KINDS)]
    related_kinds: Vec<RelatedKind>,
    /// Adds Flux's three kinds of source to the related kinds.
    #[arg(long, env = "TERRACE_WITH_FLUX")]
    with_flux: bool,
    /// Takes Pods out of the related kinds, for a large cluster.
    #[arg(long, env = "TERRACE_WITHOUT_PODS")]
    without_pods: bool,
    /// The most levels of objects and arrays in a request.
    #[arg(long, env = "TERRACE_MAX_DEPTH", value_name = "LEVELS", default_value_t = settings::DEFAULT_MAX_DEPTH)]
    max_depth: usize,
}

impl From<SettingsArgs> for Settings {
    fn from(arguments: SettingsArgs) -> Self {
        let mut settings = Self::default();
        settings.image = arguments.image;
        settings.opentofu_image = arguments.opentofu_image;
        settings.terraform_image = arguments.terraform_image;
        settings.helm_image = arguments.helm_image;
        settings.runner_user = arguments.runner_user;
        settings.runner_storage = arguments.runner_storage;
        settings.related_kinds = arguments.related_kinds;
        settings.max_depth = arguments.max_depth;
        let settings = if arguments.with_flux { settings.with_flux() } else { settings };
        if arguments.without_pods { settings.without_pods() } else { settings }
    }
}
