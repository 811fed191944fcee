apiVersion: apps/v1
kind: Deployment
metadata:
  name: terrace
  namespace: terrace-system
spec:
  template:
    spec:
      containers:
      - name: terrace
        env:
        # The defaults, and Flux's three.
        - name: TERRACE_RELATED_KINDS
          value: "v1/Pod=pods,apps/v1/Deployment=deployments,batch/v1/Job=jobs,\
            source.toolkit.fluxcd.io/v1/Bucket=buckets,\
            source.toolkit.fluxcd.io/v1/GitRepository=gitrepositories,\
            source.toolkit.fluxcd.io/v1/OCIRepository=ocirepositories"
