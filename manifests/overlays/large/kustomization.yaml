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
