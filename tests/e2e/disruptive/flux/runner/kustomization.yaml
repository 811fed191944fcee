# The runner's identity with the Flux component.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../../../../manifests/runner
components:
- ../../../../../manifests/overlays/flux
