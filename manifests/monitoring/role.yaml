apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: terrace-kube-state-metrics
  labels:
    app.kubernetes.io/name: terrace
rules:
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [list, watch]
- apiGroups: [terrace.dev]
  resources: [environments, releases, repositories, stacks]
  verbs: [list, watch]
