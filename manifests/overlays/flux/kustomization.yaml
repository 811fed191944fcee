# Lets Stacks and charts take their sources from Flux, whose source-controller 1.6 or later must be installed. See docs/flux.md.
#
# List it under `components`, beside manifests/ under `resources`, and likewise beside each namespace's manifests/runner.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# Each patch has a target, so that it is skipped where there is no such object.
patches:
- target: {kind: Deployment, name: terrace}
  path: deployment.yaml
- target: {kind: ClusterRole, name: terrace-metacontroller}
  patch: |
    - op: add
      path: /rules/-
      value:
        apiGroups: [source.toolkit.fluxcd.io]
        resources: [buckets, gitrepositories, ocirepositories]
        verbs: [list, watch]
- target: {kind: Role|ClusterRole, name: terrace-runner}
  patch: |
    - op: add
      path: /rules/-
      value:
        apiGroups: [source.toolkit.fluxcd.io]
        resources: [buckets, gitrepositories, ocirepositories]
        verbs: [get]
# A Release's runner is a namespace's administrator, and so gets this role's rights.
- target: {kind: ClusterRole, name: terrace-edit}
  patch: |
    - op: add
      path: /rules/-
      value:
        apiGroups: [source.toolkit.fluxcd.io]
        resources: [buckets, gitrepositories, ocirepositories]
        verbs: [get]
