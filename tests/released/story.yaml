# What take-samples has a release work on, so that it writes each stored format.
apiVersion: v1
kind: Secret
metadata: {name: passwords}
stringData: {password: only-a-sample}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: places}
data: {zones: '["north", "south"]'}
---
# It applies between hooks, has its state replaced, and ends with a plan held.
apiVersion: terrace.dev/v1alpha1
kind: Stack
metadata: {name: database}
spec:
  vars: {name: first}
  varsFrom: [{secret: {name: passwords}}, {configMap: {name: places}}]
  sources:
  - files:
      main.tf: |
        variable "name" {}
        variable "password" { sensitive = true }
        variable "zones" { type = list(string) }
        resource "terraform_data" "main" { triggers_replace = var.name }
        output "HOST" { value = "${var.name}.example.com" }
        output "zones" { value = var.zones }
        output "password" {
          value     = var.password
          sensitive = true
        }
  hooks:
    beforeApply:
    - name: backup
      job:
        template:
          spec:
            containers: [{name: main, image: "localhost/busybox:1.0.0", command: [sleep, "2"]}]
    afterApply:
    - name: tell
      job:
        backoffLimit: 0
        template:
          spec:
            containers: [{name: main, image: "localhost/busybox:1.0.0", command: ["false"]}]
---
# The policy below refuses its state, which is therefore rescued.
apiVersion: terrace.dev/v1alpha1
kind: Stack
metadata: {name: refused}
spec:
  sources:
  - files:
      main.tf: |
        resource "terraform_data" "noise" {
          input = join("", [for step in range(20) : base64sha512(step)])
        }
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: small-states}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [secrets], resourceNames: [tfstate-default-refused-terrace], operations: [UPDATE]}
  validations:
  - expression: "!has(object.data) || size(object.data.tfstate) < 1000"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: small-states}
spec: {policyName: small-states, validationActions: [Deny]}
---
# It is installed, and then upgraded around a migration.
apiVersion: terrace.dev/v1alpha1
kind: Release
metadata: {name: shop}
spec:
  image: localhost/busybox:1.0.0
  needs: [{stack: database}]
  hooks:
    preUpgrade:
    - name: migrate
      job:
        template:
          spec:
            containers: [{name: main, image: localhost/busybox, command: [sleep, "2"]}]
  resources:
  - apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec:
          terminationGracePeriodSeconds: 1
          containers: [{name: main, image: localhost/busybox, command: [sleep, "3600"]}]
---
apiVersion: terrace.dev/v1alpha1
kind: Environment
metadata: {name: preview}
spec:
  ttl: 72h
  resources:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: cloud}, data: {region: north}}
