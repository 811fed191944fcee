# All that Metacontroller needs to run Terrace, without leader election. Its own manifests grant it everything, so this
# narrows its rights only once that binding is removed.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: terrace-metacontroller
  labels:
    app.kubernetes.io/name: terrace
rules:
# What it watches and reports whatever controllers it runs.
- apiGroups: [metacontroller.k8s.io]
  resources: [compositecontrollers, controllerrevisions, decoratorcontrollers]
  verbs: [list, watch]
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
# The parents. Each is updated to add and remove the finalizer.
- apiGroups: [terrace.dev]
  resources: [environments, proposals, releases, repositories, stacks]
  verbs: [get, list, watch, update]
# Children have blockOwnerDeletion, for which OwnerReferencesPermissionEnforcement asks for `finalizers`.
- apiGroups: [terrace.dev]
  resources:
    [environments/status, environments/finalizers, proposals/status, proposals/finalizers,
     releases/status, releases/finalizers, repositories/status, repositories/finalizers, stacks/status, stacks/finalizers]
  verbs: [update]
# Children. Even one that never changes is read and updated when it is adopted or released.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [get, list, watch, create, update, delete]
# A Release's resources.
- apiGroups: [""]
  resources: [configmaps, persistentvolumeclaims, serviceaccounts, services]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [apps]
  resources: [daemonsets, deployments, statefulsets]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [autoscaling]
  resources: [horizontalpodautoscalers]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [batch]
  resources: [cronjobs]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [networking.k8s.io]
  resources: [ingresses, networkpolicies]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, update, delete]
# An Environment's children.
- apiGroups: [""]
  resources: [limitranges, namespaces, resourcequotas]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [rolebindings]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [terrace.dev]
  resources: [releases, stacks]
  verbs: [get, list, watch, create, update, delete]
# A Repository's children, beside those above.
- apiGroups: [terrace.dev]
  resources: [proposals]
  verbs: [create, delete]
# With manifests/approvers, an Environment's members may still have a policy, and be destroyed with it.
- apiGroups: [terrace.dev]
  resources: [releases, stacks]
  verbs: [approve]
# To give the runners of Stacks and of charts, and the watchers of Repositories, their rights without holding them.
# List here any other role that Environments bind.
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [admin, terrace-runner, terrace-watcher]
  verbs: [bind]
# Related objects. A kind that is missing here stops, without a word, every parent that refers to it.
- apiGroups: [""]
  resources: [pods, secrets]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: terrace-metacontroller
  labels:
    app.kubernetes.io/name: terrace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: terrace-metacontroller
subjects:
- kind: ServiceAccount
  name: metacontroller
  namespace: metacontroller
# Its Helm chart gives the account this name, in a release called `metacontroller`.
- kind: ServiceAccount
  name: metacontroller-metacontroller-helm
  namespace: metacontroller
