# The notifier cannot change Terrace's objects or read any Secret. The kubelet mounts the one with the URLs.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: terrace-notifier
  namespace: terrace-system
  labels:
    app.kubernetes.io/name: terrace-notifier
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: terrace-notifier
  labels:
    app.kubernetes.io/name: terrace-notifier
rules:
- apiGroups: [terrace.dev]
  resources: [environments, proposals, releases, repositories, stacks]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: terrace-notifier
  labels:
    app.kubernetes.io/name: terrace-notifier
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: terrace-notifier}
subjects:
- {kind: ServiceAccount, name: terrace-notifier, namespace: terrace-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: terrace-notifier
  namespace: terrace-system
  labels:
    app.kubernetes.io/name: terrace-notifier
rules:
# Kubernetes cannot limit `create` to names.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [create]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  # Kustomize would add its hash to this name if a generated ConfigMap or Secret had the same.
  resourceNames: [terrace-notifier-leader]
  verbs: [get, patch]
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, update]
  resourceNames: [
    terrace-notifier-ledger-00, terrace-notifier-ledger-01, terrace-notifier-ledger-02, terrace-notifier-ledger-03,
    terrace-notifier-ledger-04, terrace-notifier-ledger-05, terrace-notifier-ledger-06, terrace-notifier-ledger-07,
    terrace-notifier-ledger-08, terrace-notifier-ledger-09, terrace-notifier-ledger-10, terrace-notifier-ledger-11,
    terrace-notifier-ledger-12, terrace-notifier-ledger-13, terrace-notifier-ledger-14, terrace-notifier-ledger-15,
    terrace-notifier-ledger-16, terrace-notifier-ledger-17, terrace-notifier-ledger-18, terrace-notifier-ledger-19,
    terrace-notifier-ledger-20, terrace-notifier-ledger-21, terrace-notifier-ledger-22, terrace-notifier-ledger-23,
    terrace-notifier-ledger-24, terrace-notifier-ledger-25, terrace-notifier-ledger-26, terrace-notifier-ledger-27,
    terrace-notifier-ledger-28, terrace-notifier-ledger-29, terrace-notifier-ledger-30, terrace-notifier-ledger-31,
    terrace-notifier-ledger-32, terrace-notifier-ledger-33, terrace-notifier-ledger-34, terrace-notifier-ledger-35,
    terrace-notifier-ledger-36, terrace-notifier-ledger-37, terrace-notifier-ledger-38, terrace-notifier-ledger-39,
    terrace-notifier-ledger-40, terrace-notifier-ledger-41, terrace-notifier-ledger-42, terrace-notifier-ledger-43,
    terrace-notifier-ledger-44, terrace-notifier-ledger-45, terrace-notifier-ledger-46, terrace-notifier-ledger-47,
    terrace-notifier-ledger-48, terrace-notifier-ledger-49, terrace-notifier-ledger-50, terrace-notifier-ledger-51,
    terrace-notifier-ledger-52, terrace-notifier-ledger-53, terrace-notifier-ledger-54, terrace-notifier-ledger-55,
    terrace-notifier-ledger-56, terrace-notifier-ledger-57, terrace-notifier-ledger-58, terrace-notifier-ledger-59,
    terrace-notifier-ledger-60, terrace-notifier-ledger-61, terrace-notifier-ledger-62, terrace-notifier-ledger-63]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: terrace-notifier
  namespace: terrace-system
  labels:
    app.kubernetes.io/name: terrace-notifier
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: terrace-notifier}
subjects:
- {kind: ServiceAccount, name: terrace-notifier, namespace: terrace-system}
