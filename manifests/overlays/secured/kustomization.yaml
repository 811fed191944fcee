# TLS, a bearer token and a NetworkPolicy for the hook. It needs Metacontroller 4.16 or later, and two Secrets in
# terrace-system: terrace-tls (tls.crt, tls.key, ca.crt) and terrace-token (token). See docs/hook.md.
#
# List it under `components`, beside manifests/ under `resources`: kustomize lets no overlay lie inside its own base.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
- network-policy.yaml
patches:
- path: deployment.yaml
- target: {kind: Service, name: terrace}
  patch: |
    - {op: replace, path: /spec/ports, value: [{name: https, port: 443, targetPort: http}]}
- target: {kind: CompositeController|DecoratorController, labelSelector: app.kubernetes.io/name=terrace}
  path: controller.yaml
# The patch above gives every controller a finalize hook, and these have none.
- target: {kind: CompositeController|DecoratorController, name: terrace-proposal|terrace-repository|terrace-shards}
  patch: |
    - {op: remove, path: /spec/hooks/finalize}
