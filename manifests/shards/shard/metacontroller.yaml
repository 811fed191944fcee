# A StatefulSet never runs two Pods of one name, so no leader election is needed.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: metacontroller-shard
  namespace: metacontroller
  labels:
    app.kubernetes.io/name: metacontroller-shard
spec:
  replicas: 1
  serviceName: ""
  selector:
    matchLabels:
      app.kubernetes.io/name: metacontroller-shard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: metacontroller-shard
    spec:
      serviceAccountName: metacontroller-shard
      securityContext:
        runAsNonRoot: true
        # The image gives this user only by name, from which the kubelet cannot tell that it is not root.
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: metacontroller
        image: ghcr.io/metacontroller/metacontroller:v4.17.2
        command: [/usr/bin/metacontroller]
        # The settings are those of overlays/large/metacontroller.yaml, which has the reasons.
        args:
        - --client-go-qps=200
        - --client-go-burst=400
        - --cache-flush-interval=6h
        - --zap-log-level=info
        - --discovery-interval=20s
        - --target-label-selector=terrace.dev/shard=$(SHARD)
        env:
        - {name: GOGC, value: "200"}
        - name: SHARD
          valueFrom:
            fieldRef:
              fieldPath: metadata.labels['terrace.dev/shard']
        livenessProbe:
          httpGet: {path: /healthz, port: 8081}
          timeoutSeconds: 10
        readinessProbe:
          httpGet: {path: /readyz, port: 8081}
          timeoutSeconds: 10
        resources:
          requests: {cpu: "1", memory: 1536Mi}
        securityContext:
          allowPrivilegeEscalation: false
          capabilities:
            drop: [ALL]
