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
        # The defaults without Pods: each update of any Pod would cost Metacontroller a walk over all parents.
        - name: TERRACE_RELATED_KINDS
          value: apps/v1/Deployment=deployments,batch/v1/Job=jobs
