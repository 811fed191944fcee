# For OpenShift, which gives each namespace a range of users and refuses a Pod that names another.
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
            - {name: TERRACE_RUNNER_USER, value: assigned}
# This patch has a target, so that it is skipped where there are no shards.
- target: {kind: StatefulSet, labelSelector: app.kubernetes.io/name=metacontroller-shard}
  patch: |
    - {op: remove, path: /spec/template/spec/securityContext/runAsUser}
