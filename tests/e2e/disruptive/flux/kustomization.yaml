# The test cluster's installation with the Flux component.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../../cluster/overlay
components:
- ../../../../manifests/overlays/flux
