# What a sharded installation has once: the controller that labels each parent with its shard. See docs/shards.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- controller.yaml
