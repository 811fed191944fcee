# For GKE Autopilot, which evicts a Pod that writes more than the storage it requested: 1 GiB, if it requested none.
#
# List it under `components`, beside manifests/ under `resources`. See docs/platforms.md.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: terrace, namespace: terrace-system}
    spec:
      template:
        spec:
          containers:
          - name: terrace
            env:
            # The AWS provider alone takes over a gigabyte.
            - {name: TERRACE_RUNNER_STORAGE, value: 4Gi}
