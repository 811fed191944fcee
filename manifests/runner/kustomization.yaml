# The identity that runs a namespace's Stacks: kubectl apply -k manifests/runner -n NAMESPACE
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- identity.yaml
