# The optional notifier. Apply it after Terrace itself, which makes the namespace. See docs/notifications.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- identity.yaml
- deployment.yaml
# The ConfigMap's name ends in a hash of its content, so a change restarts the notifier.
configMapGenerator:
- name: terrace-notifier
  namespace: terrace-system
  files: [config.yaml]
