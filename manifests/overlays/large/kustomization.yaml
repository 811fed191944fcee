# For a thousand Stacks or Releases, or a cluster whose Pods change often. See docs/install.md.
#
# List it under `components`, beside manifests/ under `resources`, and likewise beside Metacontroller's own manifests.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# Each patch has a target, so that it is skipped where there is no such object.
patches:
- target: {kind: Deployment, name: terrace}
  path: deployment.yaml
- target: {kind: StatefulSet, name: metacontroller}
  path: metacontroller.yaml
# Metacontroller fills the caches of child kinds before its first sync. Were these only related kinds, each of their objects
# would cost a walk over all parents at every start. The status check tells Terrace that they are no children.
- target: {kind: CompositeController, name: terrace-stack}
  patch: |
    - op: add
      path: /spec/childResources/-
      value:
        apiVersion: v1
        resource: secrets
        updateStrategy: {method: OnDelete, statusChecks: {conditions: [{type: TerraceOnlyWatches}]}}
    - op: add
      path: /spec/childResources/-
      value:
        apiVersion: v1
        resource: configmaps
        updateStrategy: {method: OnDelete, statusChecks: {conditions: [{type: TerraceOnlyWatches}]}}
- target: {kind: CompositeController, name: terrace-release}
  patch: |
    - op: add
      path: /spec/childResources/-
      value:
        apiVersion: v1
        resource: secrets
        updateStrategy: {method: OnDelete, statusChecks: {conditions: [{type: TerraceOnlyWatches}]}}
