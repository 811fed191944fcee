# Deleting a CRD deletes every object of its kind: Stacks destroy, Releases take their workloads with them, and
# Environments their namespaces. Without its Repository, a Stack has no sources. These policies refuse.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-crd-holds-environment
  labels:
    app.kubernetes.io/name: terrace
spec:
  # Once the CRD is gone, its objects cannot be listed, and `Fail` would refuse to delete any other CRD.
  failurePolicy: Ignore
  paramKind: {apiVersion: terrace.dev/v1alpha1, kind: Environment}
  matchConstraints:
    resourceRules:
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: ["*"]
      resources: [customresourcedefinitions]
      resourceNames: [environments.terrace.dev]
      operations: [DELETE]
  matchConditions:
  - name: not-terminating
    expression: "!has(oldObject.metadata.deletionTimestamp)"
  - name: not-overridden
    expression: "oldObject.metadata.?annotations[?'terrace.dev/allow-deletion'].orValue('') != 'true'"
  validations:
  - expression: "false"
    reason: Forbidden
    message: there are Environments; annotate the CRD with terrace.dev/allow-deletion=true to override
    messageExpression: >-
      'deleting this CRD would delete the Environment "' + params.metadata.name + '" and its namespace; delete the' +
      ' Environments first, or annotate the CRD with terrace.dev/allow-deletion=true to override'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-crd-holds-environment
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-crd-holds-environment
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
---
# A policy can look for objects of a namespaced kind in one namespace only, so this one cannot tell whether any are left.
# It always asks for the annotation.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-crd-may-hold-objects
  labels:
    app.kubernetes.io/name: terrace
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - apiGroups: [apiextensions.k8s.io]
      apiVersions: ["*"]
      resources: [customresourcedefinitions]
      resourceNames: [releases.terrace.dev, repositories.terrace.dev, stacks.terrace.dev]
      operations: [DELETE]
  matchConditions:
  - name: not-terminating
    expression: "!has(oldObject.metadata.deletionTimestamp)"
  validations:
  - expression: "oldObject.metadata.?annotations[?'terrace.dev/allow-deletion'].orValue('') == 'true'"
    reason: Forbidden
    message: deleting this CRD deletes every object of its kind; annotate it with terrace.dev/allow-deletion=true to override
    messageExpression: >-
      'deleting this CRD deletes every object of its kind, and what those have made; check that `kubectl get ' +
      oldObject.metadata.name + ' --all-namespaces` shows none, then annotate the CRD with terrace.dev/allow-deletion=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-crd-may-hold-objects
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-crd-may-hold-objects
  validationActions: [Deny]
