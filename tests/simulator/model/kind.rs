//! The kinds that the API server has: all that a controller declares, and those related ones that a schedule uses.

macro_rules! kinds {
    ($($kind:ident $api_version:literal $resource:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Kind { $($kind),* }

        impl Kind {
            pub const ALL: [Self; [$($resource),*].len()] = [$(Self::$kind),*];
            const NAMES: &[(&str, &str, &str)] = &[$((stringify!($kind), $api_version, $resource)),*];
        }
    };
}

kinds! {
    Stack "terrace.dev/v1alpha1" "stacks",
    Release "terrace.dev/v1alpha1" "releases",
    Job "batch/v1" "jobs",
    ControllerRevision "apps/v1" "controllerrevisions",
    Pod "v1" "pods",
    ConfigMap "v1" "configmaps",
    Secret "v1" "secrets",
    ServiceAccount "v1" "serviceaccounts",
    Deployment "apps/v1" "deployments",
    Namespace "v1" "namespaces",
    PersistentVolumeClaim "v1" "persistentvolumeclaims",
    Service "v1" "services",
    DaemonSet "apps/v1" "daemonsets",
    StatefulSet "apps/v1" "statefulsets",
    HorizontalPodAutoscaler "autoscaling/v2" "horizontalpodautoscalers",
    CronJob "batch/v1" "cronjobs",
    Ingress "networking.k8s.io/v1" "ingresses",
    NetworkPolicy "networking.k8s.io/v1" "networkpolicies",
    PodDisruptionBudget "policy/v1" "poddisruptionbudgets",
    Environment "terrace.dev/v1alpha1" "environments",
    RoleBinding "rbac.authorization.k8s.io/v1" "rolebindings",
    LimitRange "v1" "limitranges",
    ResourceQuota "v1" "resourcequotas",
    Lease "coordination.k8s.io/v1" "leases",
    Proposal "terrace.dev/v1alpha1" "proposals",
    Repository "terrace.dev/v1alpha1" "repositories",
}

impl Kind {
    pub fn api_version(self) -> &'static str {
        Self::NAMES[self as usize].1
    }

    pub fn is_namespaced(self) -> bool {
        !matches!(self, Self::Namespace | Self::Environment)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|names| names.0 == name).map(|index| Self::ALL[index])
    }

    pub fn of_resource(resource: &str) -> Option<Self> {
        Self::NAMES.iter().position(|names| names.2 == resource).map(|index| Self::ALL[index])
    }
}
