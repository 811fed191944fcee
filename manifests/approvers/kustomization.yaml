# Optional. With it, only those who have the verb `approve` can approve a plan, or loosen what asks for an approval:
#
#   kubectl apply -k manifests/approvers
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- policy.yaml
- role.yaml
