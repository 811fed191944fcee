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
  variables:
  - name: isCollector
    expression: >-
      request.userInfo.username in ['system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']
  # The API server's copy of the Environment can be old, and so let go of something that has since been put back. The
  # garbage collector comes only after a deletion, so it may go only by a status that answers the deletion.
  - name: answersDeletion
    expression: >-
      has(params.metadata.deletionTimestamp) && params.?status.?observedGeneration.orValue(-1) == params.metadata.generation
  validations:
  # A namespace that is being deleted must be able to empty itself.
  - expression: >-
      ((request.kind.kind + '/' + oldObject.metadata.name) in params.?status.?released.orValue([]) &&
      (!variables.isCollector || variables.answersDeletion)) ||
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
---
# A Stack can appear, or come into view, just after the status has let go of what its runs use, and the policy above may
# hear of that too late. So the garbage collector is also held back by the Stacks themselves: from all that their
# Environment has, and from the runner's identity for anyone's Stack.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-environment-in-use
  labels:
    app.kubernetes.io/name: terrace
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: terrace.dev/v1alpha1, kind: Stack}
  matchConstraints:
    objectSelector:
      matchExpressions:
      - {key: terrace.dev/environment, operator: Exists}
    resourceRules:
    - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [DELETE], scope: Namespaced}
    excludeResourceRules:
    - {apiGroups: [terrace.dev], apiVersions: ["*"], resources: ["*"], operations: [DELETE]}
  matchConditions:
  - name: by-the-collector
    expression: >-
      request.userInfo.username in ['system:serviceaccount:kube-system:generic-garbage-collector', 'system:kube-controller-manager']
  - name: an-environments-child
    expression: "oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Environment')"
  - name: not-terminating
    expression: "!has(oldObject.metadata.deletionTimestamp)"
  - name: not-overridden
    expression: "oldObject.metadata.?annotations[?'terrace.dev/allow-deletion'].orValue('') != 'true'"
  variables:
  - name: isSibling
    expression: >-
      params.metadata.?ownerReferences.orValue([]).exists(its,
      oldObject.metadata.ownerReferences.exists(owner, owner.uid == its.uid))
  - name: isIdentity
    expression: "request.kind.kind in ['ServiceAccount', 'RoleBinding'] && oldObject.metadata.name == 'terrace-runner'"
  - name: isGivenUp
    expression: "namespaceObject.metadata.?annotations[?'terrace.dev/allow-deletion'].orValue('') == 'true'"
  validations:
  - expression: "!variables.isSibling && (!variables.isIdentity || variables.isGivenUp)"
    reason: Forbidden
    message: a Stack may still need it
    messageExpression: "'the Stack \"' + params.metadata.name + '\" may still need it'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-environment-in-use
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-environment-in-use
  validationActions: [Deny]
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
