# A hook's Job that is restored from a backup, or applied again from an export, would run at once, before Terrace is asked.
# So would its Pod. These policies refuse both.
#
# A run's Job needs no guard: its runner finds that the Stack or the run number is no longer its own, and does nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-restore-of-hook-job
  labels:
    app.kubernetes.io/name: terrace
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    - {apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE]}
  matchConditions:
  - name: is-a-hook
    # A Release's runner marks its Jobs with the second annotation. An operator may copy that onto Jobs that it owns.
    expression: >-
      object.metadata.?annotations[?'terrace.dev/hook'].hasValue() ||
      (object.metadata.?annotations[?'terrace.dev/owner'].hasValue() && !has(object.metadata.ownerReferences))
  validations:
  # Terrace creates each of them suspended, and lets go only the one whose UID it has written down.
  - expression: "object.spec.?suspend.orValue(false) == true"
    reason: Forbidden
    message: >-
      this is a copy of the Job of a Terrace hook, which would run a second time; leave it out of the restore,
      and use `terrace retry` to run a failed hook again
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-restore-of-hook-job
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-restore-of-hook-job
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-restore-of-hook-pod
  labels:
    app.kubernetes.io/name: terrace
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
      - {key: batch.kubernetes.io/job-name, operator: Exists}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
  # A CronJob's Pods have a Release's label too, so a hook is told by the name of its Job.
  - name: is-a-hook
    expression: >-
      ('terrace.dev/release' in object.metadata.labels || 'terrace.dev/stack' in object.metadata.labels) &&
      object.metadata.labels['batch.kubernetes.io/job-name'].matches(
      '^(release-.+-[0-9a-f]{8}-[0-9]+|stack-.+-[0-9a-f]{8}-[0-9]+-[ab][0-9]+r*)$')
  validations:
  - expression: "object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Job')"
    reason: Forbidden
    message: this is a copy of the Pod of a Terrace hook, which would run a second time; leave it out of the restore
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-restore-of-hook-pod
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-restore-of-hook-pod
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: terrace-restore-of-chart-pod
  labels:
    app.kubernetes.io/name: terrace
spec:
  failurePolicy: Fail
  matchConstraints:
    objectSelector:
      matchExpressions:
      - {key: velero.io/exclude-from-backup, operator: Exists}
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  matchConditions:
  - name: is-a-hook
    expression: "object.metadata.?annotations[?'terrace.dev/made-for'].hasValue()"
  validations:
  # A chart's hook is a Job or a bare Pod. The runner creates such a Pod with a gate, which it opens once.
  - expression: >-
      object.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'Job') ||
      object.spec.?schedulingGates.orValue([]).exists(gate, gate.name == 'terrace.dev/held')
    reason: Forbidden
    message: this is a copy of the Pod of a Terrace hook, which would run a second time; leave it out of the restore
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: terrace-restore-of-chart-pod
  labels:
    app.kubernetes.io/name: terrace
spec:
  policyName: terrace-restore-of-chart-pod
  validationActions: [Deny]
