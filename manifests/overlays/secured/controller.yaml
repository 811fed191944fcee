# Metacontroller reads these Secrets through its cache, for which its role's `list` and `watch` are enough.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: any
spec:
  endpointConfigs:
  # This is the name that the certificate needs. It has no `.svc`, since the certificates in use have none.
  - host: terrace.terrace-system
    caBundle:
      secretRef: {name: terrace-tls, namespace: terrace-system, key: ca.crt}
    authorization:
      secretRef: {name: terrace-token, namespace: terrace-system, key: token}
  hooks:
    sync:
      webhook:
        service: {namespace: terrace-system, protocol: https, port: 443}
    finalize:
      webhook:
        service: {namespace: terrace-system, protocol: https, port: 443}
    customize:
      webhook:
        service: {namespace: terrace-system, protocol: https, port: 443}
