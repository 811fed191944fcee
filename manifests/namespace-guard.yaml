# Deleting a namespace deletes the state in it, and no destroy can start there any more. These policies refuse.
#
# Each takes the objects that it protects as its parameters. A paramRef with no namespace finds them in the namespace of
# the request, which for a Namespace is itself.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-namespace-holds-stack
  labels:
    app.kubernetes.io/name: terrace
spec:
  # An API server can take 30 s to learn of the CRD, also after a restart, and the CRD may be removed first. `Fail` would
  # then refuse to delete any namespace in the cluster. The policy below does fail closed, and covers the state.
  failurePolicy: Ignore
  paramKind: {apiVersion: terrace.dev/v1alpha1, kind: Stack}
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [DELETE]}
  matchConditions:
  # It is too late by then, and the namespace controller ends its work with a DELETE of its own.
  - name: not-terminating
    expression: "!has(oldObject.metadata.deletionTimestamp)"
  - name: not-overridden
    expression: "oldObject.metadata.?annotations[?'terrace.dev/allow-deletion'].orValue('') != 'true'"
  validations:
  - expression: "false"
    reason: Forbidden
    message: the namespace holds a Stack; annotate the Namespace with terrace.dev/allow-deletion=true to override
    messageExpression: >-
      'the namespace holds the Stack "' + params.metadata.name + '"; delete the Stack first,' +
      ' or, to destroy nothing, give each Stack deletionPolicy: Orphan' +
      ' and annotate the Namespace with terrace.dev/allow-deletion=true'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-namespace-holds-stack
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-namespace-holds-stack
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
---
# A Stack's record outlives the Stack, as its state does.
#
# Once this policy or its binding is deleted, an API server (seen in 1.34) stops updating its cache of ConfigMaps for good:
# installed again, the policy judges by the records of that moment until the API server restarts. So upgrade in place.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-namespace-holds-state
  labels:
    app.kubernetes.io/name: terrace
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [namespaces], operations: [DELETE]}
  matchConditions:
  - name: not-terminating
    expression: "!has(oldObject.metadata.deletionTimestamp)"
  - name: not-overridden
    expression: "oldObject.metadata.?annotations[?'terrace.dev/allow-deletion'].orValue('') != 'true'"
  validations:
  - expression: "false"
    reason: Forbidden
    message: the namespace holds a Stack's state; annotate the Namespace with terrace.dev/allow-deletion=true to override
    messageExpression: >-
      'the namespace holds the state of the Stack "' +
      params.metadata.?annotations[?'terrace.dev/stack-name'].orValue(params.metadata.name) +
      '"; destroy that Stack first,' +
      ' or annotate the Namespace with terrace.dev/allow-deletion=true to delete it and lose the state'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-namespace-holds-state
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-namespace-holds-state
  validationActions: [Deny]
  paramRef:
    selector:
      matchLabels:
        terrace.dev/holds-state: "true"
    parameterNotFoundAction: Allow
