# A Stack's history names whoever approved a plan, asked for a run or opened a window. It takes those names from
# annotations whose value is `UID SUBJECT NAME`. This policy lets nobody write one with another's name in it.
#
# Terrace heeds a value only if it begins with the object's own UID, which nobody knows before the object exists. So a
# creation needs no check, and a restore from a backup is not refused.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-signature-is-own
  labels:
    app.kubernetes.io/name: terrace
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [terrace.dev], apiVersions: ["*"], resources: [releases, stacks], operations: [UPDATE]}
  variables:
  - name: forged
    expression: >-
      ['terrace.dev/approved-by', 'terrace.dev/replan-by', 'terrace.dev/command-by', 'terrace.dev/command-approved-by',
      'terrace.dev/cancelled-by', 'terrace.dev/window-opened-by'].filter(key,
      object.metadata.?annotations[?key].orValue('').startsWith(object.metadata.uid + ' ') &&
      object.metadata.annotations[key] != oldObject.metadata.?annotations[?key].orValue('') &&
      object.metadata.annotations[key].split(' ', 3)[?2].orValue('') != request.userInfo.username)
  validations:
  - expression: "size(variables.forged) == 0"
    reason: Forbidden
    message: an annotation of Terrace's that names a person can be written only by that person
    messageExpression: >-
      'the annotation ' + variables.forged[0] + ' must end with your own name, ' + request.userInfo.username +
      '; leave it as it is, or remove it'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-signature-is-own
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-signature-is-own
  validationActions: [Deny]
