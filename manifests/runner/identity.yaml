apiVersion: v1
kind: ServiceAccount
metadata:
  name: terrace-runner
  labels:
    app.kubernetes.io/name: terrace
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: terrace-runner
  labels:
    app.kubernetes.io/name: terrace
rules:
# Inputs, outputs, plans, and the `kubernetes` backend's state.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, create, update, delete]
# Inputs, and the Stack's record.
# After a destroy the record gets an owner, for which OwnerReferencesPermissionEnforcement asks for `delete`.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, create, update, delete]
# The `kubernetes` backend's lock, and the places in a queue.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update, delete]
# To tell whether an earlier run is still going, and in an Environment whether a deleted Release's Pods are.
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list]
- apiGroups: [terrace.dev]
  resources: [releases]
  verbs: [list]
# To withdraw if the Stack has changed since the plan.
- apiGroups: [terrace.dev]
  resources: [stacks]
  verbs: [get]
# To read what a Proposal asks for.
- apiGroups: [terrace.dev]
  resources: [proposals]
  verbs: [get]
# To keep the log of a run that has died.
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: terrace-runner
  labels:
    app.kubernetes.io/name: terrace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: terrace-runner
subjects:
# With no namespace, this is the binding's own.
- kind: ServiceAccount
  name: terrace-runner
