# A foreground deletion hands all of an Environment's children to the garbage collector at once: the namespace, and with it
# the state, before any destroy. This refuses each of them until the Environment's status has let go of it.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-environment-holds
  labels:
    app.kubernetes.io/name: terrace
spec:
  # It concerns only objects with the label below, so it can afford to fail closed.
  failurePolicy: Fail
  paramKind: {apiVersion: terrace.dev/v1alpha1, kind: Environment}
  matchConstraints:
    objectSelector:
      matchExpressions:
      - {key: terrace.dev/environment, operator: Exists}
    resourceRules:
    - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [DELETE]}
  matchConditions:
  - name: its-child
    expression: "oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.uid == params.metadata.uid)"
  - name: not-terminating
    expression: "!has(oldObject.metadata.deletionTimestamp)"
  # A copy in another namespace has the owner reference too, and is never let go of.
  - name: in-its-namespace
    expression: >-
      !('namespace' in params.status) ||
      params.status['namespace'] == (request.kind.kind == 'Namespace' ? oldObject.metadata.name : oldObject.metadata['namespace'])
  # On the Namespace the annotation only gives up the state, at the last step. It must not put the Namespace first.
  - name: not-overridden
    expression: >-
      request.kind.kind == 'Namespace' ||
      oldObject.metadata.?annotations[?'terrace.dev/allow-deletion'].orValue('') != 'true'
  validations:
  # A namespace that is being deleted must be able to empty itself.
  - expression: >-
      (request.kind.kind + '/' + oldObject.metadata.name) in params.?status.?released.orValue([]) ||
      (namespaceObject != null && has(namespaceObject.metadata.deletionTimestamp))
    reason: Forbidden
    message: an Environment holds it; remove it there or delete the Environment
    messageExpression: >-
      'the Environment "' + params.metadata.name + '" holds it; remove it there or delete the Environment' +
      (request.kind.kind == 'Namespace' ? '' : ', or annotate it with terrace.dev/allow-deletion=true to override')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-environment-holds
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-environment-holds
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
