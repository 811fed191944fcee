# A preview environment: two Stacks, a Release that needs them, and a quota that caps the runs.
#
#   kubectl apply -f examples/preview.yaml
#   kubectl wait --for condition=Ready environment/pr-142 --timeout 5m
#   kubectl delete environment pr-142
apiVersion: terrace.dev/v1alpha1
kind: Environment
metadata:
  name: pr-142
spec:
  ttl: 72h
  resources:
  - apiVersion: v1
    kind: ResourceQuota
    metadata: {name: small}
    spec:
      hard: {pods: "4"}

  # It stays until the Stacks are destroyed, as credentials must.
  - apiVersion: v1
    kind: ConfigMap
    metadata: {name: cloud}
    data: {CLOUD_REGION: north}

  - apiVersion: terrace.dev/v1alpha1
    kind: Stack
    metadata: {name: network}
    spec:
      runner:
        envFrom: [{configMapRef: {name: cloud}}]
      sources:
      - files:
          main.tf: |
            resource "terraform_data" "network" {}
            output "network_id" { value = terraform_data.network.id }

  - apiVersion: terrace.dev/v1alpha1
    kind: Stack
    metadata: {name: database}
    spec:
      runner:
        envFrom: [{configMapRef: {name: cloud}}]
      varsFrom: [{stack: {name: network}}]
      sources:
      - files:
          main.tf: |
            variable "network_id" { type = string }
            resource "terraform_data" "database" { input = var.network_id }
            output "DATABASE_HOST" { value = "db.${terraform_data.database.output}.example.com" }

  - apiVersion: terrace.dev/v1alpha1
    kind: Release
    metadata: {name: web}
    spec:
      image: docker.io/library/busybox:1.37
      needs: [{stack: database}]
      resources:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: web}
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              terminationGracePeriodSeconds: 2
              containers:
              - name: web
                image: docker.io/library/busybox
                command: [sh, -c, 'echo "using $DATABASE_HOST"; exec sleep 1000000']
                envFrom: [{secretRef: {name: database-outputs}}]
