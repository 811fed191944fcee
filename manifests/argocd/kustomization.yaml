# Adds the health of Terrace's kinds to argocd-cm. List it under `components`, beside Argo CD under `resources`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
# Merging into argocd-cm directly would work only if this file knew its namespace.
configMapGenerator:
- name: terrace-health
  files: [health.lua]
  options:
    annotations: {config.kubernetes.io/local-config: "true"}
replacements:
- source: {kind: ConfigMap, name: terrace-health, fieldPath: "data.[health.lua]"}
  targets:
  - select: {kind: ConfigMap, name: argocd-cm}
    options: {create: true}
    fieldPaths:
    - data.[resource.customizations.health.terrace.dev_Environment]
    - data.[resource.customizations.health.terrace.dev_Proposal]
    - data.[resource.customizations.health.terrace.dev_Release]
    - data.[resource.customizations.health.terrace.dev_Repository]
    - data.[resource.customizations.health.terrace.dev_Stack]
