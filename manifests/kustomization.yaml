# Terrace, for a cluster that already has Metacontroller. Each namespace that holds Stacks also needs runner/.
#
# There is no `namespace` here, because kustomize would also put it on the cluster-scoped CompositeController.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- crds/releases.yaml
- crds/stacks.yaml
- hook
- metacontroller
- namespace-guard.yaml
- user-roles.yaml
