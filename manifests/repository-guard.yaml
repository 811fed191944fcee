# A Repository's index says which commits its Stacks run, and which plans a review has approved. A Stack's runner and the
# role `edit` can write ConfigMaps, so this leaves that one, and the list of pull requests, to the Repository's watcher.
#
# Terrace heeds neither without the label below. Anyone may delete them, which approves nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-index-is-watchers
  labels:
    app.kubernetes.io/name: terrace
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchLabels: {terrace.dev/role: index}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
  matchConditions:
  # The garbage collector and others may change the rest of its metadata.
  - name: says-something-new
    expression: >-
      oldObject == null || oldObject.metadata.?labels[?'terrace.dev/role'].orValue('') != 'index' ||
      object.?data.orValue({}) != oldObject.?data.orValue({}) || object.?immutable.orValue(false)
  variables:
  - name: watcher
    expression: "'terrace-watcher-' + object.metadata.name.split('-', 3)[?2].orValue('')"
  validations:
  - expression: "request.userInfo.username == 'system:serviceaccount:' + request.namespace + ':' + variables.watcher"
    reason: Forbidden
    message: only a Repository's watcher may write its index
    messageExpression: "'only the ServiceAccount ' + variables.watcher + ' may write this; it makes it again if it is missing'"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-index-is-watchers
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-index-is-watchers
  validationActions: [Deny]
---
# A Proposal's `stackSpec` can name any Secret and any account, as a Stack can. So it takes the right to create a Stack.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-proposed-spec
  labels:
    app.kubernetes.io/name: terrace
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [terrace.dev], apiVersions: ["*"], resources: [proposals], operations: [CREATE, UPDATE]}
  matchConditions:
  - name: brings-a-spec
    expression: "has(object.spec.stackSpec) && (oldObject == null || object.spec != oldObject.spec)"
  validations:
  - expression: "authorizer.group('terrace.dev').resource('stacks').namespace(request.namespace).check('create').allowed()"
    reason: Forbidden
    message: spec.stackSpec needs the right to create Stacks in this namespace
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-proposed-spec
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-proposed-spec
  validationActions: [Deny]
