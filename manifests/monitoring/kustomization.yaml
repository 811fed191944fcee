# The two files as ConfigMaps to mount, and a role for kube-state-metrics: kubectl apply -k manifests/monitoring -n NAMESPACE
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- role.yaml
configMapGenerator:
- {name: terrace-alerts, files: [alerts.yaml]}
- {name: terrace-kube-state-metrics, files: [kube-state-metrics.yaml]}
generatorOptions:
  disableNameSuffixHash: true
  labels:
    app.kubernetes.io/name: terrace
