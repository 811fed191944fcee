apiVersion: apps/v1
kind: Deployment
metadata:
  name: terrace-notifier
  namespace: terrace-system
  labels:
    app.kubernetes.io/name: terrace-notifier
spec:
  # More are safe, but only the one that holds the Lease works.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: terrace-notifier
  template:
    metadata:
      labels:
        app.kubernetes.io/name: terrace-notifier
    spec:
      serviceAccountName: terrace-notifier
      # The variables of the hook's Service would begin with TERRACE_, as the settings do.
      enableServiceLinks: false
      # It takes at most 40 seconds to finish a send, record it, and release the Lease.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: notifier
        image: terrace:local
        args: [notify, --config, /etc/terrace/config/config.yaml]
        volumeMounts:
        - {name: config, mountPath: /etc/terrace/config, readOnly: true}
        - {name: urls, mountPath: /etc/terrace/urls, readOnly: true}
        resources:
          requests: {cpu: 10m, memory: 64Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
      volumes:
      - name: config
        configMap: {name: terrace-notifier}
      # Events need no URL, so the Secret may be missing.
      - name: urls
        secret: {secretName: terrace-notifier, optional: true}
