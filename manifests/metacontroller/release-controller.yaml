# No resyncPeriodSeconds: each response says when its Release next needs a look.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: terrace-release
  labels:
    app.kubernetes.io/name: terrace
spec:
  generateSelector: true
  # Leave ignoreStatusChanges off: a status written from a stale view is put right by the sync that it causes.
  parentResource:
    apiVersion: terrace.dev/v1alpha1
    resource: releases
  childResources:
  # In place, so that a suspended Job can be let go. Recreating one would run it again.
  - apiVersion: batch/v1
    resource: jobs
    updateStrategy:
      method: InPlace
  # The journal's entries never change.
  - apiVersion: apps/v1
    resource: controllerrevisions
    updateStrategy:
      method: OnDelete
  # The kinds that `resources` may hold. Whoever can write a Release can create them in its namespace.
  - {apiVersion: v1, resource: configmaps, updateStrategy: {method: InPlace}}
  - {apiVersion: v1, resource: persistentvolumeclaims, updateStrategy: {method: InPlace}}
  - {apiVersion: v1, resource: serviceaccounts, updateStrategy: {method: InPlace}}
  - {apiVersion: v1, resource: services, updateStrategy: {method: InPlace}}
  - {apiVersion: apps/v1, resource: daemonsets, updateStrategy: {method: InPlace}}
  - {apiVersion: apps/v1, resource: deployments, updateStrategy: {method: InPlace}}
  - {apiVersion: apps/v1, resource: statefulsets, updateStrategy: {method: InPlace}}
  - {apiVersion: autoscaling/v2, resource: horizontalpodautoscalers, updateStrategy: {method: InPlace}}
  - {apiVersion: batch/v1, resource: cronjobs, updateStrategy: {method: InPlace}}
  - {apiVersion: networking.k8s.io/v1, resource: ingresses, updateStrategy: {method: InPlace}}
  - {apiVersion: networking.k8s.io/v1, resource: networkpolicies, updateStrategy: {method: InPlace}}
  - {apiVersion: policy/v1, resource: poddisruptionbudgets, updateStrategy: {method: InPlace}}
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
