# The Stack of the README. Change `region` to see a replacement wait for approval.
apiVersion: terrace.dev/v1alpha1
kind: Stack
metadata:
  name: database
spec:
  sources:
  - files:
      main.tf: |
        variable "region" {}

        resource "terraform_data" "database" {
          triggers_replace = var.region
        }
  vars:
    region: north
