apiVersion: v1
kind: ServiceAccount
metadata:
  name: metacontroller-shard
  namespace: metacontroller
  labels:
    app.kubernetes.io/name: metacontroller-shard
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: terrace-shard
  labels:
    app.kubernetes.io/name: terrace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: terrace-metacontroller
subjects:
- kind: ServiceAccount
  name: metacontroller-shard
  namespace: metacontroller
