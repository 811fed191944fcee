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
        - {name: TERRACE_WITH_FLUX, value: "true"}
