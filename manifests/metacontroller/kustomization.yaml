apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- environment-controller.yaml
- proposal-controller.yaml
- release-controller.yaml
- role.yaml
- repository-controller.yaml
- stack-controller.yaml
