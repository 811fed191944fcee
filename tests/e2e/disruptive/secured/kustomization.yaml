# The test cluster's installation, secured. It has no DNS, so the hook's host is changed once more.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../../cluster/overlay
components:
- ../../../../manifests/overlays/secured
patches:
- target: {kind: CompositeController}
  patch: |
    - {op: test, path: /spec/endpointConfigs/0/host, value: terrace.terrace-system}
    - {op: replace, path: /spec/endpointConfigs/0/host, value: "127.0.0.1:18080"}
    - {op: replace, path: /spec/hooks/sync/webhook/url, value: "https://127.0.0.1:18080/sync"}
    - {op: replace, path: /spec/hooks/finalize/webhook/url, value: "https://127.0.0.1:18080/finalize"}
    - {op: replace, path: /spec/hooks/customize/webhook/url, value: "https://127.0.0.1:18080/customize"}
