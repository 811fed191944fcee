apiVersion: v1
kind: Namespace
metadata:
  name: terrace-system
  labels:
    app.kubernetes.io/name: terrace
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
