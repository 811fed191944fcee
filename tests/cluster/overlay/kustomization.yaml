# The shipped manifests with only the images and the hook's URL changed: the test cluster can pull nothing and has no DNS.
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
# forward-hook listens at this address. A `url` wins over `service` and `path`.
- target: {kind: CompositeController}
  patch: |
    - {op: add, path: /spec/hooks/sync/webhook/url, value: "http://127.0.0.1:18080/sync"}
    - {op: add, path: /spec/hooks/finalize/webhook/url, value: "http://127.0.0.1:18080/finalize"}
    - {op: add, path: /spec/hooks/customize/webhook/url, value: "http://127.0.0.1:18080/customize"}
