apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: terrace
  namespace: terrace-system
  labels:
    app.kubernetes.io/name: terrace
spec:
  maxUnavailable: 1
  # A hook that cannot start must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: terrace
