# One more shard: a Metacontroller, and its copies of three controllers. A kustomization of your own names it, with
# `nameSuffix` and the label terrace.dev/shard. See docs/shards.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../metacontroller
- identity.yaml
- metacontroller.yaml
- secret-cache.yaml
configurations:
- label-fields.yaml
patches:
# Proposals and Repositories stay with the first Metacontroller, whose role the shards share.
- target: {name: terrace-(proposal|repository|metacontroller)}
  patch: |
    {$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}
- target: {kind: CompositeController, name: terrace-stack}
  patch: |
    - {op: add, path: /metadata/labels/terrace.dev~1role, value: shard}
