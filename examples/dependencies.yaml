# `database` waits for `network` and takes two of its outputs. When both are deleted, `database` is destroyed first.
apiVersion: terrace.dev/v1alpha1
kind: Stack
metadata:
  name: network
spec:
  sources:
  - files:
      main.tf: |
        variable "zones" {
          type = list(string)
        }

        variable "owner" {
          type = string
        }

        resource "random_password" "join" {
          length  = 24
          special = false
        }

        output "zones" {
          value = var.zones
        }

        output "owner" {
          value = var.owner
        }

        output "join_token" {
          value     = random_password.join.result
          sensitive = true
        }
  vars:
    zones: [a, b]
    owner: platform
  deletionPolicy: Destroy
---
apiVersion: terrace.dev/v1alpha1
kind: Stack
metadata:
  name: database
spec:
  engine:
    name: Terraform
  sources:
  - files:
      main.tf: |
        variable "zones" {
          type = list(string)
        }

        variable "token" {
          type      = string
          sensitive = true
        }

        resource "terraform_data" "replica" {
          for_each = toset(var.zones)
          input    = "db-${each.key}"
        }

        output "replicas" {
          value = [for replica in terraform_data.replica : replica.output]
        }

        output "connection" {
          value     = "postgres://app:${var.token}@db-${var.zones[0]}/shop"
          sensitive = true
        }
  varsFrom:
  - stack:
      name: network
      outputs: {zones: zones, join_token: token}
  outputs:
  - secretName: shop-db
    keys: {url: connection}
  deletionPolicy: Destroy
