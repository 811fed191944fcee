# Metacontroller reads these Secrets through its cache, for which its role's `list` and `watch` are enough.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: any
spec:
  endpointConfigs:
  # This is also the name that the certificate needs.
  - host: terrace.terrace-system.svc
    caBundle:
      secretRef: {name: terrace-tls, namespace: terrace-system, key: ca.crt}
    authorization:
      secretRef: {name: terrace-token, namespace: terrace-system, key: token}
  hooks:
    sync:
      webhook:
        url: https://terrace.terrace-system.svc/sync
    finalize:
      webhook:
        url: https://terrace.terrace-system.svc/finalize
    customize:
      webhook:
        url: https://terrace.terrace-system.svc/customize
