# No resyncPeriodSeconds: each response says when its Stack next needs a look.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: terrace-stack
  labels:
    app.kubernetes.io/name: terrace
spec:
  generateSelector: true
  # Leave ignoreStatusChanges off: a status written from a stale view is put right by the sync that it causes.
  parentResource:
    apiVersion: terrace.dev/v1alpha1
    resource: stacks
  childResources:
  # In place, so that a suspended Job can be let go. Recreating one would run it again.
  - apiVersion: batch/v1
    resource: jobs
    updateStrategy:
      method: InPlace
  # Receipts never change.
  - apiVersion: apps/v1
    resource: controllerrevisions
    updateStrategy:
      method: OnDelete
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
