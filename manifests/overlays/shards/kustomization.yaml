# Makes the first Metacontroller the shard `main`, beside those of manifests/shards. See docs/shards.md.
#
# List it under `components`, beside manifests/ under `resources`, and likewise beside Metacontroller's own manifests.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# Each patch has a target, so that it is skipped where there is no such object.
patches:
- target: {kind: CompositeController, name: terrace-(environment|release|stack), labelSelector: "!terrace.dev/shard"}
  patch: |
    - {op: add, path: /spec/parentResource/labelSelector, value: {matchLabels: {terrace.dev/shard: main}}}
- target: {kind: CompositeController, name: terrace-stack}
  patch: |
    - {op: add, path: /metadata/labels/terrace.dev~1role, value: shard}
- target: {kind: StatefulSet, name: metacontroller}
  patch: |
    - {op: add, path: /spec/template/spec/containers/0/args/-, value: "--target-label-selector=!terrace.dev/shard"}
