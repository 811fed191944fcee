# The test cluster's installation, for OpenShift.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../../cluster/overlay
components:
- ../../../../manifests/overlays/openshift
