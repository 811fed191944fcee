# A Stack that never replaces its database, and runs a Job before and after each apply.
# Change `region` to see a plan denied, or `cache` to see one wait for approval.
apiVersion: terrace.dev/v1alpha1
kind: Stack
metadata:
  name: guarded
spec:
  sources:
  - files:
      main.tf: |
        variable "region" {}
        variable "cache" {}

        resource "terraform_data" "database" {
          triggers_replace = var.region
        }

        resource "terraform_data" "cache" {
          triggers_replace = var.cache
        }
  vars:
    region: north
    cache: small
  policy:
    rules:
    - actions: [delete, replace]
      addresses: [terraform_data.database]
      then: Deny
  hooks:
    beforeApply:
    - name: back-up
      job:
        template:
          spec:
            securityContext: &pod
              runAsNonRoot: true
              runAsUser: 65534
              seccompProfile: {type: RuntimeDefault}
            containers:
            - name: back-up
              image: busybox:1.37
              command: [sh, -c, 'echo "Backing up before $TERRACE_PLAN_ID"']
              securityContext: &container
                allowPrivilegeEscalation: false
                capabilities: {drop: [ALL]}
    afterApply:
    - name: report
      job:
        template:
          spec:
            securityContext: *pod
            containers:
            - name: report
              image: busybox:1.37
              command: [sh, -c, 'echo "$TERRACE_ACTION of $TERRACE_STACK: $TERRACE_RESULT"']
              securityContext: *container
