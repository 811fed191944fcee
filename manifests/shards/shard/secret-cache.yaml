# It decorates nothing, and only has the shard load Secrets as it starts. overlays/large has the reason, and uses the
# controller of Proposals for this, which a shard lacks.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: terrace-secret-cache
  labels:
    app.kubernetes.io/name: metacontroller-shard
spec:
  resources: []
  attachments:
  - {apiVersion: v1, resource: secrets}
  hooks: {}
