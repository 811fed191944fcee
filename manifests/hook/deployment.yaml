apiVersion: apps/v1
kind: Deployment
metadata:
  name: terrace
  namespace: terrace-system
  labels:
    app.kubernetes.io/name: terrace
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: terrace
  template:
    metadata:
      labels:
        app.kubernetes.io/name: terrace
      annotations:
        # The downward API cannot read a container's image, so it is repeated here. Keep the two equal.
        terrace.dev/image: terrace:local
    spec:
      automountServiceAccountToken: false
      # The Service's variables would begin with TERRACE_, as the hook's settings do.
      enableServiceLinks: false
      securityContext:
        # The image names its user. OpenShift assigns another, and would refuse one that is named here.
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: terrace
      containers:
      - name: terrace
        image: terrace:local
        args: [serve, --listen, "[::]:8080"]
        env:
        - name: TERRACE_IMAGE
          valueFrom:
            fieldRef:
              fieldPath: metadata.annotations['terrace.dev/image']
        ports:
        - name: http
          containerPort: 8080
        livenessProbe:
          httpGet: {path: /healthz, port: http}
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: http}
          periodSeconds: 2
          timeoutSeconds: 2
        lifecycle:
          # Connections keep arriving until every node has seen the Pod leave the Service.
          preStop:
            sleep: {seconds: 5}
        resources:
          requests: {cpu: 10m, memory: 32Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
