images:
  # The hook's, from which runner Pods also copy the binary. None is published: build and push one.
  terrace: terrace:local
  # For Stacks that name no image. Empty means the hook's default.
  opentofu: ""
  terraform: ""
  # For Releases with a chart. Empty means the hook's default.
  helm: ""

# Where the hook runs, whatever the release's namespace is.
namespace:
  name: terrace-system
  # The release's own namespace is never created: Helm needs it beforehand.
  create: true

hook:
  replicas: 2
  # Names of Secrets. A runner Pod needs its own, in its Stack's namespace.
  imagePullSecrets: []
  # If set, it replaces the shipped requests.
  resources: {}
  # More variables, such as {name: TERRACE_LOG, value: warn}.
  env: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""

# More kinds for `resources`, such as {apiVersion: cert-manager.io/v1, resource: certificates}. Metacontroller gets the
# rights to write them. Install a kind's CRD first: a missing one stops the whole controller.
childKinds:
  releases: []
  environments: []

# The kinds that `waitFor` may name, such as {apiVersion: apps/v1, kind: Deployment, resource: deployments}.
# Metacontroller gets the rights to watch them. A list replaces the hook's default one, so repeat what you want of that.
relatedKinds: []

# Lets Stacks take their sources from Flux: its kinds become related ones, and runners may read them.
flux:
  enabled: false

# For a large cluster: Pods leave the related kinds, and a restart is quicker. Give Metacontroller the settings in
# manifests/overlays/large/metacontroller.yaml too.
large:
  enabled: false

# More Metacontrollers, each for a share of the namespaces, such as {name: b}. An entry may also have `resources`, and
# `drain: true` before it is removed. Read docs/shards.md first: your own Metacontroller needs a flag.
shards: []

# TLS, a token and a NetworkPolicy for the hook. It needs Metacontroller 4.16 or later. You create the two Secrets.
tls:
  enabled: false
  # With tls.crt, tls.key and ca.crt, for the host terrace.<namespace.name>.
  secretName: terrace-tls
  # With the key `token`. Empty means no token.
  tokenSecretName: terrace-token
  networkPolicy: true

# Turning one off does not delete it from a cluster that has it.
admissionPolicies:
  namespaceGuard: true
  environmentGuard: true
  crdGuard: true
  restoreGuard: true
  signatureGuard: true
  # Without it, whoever can write a ConfigMap can forge a Repository's commits and reviews.
  repositoryGuard: true

# Requires the verb `approve` of whoever approves a plan or loosens a policy. See docs/approval.md.
approvers:
  enabled: false

metacontroller:
  serviceAccount:
    # This name also covers metacontroller-metacontroller-helm, the account of Metacontroller's own chart.
    name: metacontroller
    namespace: metacontroller
  # For the shards. Empty means the version that Terrace is tested with.
  image: ""
  # More ClusterRoles that the RoleBindings in Environments may name.
  bindableRoles: []

runner:
  # Existing namespaces that get the runner's identity. An Environment makes its own.
  namespaces: []
  # For those ServiceAccounts, as for a cloud's workload identity.
  serviceAccountAnnotations: {}
  # The user and group of runs: a number, or `assigned` on OpenShift. Empty means 65534.
  user: ""
  # The ephemeral storage that runs request, such as 4Gi on GKE Autopilot. Empty means none.
  storage: ""

deployer:
  # Existing namespaces that get the identity which applies charts. An Environment makes its own.
  namespaces: []

# Events, and messages about held plans, failures, drift and finished changes. It shares the hook's image,
# imagePullSecrets, nodeSelector and tolerations.
notifier:
  enabled: false
  # The `receivers` and `routes` of docs/notifications.md. Without any, it writes only Events.
  config: {}
  # You create this Secret. It has each receiver's URL under the receiver's name.
  secretName: terrace-notifier
  # If set, it replaces the shipped requests.
  resources: {}
  # Variables, such as {name: HTTPS_PROXY, value: "http://proxy:3128"}.
  env: []
