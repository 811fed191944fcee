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
# The parent. It is updated to add and remove the finalizer.
- apiGroups: [terrace.dev]
  resources: [stacks]
  verbs: [get, list, watch, update]
# Children have blockOwnerDeletion, for which OwnerReferencesPermissionEnforcement asks for stacks/finalizers.
- apiGroups: [terrace.dev]
  resources: [stacks/status, stacks/finalizers]
  verbs: [update]
# Children. Even one that never changes is read and updated when it is adopted or released.
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [get, list, watch, create, update, delete]
# Related objects. A kind that is missing here stops, without a word, every Stack that refers to it.
- apiGroups: [""]
  resources: [configmaps, namespaces, pods, secrets, serviceaccounts]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [deployments]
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
