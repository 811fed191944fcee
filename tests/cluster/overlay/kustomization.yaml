# The shipped manifests with only the images changed, since the test cluster can pull nothing.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- ../../../manifests
images:
- {name: terrace, newName: localhost/terrace, newTag: test}
patches:
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: terrace, namespace: terrace-system}
    spec:
      template:
        spec:
          containers:
          - name: terrace
            env:
            - {name: TERRACE_OPENTOFU_IMAGE, value: "localhost/opentofu:test"}
            - {name: TERRACE_TERRAFORM_IMAGE, value: "localhost/terraform:test"}
            - {name: TERRACE_HELM_IMAGE, value: "localhost/helm:test"}
