# No resyncPeriodSeconds: each response says when its Environment next needs a look.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: terrace-environment
  labels:
    app.kubernetes.io/name: terrace
spec:
  generateSelector: true
  # Leave ignoreStatusChanges off: a child is deleted only once a status that lets go of it has come back.
  parentResource:
    apiVersion: terrace.dev/v1alpha1
    resource: environments
  childResources:
  - {apiVersion: v1, resource: namespaces, updateStrategy: {method: InPlace}}
  - {apiVersion: v1, resource: serviceaccounts, updateStrategy: {method: InPlace}}
  - {apiVersion: rbac.authorization.k8s.io/v1, resource: rolebindings, updateStrategy: {method: InPlace}}
  - {apiVersion: terrace.dev/v1alpha1, resource: stacks, updateStrategy: {method: InPlace}}
  - {apiVersion: terrace.dev/v1alpha1, resource: releases, updateStrategy: {method: InPlace}}
  # The other kinds that `resources` may hold.
  - {apiVersion: v1, resource: configmaps, updateStrategy: {method: InPlace}}
  - {apiVersion: v1, resource: limitranges, updateStrategy: {method: InPlace}}
  - {apiVersion: v1, resource: resourcequotas, updateStrategy: {method: InPlace}}
  - {apiVersion: networking.k8s.io/v1, resource: networkpolicies, updateStrategy: {method: InPlace}}
  # Metacontroller joins the name and the namespace into a host. The usual NO_PROXY matches that only if it ends in `.svc`.
  hooks:
    sync:
      version: v2
      webhook:
        service: {name: terrace, namespace: terrace-system.svc}
        path: /sync
        responseUnMarshallMode: strict
    finalize:
      version: v2
      webhook:
        service: {name: terrace, namespace: terrace-system.svc}
        path: /finalize
        responseUnMarshallMode: strict
    customize:
      version: v2
      webhook:
        service: {name: terrace, namespace: terrace-system.svc}
        path: /customize
        responseUnMarshallMode: strict
