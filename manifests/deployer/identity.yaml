apiVersion: v1
kind: ServiceAccount
metadata:
  name: terrace-deployer
  labels:
    app.kubernetes.io/name: terrace
---
# The namespace's administrator, who may write Secrets, Roles and workloads there, and nothing outside it.
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: terrace-deployer
  labels:
    app.kubernetes.io/name: terrace
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: admin
subjects:
# With no namespace, this is the binding's own.
- kind: ServiceAccount
  name: terrace-deployer
