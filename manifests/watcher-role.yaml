# What each Repository binds in its namespace, for its watcher.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: terrace-watcher
  labels:
    app.kubernetes.io/name: terrace
rules:
- apiGroups: [terrace.dev]
  resources: [repositories]
  verbs: [list, watch]
- apiGroups: [terrace.dev]
  resources: [proposals]
  verbs: [get]
# Its credentials, and the text of each plan that it posts.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get]
# The index and the list of pull requests. They have an owner, for which OwnerReferencesPermissionEnforcement asks for `delete`.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, create, update, delete]
