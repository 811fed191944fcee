# The hook opens no connections, so nothing may go out. A node can always reach its own Pods, so probes need no rule.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: terrace
  namespace: terrace-system
  labels:
    app.kubernetes.io/name: terrace
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: terrace
  policyTypes: [Ingress, Egress]
  ingress:
  - ports:
    - port: http
    from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: metacontroller
      # Its Helm chart calls it metacontroller-helm.
      podSelector:
        matchExpressions:
        - {key: app.kubernetes.io/name, operator: In, values: [metacontroller, metacontroller-helm, metacontroller-shard]}
    - namespaceSelector:
        matchLabels:
          terrace.dev/monitoring: "true"
