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
        # Each update of any Pod would cost Metacontroller a walk over all parents.
        - {name: TERRACE_WITHOUT_PODS, value: "true"}
