# The verb would mean nothing if anyone could make the policy allow a plan instead. So it guards whatever turns an Ask
# into an apply, and the deletion of a Stack that could be made again without its rules.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-approvers-only
  labels:
    app.kubernetes.io/name: terrace
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [terrace.dev], apiVersions: ["*"], resources: [stacks], operations: [CREATE, UPDATE, DELETE]}
    - {apiGroups: [terrace.dev], apiVersions: ["*"], resources: [releases], operations: [UPDATE]}
  matchConditions:
  # They only finish a deletion that someone else was allowed to begin.
  - name: not-a-collector
    expression: >-
      !(request.userInfo.username in ['system:kube-controller-manager',
      'system:serviceaccount:kube-system:generic-garbage-collector', 'system:serviceaccount:kube-system:namespace-controller'])
  variables:
  - name: new
    expression: "object == null ? {} : object.?spec.orValue({})"
  - name: old
    expression: "oldObject == null ? {} : oldObject.?spec.orValue({})"
  - name: signed
    expression: >-
      request.operation != 'UPDATE' ? [] :
      ['terrace.dev/approved-by', 'terrace.dev/command-approved-by', 'terrace.dev/window-opened-by'].filter(key,
      object.metadata.?annotations[?key].orValue('') != '' &&
      object.metadata.annotations[key] != oldObject.metadata.?annotations[?key].orValue(''))
  # A new Stack may be stricter than the default. Any edit of a policy that exists may loosen it.
  - name: loosensPolicy
    expression: >-
      request.operation == 'CREATE' ?
      variables.new.?policy.?rules.orValue([]).exists(rule, rule.then == 'Allow') ||
      size(variables.new.?policy.?volatile.orValue([])) > 0 :
      variables.new.?policy.orValue({}) != variables.old.?policy.orValue({})
  - name: guarded
    expression: >-
      variables.signed +
      (variables.loosensPolicy ? ['spec.policy'] : []) +
      (variables.new.?approvedPlan.orValue('') != '' &&
      variables.new.approvedPlan != variables.old.?approvedPlan.orValue('') ? ['spec.approvedPlan'] : []) +
      (size(variables.old.?windows.orValue([])) > 0 && variables.new.?windows.orValue([]) != variables.old.windows ?
      ['spec.windows'] : []) +
      (request.resource.resource == 'stacks' && variables.new.?drift.orValue('') == 'Correct' &&
      variables.old.?drift.orValue('') != 'Correct' ? ['spec.drift'] : []) +
      (variables.new.?retry.?afterCrash.orValue(false) && !variables.old.?retry.?afterCrash.orValue(false) ?
      ['spec.retry.afterCrash'] : []) +
      (variables.new.?deletionPolicy.orValue('') == 'Destroy' && variables.old.?deletionPolicy.orValue('') != 'Destroy' &&
      oldObject != null && has(oldObject.metadata.deletionTimestamp) ? ['spec.deletionPolicy'] : []) +
      (request.operation == 'DELETE' && variables.old.?deletionPolicy.orValue('') == 'Destroy' ? ['the destroy'] : [])
  validations:
  - expression: >-
      size(variables.guarded) == 0 ||
      authorizer.group('terrace.dev').resource(request.resource.resource).namespace(request.namespace)
      .name((object == null ? oldObject : object).metadata.name).check('approve').allowed()
    reason: Forbidden
    message: this needs the verb `approve`, which the ClusterRole terrace-approver has
    messageExpression: >-
      request.userInfo.username + ' needs the verb `approve` on ' + request.resource.resource + ' in ' + request.namespace +
      (request.operation == 'DELETE' ? ' to delete this Stack, because of ' : ' to change ') + variables.guarded.join(' and ') +
      '; the ClusterRole terrace-approver has it'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-approvers-only
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-approvers-only
  validationActions: [Deny]
---
# A Repository can let a forge's reviews approve plans, and Metacontroller writes its template's policy with rights of
# its own. So a Repository that does either is an approver's to make and to change.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-approvers-repositories
  labels:
    app.kubernetes.io/name: terrace
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [terrace.dev], apiVersions: ["*"], resources: [repositories], operations: [CREATE, UPDATE]}
  matchConditions:
  - name: can-approve
    expression: >-
      (object.spec.?pullRequests.?reviewsApprove.orValue(false) || size(object.spec.?stacks.orValue([])) > 0) &&
      (oldObject == null || object.spec != oldObject.spec)
  validations:
  - expression: "authorizer.group('terrace.dev').resource('stacks').namespace(request.namespace).check('approve').allowed()"
    reason: Forbidden
    message: >-
      a Repository with spec.stacks or reviewsApprove needs the verb `approve` on all stacks in its namespace, which the
      ClusterRole terrace-approver has
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-approvers-repositories
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-approvers-repositories
  validationActions: [Deny]
