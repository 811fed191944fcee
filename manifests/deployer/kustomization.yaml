# The identity that applies a namespace's charts: kubectl apply -k manifests/deployer -n NAMESPACE
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- identity.yaml
