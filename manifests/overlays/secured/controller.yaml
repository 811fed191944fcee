# Metacontroller reads these Secrets through its cache, for which its role's `list` and `watch` are enough.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: any
spec:
  endpointConfigs:
  # Metacontroller adds no `.svc`, so this is also the name that the certificate needs.
  - host: terrace.terrace-system
    caBundle:
      secretRef: {name: terrace-tls, namespace: terrace-system, key: ca.crt}
    authorization:
      secretRef: {name: terrace-token, namespace: terrace-system, key: token}
  hooks:
    sync:
      webhook:
        service: {protocol: https, port: 443}
    finalize:
      webhook:
        service: {protocol: https, port: 443}
    customize:
      webhook:
        service: {protocol: https, port: 443}
