# The smallest useful Stack. Its module needs no provider and no cloud.
apiVersion: terrace.dev/v1alpha1
kind: Stack
metadata:
  name: hello
spec:
  sources:
  - files:
      main.tf: |
        variable "name" {
          type = string
        }

        resource "terraform_data" "greeting" {
          input = "Hello, ${var.name}!"
        }

        output "greeting" {
          value = terraform_data.greeting.output
        }
  vars:
    name: world
