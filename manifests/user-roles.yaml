apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: terrace-view
  labels:
    app.kubernetes.io/name: terrace
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
- apiGroups: [terrace.dev]
  resources: [proposals, releases, repositories, stacks]
  verbs: [get, list, watch]
---
# Whoever can write a Stack or a Release has the namespace's Secrets, as `edit` and `admin` already do.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: terrace-edit
  labels:
    app.kubernetes.io/name: terrace
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [terrace.dev]
  resources: [proposals, releases, repositories, stacks]
  verbs: [get, list, watch, create, update, patch, delete, deletecollection]
# For `terrace confirm` and `terrace forget`. A journal's entries are immutable, so this cannot make one say anything else.
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [patch, delete]
