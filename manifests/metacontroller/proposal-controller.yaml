# A Proposal owns all that it makes, and nothing must end before it goes. So it has no finalize hook.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: terrace-proposal
  labels:
    app.kubernetes.io/name: terrace
spec:
  generateSelector: true
  parentResource:
    apiVersion: terrace.dev/v1alpha1
    resource: proposals
  childResources:
  # A Job is never changed. The next plan gets another.
  - apiVersion: batch/v1
    resource: jobs
    updateStrategy:
      method: OnDelete
  hooks:
    sync:
      version: v2
      webhook:
        service: {name: terrace, namespace: terrace-system.svc}
        path: /sync
        responseUnMarshallMode: strict
    customize:
      version: v2
      webhook:
        service: {name: terrace, namespace: terrace-system.svc}
        path: /customize
        responseUnMarshallMode: strict
