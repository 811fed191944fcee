# Terrace, for a cluster that already has Metacontroller. A namespace with Stacks needs runner/, or an Environment.
#
# There is no `namespace` here, because kustomize would also put it on the cluster-scoped CompositeController.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- crds/environments.yaml
- crds/proposals.yaml
- crds/releases.yaml
- crds/repositories.yaml
- crds/stacks.yaml
- crd-guard.yaml
- environment-guard.yaml
- hook
- metacontroller
- namespace-guard.yaml
- repository-guard.yaml
- restore-guard.yaml
- runner-role.yaml
- signature-guard.yaml
- user-roles.yaml
- watcher-role.yaml
