# What each Environment binds in its namespace. It has the rules of the Role in runner/.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: terrace-runner
  labels:
    app.kubernetes.io/name: terrace
rules:
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, list, create, update, delete]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, create, update, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list]
- apiGroups: [terrace.dev]
  resources: [releases]
  verbs: [list]
- apiGroups: [terrace.dev]
  resources: [stacks]
  verbs: [get]
- apiGroups: [terrace.dev]
  resources: [proposals]
  verbs: [get]
- apiGroups: [""]
  resources: [pods/log]
  verbs: [get]
