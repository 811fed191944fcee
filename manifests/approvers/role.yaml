# Bind it in a namespace to those who may approve there. They need `edit` too. The namespace's admins have it already.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: terrace-approver
  labels:
    app.kubernetes.io/name: terrace
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
- apiGroups: [terrace.dev]
  resources: [releases, stacks]
  verbs: [approve]
