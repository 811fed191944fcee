# The alerts for the Prometheus operator: kubectl apply -k manifests/monitoring/operator -n NAMESPACE
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- rule.yaml
