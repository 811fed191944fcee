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
# Metacontroller loads a child kind as it starts. It loads a related kind only after its first sync, when each object costs
# a walk over all parents. So Secrets are declared as a child kind, and the status check tells Terrace that they are none.
# The controllers share their caches, so one is enough. It is that of Proposals, because a child kind slows each sync of its
# controller, and that one has few parents.
- target: {kind: CompositeController, name: terrace-proposal}
  patch: |
    - op: add
      path: /spec/childResources/-
      value:
        apiVersion: v1
        resource: secrets
        updateStrategy: {method: OnDelete, statusChecks: {conditions: [{type: TerraceOnlyWatches}]}}
