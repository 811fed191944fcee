# A Repository's Stacks have a second owner, and nothing else must end before it goes. So it has no finalize hook.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: terrace-repository
  labels:
    app.kubernetes.io/name: terrace
spec:
  generateSelector: true
  parentResource:
    apiVersion: terrace.dev/v1alpha1
    resource: repositories
  childResources:
  # The watcher.
  - {apiVersion: v1, resource: serviceaccounts, updateStrategy: {method: InPlace}}
  - {apiVersion: rbac.authorization.k8s.io/v1, resource: rolebindings, updateStrategy: {method: InPlace}}
  - {apiVersion: apps/v1, resource: deployments, updateStrategy: {method: InPlace}}
  - {apiVersion: v1, resource: services, updateStrategy: {method: InPlace}}
  - {apiVersion: terrace.dev/v1alpha1, resource: stacks, updateStrategy: {method: InPlace}}
  # A Proposal is never changed. The next push gets another.
  - {apiVersion: terrace.dev/v1alpha1, resource: proposals, updateStrategy: {method: OnDelete}}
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
