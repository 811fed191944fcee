apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: terrace-shards
  labels:
    app.kubernetes.io/name: terrace
spec:
  resources:
  - {apiVersion: terrace.dev/v1alpha1, resource: environments, ignoreStatusChanges: true}
  - {apiVersion: terrace.dev/v1alpha1, resource: releases, ignoreStatusChanges: true}
  - {apiVersion: terrace.dev/v1alpha1, resource: stacks, ignoreStatusChanges: true}
  hooks:
    sync:
      version: v2
      webhook:
        service: {name: terrace, namespace: terrace-system.svc}
        path: /assign
        responseUnMarshallMode: strict
    customize:
      version: v2
      webhook:
        service: {name: terrace, namespace: terrace-system.svc}
        path: /assign
        responseUnMarshallMode: strict
